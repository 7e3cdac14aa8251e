#include "snapshot/snapshot.h"

/* Leaves room for NO_NODE, and for the few nodes that analyses add. */
#define MOST_ROWS (UINT32_MAX - 16)

#define GROW_COLUMN(snapshot, column, count) \
    ((snapshot)->column =                    \
         arena_grow((snapshot)->arena, (snapshot)->column, count, sizeof *(snapshot)->column))

static uint32_t
capacity_for(uint64_t count, uint32_t old_capacity)
{
    if (count > MOST_ROWS) {
        arena_out_of_memory();
    }
    uint64_t capacity = LARGER(count, 2 * (uint64_t)old_capacity);
    return (uint32_t)SMALLER(capacity, MOST_ROWS);
}

void
snapshot_reserve_objects(Snapshot *snapshot, uint64_t count)
{
    if (count <= snapshot->object_capacity) {
        return;
    }
    uint32_t capacity = capacity_for(count, snapshot->object_capacity);
    GROW_COLUMN(snapshot, addresses, capacity);
    GROW_COLUMN(snapshot, type_indexes, capacity);
    GROW_COLUMN(snapshot, sizes, capacity);
    GROW_COLUMN(snapshot, refcounts, capacity);
    GROW_COLUMN(snapshot, flags, capacity);
    GROW_COLUMN(snapshot, first_reference, capacity + 1);
    snapshot->object_capacity = capacity;
}

void
snapshot_reserve_references(Snapshot *snapshot, uint64_t count)
{
    if (count <= snapshot->reference_capacity) {
        return;
    }
    uint32_t capacity = capacity_for(count, snapshot->reference_capacity);
    GROW_COLUMN(snapshot, targets, capacity);
    GROW_COLUMN(snapshot, labels, capacity);
    snapshot->reference_capacity = capacity;
}

Snapshot *
snapshot_new(Arena *arena)
{
    Snapshot *snapshot = ALLOCATE(arena, Snapshot, 1);
    snapshot->arena = arena;
    names_init(&snapshot->names, arena);
    snapshot_reserve_objects(snapshot, 1);
    snapshot_reserve_references(snapshot, 1);
    return snapshot;
}

uint32_t
snapshot_add_type(Snapshot *snapshot, const char *name, Role role)
{
    Type type = {.name = names_add_text(&snapshot->names, name), .role = role, .object = NO_NODE};
    ARRAY_PUSH(snapshot->arena, &snapshot->types, type);
    return (uint32_t)snapshot->types.count - 1;
}

void
snapshot_add_note(Snapshot *snapshot, Note note)
{
    ARRAY_PUSH(snapshot->arena, &snapshot->notes, note);
}

Graph
snapshot_graph(const Snapshot *snapshot)
{
    return (Graph){snapshot->object_count, snapshot->first_reference, snapshot->targets};
}

static int
compare_with_note(const void *object, const void *note)
{
    return COMPARE(*(const Node *)object, ((const Note *)note)->object);
}

const Note *
snapshot_note(const Snapshot *snapshot, Node object)
{
    if (snapshot->notes.count == 0) {
        return NULL;
    }
    return bsearch(&object, snapshot->notes.items, snapshot->notes.count, sizeof(Note),
                   compare_with_note);
}
