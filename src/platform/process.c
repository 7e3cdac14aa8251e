#include "platform/process.h"

#include "base/output.h"
#include "platform/file.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

uint64_t
process_id(void)
{
    return (uint64_t)getpid();
}

static uint64_t
status_bytes(const char *status, const char *field)
{
    const char *line = strstr(status, field);
    return line ? 1024 * strtoull(line + strlen(field), NULL, 10) : 0;
}

MemoryUse
process_memory_use(void)
{
    char status[4096] = "";
    OpenFile file;
    Error ignored;
    if (file_open(&file, "/proc/self/status", &ignored)) {
        size_t length;
        file_read(&file, status, sizeof status - 1, &length, &ignored);
        file_close(&file);
    }
    return (MemoryUse){status_bytes(status, "\nVmRSS:"), status_bytes(status, "\nVmHWM:")};
}

static const char *
joined(Arena *arena, const char *folder, const char *name)
{
    Output path = {.arena = arena};
    output_format(&path, "%s/%s", folder, name);
    return output_collected(&path);
}

const char *
process_find_beside(Arena *arena, const char *name)
{
    char executable[PATH_MAX];
    if (realpath("/proc/self/exe", executable) == NULL) {
        return NULL;
    }
    const char *path = joined(arena, dirname(executable), name);
    return access(path, X_OK) == 0 ? path : NULL;
}

const char *
process_absolute_path(Arena *arena, const char *path)
{
    char folder[PATH_MAX];
    if (path[0] == '/' || getcwd(folder, sizeof folder) == NULL) {
        return path;
    }
    return joined(arena, folder, path);
}

bool
process_replace(const char *const *arguments, Error *error)
{
    execvp(arguments[0], (char *const *)arguments);
    return FAIL_FROM_ERRNO(error, "cannot start %s", arguments[0]);
}
