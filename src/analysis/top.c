#include "analysis/top.h"

#include <string.h>

static int
by_bytes(const void *left, const void *right)
{
    const TypeTotal *first = left, *second = right;
    return first->bytes != second->bytes ? COMPARE(second->bytes, first->bytes)
                                         : strcmp(first->type, second->type);
}

/* A row for each Name, most of them empty. */
static TypeTotal *
count_by_name(const Snapshot *snapshot, Arena *arena)
{
    TypeTotal *rows = ALLOCATE(arena, TypeTotal, snapshot->names.texts.count);
    for (Node object = 0; object < snapshot->object_count; object++) {
        if (snapshot_is_counted(snapshot, object)) {
            TypeTotal *row = &rows[snapshot_type(snapshot, object)->name];
            row->count++;
            row->bytes += snapshot->sizes[object];
        }
    }
    return rows;
}

static Top
collect(Heap *heap, Arena *arena, const uint64_t *retained)
{
    const Snapshot *snapshot = heap->snapshot;
    TypeTotal *rows = count_by_name(snapshot, arena);
    Top top = {.totals = *heap_totals(heap), .has_retained = retained != NULL};
    ARRAY_EACH (type, &snapshot->types) {
        TypeTotal *row = &rows[type->name];
        if (row->count > 0 && row->type == NULL) {
            row->type = snapshot_text(snapshot, type->name);
            /* The instances themselves are a lower bound too, and the only one for garbage. */
            row->retained = retained ? LARGER(retained[type->name], row->bytes) : 0;
            ARRAY_PUSH(arena, &top.types, *row);
        }
    }
    ARRAY_SORT(&top.types, by_bytes);
    return top;
}

Top
analyse_census(Heap *heap, Arena *arena)
{
    return collect(heap, arena, NULL);
}

Top
analyse_top(Heap *heap, Arena *arena)
{
    const Snapshot *snapshot = heap->snapshot;
    Name *names = ALLOCATE(arena, Name, snapshot->object_count);
    for (Node object = 0; object < snapshot->object_count; object++) {
        names[object] = snapshot_is_counted(snapshot, object)
                            ? snapshot_type(snapshot, object)->name
                            : NO_GROUP;
    }
    return collect(heap, arena,
                   heap_retained_by_group(heap, arena, names, snapshot->names.texts.count));
}
