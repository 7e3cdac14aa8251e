#include "cli/launch.h"
#include "platform/file.h"
#include "platform/process.h"

#include <inttypes.h>

static bool
run(Invocation *invocation, Error *error)
{
    char default_name[sizeof "refscope-18446744073709551615.snapshot"];
    snprintf(default_name, sizeof default_name, "refscope-%" PRIu64 ".snapshot", process_id());
    const char *name =
        option_given(invocation, "output") ? option_text(invocation, "output") : default_name;
    const Setting settings[] = {
        {"name", name},
        {"path", process_absolute_path(invocation->arena, name)},
        {"values", option_text(invocation, "values")},
        {"json", option_text(invocation, "json")},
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
            {"output", 'o', "SNAP", "where to save the snapshot (default: refscope-PID.snapshot)"},
            {"values", 0, NULL, "also record strings, numbers and keys, which may be private"},
            JSON_OPTION,
            PYTHON_OPTION,
        },
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .takes_program = true,
    .run = run,
};
