/* refscope trace: checks the options, then becomes the program. The rest happens inside it, in
 * src/cpython/tracing/program.c. */
#include "cli/launch.h"
#include "events/trace_log.h"
#include "platform/file.h"
#include "platform/process.h"

static bool
check_choices(const Invocation *invocation, Error *error)
{
    const char *type = option_text(invocation, "type");
    if (option_given(invocation, "value") == (type != NULL)) {
        return FAIL(error, ERROR_INPUT,
                    "say what to trace with either --value LITERAL or --type NAME");
    }
    if (type != NULL && type[0] == '\0') {
        return FAIL(error, ERROR_INPUT, "--type needs the name of a type");
    }
    if (option_given(invocation, "nth") && option_given(invocation, "all")) {
        return FAIL(error, ERROR_INPUT, "give --nth or --all, not both");
    }
    if (option_given(invocation, "summary") && option_given(invocation, "json")) {
        return FAIL(error, ERROR_INPUT, "--summary is text; leave it out with --json");
    }
    return true;
}

static const char *
decimal(Arena *arena, uint64_t number)
{
    Output text = {.arena = arena};
    output_format(&text, "%llu", (unsigned long long)number);
    return output_collected(&text);
}

static bool
run(Invocation *invocation, Error *error)
{
    uint64_t nth = 1, limit = DEFAULT_EVENT_LIMIT;
    const char *path = option_text(invocation, "output");
    if (!check_choices(invocation, error) || !option_count(invocation, "nth", &nth, error) ||
        !option_count(invocation, "limit", &limit, error) ||
        (path != NULL && !file_check_writable(path, error))) {
        return false;
    }
    if (nth == 0) {
        return FAIL(error, ERROR_INPUT, "--nth counts from 1");
    }
    const Setting settings[] = {
        {"value", option_text(invocation, "value")},
        {"type", option_text(invocation, "type")},
        {"nth", option_given(invocation, "nth") ? decimal(invocation->arena, nth) : NULL},
        {"all", option_text(invocation, "all")},
        {"limit", decimal(invocation->arena, limit)},
        {"output", path ? process_absolute_path(invocation->arena, path) : NULL},
        {"native", option_text(invocation, "native")},
        {"summary", option_text(invocation, "summary")},
        {"json", option_text(invocation, "json")},
        {"prompt", invocation->operand_count == 0 ? "" : NULL},
        {NULL},
    };
    return launch_program(invocation, "trace_program", settings, error);
}

const Command trace_command = {
    .name = "trace",
    .usage = "(--value LITERAL | --type NAME) [OPTIONS] [PROG.py | -m MOD | -c CODE] [ARGS]",
    .summary = "Show every change to an object's count, from birth to death",
    .options =
        {
            {"value", 0, "LITERAL", "trace the int, float, str or bytes with this value"},
            {"type", 0, "NAME", "trace the first instance of this type, short or dotted"},
            {"nth", 0, "N", "trace the Nth such object instead"},
            {"all", 0, NULL, "trace every such object, up to four alive at a time"},
            {"native", 0, NULL, "give each event its whole native stack"},
            {"summary", 0, NULL, "print only the net changes by call site"},
            {"limit", 0, "N", "keep at most N events (default 1000000)"},
            {"output", 'o', "FILE", "write to FILE instead of standard error"},
            JSON_OPTION,
            PYTHON_OPTION,
        },
    .most_operands = ANY_NUMBER,
    .takes_program = true,
    .run = run,
};
