#include "model/lexer.h"

#include "base/utf8.h"
#include "model/characters.h"

#include <stdarg.h>

static const char *const keywords[] = {
    "None",     "True",   "False",   "del",    "import", "is",     "not",      "pass",  "and",
    "as",       "assert", "async",   "await",  "break",  "class",  "continue", "def",   "elif",
    "else",     "except", "finally", "for",    "from",   "global", "if",       "in",    "lambda",
    "nonlocal", "or",     "raise",   "return", "try",    "while",  "with",     "yield",
};
_Static_assert(LENGTH_OF(keywords) == LAST_KEYWORD, "a keyword's Name is its position plus 1");

void
lexer_init(Lexer *lexer, Arena *arena, Names *names)
{
    *lexer = (Lexer){.names = names, .literals = {.arena = arena}};
    for (size_t index = 0; index < LENGTH_OF(keywords); index++) {
        names_add_text(names, keywords[index]);
    }
}

bool
lexer_fail(Lexer *lexer, const char *format, ...)
{
    if (lexer->token.kind != TOKEN_ERROR) {
        lexer->token.kind = TOKEN_ERROR;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(lexer->message, sizeof lexer->message, format, arguments);
        va_end(arguments);
    }
    return false;
}

/* Moves past the characters that pass `test`. The line is known to be UTF-8. */
static inline void
skip_while(Lexer *lexer, bool (*test)(uint32_t character))
{
    const char *next = lexer->next;
    while (next < lexer->end) {
        uint32_t character = (unsigned char)*next;
        size_t length =
            character < 0x80 ? 1 : utf8_decode(next, (size_t)(lexer->end - next), &character);
        if (!test(character)) {
            break;
        }
        next += length;
    }
    lexer->next = next;
}

static bool
is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool
is_quote(char character)
{
    return character == '\'' || character == '"';
}

static void
refuse_character(Lexer *lexer)
{
    uint32_t character;
    size_t length = utf8_decode(lexer->next, (size_t)(lexer->end - lexer->next), &character);
    if (character_is_printable(character)) {
        lexer_fail(lexer, "invalid character '%.*s' (U+%04X)", (int)length, lexer->next, character);
    }
    else {
        lexer_fail(lexer, "invalid non-printable character U+%04X", character);
    }
}

static Name
intern(Lexer *lexer, const char *text, size_t length)
{
    if (length > sizeof(uint64_t)) {
        return names_add(lexer->names, text, length);
    }
    uint64_t bytes = 0;
    for (size_t index = 0; index < length; index++) {
        bytes = bytes << 8 | (unsigned char)text[index];
    }
    ShortName *recent = &lexer->recent_names[hash_word(0, bytes) % RECENT_NAME_COUNT];
    if (recent->bytes != bytes) {
        *recent = (ShortName){bytes, names_add(lexer->names, text, length)};
    }
    return recent->name;
}

static void
read_word(Lexer *lexer)
{
    const char *start = lexer->next;
    skip_while(lexer, character_is_in_names);
    size_t length = (size_t)(lexer->next - start);
    if (length == 0) {
        refuse_character(lexer);
    }
    else if (length == 1 && is_quote(lexer_peek(lexer, 0)) && strchr("rRuU", *start)) {
        lexer_read_string(lexer, *start == 'r' || *start == 'R');
    }
    else {
        lexer->token.kind = TOKEN_NAME;
        lexer->token.name = intern(lexer, start, length);
    }
}

void
lexer_advance(Lexer *lexer)
{
    if (lexer->token.kind == TOKEN_ERROR) {
        return;
    }
    lexer->previous_end = lexer->next;
    skip_while(lexer, character_is_space);
    lexer->token = (Token){.start = lexer->next};
    char first = lexer_peek(lexer, 0);
    if (first == '\0' || first == '#') {
        lexer->token.kind = TOKEN_END;
    }
    else if (is_digit(first) || (first == '.' && is_digit(lexer_peek(lexer, 1)))) {
        lexer_read_number(lexer);
    }
    else if (is_quote(first)) {
        lexer_read_string(lexer, false);
    }
    else if (first > ' ' && first <= '~' && !character_is_in_names((uint32_t)first)) {
        lexer->token.kind = (unsigned char)*lexer->next++;
    }
    else {
        read_word(lexer);
    }
}

static void
check_encoding(Lexer *lexer)
{
    for (const char *next = lexer->next; next < lexer->end;) {
        uint32_t character = (unsigned char)*next;
        size_t length =
            character < 0x80 ? 1 : utf8_decode(next, (size_t)(lexer->end - next), &character);
        if (length == 0 || character == 0) {
            lexer_fail(lexer, "the line is not UTF-8 text (byte 0x%02x); save the program as UTF-8",
                       (unsigned char)*next);
            return;
        }
        next += length;
    }
}

static void
skip_prompts(Lexer *lexer)
{
    skip_while(lexer, character_is_space);
    while (lexer->end - lexer->next >= 3 && memcmp(lexer->next, ">>>", 3) == 0) {
        lexer->next += 3;
        skip_while(lexer, character_is_space);
    }
}

void
lexer_start(Lexer *lexer, const char *line, size_t length)
{
    lexer->next = line;
    lexer->end = line + length;
    lexer->literals.length = 0;
    lexer->token = (Token){.start = line};
    check_encoding(lexer);
    if (lexer->token.kind != TOKEN_ERROR) {
        skip_prompts(lexer);
        lexer_advance(lexer);
    }
}
