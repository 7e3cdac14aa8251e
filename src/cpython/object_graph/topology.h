/* The references among some live objects, as they were at one moment.
 *
 * A graph and all its subgraphs share one topology, which is why an edge keeps its number from one
 * to another. A topology owns no Python reference: each graph keeps its own members alive, and the
 * other addresses here may be those of dead objects. They are compared, and never followed. */
#pragma once

#include "cpython/python.h"

#include "base/address_table.h"
#include "base/map.h"
#include "graph/graph.h"

typedef struct {
    Arena *arena;
    size_t user_count;
    ARRAY(uint64_t) addresses; /* per node */
    Graph forward;
    Graph backward;      /* once topology_reverse() has been called */
    Edge *forward_edges; /* per edge of `backward` */

    /* One of these finds a node by its address. The table is much the faster, but starts at some
     * megabytes, and a program may keep thousands of small graphs. */
    Map few;
    AddressTable many;
} Topology;

/* The nodes are the distinct `objects`, in order; with `follow`, then also all that those reach.
 * The topology lives in `arena` and takes it over. Runs no Python code. */
Topology *topology_new(Arena *arena, PyObject *const *objects, size_t count, bool follow);

/* Destroys the arena when the last user has gone. */
void topology_release(Topology *topology);

/* Returns NO_NODE if no node has the object's address. */
Node topology_find(const Topology *topology, const PyObject *object);

/* Fills in `backward` and `forward_edges`, the first time. */
void topology_reverse(Topology *topology);

static inline PyObject *
topology_object(const Topology *topology, Node node)
{
    return (PyObject *)(uintptr_t)topology->addresses.items[node];
}
