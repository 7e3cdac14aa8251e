/* Completion scripts, written from the same tables as the parser and the help.
 *
 * What to offer follows from how the help spells a value: a|b is a choice, PID is a process, and
 * the names that stand for files are known. The tables are our own text, so a single quote is the
 * only thing in them that needs care. */
#include "cli/command.h"

#include "base/array.h"

#define SHELLS "bash|zsh|fish"

#define EACH_COMMAND(command) \
    for (const Command *const *next_ = commands, *(command); ((command) = *next_) != NULL; next_++)

#define EACH_OPTION(option, command)                  \
    for (const Option *(option) = (command)->options; \
         (option) < (command)->options + MOST_OPTIONS && (option)->name != NULL; (option)++)

typedef enum {
    OFFER_NOTHING,
    OFFER_FILES,
    OFFER_PROCESSES,
    OFFER_CHOICES,
} Offer;

static Offer
offer_for_value(const char *value_name)
{
    static const char *const files[] = {"FILE", "SNAP", "PATH"};
    for (size_t index = 0; index < LENGTH_OF(files); index++) {
        if (strstr(value_name, files[index]) != NULL) {
            return OFFER_FILES;
        }
    }
    return strchr(value_name, '|') ? OFFER_CHOICES : OFFER_NOTHING;
}

static Offer
offer_for_operands(const Command *command)
{
    if (strcmp(command->usage, SHELLS) == 0) {
        return OFFER_CHOICES;
    }
    return strstr(command->usage, "PID") ? OFFER_PROCESSES : OFFER_FILES;
}

/* Writes `text` with each `unwanted` character replaced. */
static void
write_replacing(Output *output, const char *text, char unwanted, const char *replacement)
{
    for (; *text != '\0'; text++) {
        output_text(output, *text == unwanted ? replacement : (char[]){*text, '\0'});
    }
}

static void
write_quoted(Output *output, const char *text)
{
    output_character(output, '\'');
    write_replacing(output, text, '\'', "'\\''");
    output_character(output, '\'');
}

/* How a shell spells each offer. Choices go between that offer and `after_choices`. */
typedef struct {
    const char *offers[OFFER_CHOICES + 1];
    const char *after_choices;
} Spelling;

static void
write_offer(Output *output, const Spelling *spelling, Offer offer, const char *choices)
{
    output_text(output, spelling->offers[offer]);
    if (offer == OFFER_CHOICES) {
        write_replacing(output, choices, '|', " ");
        output_text(output, spelling->after_choices);
    }
}

/* ---- bash ---- */

static const Spelling in_bash = {
    {":", "compopt -o default", "words=$(cd /proc && echo [0-9]*)", "words='"}, "'"};

static void
write_bash_command(Output *output, const Command *command)
{
    EACH_OPTION(option, command)
    {
        if (option->value_name != NULL) {
            output_format(output, "    %s,--%s,*", command->name, option->name);
            if (option->letter) {
                output_format(output, " | %s,-%c,*", command->name, option->letter);
            }
            output_text(output, ") ");
            write_offer(output, &in_bash, offer_for_value(option->value_name), option->value_name);
            output_text(output, " ;;\n");
        }
    }
    output_format(output, "    %s,*,-*) words='--help", command->name);
    EACH_OPTION(option, command)
    {
        output_format(output, " --%s", option->name);
    }
    output_format(output, "' ;;\n    %s,*) ", command->name);
    write_offer(output, &in_bash, offer_for_operands(command), command->usage);
    output_text(output, " ;;\n");
}

static void
write_bash(Output *output)
{
    output_text(output, "_refscope() {\n"
                        "    local words= word=$2 before=$3 command=${COMP_WORDS[1]}\n"
                        "    ((COMP_CWORD == 1)) && command=\n"
                        "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
                        "    case $command,$before,$word in\n"
                        "    ,*) words='--help --version");
    EACH_COMMAND(command)
    {
        output_format(output, " %s", command->name);
    }
    output_text(output, "' ;;\n");
    EACH_COMMAND(command)
    {
        write_bash_command(output, command);
    }
    output_text(output, "    esac\n"
                        "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
                        "}\n"
                        "complete -F _refscope refscope\n");
}

/* ---- zsh ---- */

static const Spelling in_zsh = {{" ", "_files", "_pids", "("}, ")"};

static void
write_zsh_option(Output *output, const Option *option)
{
    Output rest = {.arena = output->arena};
    output_character(&rest, '[');
    write_replacing(&rest, option->help, ']', "\\]");
    output_character(&rest, ']');
    if (option->value_name != NULL) {
        output_text(&rest, ":value:");
        write_offer(&rest, &in_zsh, offer_for_value(option->value_name), option->value_name);
    }
    const char *equals = option->value_name ? "=" : "";
    if (option->letter) {
        output_format(output, " \\\n        {-%c,--%s%s}", option->letter, option->name, equals);
    }
    else {
        output_format(output, " \\\n        --%s%s", option->name, equals);
    }
    write_quoted(output, output_collected(&rest));
}

static void
write_zsh(Output *output)
{
    output_text(output, "#compdef refscope\n"
                        "_refscope() {\n"
                        "    local -a summaries=(\n");
    EACH_COMMAND(command)
    {
        output_format(output, "        %s:", command->name);
        write_quoted(output, command->summary);
        output_character(output, '\n');
    }
    output_text(output, "    )\n"
                        "    ((CURRENT == 2)) && { _describe command summaries; return }\n"
                        "    shift words; ((CURRENT--))\n"
                        "    case $words[1] in\n");
    EACH_COMMAND(command)
    {
        output_format(output, "    %s) _arguments --help", command->name);
        EACH_OPTION(option, command)
        {
            write_zsh_option(output, option);
        }
        output_text(output, " \\\n        '*:argument:");
        write_offer(output, &in_zsh, offer_for_operands(command), command->usage);
        output_text(output, "' ;;\n");
    }
    output_text(output, "    esac\n"
                        "}\n"
                        "if [[ $funcstack[1] == _refscope ]]; then _refscope \"$@\"\n"
                        "else compdef _refscope refscope; fi\n");
}

/* ---- fish ---- */

static const Spelling in_fish = {{"-f", "-F", "-f -a '(__fish_complete_pids)'", "-f -a '"}, "'"};

static void
begin_fish_rule(Output *output, const Command *command)
{
    output_format(output, "complete -c refscope -n '__refscope_is %s' ", command->name);
}

static void
write_fish_option(Output *output, const Command *command, const Option *option)
{
    begin_fish_rule(output, command);
    output_format(output, "-l %s -d ", option->name);
    write_quoted(output, option->help);
    if (option->letter) {
        output_format(output, " -s %c", option->letter);
    }
    if (option->value_name != NULL) {
        output_text(output, " -r ");
        write_offer(output, &in_fish, offer_for_value(option->value_name), option->value_name);
    }
    output_character(output, '\n');
}

static void
write_fish(Output *output)
{
    output_text(output, "function __refscope_is\n"
                        "    set -l words (commandline -opc)\n"
                        "    test \"$words[2]\" = \"$argv\"\n"
                        "end\n"
                        "complete -c refscope -l help\n");
    EACH_COMMAND(command)
    {
        output_format(output, "complete -c refscope -n __refscope_is -f -a %s -d ", command->name);
        write_quoted(output, command->summary);
        output_character(output, '\n');
        EACH_OPTION(option, command)
        {
            write_fish_option(output, command, option);
        }
        if (offer_for_operands(command) != OFFER_FILES) { /* which fish offers unasked */
            begin_fish_rule(output, command);
            write_offer(output, &in_fish, offer_for_operands(command), command->usage);
            output_character(output, '\n');
        }
    }
}

static bool
run(Invocation *invocation, Error *error)
{
    static const struct {
        const char *name;
        void (*write)(Output *output);
    } shells[] = {{"bash", write_bash}, {"zsh", write_zsh}, {"fish", write_fish}};
    for (size_t index = 0; index < LENGTH_OF(shells); index++) {
        if (strcmp(invocation->operands[0], shells[index].name) == 0) {
            shells[index].write(invocation->output);
            return true;
        }
    }
    return FAIL(error, ERROR_INPUT, "no completion for the shell '%s'; choose bash, zsh or fish",
                invocation->operands[0]);
}

const Command completion_command = {
    .name = "completion",
    .usage = SHELLS,
    .summary = "Print a script that completes these commands in a shell",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
