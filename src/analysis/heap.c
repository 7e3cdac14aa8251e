#include "analysis/heap.h"

#include "analysis/reach.h"

#include <string.h>

/* An index is stored in the heap only once it is whole, so running out of memory spoils nothing. */
#define KEEP(heap, value) \
    memcpy(arena_allocate((heap)->arena, 1, sizeof(value)), &(value), sizeof(value))

enum {
    /* A scan is some twenty times cheaper than building the table. */
    SCANS_BEFORE_INDEXING = 4,
};

Heap *
heap_new(const Snapshot *snapshot)
{
    Heap *heap = ALLOCATE(snapshot->arena, Heap, 1);
    *heap = (Heap){.snapshot = snapshot, .arena = snapshot->arena};
    return heap;
}

const Totals *
heap_totals(Heap *heap)
{
    if (heap->totals == NULL) {
        const Snapshot *snapshot = heap->snapshot;
        Totals totals = {0};
        for (Node object = 0; object < snapshot->object_count; object++) {
            if (snapshot_is_counted(snapshot, object)) {
                totals.objects++;
                totals.bytes += snapshot->sizes[object];
                totals.references +=
                    snapshot->first_reference[object + 1] - snapshot->first_reference[object];
            }
        }
        heap->totals = KEEP(heap, totals);
    }
    return heap->totals;
}

const int32_t *
heap_surpluses(Heap *heap)
{
    if (heap->surpluses == NULL) {
        const Snapshot *snapshot = heap->snapshot;
        uint32_t *found = ALLOCATE(heap->arena, uint32_t, snapshot->object_count);
        for (Edge edge = 0; edge < snapshot->reference_count; edge++) {
            found[snapshot->targets[edge]] +=
                label_strength(snapshot->labels[edge]) == STRENGTH_OWNED;
        }
        int32_t *surpluses = (int32_t *)found;
        for (Node object = 0; object < snapshot->object_count; object++) {
            int64_t surplus = (int64_t)snapshot->refcounts[object] - found[object];
            bool has_count = !(snapshot->flags[object] & (OBJECT_IMMORTAL | OBJECT_ROOT));
            surpluses[object] =
                has_count ? (int32_t)LARGER(SMALLER(surplus, INT32_MAX), -INT32_MAX) : 0;
        }
        heap->surpluses = surpluses;
    }
    return heap->surpluses;
}

const Nodes *
heap_named_roots(Heap *heap)
{
    if (heap->named_roots == NULL) {
        Nodes roots = {0};
        for (Node row = 0; row < heap->snapshot->object_count; row++) {
            if (heap->snapshot->flags[row] & OBJECT_ROOT) {
                ARRAY_PUSH(heap->arena, &roots, row);
            }
        }
        heap->named_roots = KEEP(heap, roots);
    }
    return heap->named_roots;
}

static Node
find_modules_dict(Heap *heap)
{
    const Snapshot *snapshot = heap->snapshot;
    ARRAY_EACH (root, heap_named_roots(heap)) {
        Edge first = snapshot->first_reference[*root];
        if (strcmp(snapshot_type_name(snapshot, *root), MODULES_ROOT_NAME) == 0 &&
            first < snapshot->first_reference[*root + 1]) {
            return snapshot->targets[first];
        }
    }
    return NO_NODE;
}

const Nodes *
heap_modules(Heap *heap)
{
    if (heap->modules == NULL) {
        const Snapshot *snapshot = heap->snapshot;
        Nodes modules = {0};
        Node dict = find_modules_dict(heap);
        if (dict != NO_NODE) {
            EACH_REFERENCE (edge, snapshot, dict) {
                if (snapshot_role(snapshot, snapshot->targets[edge]) == ROLE_MODULE) {
                    ARRAY_PUSH(heap->arena, &modules, snapshot->targets[edge]);
                }
            }
        }
        heap->modules = KEEP(heap, modules);
    }
    return heap->modules;
}

bool
heap_has_module(Heap *heap, Node object)
{
    if (heap->module_set == NULL) {
        Map set = {.arena = heap->arena};
        ARRAY_EACH (module, heap_modules(heap)) {
            *map_slot(&set, *module) = true;
        }
        heap->module_set = KEEP(heap, set);
    }
    return map_get(heap->module_set, object) == true;
}

Node
heap_globals_of(const Heap *heap, Node module, Edge *edge)
{
    const Snapshot *snapshot = heap->snapshot;
    EACH_REFERENCE (candidate, snapshot, module) {
        if (label_kind(snapshot->labels[candidate]) == LABEL_IMPLIED) {
            *edge = candidate;
            return snapshot->targets[candidate];
        }
    }
    return NO_NODE;
}

const Nodes *
heap_unnamed_roots(Heap *heap)
{
    if (heap->unnamed_roots == NULL) {
        const int32_t *surpluses = heap_surpluses(heap);
        Nodes roots = {0};
        for (Node object = 0; object < heap->snapshot->object_count; object++) {
            if (surpluses[object] > 0 || heap->snapshot->flags[object] & OBJECT_IMMORTAL) {
                ARRAY_PUSH(heap->arena, &roots, object);
            }
        }
        heap->unnamed_roots = KEEP(heap, roots);
    }
    return heap->unnamed_roots;
}

const Graph *
heap_owned_graph(Heap *heap)
{
    if (heap->owned == NULL) {
        const Snapshot *snapshot = heap->snapshot;
        Node sink = snapshot->object_count;
        Edge *first_edge = ALLOCATE(heap->arena, Edge, (size_t)sink + 2);
        Node *targets = ALLOCATE(heap->arena, Node, snapshot->reference_count);
        memcpy(first_edge, snapshot->first_reference, ((size_t)sink + 1) * sizeof(Edge));
        first_edge[sink + 1] = first_edge[sink];
        for (Node object = 0; object < sink; object++) {
            EACH_REFERENCE (edge, snapshot, object) {
                targets[edge] =
                    heap_reference_holds(heap, object, edge) ? snapshot->targets[edge] : sink;
            }
        }
        Graph graph = {sink + 1, first_edge, targets};
        heap->owned = KEEP(heap, graph);
    }
    return heap->owned;
}

const Search *
heap_paths(Heap *heap)
{
    if (heap->paths == NULL) {
        Reach *reach = reach_new(heap, heap->arena);
        reach_from_roots(reach);
        heap->paths = &reach->search;
    }
    return heap->paths;
}

const Dominators *
heap_dominators(Heap *heap)
{
    if (heap->dominators == NULL) {
        Nodes roots = {0};
        ARRAY_EACH (module, heap_modules(heap)) {
            ARRAY_PUSH(heap->arena, &roots, *module);
        }
        ARRAY_EACH (root, heap_unnamed_roots(heap)) {
            ARRAY_PUSH(heap->arena, &roots, *root);
        }
        ARRAY_EACH (root, heap_named_roots(heap)) {
            ARRAY_PUSH(heap->arena, &roots, *root);
        }
        Dominators dominators =
            graph_dominators(heap->arena, heap_owned_graph(heap), roots.items, roots.count);
        heap->dominators = KEEP(heap, dominators);
    }
    return heap->dominators;
}

const uint64_t *
heap_retained(Heap *heap)
{
    if (heap->retained == NULL) {
        uint64_t *weights =
            ALLOCATE(heap->arena, uint64_t, (size_t)heap->snapshot->object_count + 1);
        for (Node object = 0; object < heap->snapshot->object_count; object++) {
            weights[object] = heap_size_of(heap, object);
        }
        dominators_accumulate(heap_dominators(heap), weights);
        heap->retained = weights;
    }
    return heap->retained;
}

/* Lays the dominator tree out so that each subtree is a run of positions, its root first. Returns
 * the node at each position; `ends[node]` is where its run ends. */
static Node *
order_by_subtree(Arena *arena, const Dominators *dominators, uint32_t *ends)
{
    for (uint32_t index = dominators->reached_count; index-- > 0;) {
        Node node = dominators->order[index], parent = dominators->immediate[node];
        ends[node]++; /* for now, the size of its subtree */
        if (parent != NO_NODE) {
            ends[parent] += ends[node];
        }
    }
    Node *nodes = ALLOCATE(arena, Node, dominators->reached_count);
    uint32_t next_tree = 0;
    for (uint32_t index = 0; index < dominators->reached_count; index++) {
        Node node = dominators->order[index], parent = dominators->immediate[node];
        uint32_t *next = parent == NO_NODE ? &next_tree : &ends[parent];
        uint32_t position = *next;
        *next += ends[node];
        nodes[position] = node;
        ends[node] = position + 1; /* each child will push it further */
    }
    return nodes;
}

uint64_t *
heap_retained_by_group(Heap *heap, Arena *arena, const uint32_t *group_of, size_t group_count)
{
    const Dominators *dominators = heap_dominators(heap);
    const uint64_t *retained = heap_retained(heap);
    uint64_t *sums = ALLOCATE(arena, uint64_t, group_count);
    Arena *scratch = arena_new(arena);
    uint32_t *ends = ALLOCATE(scratch, uint32_t, (size_t)heap->snapshot->object_count + 1);
    uint32_t *counted_until = ALLOCATE(scratch, uint32_t, group_count);
    const Node *nodes = order_by_subtree(scratch, dominators, ends);
    for (uint32_t position = 0; position < dominators->reached_count; position++) {
        Node node = nodes[position];
        uint32_t group = node < heap->snapshot->object_count ? group_of[node] : NO_GROUP;
        if (group != NO_GROUP && position >= counted_until[group]) {
            sums[group] += retained[node];
            counted_until[group] = ends[node];
        }
    }
    arena_destroy(scratch);
    return sums;
}

const Referrers *
heap_referrers(Heap *heap)
{
    if (heap->referrers == NULL) {
        Graph graph = snapshot_graph(heap->snapshot);
        Referrers referrers;
        referrers.graph = graph_reverse(heap->arena, &graph, &referrers.original);
        heap->referrers = KEEP(heap, referrers);
    }
    return heap->referrers;
}

static void
index_addresses(Heap *heap)
{
    Map map = {.arena = heap->arena};
    for (Node object = 0; object < heap->snapshot->object_count; object++) {
        if (!(heap->snapshot->flags[object] & OBJECT_ROOT)) {
            *map_slot(&map, heap->snapshot->addresses[object]) = object;
        }
    }
    heap->by_address = KEEP(heap, map);
}

Node
heap_find_address(Heap *heap, uint64_t address)
{
    const Snapshot *snapshot = heap->snapshot;
    if (heap->by_address == NULL && heap->scans++ >= SCANS_BEFORE_INDEXING) {
        index_addresses(heap);
    }
    if (heap->by_address != NULL) {
        return map_get(heap->by_address, address);
    }
    for (Node object = 0; object < snapshot->object_count; object++) {
        if (snapshot->addresses[object] == address && !(snapshot->flags[object] & OBJECT_ROOT)) {
            return object;
        }
    }
    return NO_NODE;
}
