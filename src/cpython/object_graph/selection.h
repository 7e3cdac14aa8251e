/* Some nodes of a topology, in an order of their own: what an ObjectGraph is.
 *
 * A heap of a million objects may split into a million components, so a selection starts as little
 * more than a list. Only one that is large, and is asked a question, gets an index. */
#pragma once

#include "cpython/object_graph/topology.h"

#include "graph/search.h"

/* Where a member stands in a selection. */
typedef uint32_t Position;
#define NO_POSITION NO_NODE

/* A selection as a graph of its own, whose nodes are positions. Parts are built on first use. */
typedef struct {
    Arena *arena;
    Map positions; /* by node; unused if the selection is whole or short */
    Graph forward, backward;
    Search search; /* reset between uses */
} Wiring;

typedef struct {
    Topology *topology;
    Node *nodes; /* NULL if it is the whole topology. Points at `only` if there is one member */
    Wiring *wiring;
    uint32_t count;
    Node only;
} Selection;

static inline Node
selection_node(const Selection *selection, Position position)
{
    return selection->nodes ? selection->nodes[position] : position;
}

static inline PyObject *
selection_object(const Selection *selection, Position position)
{
    return topology_object(selection->topology, selection_node(selection, position));
}

/* These fill in a zeroed selection, which must not move afterwards, and take a reference to each
 * member. The positions must be distinct. Failure leaves it empty, with an exception set. */
void selection_init_whole(Selection *selection, Topology *topology);
bool selection_init_part(Selection *selection, const Selection *parent, const Position *positions,
                         uint32_t count);

/* Lets go of the members, which may run any code. The selection is then empty and still usable. */
void selection_clear(Selection *selection);
void selection_destroy(Selection *selection);

/* Must come before the functions below. Needs arena_protect(), as selection_wiring() does. */
void selection_index(Selection *selection);

/* Returns NO_POSITION for a node that is not a member, NO_NODE included. */
Position selection_position(const Selection *selection, Node node);

/* With `forward` built. That of a short selection lives in `scratch`. */
Wiring *selection_wiring(Selection *selection, Arena *scratch);
