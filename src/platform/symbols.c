#include "platform/symbols.h"

#include "base/names.h"
#include "platform/threads.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONGEST_TEXT = 1024,
    RECORDS_PER_ADDRESS = 16, /* on average */
    CHILD_SECONDS = 120,
};

/* One Site, as the child reports it. */
typedef struct {
    size_t index; /* of the address */
    int line;
    size_t function, file; /* offsets in the text; 0 is none */
} Record;

/* Memory shared with the child. The records are in the order of their addresses. */
typedef struct {
    size_t size;
    size_t record_count, record_capacity, text_length;
    size_t current;
    char *text;
    Record records[];
} Answers;

#ifdef REFSCOPE_BACKTRACE_HEADER
#  include REFSCOPE_BACKTRACE_HEADER

static size_t
add_text(Answers *answers, const char *text)
{
    if (text == NULL) {
        return 0;
    }
    size_t start = answers->text_length + 1;
    size_t length = strnlen(text, LONGEST_TEXT - 1);
    memcpy(answers->text + start, text, length);
    answers->text_length = start + length;
    return start;
}

static int
on_line(void *context, uintptr_t address, const char *file, int line, const char *function)
{
    (void)address;
    Answers *answers = context;
    if (function != NULL && answers->record_count < answers->record_capacity) {
        answers->records[answers->record_count] =
            (Record){answers->current, line, add_text(answers, function), add_text(answers, file)};
        answers->record_count++;
    }
    return 0;
}

static void
on_symbol(void *context, uintptr_t address, const char *name, uintptr_t start, uintptr_t size)
{
    (void)start;
    (void)size;
    on_line(context, address, NULL, 0, name);
}

/* A binary with no debug information is not a failure. */
static void
on_error(void *context, const char *message, int number)
{
    (void)context;
    (void)message;
    (void)number;
}

static void
look_up_all(Answers *answers, const uintptr_t *addresses, size_t count)
{
    struct backtrace_state *state = backtrace_create_state(NULL, false, on_error, NULL);
    for (; state != NULL && answers->current < count; answers->current++) {
        size_t before = answers->record_count;
        backtrace_pcinfo(state, addresses[answers->current] - 1, on_line, on_error, answers);
        if (answers->record_count == before) {
            backtrace_syminfo(state, addresses[answers->current] - 1, on_symbol, on_error, answers);
        }
    }
}

/* A bare clone runs no fork handlers and sends no SIGCHLD, so the program does not notice. The
 * alarm ends a child that was born while another thread held the dynamic loader's lock. */
static void
ask_child(Answers *answers, const uintptr_t *addresses, size_t count)
{
    sigset_t mask = signal_block_all();
    long child = syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0) {
        signal(SIGALRM, SIG_DFL);
        signal_unblock(SIGALRM);
        alarm(CHILD_SECONDS);
        look_up_all(answers, addresses, count);
        _exit(0);
    }
    signal_restore_mask(&mask);
    while (child > 0 && waitpid((pid_t)child, NULL, __WALL) < 0 && errno == EINTR) {
    }
}

#else
#  define ask_child(answers, addresses, count) ((void)0)
#endif

/* Room for the worst case costs nothing until it is touched. */
static Answers *
map_answers(size_t count)
{
    size_t capacity = RECORDS_PER_ADDRESS * (count + 16);
    size_t size = sizeof(Answers) + capacity * (sizeof(Record) + 2 * (size_t)LONGEST_TEXT) + 1;
    Answers *answers =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (answers == MAP_FAILED) {
        arena_out_of_memory();
    }
    *answers =
        (Answers){size, .record_capacity = capacity, .text = (char *)(answers->records + capacity)};
    return answers;
}

typedef struct {
    Arena *arena;
    const uintptr_t *addresses;
    size_t count;
    const Answers *answers;
    Names names;
    char executable[4096];
    Sites *result;
} Batch;

static const char *
keep(Batch *batch, const char *text)
{
    return text && text[0] ? names_text(&batch->names, names_add_text(&batch->names, text)) : NULL;
}

/* Wherever there are C++ frames, a C++ runtime is loaded to read their names. */
static void
demangle(const char *name, char readable[LONGEST_TEXT])
{
    void *runtime = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
    char *(*cxa_demangle)(const char *, char *, size_t *, int *) =
        dlsym(runtime ? runtime : RTLD_DEFAULT, "__cxa_demangle");
    char *result = cxa_demangle ? cxa_demangle(name, NULL, NULL, NULL) : NULL;
    snprintf(readable, LONGEST_TEXT, "%s", result ? result : name);
    free(result);
    if (runtime != NULL) {
        dlclose(runtime);
    }
}

static const char *
keep_function(Batch *batch, const char *name)
{
    if (name == NULL || strncmp(name, "_Z", 2) != 0) {
        return keep(batch, name);
    }
    char readable[LONGEST_TEXT];
    demangle(name, readable);
    return keep(batch, readable);
}

static Site
site_from_loader(Batch *batch, uintptr_t address)
{
    Dl_info found;
    if (dladdr((void *)(address - 1), &found) == 0) {
        return (Site){.offset = address - 1};
    }
    /* Addresses in a fixed executable are their own offsets, and the loader knows any executable
     * only by the argv[0] that it was given. */
    const ElfW(Ehdr) *header = found.dli_fbase;
    bool is_executable = strcmp(found.dli_fname, program_invocation_name) == 0;
    return (Site){
        .library = keep(batch, is_executable ? batch->executable : found.dli_fname),
        .offset = address - 1 - (header->e_type == ET_EXEC ? 0 : (uintptr_t)header),
        .function = keep_function(batch, found.dli_sname),
    };
}

static bool
collect(void *context, Error *error)
{
    (void)error;
    Batch *batch = context;
    const Answers *answers = batch->answers;
    const Record *record = answers->records, *end = record + answers->record_count;
    names_init(&batch->names, batch->arena);
    batch->result = ALLOCATE(batch->arena, Sites, batch->count);
    Site *next = ALLOCATE(batch->arena, Site, batch->count + answers->record_count);
    for (size_t index = 0; index < batch->count; index++) {
        Site *first = next;
        Site site = site_from_loader(batch, batch->addresses[index]);
        for (; record < end && record->index == index; record++) {
            site.function = keep_function(batch, answers->text + record->function);
            site.file = keep(batch, answers->text + record->file);
            site.line = record->line;
            *next++ = site;
        }
        if (next == first) {
            *next++ = site;
        }
        batch->result[index] = (Sites){first, (size_t)(next - first)};
    }
    return true;
}

Sites *
symbols_look_up(Arena *arena, const uintptr_t *addresses, size_t count)
{
    Answers *answers = map_answers(count);
    if (count > 0) {
        ask_child(answers, addresses, count);
    }
    Batch batch = {arena, addresses, count, answers};
    if (readlink("/proc/self/exe", batch.executable, sizeof batch.executable - 1) < 0) {
        batch.executable[0] = '\0';
    }
    Error error;
    bool collected = arena_protect(collect, &batch, &error);
    munmap(answers, answers->size);
    if (!collected) {
        arena_out_of_memory();
    }
    return batch.result;
}

uintptr_t
symbols_library_base(uintptr_t address)
{
    Dl_info found;
    return dladdr((void *)address, &found) ? (uintptr_t)found.dli_fbase : 0;
}

uintptr_t
symbols_find_function(const char *name)
{
    return (uintptr_t)dlsym(RTLD_DEFAULT, name);
}
