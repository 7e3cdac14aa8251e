/* Cuts one line of a program into tokens. */
#pragma once

#include "base/names.h"
#include "base/output.h"

/* A punctuation mark's kind is its own character. */
typedef enum {
    TOKEN_END = 256,
    TOKEN_ERROR,
    TOKEN_NAME,
    TOKEN_STRING,
    TOKEN_INTEGER,
    TOKEN_FLOAT,
} TokenKind;

/* Python's keywords are the first names in the table, and these are the first of them. */
enum {
    KEYWORD_NONE = 1,
    KEYWORD_TRUE,
    KEYWORD_FALSE,
    KEYWORD_DEL,
    KEYWORD_IMPORT,
    KEYWORD_IS,
    KEYWORD_NOT,
    KEYWORD_PASS,
    LAST_KEYWORD = 35,
};

enum {
    MOST_DIGITS = 4300, /* CPython's own limit */
    RECENT_NAME_COUNT = 512,
};

/* A name of up to 8 bytes is its own key, which spares most words a search of the table. */
typedef struct {
    uint64_t bytes;
    Name name;
} ShortName;

typedef struct {
    int kind;
    const char *start;
    Name name;
    /* Where a literal's value is in `Lexer.literals`, NUL-terminated: a string's UTF-8, an int's
     * decimal digits, or a float as strtod() reads it. A number comes after a '-' that the
     * compiler can take in or leave out. */
    uint32_t offset, length;
} Token;

typedef struct {
    Names *names;
    ShortName recent_names[RECENT_NAME_COUNT];
    Output literals;
    const char *next, *end;
    const char *previous_end; /* of the token before `token` */
    Token token;
    char message[160]; /* why `token` is TOKEN_ERROR, which it then stays */
} Lexer;

/* `names` must be empty. */
void lexer_init(Lexer *lexer, Arena *arena, Names *names);

/* Reads the first token, after any byte order mark and pasted prompts. */
void lexer_start(Lexer *lexer, const char *line, size_t length);
void lexer_advance(Lexer *lexer);

/* Keeps the first reason that it is given, and returns false. */
bool lexer_fail(Lexer *lexer, const char *format, ...) PRINTF_LIKE(2);

/* In literal.c. Each is called with `next` at the literal, past any prefix. */
void lexer_read_number(Lexer *lexer);
void lexer_read_string(Lexer *lexer, bool is_raw);

/* The next byte but `ahead`, or NUL past the end of the line. */
static inline char
lexer_peek(const Lexer *lexer, size_t ahead)
{
    return (char)(ahead < (size_t)(lexer->end - lexer->next) ? lexer->next[ahead] : 0);
}
