#include "cli/command.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>

enum {
    FIRST_LONG_ONLY_CODE = 256,
};

/* A command's options as getopt_long() wants them. */
typedef struct {
    struct option long_options[MOST_OPTIONS + 2];
    char letters[2 * MOST_OPTIONS + 4];
} Grammar;

static int
option_code(const Command *command, int index)
{
    char letter = command->options[index].letter;
    return letter ? letter : FIRST_LONG_ONLY_CODE + index;
}

static void
build_grammar(const Command *command, Grammar *grammar)
{
    *grammar = (Grammar){.long_options = {{"help", no_argument, NULL, 'h'}}};
    char *letter = stpcpy(grammar->letters, command->takes_program ? "+:h" : ":h");
    for (int index = 0; index < MOST_OPTIONS && command->options[index].name; index++) {
        const Option *option = &command->options[index];
        grammar->long_options[index + 1] =
            (struct option){option->name, option->value_name ? required_argument : no_argument,
                            NULL, option_code(command, index)};
        if (option->letter) {
            *letter++ = option->letter;
            letter = stpcpy(letter, option->value_name ? ":" : "");
        }
    }
}

static bool
starts_program(const char *argument)
{
    return argument != NULL && (strncmp(argument, "-m", 2) == 0 || strncmp(argument, "-c", 2) == 0);
}

static bool
store_option(Invocation *invocation, int code, const char *argument, Error *error)
{
    const Command *command = invocation->command;
    for (int index = 0; index < MOST_OPTIONS && command->options[index].name; index++) {
        if (option_code(command, index) == code) {
            invocation->values[index] = optarg ? optarg : "";
            return true;
        }
    }
    if (code == ':') {
        return FAIL(error, ERROR_INPUT, "option %s needs a value; see 'refscope %s --help'",
                    argument, command->name);
    }
    const char letter[] = {'-', (char)optopt, '\0'};
    bool is_short = optopt != 0 && strncmp(argument, "--", 2) != 0;
    return FAIL(error, ERROR_INPUT, "unknown option %s; see 'refscope %s --help'",
                is_short ? letter : argument, command->name);
}

static bool
check_operand_count(const Invocation *invocation, Error *error)
{
    const Command *command = invocation->command;
    if (invocation->operand_count < command->least_operands) {
        return FAIL(error, ERROR_INPUT, "an argument is missing; usage: refscope %s %s",
                    command->name, command->usage);
    }
    if (invocation->operand_count > command->most_operands) {
        return FAIL(error, ERROR_INPUT, "unexpected argument '%s'; usage: refscope %s %s",
                    invocation->operands[command->most_operands], command->name, command->usage);
    }
    return true;
}

bool
invocation_parse(Invocation *invocation, int count, char **arguments, Error *error)
{
    Grammar grammar;
    build_grammar(invocation->command, &grammar);
    while (!(invocation->command->takes_program && starts_program(arguments[optind]))) {
        int code = getopt_long(count, arguments, grammar.letters, grammar.long_options, NULL);
        if (code == -1) {
            break;
        }
        if (code == 'h') {
            invocation->wants_help = true;
            return true;
        }
        if (!store_option(invocation, code, arguments[optind - 1], error)) {
            return false;
        }
    }
    invocation->operands = arguments + optind;
    invocation->operand_count = count - optind;
    return check_operand_count(invocation, error);
}

const char *
option_text(const Invocation *invocation, const char *name)
{
    const Option *options = invocation->command->options;
    for (int index = 0; index < MOST_OPTIONS && options[index].name; index++) {
        if (strcmp(options[index].name, name) == 0) {
            return invocation->values[index];
        }
    }
    return NULL;
}

bool
option_given(const Invocation *invocation, const char *name)
{
    return option_text(invocation, name) != NULL;
}

bool
option_count(const Invocation *invocation, const char *name, uint64_t *value, Error *error)
{
    const char *text = option_text(invocation, name);
    if (text == NULL) {
        return true;
    }
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end != '\0' || errno != 0) {
        return FAIL(error, ERROR_INPUT, "--%s needs a whole number, not '%s'", name, text);
    }
    return true;
}

bool
option_seconds(const Invocation *invocation, const char *name, double *value, Error *error)
{
    const char *text = option_text(invocation, name);
    if (text == NULL) {
        return true;
    }
    char *end;
    *value = strtod(text, &end);
    if (*end != '\0' || !isfinite(*value) || *value <= 0) {
        return FAIL(error, ERROR_INPUT, "--%s needs a number of seconds above 0, not '%s'", name,
                    text);
    }
    return true;
}
