#include "cpython/leaks/ledger.h"

#include "cpython/tracing/allocations.h"
#include "cpython/tracing/free_lists.h"
#include "cpython/tracing/versions.h"
#include "platform/watch.h"

enum {
    /* Enough for the fields of an instance that was abandoned before they were set. */
    WIPED_BYTES = 512,
    /* The collector's header and an instance's pointers to its dict each take this much. */
    PREHEADER_STEP = 2 * sizeof(void *),
    LONGEST_PREHEADER = 2 * PREHEADER_STEP,
    LOWEST_LINK = 1 << 22, /* no heap begins lower */
    MOST_LOCATED_BIRTHS = 100000,
};

/* For each place, how many births it has seen in its latest call. */
typedef struct {
    uint64_t call;
    uint32_t count;
} Turn;

struct Ledger {
    Arena *arena;
    Map index; /* by address; an entry is used again when its block is */
    ARRAY(Block) blocks;
    Map types;
    AllocationListener allocations;
    LedgerObserver observer;
    Batch batch;
    uint64_t call, allocation_count;
    bool out_of_memory, was_evicted;

    Locator *locator;
    size_t located_count;
    ARRAY(Turn) turns;
};

static Block *
find_block(const Ledger *ledger, const void *start)
{
    uint32_t index = map_get(&ledger->index, (uintptr_t)start);
    return index == MAP_ABSENT ? NULL : &ledger->blocks.items[index];
}

const Block *
ledger_block_at(const Ledger *ledger, const void *start)
{
    const Block *block = find_block(ledger, start);
    return block != NULL && block->size > 0 ? block : NULL;
}

/* ---- Listening ---- */

typedef struct {
    Ledger *ledger;
    void *start;
    const void *caller;
} Notice;

/* Running out of memory must not unwind through the interpreter. */
static void
protect(bool (*work)(void *, Error *), Notice notice)
{
    Error error;
    notice.ledger->out_of_memory |= !arena_protect(work, &notice, &error);
}

static bool
add_entry(void *context, Error *error)
{
    (void)error;
    const Notice *notice = context;
    Ledger *ledger = notice->ledger;
    ARRAY_PUSH(ledger->arena, &ledger->blocks, (Block){notice->start});
    *map_slot(&ledger->index, (uintptr_t)notice->start) = (uint32_t)ledger->blocks.count - 1;
    return true;
}

static uint32_t
take_turn(Ledger *ledger, uint32_t place)
{
    while (ledger->turns.count <= place) {
        ARRAY_PUSH(ledger->arena, &ledger->turns, (Turn){0});
    }
    Turn *turn = &ledger->turns.items[place];
    *turn = (Turn){ledger->call, turn->call == ledger->call ? turn->count + 1 : 0};
    return turn->count;
}

static bool
locate_birth(void *context, Error *error)
{
    (void)error;
    const Notice *notice = context;
    Ledger *ledger = notice->ledger;
    Location location = locate(ledger->locator, (Origin){.return_address = notice->caller});
    Block *block = find_block(ledger, notice->start);
    block->birth.place = location.place;
    block->birth.ordinal = take_turn(ledger, location.place);
    if (ledger->observer.on_birth != NULL) {
        ledger->observer.on_birth(ledger->observer.context, block, &location);
    }
    return true;
}

static void
note_birth(Ledger *ledger, void *start, const void *caller)
{
    Block *block = find_block(ledger, start);
    if (block == NULL || block->size == 0) {
        return;
    }
    block->birth = (Birth){.is_young = true, .batch = (uint8_t)ledger->batch};
    if (ledger->locator != NULL && ledger->located_count++ < MOST_LOCATED_BIRTHS) {
        bool taken = watch_lock(); /* a watch's callback may share the locator */
        protect(locate_birth, (Notice){ledger, start, caller});
        watch_unlock(taken);
    }
}

static void
enter(Ledger *ledger, void *start, size_t size, const void *caller)
{
    if (find_block(ledger, start) == NULL) {
        protect(add_entry, (Notice){ledger, start});
    }
    Block *block = find_block(ledger, start);
    if (block != NULL) {
        *block = (Block){start, size, {.is_young = true, .batch = (uint8_t)ledger->batch}};
    }
    if (!HAVE_REFERENCE_TRACER) {
        note_birth(ledger, start, caller);
    }
}

static void
on_allocate(void *context, void *start, size_t size, const void *caller)
{
    Ledger *ledger = context;
    ledger->allocation_count++;
    memset(start, 0, SMALLER(size, WIPED_BYTES));
    enter(ledger, start, size, caller);
}

static bool
announce_free(void *context, Error *error)
{
    (void)error;
    const Notice *notice = context;
    const LedgerObserver *observer = &notice->ledger->observer;
    observer->on_free(observer->context, find_block(notice->ledger, notice->start));
    return true;
}

static void
on_free(void *context, void *start)
{
    Ledger *ledger = context;
    Block *block = find_block(ledger, start);
    if (block == NULL || block->size == 0) {
        return;
    }
    if (ledger->observer.on_free != NULL) {
        bool taken = watch_lock();
        protect(announce_free, (Notice){ledger, start});
        watch_unlock(taken);
    }
    block->size = 0;
}

/* An object that changes size is born again. */
static void
on_resize(void *context, void *start, void *moved, size_t size, const void *caller)
{
    if (moved == NULL) {
        on_free(context, start);
    }
    else {
        enter(context, moved, size, caller);
    }
}

static void
on_birth(void *context, PyObject *object, const void *caller)
{
    note_birth(context, (char *)object - type_preheader_size(Py_TYPE(object)), caller);
}

Ledger *
ledger_open(Arena *arena)
{
    Ledger *ledger = ALLOCATE(arena, Ledger, 1);
    *ledger = (Ledger){arena, .index = {arena}};
    ledger->allocations =
        (AllocationListener){on_allocate, on_free, on_resize, on_birth, .context = ledger};
    allocations_listen(&ledger->allocations);
    return ledger;
}

static bool
is_listening(const Ledger *ledger)
{
    uint64_t before = ledger->allocation_count;
    PyObject_Free(PyObject_Malloc(1));
    return ledger->allocation_count > before;
}

void
ledger_suspend(Ledger *ledger)
{
    ledger->was_evicted |= !is_listening(ledger);
    allocations_stop_listening(&ledger->allocations);
}

void
ledger_resume(Ledger *ledger)
{
    allocations_listen(&ledger->allocations);
}

void
ledger_close(Ledger *ledger)
{
    if (ledger != NULL) {
        free_lists_restore();
        allocations_stop_listening(&ledger->allocations);
    }
}

/* Where the allocator is all that there is to listen to, a free list would hide births. */
void
ledger_begin_call(Ledger *ledger, Batch batch)
{
    PyTypeObject *const recycled[] = {&PyFloat_Type, &PyTuple_Type, &PyList_Type, &PyDict_Type};
    ledger->batch = batch;
    ledger->call++;
    for (size_t index = 0; index < LENGTH_OF(recycled); index++) {
        free_list_bypass(recycled[index]);
    }
}

void
ledger_locate_births(Ledger *ledger, Locator *locator)
{
    ledger->locator = locator;
    ledger->located_count = 0;
}

void
ledger_observe(Ledger *ledger, LedgerObserver observer)
{
    ledger->observer = observer;
}

/* ---- Reading ---- */

PyObject *
ledger_object_in(const Ledger *ledger, const Block *block)
{
    for (size_t offset = 0; offset <= LONGEST_PREHEADER && offset + sizeof(PyObject) <= block->size;
         offset += PREHEADER_STEP) {
        PyObject *object = (PyObject *)(block->start + offset);
        if (map_get(&ledger->types, (uintptr_t)Py_TYPE(object)) == offset) {
            return object;
        }
    }
    return NULL;
}

/* On a free list, an object has no count, or a link in its place. Strings have no free list, and
 * interning can make one immortal. */
static bool
is_alive(PyObject *object)
{
    int64_t count = object_count_word(object);
    return count > 0 &&
           (count < LOWEST_LINK || (PyUnicode_CheckExact(object) && count <= UINT32_MAX));
}

const Block *
ledger_block_of(const Ledger *ledger, uintptr_t address)
{
    for (size_t offset = 0; offset <= LONGEST_PREHEADER; offset += PREHEADER_STEP) {
        const Block *block = ledger_block_at(ledger, (void *)(address - offset));
        if (block != NULL && (uintptr_t)ledger_object_in(ledger, block) == address) {
            return is_alive((PyObject *)address) ? block : NULL;
        }
    }
    return NULL;
}

/* Every type is a subclass of `object`. Each maps to the offset of its instances in their blocks.
 */
static void
learn_types(Ledger *ledger)
{
    Map types = {.arena = ledger->arena};
    ARRAY(PyTypeObject *) unread = {0};
    ARRAY_PUSH(ledger->arena, &unread, &PyBaseObject_Type);
    while (unread.count > 0) {
        PyTypeObject *type = unread.items[--unread.count];
        uint32_t *offset = map_slot(&types, (uintptr_t)type);
        PyObject *subclasses = type_tables(PyInterpreterState_Get(), type).subclasses, *reference;
        for (Py_ssize_t position = 0; *offset == MAP_ABSENT && subclasses != NULL &&
                                      PyDict_Next(subclasses, &position, NULL, &reference);) {
            PyObject *subclass = ((PyWeakReference *)reference)->wr_object;
            if (subclass != Py_None) {
                ARRAY_PUSH(ledger->arena, &unread, (PyTypeObject *)subclass);
            }
        }
        *offset = (uint32_t)type_preheader_size(type);
    }
    arena_free(unread.items);
    arena_free(ledger->types.entries);
    ledger->types = types;
}

bool
ledger_list_objects(Ledger *ledger, Arena *arena, Objects *objects, Error *error)
{
    if (ledger->was_evicted || !is_listening(ledger)) {
        return FAIL(error, ERROR_UNSUPPORTED,
                    "the operation replaced the object allocator, as tracemalloc.stop() does, so "
                    "its objects cannot be followed");
    }
    if (ledger->out_of_memory) {
        arena_out_of_memory();
    }
    learn_types(ledger);
    ARRAY_EACH (block, &ledger->blocks) {
        PyObject *object = ledger_object_in(ledger, block);
        if (object != NULL && is_alive(object)) {
            ARRAY_PUSH(arena, objects, object);
        }
    }
    return true;
}

size_t
ledger_own_bytes(const Ledger *ledger)
{
    return ledger->blocks.capacity * sizeof(Block) + ledger->index.capacity * sizeof(MapEntry);
}

size_t
ledger_count_objects(const Ledger *ledger, Batch batch)
{
    size_t count = 0;
    ARRAY_EACH (block, &ledger->blocks) {
        PyObject *object = block->birth.batch == batch ? ledger_object_in(ledger, block) : NULL;
        count += object != NULL && is_alive(object);
    }
    return count;
}
