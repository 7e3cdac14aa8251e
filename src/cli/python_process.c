#include "cli/python_process.h"

#include "platform/twin.h"
#include "report/text.h"

#include <inttypes.h>

static bool
runs_python(const Remote *remote)
{
    return remote_symbol(remote, "Py_IsInitialized") != 0;
}

size_t
python_workers_list(Output *output, uint32_t process)
{
    size_t count = 0;
    ProcessIds children = remote_children(output->arena, process);
    ARRAY_EACH (child, &children) {
        RemoteStatus status = remote_status(*child);
        Remote remote;
        Error ignored;
        if (strcmp(status.name, TWIN_NAME) == 0 ||
            !remote_open(&remote, output->arena, *child, &ignored)) {
            continue;
        }
        if (runs_python(&remote)) {
            output_format(output, "%s%" PRIu32 " (%s)", count++ > 0 ? ", " : "", *child,
                          readable_size((int64_t)status.resident_bytes).text);
        }
        remote_close(&remote);
    }
    return count;
}

static bool
refuse_other_program(uint32_t process, Arena *arena, Error *error)
{
    Output workers = {.arena = arena};
    bool has_workers = python_workers_list(&workers, process) > 0;
    return FAIL(error, ERROR_INPUT, "process %" PRIu32 " (%s) is not CPython%s%s", process,
                remote_status(process).name, has_workers ? "; try one of its children: " : "",
                output_collected(&workers));
}

bool
python_process_version(const Remote *remote, Arena *arena, uint32_t *version, Error *error)
{
    if (!runs_python(remote)) {
        return refuse_other_program(remote->process, arena, error);
    }
    unsigned long exported;
    if (!remote_read(remote, remote_symbol(remote, "Py_Version"), &exported, sizeof exported)) {
        return FAIL(error, ERROR_UNSUPPORTED,
                    "process %" PRIu32 " runs a Python older than 3.11, which refscope cannot read",
                    remote->process);
    }
    *version = (uint32_t)exported;
    return remote_symbol(remote, "_Py_DecRefShared") == 0 ||
           FAIL(error, ERROR_UNSUPPORTED,
                "process %" PRIu32 " runs a free-threaded CPython, which refscope cannot read",
                remote->process);
}

const char *
python_version_text(Arena *arena, uint32_t version)
{
    Output text = {.arena = arena};
    output_format(&text, "%u.%u.%u", version >> 24, version >> 16 & 0xFF, version >> 8 & 0xFF);
    unsigned level = version >> 4 & 0xF;
    if (level != 0xF) {
        output_format(&text, "%s%u", level == 0xA ? "a" : level == 0xB ? "b" : "rc", version & 0xF);
    }
    return output_collected(&text);
}
