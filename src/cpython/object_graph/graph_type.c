/* Invariant: a graph owns one reference to each of its members and to nothing else, so dropping a
 * large graph frees what only it held, however many of its subgraphs remain. */
#include "cpython/object_graph/graph_type.h"

#include "cpython/module.h"
#include "cpython/object_graph/queries.h"

#include <stddef.h>

typedef struct {
    PyObject ob_base;
    Selection selection;
    PyObject *dict, *weak_references;
} GraphObject;

static Selection *
selection_of(PyObject *graph)
{
    return &((GraphObject *)graph)->selection;
}

static bool
protect(bool (*work)(void *, Error *), void *context)
{
    Error error;
    return arena_protect(work, context, &error) || raise_error(&error);
}

/* PyErr_SetObject() would take a tuple for the arguments. */
static PyObject *
raise_key_error(PyObject *key)
{
    PyObject *arguments = PyTuple_Pack(1, key);
    if (arguments != NULL) {
        PyErr_SetObject(PyExc_KeyError, arguments);
        Py_DECREF(arguments);
    }
    return NULL;
}

/* ---- Life and death ---- */

typedef struct {
    PyObject *sequence;
    bool follow;
    Arena *arena;
    Topology *topology;
} Construction;

static bool
construct(void *context, Error *error)
{
    (void)error;
    Construction *job = context;
    job->arena = arena_new(NULL);
    job->topology = topology_new(job->arena, PySequence_Fast_ITEMS(job->sequence),
                                 (size_t)PySequence_Fast_GET_SIZE(job->sequence), job->follow);
    return true;
}

/* The graph is allocated first: that may collect, and must not come between looking at the objects
 * and holding them. */
static PyObject *
graph_from(PyTypeObject *type, PyObject *objects, bool follow)
{
    Construction job = {PySequence_Fast(objects, "the objects must be iterable"), follow};
    PyObject *graph = job.sequence ? type->tp_alloc(type, 0) : NULL;
    if (graph != NULL && protect(construct, &job)) {
        selection_init_whole(selection_of(graph), job.topology);
    }
    else {
        arena_destroy(job.arena);
        Py_CLEAR(graph);
    }
    Py_XDECREF(job.sequence);
    return graph;
}

static PyObject *
graph_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    PyObject *objects = arguments; /* which is empty if this keeps its value */
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|O:ObjectGraph",
                                     (char *[]){"objects", NULL}, &objects)) {
        return NULL;
    }
    return graph_from(type, objects, false);
}

static PyObject *
graph_reachable_from(PyObject *type, PyObject *objects)
{
    return graph_from((PyTypeObject *)type, objects, true);
}

static int
graph_traverse(PyObject *graph, visitproc visit, void *arg)
{
    const Selection *selection = selection_of(graph);
    for (Position position = 0; position < selection->count; position++) {
        Py_VISIT(selection_object(selection, position));
    }
    Py_VISIT(((GraphObject *)graph)->dict);
    return 0;
}

static int
graph_clear(PyObject *graph)
{
    Py_CLEAR(((GraphObject *)graph)->dict);
    selection_clear(selection_of(graph));
    return 0;
}

static void
graph_dealloc(PyObject *graph)
{
    PyObject_GC_UnTrack(graph);
    if (((GraphObject *)graph)->weak_references != NULL) {
        PyObject_ClearWeakRefs(graph);
    }
    Py_CLEAR(((GraphObject *)graph)->dict);
    selection_destroy(selection_of(graph));
    Py_TYPE(graph)->tp_free(graph);
}

/* ---- Vertices ---- */

static bool
build_index(void *selection, Error *error)
{
    (void)error;
    selection_index(selection);
    return true;
}

/* Returns 1, 0 if the object is not a member, or -1 with an exception set. */
static int
locate(PyObject *graph, PyObject *object, Position *position)
{
    Selection *selection = selection_of(graph);
    if (!protect(build_index, selection)) {
        return -1;
    }
    *position = selection_position(selection, topology_find(selection->topology, object));
    return *position != NO_POSITION;
}

static bool
require_member(PyObject *graph, PyObject *object, Position *position)
{
    int found = locate(graph, object, position);
    return found > 0 || (found == 0 && raise_key_error(object));
}

static int
graph_contains(PyObject *graph, PyObject *object)
{
    Position position;
    return locate(graph, object, &position);
}

static Py_ssize_t
graph_length(PyObject *graph)
{
    return selection_of(graph)->count;
}

static PyObject *
graph_vertex_at(PyObject *graph, Py_ssize_t position)
{
    if ((size_t)position >= selection_of(graph)->count) {
        PyErr_SetString(PyExc_IndexError, "the graph has no vertex at that position");
        return NULL;
    }
    return Py_NewRef(selection_object(selection_of(graph), (Position)position));
}

/* ---- Edges ---- */

static bool
build_reverse(void *topology, Error *error)
{
    (void)error;
    topology_reverse(topology);
    return true;
}

static PyObject *
describe_edge(const Topology *topology, bool inward, Edge edge)
{
    return PyLong_FromUnsignedLong(inward ? topology->forward_edges[edge] : edge);
}

static PyObject *
describe_neighbour(const Topology *topology, bool inward, Edge edge)
{
    const Graph *graph = inward ? &topology->backward : &topology->forward;
    return Py_NewRef(topology_object(topology, graph->targets[edge]));
}

/* Lists something for each edge between `vertex` and another member. */
static PyObject *
list_adjacent(PyObject *graph, PyObject *vertex, bool inward,
              PyObject *(*describe)(const Topology *, bool, Edge))
{
    const Selection *selection = selection_of(graph);
    Topology *topology = selection->topology;
    Position position;
    if (!require_member(graph, vertex, &position) ||
        (inward && !protect(build_reverse, topology))) {
        return NULL;
    }
    const Graph *edges = inward ? &topology->backward : &topology->forward;
    PyObject *list = PyList_New(0);
    EACH_EDGE (edge, edges, selection_node(selection, position)) {
        if (list != NULL && selection_position(selection, edges->targets[edge]) != NO_POSITION) {
            PyObject *item = describe(topology, inward, edge);
            if (item == NULL || PyList_Append(list, item) < 0) {
                Py_CLEAR(list);
            }
            Py_XDECREF(item);
        }
    }
    return list;
}

static PyObject *
graph_out_edges(PyObject *graph, PyObject *vertex)
{
    return list_adjacent(graph, vertex, false, describe_edge);
}

static PyObject *
graph_in_edges(PyObject *graph, PyObject *vertex)
{
    return list_adjacent(graph, vertex, true, describe_edge);
}

static PyObject *
graph_children(PyObject *graph, PyObject *vertex)
{
    return list_adjacent(graph, vertex, false, describe_neighbour);
}

static PyObject *
graph_parents(PyObject *graph, PyObject *vertex)
{
    return list_adjacent(graph, vertex, true, describe_neighbour);
}

static PyObject *
graph_ends(PyObject *graph, PyObject *number)
{
    Selection *selection = selection_of(graph);
    const Topology *topology = selection->topology;
    const Graph *edges = &topology->forward;
    size_t edge = PyLong_AsSize_t(number);
    PyErr_Clear(); /* what is not a small int is not an edge */
    if (edge >= edges->first_edge[edges->node_count]) {
        return raise_key_error(number);
    }
    if (!protect(build_index, selection)) {
        return NULL;
    }
    Node tail = graph_source(edges, (Edge)edge);
    Node head = edges->targets[edge];
    if (selection_position(selection, tail) == NO_POSITION ||
        selection_position(selection, head) == NO_POSITION) {
        return raise_key_error(number);
    }
    return PyTuple_Pack(2, topology_object(topology, tail), topology_object(topology, head));
}

/* ---- Subgraphs ---- */

typedef struct {
    Query query;
    void (*solve)(Query *query);
} Task;

static bool
run_task(void *context, Error *error)
{
    (void)error;
    Task *task = context;
    task->query.scratch = arena_new(NULL);
    selection_index(task->query.selection);
    task->solve(&task->query);
    return true;
}

static PyObject *
list_subgraphs(PyTypeObject *type, const Query *query)
{
    if (query->stranger != NULL) {
        return raise_key_error(query->stranger);
    }
    PyObject *list = PyList_New(query->group_count);
    for (uint32_t group = 0; list != NULL && group < query->group_count; group++) {
        uint32_t first = query->first_member[group];
        uint32_t count = query->first_member[group + 1] - first;
        PyObject *subgraph = type->tp_alloc(type, 0);
        PyList_SET_ITEM(list, group, subgraph);
        if (subgraph == NULL ||
            !selection_init_part(selection_of(subgraph), query->selection,
                                 count ? query->members + first : NULL, count)) {
            Py_CLEAR(list);
        }
    }
    return list;
}

/* Returns a list of subgraphs. The collector is off meanwhile: a finalizer could put another
 * question to this graph and overwrite the answer, and a million new objects would otherwise set
 * off collections of the whole heap. */
static PyObject *
ask(PyObject *graph, void (*solve)(Query *), Query query)
{
    Task task = {query, solve};
    task.query.selection = selection_of(graph);
    int was_enabled = PyGC_Disable();
    PyObject *list = protect(run_task, &task) ? list_subgraphs(Py_TYPE(graph), &task.query) : NULL;
    arena_destroy(task.query.scratch);
    if (was_enabled) {
        PyGC_Enable();
    }
    return list;
}

static PyObject *
graph_select(PyObject *graph, PyObject *objects)
{
    PyObject *sequence = PySequence_Fast(objects, "the objects must be iterable");
    if (sequence == NULL) {
        return NULL;
    }
    PyObject *list = ask(graph, query_objects,
                         (Query){.objects = PySequence_Fast_ITEMS(sequence),
                                 .object_count = (size_t)PySequence_Fast_GET_SIZE(sequence)});
    Py_DECREF(sequence);
    return list;
}

static PyObject *
graph_neighbourhood(PyObject *graph, PyObject *arguments)
{
    PyObject *start;
    long long generations;
    int backward;
    Query query = {0};
    if (!PyArg_ParseTuple(arguments, "OLp", &start, &generations, &backward) ||
        !require_member(graph, start, &query.start)) {
        return NULL;
    }
    query.generations = generations;
    query.backward = backward;
    return ask(graph, query_neighbourhood, query);
}

static PyObject *
graph_paths(PyObject *graph, PyObject *arguments)
{
    PyObject *start, *end;
    Query query = {0};
    if (!PyArg_ParseTuple(arguments, "OO", &start, &end) ||
        !require_member(graph, start, &query.start) || !require_member(graph, end, &query.end)) {
        return NULL;
    }
    return ask(graph, query_path, query);
}

static PyObject *
graph_cycles(PyObject *graph, PyObject *start)
{
    Query query = {0};
    return require_member(graph, start, &query.start) ? ask(graph, query_cycle, query) : NULL;
}

static PyObject *
graph_components_of(PyObject *graph, PyObject *sources_only)
{
    return ask(graph, sources_only == Py_True ? query_source_components : query_components,
               (Query){0});
}

/* _native.pyi describes these. */
static PyMethodDef methods[] = {
    {"_reachable_from", graph_reachable_from, METH_O | METH_CLASS},
    {"_out_edges", graph_out_edges, METH_O},
    {"_in_edges", graph_in_edges, METH_O},
    {"_children", graph_children, METH_O},
    {"_parents", graph_parents, METH_O},
    {"_ends", graph_ends, METH_O},
    {"_select", graph_select, METH_O},
    {"_neighbourhood", graph_neighbourhood, METH_VARARGS},
    {"_paths", graph_paths, METH_VARARGS},
    {"_cycles", graph_cycles, METH_O},
    {"_components", graph_components_of, METH_O},
    {0},
};

static PyGetSetDef attributes[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict},
    {0},
};

static PySequenceMethods as_sequence = {
    .sq_length = graph_length,
    .sq_item = graph_vertex_at,
    .sq_contains = graph_contains,
};

PyTypeObject graph_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "refscope._native.Graph",
    .tp_basicsize = sizeof(GraphObject),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_dictoffset = offsetof(GraphObject, dict),
    .tp_weaklistoffset = offsetof(GraphObject, weak_references),
    .tp_new = graph_new,
    .tp_traverse = graph_traverse,
    .tp_clear = graph_clear,
    .tp_dealloc = graph_dealloc,
    .tp_as_sequence = &as_sequence,
    .tp_iter = PySeqIter_New,
    .tp_methods = methods,
    .tp_getset = attributes,
};
