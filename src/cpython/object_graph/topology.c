#include "cpython/object_graph/topology.h"

#include "cpython/referents.h"

enum {
    MANY_OBJECTS = 1 << 15,
    PREFETCH_DISTANCE = 8,
};

static inline bool
uses_table(const Topology *topology)
{
    return topology->many.arena != NULL;
}

Node
topology_find(const Topology *topology, const PyObject *object)
{
    uint64_t address = (uintptr_t)object;
    return uses_table(topology)
               ? address_table_find(&topology->many, topology->addresses.items, address)
               : map_get(&topology->few, address);
}

static inline Node
add_node(Topology *topology, uint64_t address)
{
    if (topology->addresses.count == NO_NODE - 1) {
        arena_out_of_memory();
    }
    ARRAY_PUSH(topology->arena, &topology->addresses, address);
    return (Node)topology->addresses.count - 1;
}

static inline Node
find_or_add(Topology *topology, const PyObject *object)
{
    uint64_t address = (uintptr_t)object;
    if (uses_table(topology)) {
        uint32_t *slot = address_table_slot(&topology->many, topology->addresses.items, address);
        return (*slot ? *slot : (*slot = add_node(topology, address) + 1)) - 1;
    }
    uint32_t *slot = map_slot(&topology->few, address);
    return *slot != MAP_ABSENT ? *slot : (*slot = add_node(topology, address));
}

/* Sees what gc.get_referents() sees, in its order. */
static void
add_edges(Topology *topology, bool follow)
{
    Arena *arena = topology->arena;
    ARRAY(Edge) first_edge = {0};
    Nodes targets = {0};
    Referents referents = {0};
    ARRAY_PUSH(arena, &first_edge, 0);
    for (Node node = 0; node < topology->addresses.count; node++) {
        if (topology->addresses.count - node > PREFETCH_DISTANCE) {
            __builtin_prefetch(topology_object(topology, node + PREFETCH_DISTANCE));
        }
        PyObject *object = topology_object(topology, node);
        referents.count = 0;
        if (PyObject_IS_GC(object) && Py_TYPE(object)->tp_traverse != NULL) {
            referents_collect(arena, &referents, object, Py_TYPE(object)->tp_traverse);
        }
        ARRAY_EACH (referent, &referents) {
            Node target =
                follow ? find_or_add(topology, *referent) : topology_find(topology, *referent);
            if (target != NO_NODE) {
                ARRAY_PUSH(arena, &targets, target);
            }
        }
        if (targets.count >= NO_EDGE) {
            arena_out_of_memory();
        }
        ARRAY_PUSH(arena, &first_edge, (Edge)targets.count);
    }
    arena_free(referents.items);
    topology->forward =
        (Graph){(uint32_t)topology->addresses.count, first_edge.items, targets.items};
}

Topology *
topology_new(Arena *arena, PyObject *const *objects, size_t count, bool follow)
{
    Topology *topology = ALLOCATE(arena, Topology, 1);
    *topology = (Topology){.arena = arena, .few = {.arena = arena}};
    if (count >= MANY_OBJECTS) {
        address_table_init(&topology->many, arena);
    }
    for (size_t index = 0; index < count; index++) {
        find_or_add(topology, objects[index]);
    }
    add_edges(topology, follow);
    return topology;
}

void
topology_release(Topology *topology)
{
    if (--topology->user_count == 0) {
        arena_destroy(topology->arena);
    }
}

void
topology_reverse(Topology *topology)
{
    if (topology->backward.first_edge == NULL) {
        topology->backward =
            graph_reverse(topology->arena, &topology->forward, &topology->forward_edges);
    }
}
