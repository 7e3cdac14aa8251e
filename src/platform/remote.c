#include "platform/remote.h"

#include "platform/lines.h"
#include "platform/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* In a line of real, effective and other ids, or of ids in nested namespaces; 0 if there is none.
 */
static uint32_t
second_number(const char *line)
{
    line += strcspn(line, "\t\n");
    return *line == '\t' ? (uint32_t)strtoul(line, NULL, 10) : 0;
}

RemoteStatus
remote_status(uint32_t process)
{
    KernelFile file;
    kernel_file_read(&file, "/proc/%" PRIu32 "/status", process);
    RemoteStatus status = {
        .state = kernel_file_field(&file, "State:")[0],
        .leader = (uint32_t)kernel_file_number(&file, "Tgid:"),
        .parent = (uint32_t)kernel_file_number(&file, "PPid:"),
        .tracer = (uint32_t)kernel_file_number(&file, "TracerPid:"),
        .user = second_number(kernel_file_field(&file, "Uid:")),
        .resident_bytes = 1024 * kernel_file_number(&file, "VmRSS:"),
        .shares_our_process_ids = second_number(kernel_file_field(&file, "NSpid:")) == 0,
    };
    const char *name = kernel_file_field(&file, "Name:");
    snprintf(status.name, sizeof status.name, "%.*s", (int)strcspn(name, "\n"), name);
    return status;
}

ProcessIds
remote_children(Arena *arena, uint32_t process)
{
    ProcessIds children = {0};
    DIR *folder = opendir("/proc");
    if (folder == NULL) {
        return children;
    }
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        uint32_t candidate = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (candidate != 0 && remote_status(candidate).parent == process) {
            ARRAY_PUSH(arena, &children, candidate);
        }
    }
    closedir(folder);
    return children;
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static Mapping
parse_mapping(char *line)
{
    Mapping mapping;
    mapping.start = strtoull(line, &line, 16);
    mapping.end = strtoull(line + strlen("-"), &line, 16);
    mapping.offset = strtoull(line + strlen(" rwxp "), &line, 16);
    char *deleted = strstr(line, " (deleted)");
    if (deleted != NULL) {
        *deleted = '\0';
    }
    mapping.path = line + strcspn(line, "/[");
    return mapping;
}

static bool
read_mappings(Remote *remote, Arena *arena, Error *error)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/maps", remote->process);
    LineReader reader = {.arena = arena, .longest_line = (size_t)2 * PATH_MAX};
    if (!file_open(&reader.file, path, error)) {
        return false;
    }
    bool going = true;
    while (going && !reader.at_end) {
        going = line_reader_wait(&reader, error);
        const char *text;
        for (size_t length; going && line_reader_take(&reader, &text, &length);) {
            if (length > strlen("00000000-00000000 rwxp 00000000")) {
                ARRAY_PUSH(arena, &remote->mappings,
                           parse_mapping(arena_copy_text(arena, text, length)));
            }
        }
    }
    file_close(&reader.file);
    return going;
}

static bool
refuse_access(uint32_t process, Error *error)
{
    KernelFile scope;
    kernel_file_read(&scope, "/proc/sys/kernel/yama/ptrace_scope");
    return FAIL(
        error, ERROR_UNSUPPORTED,
        "no permission to attach to process %" PRIu32 "%s; use sudo, or CAP_SYS_PTRACE in a "
        "container, or call refscope.dump_on_signal() in the program",
        process, kernel_file_number(&scope, "") > 0 ? " (kernel.yama.ptrace_scope is set)" : "");
}

bool
remote_open(Remote *remote, Arena *arena, uint32_t process, Error *error)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/mem", process);
    *remote = (Remote){process, open(path, O_RDWR | O_CLOEXEC)};
    if (remote->memory < 0) {
        return errno == EACCES || errno == EPERM
                   ? refuse_access(process, error)
                   : FAIL_FROM_ERRNO(error, "cannot read process %" PRIu32, process);
    }
    if (!read_mappings(remote, arena, error)) {
        remote_close(remote);
        return false;
    }
    return true;
}

void
remote_close(Remote *remote)
{
    close(remote->memory);
}

bool
remote_read(const Remote *remote, uint64_t address, void *bytes, size_t length)
{
    return pread(remote->memory, bytes, length, (off_t)address) == (ssize_t)length;
}

bool
remote_write(const Remote *remote, uint64_t address, const void *bytes, size_t length)
{
    return pwrite(remote->memory, bytes, length, (off_t)address) == (ssize_t)length;
}

/* Reading the memory of a program that has gone gives an end of file, and never an error. */
bool
remote_is_running(const Remote *remote)
{
    char byte;
    return pread(remote->memory, &byte, 1, 0) != 0;
}

bool
remote_sees_same_file(const Remote *remote, const char *path)
{
    char its_path[PATH_MAX];
    snprintf(its_path, sizeof its_path, "/proc/%" PRIu32 "/root%s", remote->process, path);
    struct stat ours, its;
    return stat(path, &ours) == 0 && stat(its_path, &its) == 0 && ours.st_dev == its.st_dev &&
           ours.st_ino == its.st_ino;
}
