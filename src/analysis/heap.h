/* A snapshot together with the indexes that analyses share. Each is built when first asked for.
 *
 * Only owned references count here. An object is alive if one of these reaches it:
 *   - a named root, or a module in sys.modules;
 *   - an immortal object;
 *   - an object with a surplus. That is the collector's own subtraction: a count that the
 *     references found do not explain must be held from somewhere unseen, "from C".
 * Everything else is garbage. refscope's own frames explain counts, but keep nothing alive. */
#pragma once

#include "graph/dominators.h"
#include "graph/search.h"
#include "snapshot/snapshot.h"

typedef struct {
    uint64_t objects, references, bytes;
} Totals;

/* Every reference, by target. */
typedef struct {
    Graph graph;
    Edge *original;
} Referrers;

typedef struct {
    const Snapshot *snapshot;
    Arena *arena;
    /* Private: NULL or zero until built. */
    const Totals *totals;
    const int32_t *surpluses;
    const Nodes *named_roots, *modules, *unnamed_roots;
    const Graph *owned;
    const Search *paths;
    const Dominators *dominators;
    const uint64_t *retained;
    const Referrers *referrers;
    const Map *by_address, *module_set;
    unsigned scans;
} Heap;

/* The heap lives in the snapshot's arena. */
Heap *heap_new(const Snapshot *snapshot);

/* An object's size, or 0 for a row that answers leave out. */
static inline uint64_t
heap_size_of(const Heap *heap, Node object)
{
    return snapshot_is_counted(heap->snapshot, object) ? heap->snapshot->sizes[object] : 0;
}

static inline bool
heap_is_our_frame(const Heap *heap, Node row)
{
    const uint8_t both = OBJECT_ROOT | OBJECT_OURS;
    return (heap->snapshot->flags[row] & both) == both;
}

/* Whether the reference keeps its target alive. */
static inline bool
heap_reference_holds(const Heap *heap, Node source, Edge edge)
{
    return label_strength(heap->snapshot->labels[edge]) == STRENGTH_OWNED &&
           !heap_is_our_frame(heap, source);
}

const Totals *heap_totals(Heap *heap);

/* Per object, its count minus the owned references found; 0 for an immortal one. */
const int32_t *heap_surpluses(Heap *heap);

/* The rows that are not objects. */
const Nodes *heap_named_roots(Heap *heap);

/* The modules in sys.modules. */
const Nodes *heap_modules(Heap *heap);
bool heap_has_module(Heap *heap, Node object);

/* The dict of a module's globals, or NO_NODE. `*edge` receives the reference to it. */
Node heap_globals_of(const Heap *heap, Node module, Edge *edge);

/* Immortal objects and those with a surplus. */
const Nodes *heap_unnamed_roots(Heap *heap);

/* The references that hold. Edges keep their numbers; the others lead to an extra, last node. */
const Graph *heap_owned_graph(Heap *heap);

/* The best path to every live object, as reach.h ranks them. */
const Search *heap_paths(Heap *heap);

static inline bool
heap_is_alive(Heap *heap, Node object)
{
    return (heap->paths ? heap->paths : heap_paths(heap))->states[object] == SEARCH_REACHED;
}

const Dominators *heap_dominators(Heap *heap);

/* Per live object, the bytes that would be freed with it. */
const uint64_t *heap_retained(Heap *heap);

#define NO_GROUP UINT32_MAX

/* For each group, adds up what its outermost members retain: those that no other member dominates.
 * That is a lower bound, as it misses what members hold only jointly. */
uint64_t *heap_retained_by_group(Heap *heap, Arena *arena, const uint32_t *group_of,
                                 size_t group_count);

const Referrers *heap_referrers(Heap *heap);

/* Returns NO_NODE if no object has that address. */
Node heap_find_address(Heap *heap, uint64_t address);
