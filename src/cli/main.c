/* The refscope executable: finds the command, runs it, and turns its failure into one line. */
#include "cli/command.h"
#include "platform/file.h"

enum {
    STATUS_FAILED = 2,
};

extern const Command model_command, run_command, report_command, top_command, why_command,
    refs_command, cycles_command, audit_command, diff_command, export_command, trace_command,
    attach_command, leaks_command, completion_command;

const Command *const commands[] = {
    &model_command,  &run_command,   &attach_command, &report_command,     &top_command,
    &why_command,    &refs_command,  &cycles_command, &audit_command,      &diff_command,
    &export_command, &trace_command, &leaks_command,  &completion_command, NULL,
};

static void
print_overview(Output *output)
{
    output_text(output, "refscope explains CPython's reference counts.\n\n"
                        "  refscope run -o app.snapshot app.py    what holds the memory?\n"
                        "  refscope why app.snapshot Session      what keeps these alive?\n\n"
                        "Commands:\n");
    for (const Command *const *command = commands; *command != NULL; command++) {
        output_format(output, "  %-11s %s\n", (*command)->name, (*command)->summary);
    }
    output_text(output, "\n'refscope COMMAND --help' lists a command's options.\n");
}

static void
print_help(Output *output, const Command *command)
{
    output_format(output, "usage: refscope %s %s\n\n%s\n\n", command->name, command->usage,
                  command->summary);
    for (int index = 0; index < MOST_OPTIONS && command->options[index].name; index++) {
        const Option *option = &command->options[index];
        const char letter[] = {'-', option->letter, ',', '\0'};
        char spelling[64];
        snprintf(spelling, sizeof spelling, "%3s --%s %s", option->letter ? letter : "",
                 option->name, option->value_name ? option->value_name : "");
        output_format(output, "  %-26s %s\n", spelling, option->help);
    }
}

static const Command *
find_command(const char *name)
{
    const Command *const *command = commands;
    while (*command != NULL && strcmp((*command)->name, name) != 0) {
        command++;
    }
    return *command;
}

static bool
dispatch(Invocation *invocation, int count, char **arguments, Error *error)
{
    const char *name = count > 0 ? arguments[0] : "--help";
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_overview(invocation->output);
        return true;
    }
    if (strcmp(name, "--version") == 0) {
        output_text(invocation->output, "refscope " REFSCOPE_VERSION "\n");
        return true;
    }
    invocation->command = find_command(name);
    if (invocation->command == NULL) {
        return FAIL(error, ERROR_INPUT, "unknown %s '%s'; see 'refscope --help'",
                    name[0] == '-' ? "option" : "command", name);
    }
    if (!invocation_parse(invocation, count, arguments, error)) {
        return false;
    }
    if (invocation->wants_help) {
        print_help(invocation->output, invocation->command);
        return true;
    }
    return invocation->command->run(invocation, error);
}

typedef struct {
    int count;
    char **arguments;
    Output output;
    Invocation invocation;
} Program;

static bool
run_program(void *context, Error *error)
{
    Program *program = context;
    program->invocation.arena = program->output.arena = arena_new(NULL);
    program->invocation.output = &program->output;
    return dispatch(&program->invocation, program->count, program->arguments, error);
}

int
main(int count, char **arguments)
{
    Program program = {
        .count = count - 1,
        .arguments = arguments + 1,
        .output = {.stream = stdout, .colour = stream_wants_colour(stdout)},
    };
    Error error, flush_error;
    bool succeeded = arena_protect(run_program, &program, &error);
    bool flushed = output_flush(&program.output, &flush_error);
    arena_destroy(program.invocation.arena);
    if (!succeeded || !flushed) {
        output_error_line(succeeded ? &flush_error : &error);
        return STATUS_FAILED;
    }
    return program.invocation.status;
}
