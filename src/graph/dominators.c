/* Lengauer and Tarjan's algorithm, in O(edges * log nodes) whatever the shape.
 *
 * A depth-first walk numbers the reached nodes from 1. Number 0 is the top, an imagined parent of
 * all the roots. The semidominator of w is the lowest number with a path to w that passes only
 * through numbers above w. Take the vertex u with the lowest semidominator on the tree path from w
 * up to, but without, w's semidominator. If u's is no lower than w's, w's semidominator is its
 * immediate dominator. Otherwise w has the same immediate dominator as u.
 *
 * Vertices are settled from the highest number down. Invariant: for a settled vertex, `semi` is
 * the lowest semidominator on the tree path from it up to, but without, its `ancestor`, and
 * `witness` is the vertex that has it. Queries move `ancestor` up, so no long path is walked twice.
 * For an unsettled vertex, `ancestor` is still its parent and `semi` is its lowest predecessor.
 *
 * So only an edge from a higher number to a lower has to be remembered, and not even that if its
 * target is held by the top. No reversed graph is built. */
#include "graph/dominators.h"

#include <string.h>

typedef uint32_t Number;

#define TOP ((Number)0)
#define UNNUMBERED NO_NODE

/* Each union lists its members in the order of their lives. Lists end with 0. */
typedef struct {
    Number ancestor;
    Number semi;
    union {
        uint32_t first_late_edge;
        Number witness;
    };
    union {
        Edge next_edge;       /* while the walk is below it */
        Number first_waiting; /* of the vertices whose semidominator it is */
        Number next_waiting;  /* once it is settled, and waits for its own semidominator */
        Number dominator;     /* or, if it is deferred, a vertex that has the same one */
    };
} Vertex;

/* An edge from a higher number, on its target's list. */
typedef struct {
    Number source;
    uint32_t next;
} LateEdge;

typedef struct {
    Arena *scratch;
    Graph graph;
    Number *numbers; /* per node; TOP for a root, because edges into a root change nothing */
    Node *nodes;     /* the node with number n is nodes[n - 1] */
    Number last;
    Vertex *vertices;
    bool *deferred;
    ARRAY(LateEdge) late_edges;
} Solver;

static inline Number
add_vertex(Solver *solver, Node node, Number parent)
{
    solver->nodes[solver->last++] = node;
    solver->vertices[solver->last] =
        (Vertex){.ancestor = parent, .semi = parent, .next_edge = solver->graph.first_edge[node]};
    return solver->last;
}

static inline void
note_edge(Solver *solver, Number source, Number target)
{
    Vertex *vertex = &solver->vertices[target];
    if (source < target) {
        vertex->semi = SMALLER(vertex->semi, source);
    }
    else if (source > target && vertex->semi != TOP) {
        ARRAY_PUSH(solver->scratch, &solver->late_edges,
                   (LateEdge){source, vertex->first_late_edge});
        vertex->first_late_edge = (uint32_t)solver->late_edges.count;
    }
}

/* Returns the vertex that the walk goes to next: a new child, or else the parent. */
static inline Number
advance(Solver *solver, Number current)
{
    Vertex *vertex = &solver->vertices[current];
    Edge end = solver->graph.first_edge[solver->nodes[current - 1] + 1];
    for (Edge edge = vertex->next_edge; edge < end; edge++) {
        Node target = solver->graph.targets[edge];
        if (solver->numbers[target] == UNNUMBERED) {
            vertex->next_edge = edge + 1;
            return solver->numbers[target] = add_vertex(solver, target, current);
        }
        note_edge(solver, current, solver->numbers[target]);
    }
    vertex->first_waiting = 0;
    return vertex->ancestor;
}

static void
number_vertices(Solver *solver, const Node *roots, size_t root_count)
{
    Nodes distinct = {0};
    memset(solver->numbers, 0xFF, solver->graph.node_count * sizeof(Number));
    for (size_t index = 0; index < root_count; index++) {
        if (solver->numbers[roots[index]] == UNNUMBERED) {
            solver->numbers[roots[index]] = TOP;
            ARRAY_PUSH(solver->scratch, &distinct, roots[index]);
        }
    }
    ARRAY_EACH (root, &distinct) {
        for (Number current = add_vertex(solver, *root, TOP); current != TOP;) {
            current = advance(solver, current);
        }
    }
    arena_free(distinct.items);
}

/* Among `start` and its ancestors above `limit`, all settled, finds the entry with the lowest
 * `semi`. It halves the path as it goes, which needs no stack and has full compression's bound. */
static inline const Vertex *
lowest_above(Vertex *vertices, Number start, Number limit)
{
    const Vertex *lowest = &vertices[start];
    for (Number number = start; number > limit; number = vertices[number].ancestor) {
        Vertex *vertex = &vertices[number];
        if (vertex->ancestor > limit) {
            const Vertex *skipped = &vertices[vertex->ancestor];
            vertex->ancestor = skipped->ancestor;
            if (skipped->semi < vertex->semi) {
                vertex->semi = skipped->semi;
                vertex->witness = skipped->witness;
            }
        }
        if (vertex->semi < lowest->semi) {
            lowest = vertex;
        }
    }
    return lowest;
}

/* Answers the vertices whose semidominator is `current`: every path below it is settled now. */
static inline void
release_waiting(Solver *solver, Number current)
{
    Vertex *vertices = solver->vertices;
    for (Number waiting = vertices[current].first_waiting, next; waiting != 0; waiting = next) {
        next = vertices[waiting].next_waiting;
        const Vertex *lowest = lowest_above(vertices, waiting, current);
        solver->deferred[waiting] = lowest->semi < current;
        vertices[waiting].dominator = lowest->semi < current ? lowest->witness : current;
    }
}

static inline void
settle(Solver *solver, Number current)
{
    Vertex *vertex = &solver->vertices[current];
    Number semi = vertex->semi;
    for (uint32_t next = vertex->first_late_edge; next != 0 && semi != TOP;) {
        LateEdge edge = solver->late_edges.items[next - 1];
        Number candidate = lowest_above(solver->vertices, edge.source, current)->semi;
        semi = SMALLER(semi, candidate);
        next = edge.next;
    }
    vertex->semi = semi;
    vertex->witness = current;
    if (semi == vertex->ancestor || semi == TOP) {
        vertex->dominator = semi; /* no vertex between the two can have a lower one */
    }
    else {
        vertex->next_waiting = solver->vertices[semi].first_waiting;
        solver->vertices[semi].first_waiting = current;
    }
}

/* A witness has a lower number than those that defer to it, so its answer is there in time. */
static void
write_dominators(const Solver *solver, Node *immediate)
{
    for (Number number = 1; number <= solver->last; number++) {
        Number dominator = solver->vertices[number].dominator;
        Node node = dominator == TOP ? NO_NODE : solver->nodes[dominator - 1];
        immediate[solver->nodes[number - 1]] = solver->deferred[number] ? immediate[node] : node;
    }
}

Dominators
graph_dominators(Arena *arena, const Graph *graph, const Node *roots, size_t root_count)
{
    size_t node_count = graph->node_count;
    Solver solver = {.scratch = arena_new(arena), .graph = *graph};
    solver.numbers = ALLOCATE(arena, Number, node_count);
    solver.nodes = ALLOCATE(arena, Node, node_count);
    solver.vertices = ALLOCATE(solver.scratch, Vertex, node_count + 1);
    solver.deferred = ALLOCATE(solver.scratch, bool, node_count + 1);

    number_vertices(&solver, roots, root_count);
    for (Number current = solver.last; current != TOP; current--) {
        release_waiting(&solver, current);
        settle(&solver, current);
    }
    /* The numbers have done their work, and those of unreached nodes already read as NO_NODE. */
    Node *immediate = solver.numbers;
    write_dominators(&solver, immediate);
    arena_destroy(solver.scratch);
    return (Dominators){immediate, solver.nodes, solver.last};
}

void
dominators_accumulate(const Dominators *dominators, uint64_t *weights)
{
    for (uint32_t index = dominators->reached_count; index-- > 0;) {
        Node node = dominators->order[index];
        if (dominators->immediate[node] != NO_NODE) {
            weights[dominators->immediate[node]] += weights[node];
        }
    }
}
