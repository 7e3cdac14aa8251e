/* The part of the lexer that reads numbers and strings, and works out their values. */
#include "model/lexer.h"

#include "base/utf8.h"

#include <ctype.h>

enum {
    NOT_A_DIGIT = 16,
    LAST_CHARACTER = 0x10FFFF,
};

static unsigned
digit_value(char character)
{
    int lower = tolower((unsigned char)character);
    return isdigit(lower)    ? (unsigned)(lower - '0')
           : isxdigit(lower) ? (unsigned)(lower - 'a' + 10)
                             : NOT_A_DIGIT;
}

static void
end_literal(Lexer *lexer, TokenKind kind)
{
    if (lexer->token.kind != TOKEN_ERROR) {
        lexer->token.kind = kind;
        lexer->token.length = (uint32_t)lexer->literals.length - lexer->token.offset;
        output_character(&lexer->literals, '\0');
    }
}

/* Numbers */

/* Copies the next byte if it is one of two. */
static bool
copy_either(Lexer *lexer, char first, char second)
{
    char next = lexer_peek(lexer, 0);
    if (next != first && next != second) {
        return false;
    }
    output_character(&lexer->literals, *lexer->next++);
    return true;
}

/* Leaves out the single underscores between them. Returns whether there were any digits. */
static bool
copy_digits(Lexer *lexer, unsigned base)
{
    const char *start = lexer->next;
    while (digit_value(lexer_peek(lexer, 0)) < base) {
        output_character(&lexer->literals, *lexer->next++);
        lexer->next += lexer_peek(lexer, 0) == '_' && digit_value(lexer_peek(lexer, 1)) < base;
    }
    return lexer->next > start;
}

/* Rewrites the digits that have been copied in decimal, with no leading zeros. */
static void
convert_to_decimal(Lexer *lexer, unsigned base)
{
    Output *literals = &lexer->literals;
    uint8_t decimal[2 * MOST_DIGITS] = {0}; /* the least significant first */
    size_t count = 1;
    for (size_t source = lexer->token.offset; source < literals->length; source++) {
        unsigned carry = digit_value(literals->bytes[source]);
        for (size_t index = 0; index < count || carry > 0; index++) {
            carry += decimal[index] * base;
            decimal[index] = (uint8_t)(carry % 10);
            carry /= 10;
            count = LARGER(count, index + 1);
        }
    }
    literals->length = lexer->token.offset;
    while (count > 0) {
        output_character(literals, (char)('0' + decimal[--count]));
    }
}

static void
end_integer(Lexer *lexer, unsigned base)
{
    const Output *literals = &lexer->literals;
    size_t count = literals->length - lexer->token.offset;
    if (count > MOST_DIGITS) {
        lexer_fail(lexer, "an int may have at most %d digits", MOST_DIGITS);
    }
    else if (base != 10 || (count > 1 && literals->bytes[lexer->token.offset] == '0')) {
        convert_to_decimal(lexer, base);
        if (base == 10 && literals->bytes[lexer->token.offset] != '0') {
            lexer_fail(lexer, "leading zeros in decimal integer literals are not permitted; "
                              "use an 0o prefix for octal integers");
        }
    }
    end_literal(lexer, TOKEN_INTEGER);
}

static bool
read_decimal(Lexer *lexer)
{
    copy_digits(lexer, 10);
    bool has_point = copy_either(lexer, '.', '.');
    if (has_point) {
        copy_digits(lexer, 10);
    }
    bool has_exponent = copy_either(lexer, 'e', 'E');
    if (has_exponent) {
        copy_either(lexer, '+', '-');
        if (!copy_digits(lexer, 10)) {
            return false;
        }
    }
    if (has_point || has_exponent) {
        end_literal(lexer, TOKEN_FLOAT);
    }
    else {
        end_integer(lexer, 10);
    }
    return true;
}

static bool
read_with_prefix(Lexer *lexer, unsigned base)
{
    lexer->next += lexer_peek(lexer, 2) == '_' ? 3 : 2;
    if (!copy_digits(lexer, base)) {
        return false;
    }
    end_integer(lexer, base);
    return true;
}

void
lexer_read_number(Lexer *lexer)
{
    output_character(&lexer->literals, '-');
    lexer->token.offset = (uint32_t)lexer->literals.length;
    int prefix = *lexer->next == '0' ? tolower((unsigned char)lexer_peek(lexer, 1)) : 0;
    unsigned base = prefix == 'x' ? 16 : prefix == 'o' ? 8 : prefix == 'b' ? 2 : 10;
    if (!(base == 10 ? read_decimal(lexer) : read_with_prefix(lexer, base))) {
        lexer_fail(lexer, "invalid syntax");
    }
}

/* Strings */

static void
read_numeric_escape(Lexer *lexer, unsigned base, int least_digits, int most_digits)
{
    uint32_t character = 0;
    int count = 0;
    for (; count < most_digits && digit_value(lexer_peek(lexer, 0)) < base; count++) {
        character = character * base + digit_value(*lexer->next++);
    }
    if (count < least_digits || character > LAST_CHARACTER) {
        lexer_fail(lexer, "(unicode error) %s",
                   count < least_digits ? "truncated escape" : "illegal Unicode character");
        return;
    }
    char bytes[UTF8_LONGEST];
    output_bytes(&lexer->literals, bytes, utf8_encode(character, bytes));
}

/* `next` is past the backslash, and not at the end. An unknown escape keeps its backslash. */
static void
read_escape(Lexer *lexer)
{
    static const char letters[] = "\\'\"abfnrtv";
    static const char meanings[] = "\\'\"\a\b\f\n\r\t\v";
    char letter = *lexer->next;
    const char *known = strchr(letters, letter);
    int hex_digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (known != NULL) {
        lexer->next++;
        output_character(&lexer->literals, meanings[known - letters]);
    }
    else if (hex_digits > 0) {
        lexer->next++;
        read_numeric_escape(lexer, 16, hex_digits, hex_digits);
    }
    else if (digit_value(letter) < 8) {
        read_numeric_escape(lexer, 8, 1, 3);
    }
    else if (letter == 'N') {
        lexer_fail(lexer, "the model has no character names; write \\N{...} as \\uXXXX");
    }
    else {
        output_character(&lexer->literals, '\\');
    }
}

static bool
take_quotes(Lexer *lexer, char quote, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (lexer_peek(lexer, index) != quote) {
            return false;
        }
    }
    lexer->next += count;
    return true;
}

void
lexer_read_string(Lexer *lexer, bool is_raw)
{
    lexer->token.offset = (uint32_t)lexer->literals.length;
    char quote = *lexer->next++;
    size_t quote_count = take_quotes(lexer, quote, 2) ? 3 : 1;
    while (lexer->token.kind != TOKEN_ERROR && !take_quotes(lexer, quote, quote_count)) {
        if (lexer->end - lexer->next < 2) {
            lexer_fail(lexer, "unterminated string literal");
        }
        else if (*lexer->next != '\\') {
            output_character(&lexer->literals, *lexer->next++);
        }
        else if (is_raw) {
            output_bytes(&lexer->literals, lexer->next, 2);
            lexer->next += 2;
        }
        else {
            lexer->next++;
            read_escape(lexer);
        }
    }
    end_literal(lexer, TOKEN_STRING);
}
