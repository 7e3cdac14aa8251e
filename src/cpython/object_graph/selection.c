#include "cpython/object_graph/selection.h"

enum {
    /* Up to here, a scan is as quick as an index, and an arena would dwarf the selection. */
    SHORT_SELECTION = 32,
};

static void
hold_members(Selection *selection, Topology *topology, uint32_t count)
{
    selection->topology = topology;
    topology->user_count++;
    selection->count = count;
    for (Position position = 0; position < count; position++) {
        Py_INCREF(selection_object(selection, position));
    }
}

void
selection_init_whole(Selection *selection, Topology *topology)
{
    hold_members(selection, topology, topology->forward.node_count);
}

bool
selection_init_part(Selection *selection, const Selection *parent, const Position *positions,
                    uint32_t count)
{
    selection->nodes = count <= 1 ? &selection->only : PyMem_New(Node, count);
    if (selection->nodes == NULL) {
        PyErr_NoMemory();
        return false;
    }
    for (uint32_t index = 0; index < count; index++) {
        selection->nodes[index] = selection_node(parent, positions[index]);
    }
    hold_members(selection, parent->topology, count);
    return true;
}

void
selection_clear(Selection *selection)
{
    uint32_t count = selection->count;
    selection->count = 0;
    if (selection->wiring != NULL) {
        arena_destroy(selection->wiring->arena);
        selection->wiring = NULL;
    }
    for (Position position = 0; position < count; position++) {
        Py_DECREF(selection_object(selection, position));
    }
}

void
selection_destroy(Selection *selection)
{
    selection_clear(selection);
    if (selection->nodes != &selection->only) {
        PyMem_Free(selection->nodes);
    }
    if (selection->topology != NULL) {
        topology_release(selection->topology);
    }
}

static Wiring *
wiring_new(Arena *arena)
{
    Wiring *wiring = ALLOCATE(arena, Wiring, 1);
    wiring->arena = wiring->positions.arena = arena;
    return wiring;
}

/* If memory runs out halfway, the next call carries on. */
void
selection_index(Selection *selection)
{
    if (selection->count <= SHORT_SELECTION) {
        return;
    }
    if (selection->wiring == NULL) {
        selection->wiring = wiring_new(arena_new(selection->topology->arena));
    }
    Map *positions = &selection->wiring->positions;
    while (selection->nodes != NULL && positions->count < selection->count) {
        Position next = (Position)positions->count;
        *map_slot(positions, selection->nodes[next]) = next;
    }
}

Position
selection_position(const Selection *selection, Node node)
{
    if (selection->nodes == NULL) {
        return node < selection->count ? node : NO_POSITION;
    }
    if (selection->count > SHORT_SELECTION) {
        return map_get(&selection->wiring->positions, node);
    }
    for (Position position = 0; position < selection->count; position++) {
        if (selection->nodes[position] == node) {
            return position;
        }
    }
    return NO_POSITION;
}

static Graph
edges_among_members(Arena *arena, const Selection *selection)
{
    const Graph *all = &selection->topology->forward;
    if (selection->count == all->node_count && selection->nodes == NULL) {
        return *all;
    }
    Edge *first_edge = ALLOCATE(arena, Edge, (size_t)selection->count + 1);
    Nodes targets = {0};
    for (Position source = 0; source < selection->count; source++) {
        EACH_EDGE (edge, all, selection_node(selection, source)) {
            Position target = selection_position(selection, all->targets[edge]);
            if (target != NO_POSITION) {
                ARRAY_PUSH(arena, &targets, target);
            }
        }
        first_edge[source + 1] = (Edge)targets.count;
    }
    return (Graph){selection->count, first_edge, targets.items};
}

Wiring *
selection_wiring(Selection *selection, Arena *scratch)
{
    Wiring *wiring = selection->wiring ? selection->wiring : wiring_new(scratch);
    if (wiring->forward.first_edge == NULL) {
        wiring->forward = edges_among_members(wiring->arena, selection);
    }
    return wiring;
}
