#include "cli/capture_options.h"
#include "cli/launch.h"
#include "platform/file.h"
#include "platform/process.h"

static bool
check_moments(const Invocation *invocation, const char *name, bool *at_peak, Error *error)
{
    const char *moment = option_given(invocation, "at") ? option_text(invocation, "at") : "end";
    *at_peak = strcmp(moment, "peak") == 0;
    if (!*at_peak && strcmp(moment, "end") != 0) {
        return FAIL(error, ERROR_INPUT, "--at needs 'end' or 'peak', not '%s'", moment);
    }
    double interval = 0;
    if (!option_seconds(invocation, "every", &interval, error)) {
        return false;
    }
    if (*at_peak && interval > 0) {
        return FAIL(error, ERROR_INPUT, "give either --at peak or --every, not both");
    }
    if ((*at_peak || interval > 0) && path_kind(name) == PATH_SPECIAL) {
        return FAIL(error, ERROR_INPUT, "%s reads its snapshots back, so %s must be a regular file",
                    *at_peak ? "--at peak" : "--every", name);
    }
    return true;
}

static bool
run(Invocation *invocation, Error *error)
{
    const char *name = output_name(invocation, process_id());
    bool at_peak;
    if (!check_moments(invocation, name, &at_peak, error)) {
        return false;
    }
    const Setting settings[] = {
        {"name", name},
        {"path", process_absolute_path(invocation->arena, name)},
        {"values", option_text(invocation, "values")},
        {"json", option_text(invocation, "json")},
        {"peak", at_peak ? "" : NULL},
        {"every", option_text(invocation, "every")},
        {0},
    };
    return file_check_writable(name, error) &&
           launch_program(invocation, "start_run", settings, error);
}

const Command run_command = {
    .name = "run",
    .usage = "[OPTIONS] (PROG.py | -m MODULE | -c CODE) [ARGS]",
    .summary = "Run a program as python would, and explain its heap as it ends",
    .options =
        {
            OUTPUT_OPTION,
            {"at", 0, "end|peak", "explain the heap as the program ends, or at its largest"},
            {"every", 0, "SECONDS", "also save a numbered series, and report what grew"},
            VALUES_OPTION,
            JSON_OPTION,
            PYTHON_OPTION,
        },
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .takes_program = true,
    .run = run,
};
