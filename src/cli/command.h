/* What a command is, and what it is given.
 *
 * A command declares its options as data. One parser reads them, and the help is written from
 * the same table. A command runs under arena_protect(); if it fails, main() prints the error as
 * one line and exits with status 2. */
#pragma once

#include "base/output.h"

typedef struct {
    const char *name;       /* without the dashes */
    char letter;            /* or 0 */
    const char *value_name; /* NULL for a flag */
    const char *help;
} Option;

#define JSON_OPTION {"json", 0, NULL, "print JSON instead of text"}

enum {
    MOST_OPTIONS = 16,
    ANY_NUMBER = 1 << 30,
};

typedef struct Invocation Invocation;

typedef struct {
    const char *name;
    const char *usage; /* what follows the name */
    const char *summary;
    Option options[MOST_OPTIONS];
    int least_operands, most_operands;
    /* The operands are Python's own arguments: options end at the first operand, -m or -c. */
    bool takes_program;
    bool (*run)(Invocation *invocation, Error *error);
} Command;

struct Invocation {
    const Command *command;
    Arena *arena;
    Output *output; /* standard output, flushed by main() */
    const char *values[MOST_OPTIONS];
    char **operands; /* NULL-terminated */
    int operand_count;
    bool wants_help;
    int status; /* to exit with, after success */
};

/* NULL-terminated, in the order in which the help lists them. */
extern const Command *const commands[];

/* `arguments` start with the command's name. */
bool invocation_parse(Invocation *invocation, int count, char **arguments, Error *error);

/* The option's value, "" for a flag that was given, or NULL. */
const char *option_text(const Invocation *invocation, const char *name);
bool option_given(const Invocation *invocation, const char *name);

/* Leave `*value` alone if the option was not given. Neither accepts a negative number. */
bool option_count(const Invocation *invocation, const char *name, uint64_t *value, Error *error);
bool option_seconds(const Invocation *invocation, const char *name, double *value, Error *error);
