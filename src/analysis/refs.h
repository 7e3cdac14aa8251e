/* One object's references, either way, from the index. */
#pragma once

#include "analysis/heap.h"

/* A reference, and the row at its other end. */
typedef struct {
    Node other;
    Label label;
} Reference;

typedef ARRAY(Reference) References;

/* Both replace the contents of `references`. refscope's own frames are left out. */
void find_referrers(Heap *heap, Arena *arena, Node object, References *references);
void find_referents(const Heap *heap, Arena *arena, Node object, References *references);

typedef struct {
    Node object;
    uint32_t refcount; /* without the references of the call that took the snapshot */
    int32_t surplus;
    bool garbage;
    References referrers, referents;
} Refs;

Refs analyse_refs(Heap *heap, Arena *arena, Node object);
