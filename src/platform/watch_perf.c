/* Debug registers through perf_event_open.
 *
 * An event covers one thread and the threads that it starts later, so a slot is one descriptor for
 * each thread that existed when it was opened. The kernel sends SIGTRAP to the thread that hit. */
#include "platform/watch_backend.h"

#if HAVE_PERF_SIGNALS

#  include "platform/threads.h"

#  include <errno.h>
#  include <linux/hw_breakpoint.h>
#  include <string.h>
#  include <sys/ioctl.h>
#  include <sys/syscall.h>
#  include <unistd.h>

enum {
    CODE_TRAP_PERF = 6,
    FLAG_LATE = 1,
    MOST_ATTEMPTS = 100,
};

static struct {
    size_t count;
    int descriptors[MOST_THREADS];
} slots[MOST_WATCHES];

static struct perf_event_attr
attributes_for(int slot, WatchTarget target)
{
    static uint64_t nowhere; /* even a disabled event needs an address */
    return (struct perf_event_attr){
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof(struct perf_event_attr),
        .bp_type = target.kind == WATCH_EXECUTION ? HW_BREAKPOINT_X : HW_BREAKPOINT_W,
        .bp_addr = target.kind == WATCH_NOTHING ? (uintptr_t)&nowhere : target.address,
        .bp_len = HW_BREAKPOINT_LEN_8,
        .disabled = target.kind == WATCH_NOTHING,
        .sample_period = 1,
        .exclude_kernel = true,
        .exclude_hv = true,
        .inherit = true,
        .inherit_thread = true,
        .remove_on_exec = true,
        .sigtrap = true,
        .sig_data = WATCH_SIGNAL_MARK | 1U << slot,
    };
}

/* Disabling comes first because a child may hold a copy of the descriptor. It fails if the program
 * has closed the descriptor, whose number may now be one of its files. */
static uint64_t
close_slot(int slot)
{
    uint64_t total = 0;
    while (slots[slot].count > 0) {
        int descriptor = slots[slot].descriptors[--slots[slot].count];
        uint64_t hits;
        if (ioctl(descriptor, PERF_EVENT_IOC_DISABLE, 0) == 0) {
            total += read(descriptor, &hits, sizeof hits) == sizeof hits ? hits : 0;
            close(descriptor);
        }
    }
    return total;
}

static bool
open_in_threads(int slot, const ThreadList *threads, Error *error)
{
    struct perf_event_attr attributes = attributes_for(slot, (WatchTarget){WATCH_NOTHING});
    for (size_t index = 0; index < threads->count; index++) {
        long descriptor = syscall(SYS_perf_event_open, &attributes, threads->ids[index], -1, -1,
                                  PERF_FLAG_FD_CLOEXEC);
        if (descriptor >= 0) {
            slots[slot].descriptors[slots[slot].count++] = (int)descriptor;
        }
        else if (errno == ENOSPC) {
            return FAIL(error, ERROR_UNSUPPORTED, "another tool holds the CPU's watchpoints");
        }
        else if (errno != ESRCH) {
            return FAIL_FROM_ERRNO(error, "cannot open an event");
        }
    }
    return true;
}

/* A thread that starts meanwhile may or may not have inherited the event, so then it starts over.
 */
static bool
open_slot(int slot, Error *error)
{
    static ThreadList before, after;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        bool opened = threads_list(&before, error) && open_in_threads(slot, &before, error) &&
                      threads_list(&after, error);
        if (opened && !threads_were_added(&before, &after)) {
            return true;
        }
        close_slot(slot);
        if (!opened) {
            return false;
        }
    }
    return FAIL(error, ERROR_UNSUPPORTED, "threads start faster than they can be armed");
}

static bool
aim_slot(int slot, WatchTarget target)
{
    struct perf_event_attr attributes = attributes_for(slot, target);
    bool aimed = true;
    for (size_t index = 0; index < slots[slot].count; index++) {
        aimed &= ioctl(slots[slot].descriptors[index], PERF_EVENT_IOC_MODIFY_ATTRIBUTES,
                       &attributes) == 0;
    }
    return aimed;
}

static void
forget(void)
{
    for (int slot = 0; slot < MOST_WATCHES; slot++) {
        while (slots[slot].count > 0) {
            int descriptor = slots[slot].descriptors[--slots[slot].count];
            uint64_t id;
            if (ioctl(descriptor, PERF_EVENT_IOC_ID, &id) == 0) {
                close(descriptor);
            }
        }
    }
}

static bool
decode(const siginfo_t *signal, unsigned *hit)
{
    /* The kernel's fields for this code, which libc does not name. */
    struct {
        void *address;
        uint64_t data;
        uint32_t type, flags;
    } fields;
    memcpy(&fields, (const char *)signal + offsetof(siginfo_t, si_addr), sizeof fields);
    *hit = fields.flags & FLAG_LATE ? 0 : (uint8_t)fields.data;
    return signal->si_code == CODE_TRAP_PERF && fields.data >> 8 == WATCH_SIGNAL_MARK >> 8;
}

const WatchBackend perf_backend = {
    "perf_event_open", SIGTRAP, open_slot, aim_slot, close_slot, forget, decode,
};

#endif
