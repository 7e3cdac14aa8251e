/* The named roots: what the interpreter itself holds. */
#include "cpython/capture/walk.h"

#include <signal.h>

typedef struct {
    const char *name;
    const void *object;
} Holding;

/* A root's row follows the same rule as an object's: all before it must have been read. */
static void
begin_root(Walk *walk, uint32_t type_index)
{
    walk_read_queue(walk);
    Node row = snapshot_add_object(walk->snapshot, 0);
    walk->snapshot->type_indexes[row] = type_index;
    walk->snapshot->flags[row] = OBJECT_ROOT;
}

static void
begin_named_root(Walk *walk, const char *name)
{
    begin_root(walk, snapshot_add_type(walk->snapshot, name, ROLE_MACHINERY));
}

static void
end_root(Walk *walk)
{
    snapshot_end_references(walk->snapshot, walk->next_unread++);
}

static void
emit_holdings(Walk *walk, const Holding *holdings, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        emit(walk, holdings[index].object, named_label(walk, LABEL_INTERNAL, holdings[index].name));
    }
}

static void
read_single_root(Walk *walk, const char *name, PyObject *object)
{
    begin_named_root(walk, name);
    emit(walk, object, label_new(LABEL_IMPLIED, NO_NAME));
    end_root(walk);
}

static void
emit_exit_callback(void *walk, PyObject *object)
{
    emit(walk, object, named_label(walk, LABEL_INTERNAL, "atexit"));
}

static void
read_interpreter(Walk *walk)
{
    PyInterpreterState *interpreter = walk->interpreter;
    const Holding holdings[] = {
        {"sys", interpreter->sysdict},
        {"copy of sys", SYS_COPY(interpreter)},
        {"builtins", interpreter->builtins},
        {"copy of builtins", interpreter->builtins_copy},
        {"importlib", IMPORT_FIELD(interpreter, importlib)},
        {"extension modules", IMPORT_FIELD(interpreter, modules_by_index)},
        {"extension state", interpreter->dict},
        {"codec search path", CODEC_FIELD(interpreter, search_path)},
        {"codec cache", CODEC_FIELD(interpreter, search_cache)},
        {"codec error handlers", CODEC_FIELD(interpreter, error_registry)},
        {"audit hooks", interpreter->audit_hooks},
        {"gc.garbage", interpreter->gc.garbage},
        {"gc.callbacks", interpreter->gc.callbacks},
        {"warnings.filters", interpreter->warnings.filters},
        {"warnings.onceregistry", interpreter->warnings.once_registry},
        {"fork hooks", interpreter->before_forkers},
        {"fork hooks", interpreter->after_forkers_parent},
        {"fork hooks", interpreter->after_forkers_child},
    };
    begin_named_root(walk, "the interpreter");
    emit_holdings(walk, holdings, LENGTH_OF(holdings));
    visit_exit_callbacks(interpreter, emit_exit_callback, walk);
    for (int number = 1; number < NSIG; number++) {
        emit(walk, signal_handler_of(number), named_label(walk, LABEL_INTERNAL, "signal handler"));
    }
    PyObject **ast_objects;
    for (size_t count = interpreter_ast_objects(interpreter, &ast_objects); count > 0; count--) {
        emit(walk, ast_objects[count - 1], named_label(walk, LABEL_INTERNAL, "ast"));
    }
    end_root(walk);
}

static void
read_thread_state(Walk *walk, const PyThreadState *thread, uint32_t type_index)
{
    const Holding holdings[] = {
        {"thread-local state", thread->dict},
        {"context", thread->context},
        {"handled exception", thread->exc_state.exc_value},
        {"pending exception", thread->async_exc},
        {"profile function", thread->c_profileobj},
        {"trace function", thread->c_traceobj},
        {"async generator hook", thread->async_gen_firstiter},
        {"async generator hook", thread->async_gen_finalizer},
    };
    begin_root(walk, type_index);
    emit_holdings(walk, holdings, LENGTH_OF(holdings));
    end_root(walk);
}

static void
read_thread(Walk *walk, PyThreadState *thread)
{
    char name[48] = "main thread";
    if (thread->thread_id != _PyRuntime.main_thread) {
        snprintf(name, sizeof name, "thread %lu", thread->native_thread_id);
    }
    read_thread_state(walk, thread, snapshot_add_type(walk->snapshot, name, ROLE_MACHINERY));
    uint32_t frame_type = snapshot_add_type(walk->snapshot, name, ROLE_FRAME);
    for (Frame *frame = thread_innermost_frame(thread); frame != NULL; frame = frame->previous) {
        if (frame->owner == FRAME_OWNED_BY_THREAD) { /* a running generator is read as an object */
            begin_root(walk, frame_type);
            read_frame(walk, frame);
            emit(walk, frame->frame_obj, walk->labels.frame);
            walk_add_flags(walk, flags_of_frame(walk, frame));
            end_root(walk);
        }
    }
}

/* It owns the names that were looked up, found or not. Its values are borrowed. */
static void
read_type_cache(Walk *walk)
{
    const struct type_cache *cache = interpreter_type_cache(walk->interpreter);
    begin_named_root(walk, "the type cache");
    for (size_t index = 0; index < LENGTH_OF(cache->hashtable); index++) {
        emit(walk, cache->hashtable[index].name, label_new(LABEL_IMPLIED, NO_NAME));
    }
    end_root(walk);
}

static void
read_shared_keys(Walk *walk)
{
    begin_named_root(walk, "the attribute names of a class");
    ARRAY_EACH (item, &walk->shared_keys) {
        PyDictKeysObject *keys = *item;
        for (Py_ssize_t index = 0; index < keys->dk_nentries; index++) {
            emit(walk, DK_UNICODE_ENTRIES(keys)[index].me_key, label_new(LABEL_IMPLIED, NO_NAME));
        }
    }
    end_root(walk);
}

void
read_roots(Walk *walk)
{
    PyInterpreterState *interpreter = walk->interpreter;
    read_single_root(walk, MODULES_ROOT_NAME, IMPORT_FIELD(interpreter, modules));
    read_single_root(walk, "the uncaught exception", walk->options->exception);
    for (PyThreadState *thread = PyInterpreterState_ThreadHead(interpreter); thread != NULL;
         thread = PyThreadState_Next(thread)) {
        read_thread(walk, thread);
    }
    read_interpreter(walk);
    read_single_root(walk, "the intern table", interpreter_interned_strings(interpreter));
    read_type_cache(walk);
    read_shared_keys(walk); /* last, when every dict and class has been seen */
    walk_read_queue(walk);
}
