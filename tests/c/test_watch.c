/* Both ways of arming, with no Python: writes, execution, retargeting, threads, and the stack. */
#include "check.h"

#include "platform/symbols.h"
#include "platform/threads.h"
#include "platform/unwind.h"
#include "platform/watch.h"

#include <pthread.h>

enum {
    WRITES = 100,
    DEPTH = 64,
};

static volatile uint64_t first, second;
static Watch writes, returns;
static NativeFrame frames[DEPTH];
static size_t depth;
static volatile uintptr_t returned, seen, last_thread;

__attribute__((noinline)) static uintptr_t
write_first(uintptr_t value)
{
    first = value;
    return first + 1;
}

static void
count_write(void *context, const Trap *trap)
{
    (void)context;
    last_thread = trap->thread;
    seen++;
}

static void
break_at_return(void *context, const Trap *trap)
{
    (void)context;
    depth = unwind_from(registers_instruction_pointer(trap->registers), frames, DEPTH);
    CHECK(depth > 2 && unwind_is_current(frames, depth));
    CHECK(watch_aim(&returns, WATCH_EXECUTION, frames[1].address));
}

static void
read_result(void *context, const Trap *trap)
{
    (void)context;
    CHECK(registers_stack_pointer(trap->registers) == frames[0].cfa);
    returned = registers_return_value(trap->registers);
}

static void *
write_many(void *unused)
{
    for (int index = 0; index < WRITES; index++) {
        second = index;
    }
    CHECK(last_thread == thread_id());
    return unused;
}

static void *
write_deafly(void *unused)
{
    signal_block_all();
    second = 1;
    second = 2;
    return unused;
}

static void
in_thread(void *(*work)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void
check_writes(void)
{
    Error error;
    seen = 0;
    writes = (Watch){count_write};
    CHECK(watch_claim(&writes, &error) && watch_aim(&writes, WATCH_WRITES, (uintptr_t)&first));
    first = second = 1;
    CHECK(seen == 1 && watch_aim(&writes, WATCH_WRITES, (uintptr_t)&second));
    first = 2;
    in_thread(write_many);
    in_thread(write_deafly);
    watch_release(&writes);
    second = 3;
    CHECK(seen == 1 + WRITES && writes.missed == 2 && watch_method() == NULL);
}

static void
check_execution(void)
{
    Error error;
    returned = 0;
    writes = (Watch){break_at_return};
    returns = (Watch){read_result};
    CHECK(watch_claim(&writes, &error) && watch_claim(&returns, &error));
    CHECK(watch_aim(&writes, WATCH_WRITES, (uintptr_t)&first));
    uintptr_t result = write_first(seen);
    CHECK(returned == result);
    watch_release(&writes);
    watch_release(&returns);
}

static bool
check_symbols(void *context, Error *error)
{
    (void)context;
    (void)error;
    Arena *arena = arena_new(NULL);
    const Site *site = symbols_look_up(arena, &frames[0].address, 1)->items;
    CHECK(strstr(site->library, "test_watch") != NULL);
    CHECK(site->file == NULL || strstr(site->function, "write_first") != NULL);
    arena_destroy(arena);
    return true;
}

int
main(void)
{
    const char *const methods[] = {"perf", "ptrace"};
    for (int index = 0; index < 2; index++) {
        Error error;
        setenv("REFSCOPE_WATCH", methods[index], true);
        writes = (Watch){count_write};
        if (!watch_claim(&writes, &error)) {
            printf("skipped: %s\n", error.message);
            continue;
        }
        watch_release(&writes);
        check_writes();
        check_execution();
        CHECK(arena_protect(check_symbols, NULL, &error));
    }
    return 0;
}
