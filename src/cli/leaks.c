/* refscope leaks: checks the options, then becomes Python running refscope._leaks_command. */
#include "cli/launch.h"

enum {
    DEFAULT_TIMEOUT = 60,
    MOST_CALLS = 10000000,
};

static const char *
printed(Arena *arena, double number)
{
    Output text = {.arena = arena};
    output_format(&text, "%.15g", number);
    return output_collected(&text);
}

static const char *
text_or_empty(const Invocation *invocation, const char *name)
{
    return option_given(invocation, name) ? option_text(invocation, name) : "";
}

static bool
read_calls(const Invocation *invocation, const char *name, uint64_t *calls, Error *error)
{
    return option_count(invocation, name, calls, error) &&
           (*calls <= MOST_CALLS ||
            FAIL(error, ERROR_INPUT, "--%s can be at most %d", name, MOST_CALLS));
}

static bool
run(Invocation *invocation, Error *error)
{
    uint64_t warmup = 0, calls = 0;
    double timeout = DEFAULT_TIMEOUT;
    const char *fail_on = option_text(invocation, "fail-on");
    if (!read_calls(invocation, "warmup", &warmup, error) ||
        !read_calls(invocation, "calls", &calls, error) ||
        !option_seconds(invocation, "timeout", &timeout, error)) {
        return false;
    }
    if (fail_on != NULL && strcmp(fail_on, "cycle") != 0) {
        return FAIL(error, ERROR_INPUT,
                    "--fail-on takes 'cycle', not '%s'; every other kind always fails", fail_on);
    }
    const char *format = invocation->output->colour ? "colour" : "text";
    const char *const arguments[] = {
        invocation->operands[0],
        text_or_empty(invocation, "setup"),
        printed(invocation->arena, (double)warmup),
        printed(invocation->arena, (double)calls),
        printed(invocation->arena, timeout),
        text_or_empty(invocation, "fail-on"),
        text_or_empty(invocation, "ignore"),
        option_given(invocation, "no-padding") ? "" : "pad",
        option_given(invocation, "json") ? "json" : format,
        NULL,
    };
    return launch_module(invocation, "refscope._leaks_command", arguments, error);
}

const Command leaks_command = {
    .name = "leaks",
    .usage = "[OPTIONS] ([-s SETUP] STATEMENT | FILE.py:FUNCTION)",
    .summary = "Repeat an operation, and say whether it leaks and whose fault that is",
    .options =
        {
            {"setup", 's', "CODE", "run this once, first"},
            {"fail-on", 0, "cycle", "fail even for cycles that the collector frees"},
            {"ignore", 0, "MODULES", "do not count what these keep (separated by commas)"},
            {"warmup", 0, "N", "call at least N times before measuring, to fill a large cache"},
            {"calls", 0, "N", "make the first batch N calls, to catch a rare leak"},
            {"timeout", 0, "SECONDS", "give up if one call takes this long (default 60)"},
            {"no-padding", 0, NULL, "leave counts as they are; an over-release may then crash"},
            JSON_OPTION,
            PYTHON_OPTION,
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
