/* What refscope.graph needs from C. _native.pyi describes each function. */
#include "cpython/module.h"

#include "cpython/capture/capture.h"
#include "cpython/object_graph/graph_type.h"
#include "platform/file.h"
#include "platform/graphviz.h"
#include "report/dot_text.h"

static bool
create_arena(void *result, Error *error)
{
    (void)error;
    *(Arena **)result = arena_new(NULL);
    return true;
}

static bool
is_named_by_holder(Label label)
{
    LabelKind kind = label_kind(label);
    return label_kind_is_named(kind) && label_operand(label) != NO_NAME && kind != LABEL_VALUE &&
           label_strength(label) != STRENGTH_WEAK;
}

static PyObject *
list_named_references(const Snapshot *snapshot, Node holder_count)
{
    PyObject *list = PyList_New(0);
    for (Node holder = 0; holder < holder_count; holder++) {
        EACH_REFERENCE (edge, snapshot, holder) {
            Label label = snapshot->labels[edge];
            if (list == NULL || !is_named_by_holder(label)) {
                continue;
            }
            PyObject *item =
                Py_BuildValue("KKsO", (unsigned long long)snapshot->addresses[holder],
                              (unsigned long long)snapshot->addresses[snapshot->targets[edge]],
                              snapshot_text(snapshot, label_operand(label)),
                              label_kind(label) == LABEL_LOCAL ? Py_True : Py_False);
            if (item == NULL || PyList_Append(list, item) < 0) {
                Py_CLEAR(list);
            }
            Py_XDECREF(item);
        }
    }
    return list;
}

static PyObject *
named_references(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *objects;
    if (!PyArg_ParseTuple(arguments, "O!", &PyTuple_Type, &objects)) {
        return NULL;
    }
    Error error;
    Node count = (Node)PyTuple_GET_SIZE(objects);
    if (count == 0 || !require_known_interpreter(&error)) {
        return PyList_New(0);
    }
    CaptureOptions options = {
        .with_values = true, .only = PySequence_Fast_ITEMS(objects), .only_count = count};
    Arena *arena = NULL;
    const Snapshot *snapshot =
        arena_protect(create_arena, &arena, &error) ? capture_heap(arena, &options, &error) : NULL;
    PyObject *list = snapshot ? list_named_references(snapshot, count) : raise_error(&error);
    arena_destroy(arena);
    return list;
}

typedef struct {
    const char *text;
    Py_ssize_t length;
    const char *format, *program;
    Output output;
} Job;

static bool
escape(void *context, Error *error)
{
    (void)error;
    Job *job = context;
    job->output.arena = arena_new(NULL);
    for (const char *line = job->text; line < job->text + job->length; line += strlen(line) + 1) {
        dot_text(&job->output, line);
        output_character(&job->output, '\0');
    }
    return true;
}

static PyObject *
escape_for_dot(PyObject *module, PyObject *arguments)
{
    (void)module;
    Job job = {0};
    if (!PyArg_ParseTuple(arguments, "y#", &job.text, &job.length)) {
        return NULL;
    }
    Error error;
    PyObject *result =
        arena_protect(escape, &job, &error) ? text_from_output(&job.output) : raise_error(&error);
    arena_destroy(job.output.arena);
    return result;
}

static bool
draw(void *context, Error *error)
{
    Job *job = context;
    job->output.arena = arena_new(NULL);
    return graphviz_draw(&job->output, job->program, job->format, job->text, error);
}

static PyObject *
run_graphviz(PyObject *module, PyObject *arguments)
{
    (void)module;
    Job job = {0};
    if (!PyArg_ParseTuple(arguments, "ssy", &job.text, &job.format, &job.program)) {
        return NULL;
    }
    Error error;
    PyThreadState *thread = PyEval_SaveThread();
    bool drawn = arena_protect(draw, &job, &error);
    PyEval_RestoreThread(thread);
    PyObject *result =
        drawn ? PyBytes_FromStringAndSize(job.output.bytes, (Py_ssize_t)job.output.length)
              : raise_error(&error);
    arena_destroy(job.output.arena);
    return result;
}

static PyObject *
save_file(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path, *bytes;
    Py_ssize_t length;
    if (!PyArg_ParseTuple(arguments, "yy#", &path, &bytes, &length)) {
        return NULL;
    }
    Error error;
    PyThreadState *thread = PyEval_SaveThread();
    bool saved = file_save(path, bytes, (size_t)length, &error);
    PyEval_RestoreThread(thread);
    return saved ? Py_NewRef(Py_None) : raise_error(&error);
}

int
add_object_graph(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"named_references", named_references, METH_VARARGS},
        {"escape_for_dot", escape_for_dot, METH_VARARGS},
        {"run_graphviz", run_graphviz, METH_VARARGS},
        {"save_file", save_file, METH_VARARGS},
        {0},
    };
    return PyModule_AddType(module, &graph_type) < 0 ? -1
                                                     : PyModule_AddFunctions(module, functions);
}
