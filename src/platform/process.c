#include "platform/process.h"

#include "base/array.h"
#include "base/output.h"
#include "platform/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

uint64_t
process_id(void)
{
    return (uint64_t)getpid();
}

bool
kernel_file_read(KernelFile *contents, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    OpenFile file;
    Error ignored;
    size_t length = 0;
    if (file_open(&file, path, &ignored)) {
        file_read(&file, contents->text, sizeof contents->text - 1, &length, &ignored);
        file_close(&file);
    }
    contents->text[length] = '\0';
    return length > 0;
}

const char *
kernel_file_field(const KernelFile *contents, const char *label)
{
    for (const char *at = contents->text; (at = strstr(at, label)) != NULL; at++) {
        if (at == contents->text || at[-1] == '\n') {
            return at + strlen(label) + strspn(at + strlen(label), " \t");
        }
    }
    return "";
}

uint64_t
kernel_file_number(const KernelFile *contents, const char *label)
{
    return strtoull(kernel_file_field(contents, label), NULL, 10);
}

MemoryUse
process_memory_use(void)
{
    KernelFile status;
    kernel_file_read(&status, "/proc/self/status");
    return (MemoryUse){1024 * kernel_file_number(&status, "VmRSS:"),
                       1024 * kernel_file_number(&status, "VmHWM:")};
}

void
process_volunteer_for_oom_kill(void)
{
    int descriptor = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        (void)!write(descriptor, "1000", 4);
        close(descriptor);
    }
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

PathKind
path_kind(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return PATH_MISSING;
    }
    return S_ISREG(status.st_mode) ? PATH_FILE : PATH_SPECIAL;
}

static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP};
static struct sigaction usual_actions[LENGTH_OF(interrupts)];
static volatile sig_atomic_t noted_interrupt;

static void
note_interrupt(int number)
{
    noted_interrupt = number;
}

void
process_defer_interrupts(void)
{
    for (size_t index = 0; index < LENGTH_OF(interrupts); index++) {
        sigaction(interrupts[index], NULL, &usual_actions[index]);
        if (usual_actions[index].sa_handler != SIG_IGN) {
            sigaction(interrupts[index], &(struct sigaction){.sa_handler = note_interrupt}, NULL);
        }
    }
}

bool
process_was_interrupted(void)
{
    return noted_interrupt != 0;
}

void
process_allow_interrupts(void)
{
    for (size_t index = 0; index < LENGTH_OF(interrupts); index++) {
        sigaction(interrupts[index], &usual_actions[index], NULL);
    }
    if (noted_interrupt != 0) {
        raise(noted_interrupt);
    }
}

bool
process_replace(const char *const *arguments, Error *error)
{
    execvp(arguments[0], (char *const *)arguments);
    return FAIL_FROM_ERRNO(error, "cannot start %s", arguments[0]);
}
