#include "analysis/reach.h"

#include <string.h>

/* A state of our own: a module, or its globals, that waits for its rank. */
enum {
    SEARCH_RESERVED = SEARCH_BLOCKED + 1,
};

typedef enum {
    RANK_USER_MODULE,
    RANK_MAIN_MODULE, /* which imports what the others define */
    RANK_USER_FRAME,
    RANK_LIBRARY,
    RANK_INTERPRETER,
    RANK_IMMORTAL,
    RANK_HELD_FROM_C,
    RANK_OURS,
} Rank;

Reach *
reach_new(Heap *heap, Arena *arena)
{
    Reach *reach = ALLOCATE(arena, Reach, 1);
    *reach = (Reach){.heap = heap, .arena = arena, .graph = snapshot_graph(heap->snapshot)};
    reach->search = search_new(arena, &reach->graph);
    return reach;
}

static bool
is_admitted(const Reach *reach, Link link, Node target)
{
    return reach->admits == NULL || reach->admits(reach->context, link, target);
}

static void
start(Reach *reach, Node root)
{
    if (reach->search.states[root] == SEARCH_UNSEEN &&
        is_admitted(reach, (Link){NO_NODE, NO_EDGE}, root)) {
        search_start(&reach->search, root);
    }
}

/* A class has many instances in a row, and one link to it is enough. */
static void
postpone(Reach *reach, Links *links, Link link)
{
    const Node *targets = reach->graph.targets;
    if (links->count == 0 || targets[links->items[links->count - 1].edge] != targets[link.edge]) {
        ARRAY_PUSH(reach->arena, links, link);
    }
}

static void
expand(Reach *reach)
{
    const Snapshot *snapshot = reach->heap->snapshot;
    Search *search = &reach->search;
    while (search->expanded_count < search->reached_count) {
        Node source = search->order[search->expanded_count++];
        EACH_REFERENCE (edge, snapshot, source) {
            Node target = snapshot->targets[edge];
            if (search->states[target] != SEARCH_UNSEEN ||
                !heap_reference_holds(reach->heap, source, edge) ||
                !is_admitted(reach, (Link){source, edge}, target)) {
                continue;
            }
            if (snapshot->flags[target] & ~snapshot->flags[source] & OBJECT_OURS) {
                postpone(reach, &reach->into_ours, (Link){source, edge});
            }
            else if (label_kind(snapshot->labels[edge]) == LABEL_CONTEXT) {
                postpone(reach, &reach->postponed, (Link){source, edge});
            }
            else {
                search_reach(search, target, source, edge);
            }
        }
    }
}

static void
follow(Reach *reach, Links *links)
{
    for (size_t index = 0; index < links->count; index++) {
        Link link = links->items[index];
        search_reach(&reach->search, reach->graph.targets[link.edge], link.source, link.edge);
        expand(reach);
    }
    links->count = 0;
}

static void
finish(Reach *reach)
{
    expand(reach);
    while (reach->postponed.count > 0 || reach->into_ours.count > 0) {
        follow(reach, &reach->postponed);
        follow(reach, &reach->into_ours);
    }
}

void
reach_from(Reach *reach, Node object)
{
    search_start(&reach->search, object);
    finish(reach);
}

static void
change_state(Search *search, Node node, int from, int to)
{
    if (node != NO_NODE && search->states[node] == from) {
        search->states[node] = (uint8_t)to;
    }
}

static void
reserve_module(Reach *reach, Node module)
{
    if (reach->search.states[module] == SEARCH_UNSEEN) {
        Edge edge;
        reach->search.states[module] = SEARCH_RESERVED;
        change_state(&reach->search, heap_globals_of(reach->heap, module, &edge), SEARCH_UNSEEN,
                     SEARCH_RESERVED);
    }
}

static void
start_module(Reach *reach, Node module)
{
    Search *search = &reach->search;
    if (search->states[module] != SEARCH_RESERVED) {
        return;
    }
    search->states[module] = SEARCH_UNSEEN;
    search_start(search, module);
    Edge edge;
    Node globals = heap_globals_of(reach->heap, module, &edge);
    if (globals != NO_NODE) {
        change_state(search, globals, SEARCH_RESERVED, SEARCH_UNSEEN);
        search_reach(search, globals, module, edge);
    }
}

static Rank
rank_of_named(const Snapshot *snapshot, Node root)
{
    Role role = snapshot_role(snapshot, root);
    if (snapshot->flags[root] & OBJECT_OURS) {
        return RANK_OURS;
    }
    if (!(snapshot->flags[root] & OBJECT_USER_CODE)) {
        return role == ROLE_MODULE || role == ROLE_FRAME ? RANK_LIBRARY : RANK_INTERPRETER;
    }
    if (role == ROLE_FRAME) {
        return RANK_USER_FRAME;
    }
    const Note *note = snapshot_note(snapshot, root);
    bool is_main = note && strcmp(snapshot_text(snapshot, note->name), "__main__") == 0;
    return is_main ? RANK_MAIN_MODULE : RANK_USER_MODULE;
}

static Rank
rank_of_unnamed(const Snapshot *snapshot, Node root)
{
    if (snapshot->flags[root] & OBJECT_OURS) {
        return RANK_OURS;
    }
    return snapshot->flags[root] & OBJECT_IMMORTAL ? RANK_IMMORTAL : RANK_HELD_FROM_C;
}

static void
start_rank(Reach *reach, Rank rank)
{
    Heap *heap = reach->heap;
    ARRAY_EACH (module, heap_modules(heap)) {
        if (rank_of_named(heap->snapshot, *module) == rank) {
            start_module(reach, *module);
        }
    }
    ARRAY_EACH (root, heap_named_roots(heap)) {
        if (rank_of_named(heap->snapshot, *root) == rank) {
            start(reach, *root);
        }
    }
    if (rank >= RANK_IMMORTAL) {
        ARRAY_EACH (root, heap_unnamed_roots(heap)) {
            if (rank_of_unnamed(heap->snapshot, *root) == rank) {
                start(reach, *root);
            }
        }
    }
}

void
reach_from_roots(Reach *reach)
{
    reach->search.expanded_count = 0;
    ARRAY_EACH (module, heap_modules(reach->heap)) {
        reserve_module(reach, *module);
    }
    for (Rank rank = 0; rank <= RANK_OURS; rank++) {
        start_rank(reach, rank);
        if (rank >= RANK_USER_FRAME) { /* the user's roots only break ties among themselves */
            expand(reach);
        }
        if (rank >= RANK_LIBRARY) {
            follow(reach, &reach->postponed);
        }
    }
    finish(reach);
}
