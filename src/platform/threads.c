#include "platform/threads.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* As getdents64 gives it. opendir() would call malloc. */
typedef struct {
    uint64_t inode, position;
    uint16_t size;
    uint8_t type;
    char name[];
} FolderEntry;

uint32_t
thread_id(void)
{
    return (uint32_t)syscall(SYS_gettid);
}

bool
threads_list(ThreadList *threads, Error *error)
{
    int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        return FAIL_FROM_ERRNO(error, "cannot list the threads in /proc/self/task");
    }
    threads->count = 0;
    _Alignas(FolderEntry) char entries[4096];
    for (long length; (length = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long offset = 0; offset < length && threads->count < MOST_THREADS;) {
            const FolderEntry *entry = (const FolderEntry *)(entries + offset);
            if (entry->name[0] != '.') {
                threads->ids[threads->count++] = (uint32_t)strtoul(entry->name, NULL, 10);
            }
            offset += entry->size;
        }
    }
    close(folder);
    return threads->count < MOST_THREADS ||
           FAIL(error, ERROR_UNSUPPORTED, "the process has %d threads or more", MOST_THREADS);
}

/* The kernel lists threads from oldest to newest, so a new one would be last. */
bool
threads_were_added(const ThreadList *earlier, const ThreadList *later)
{
    for (size_t index = 0; index < earlier->count && later->count > 0; index++) {
        if (earlier->ids[index] == later->ids[later->count - 1]) {
            return false;
        }
    }
    return later->count > 0;
}

uint32_t
debugger_id(void)
{
    static const char label[] = "\nTracerPid:";
    char status[1024] = "";
    int descriptor = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return 0;
    }
    const char *line =
        read(descriptor, status, sizeof status - 1) > 0 ? strstr(status, label) : NULL;
    close(descriptor);
    return line ? (uint32_t)strtoul(line + strlen(label), NULL, 10) : 0;
}

sigset_t
signal_unblock(int number)
{
    sigset_t wanted, before;
    sigemptyset(&wanted);
    sigaddset(&wanted, number);
    pthread_sigmask(SIG_UNBLOCK, &wanted, &before);
    return before;
}

sigset_t
signal_block_all(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

void
signal_restore_mask(const sigset_t *mask)
{
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}
