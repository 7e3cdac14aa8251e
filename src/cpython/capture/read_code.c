/* Readers of modules, classes, functions and frames: the objects that have a name and a place. */
#include "cpython/capture/walk.h"

static void
note_code(Walk *walk, const PyCodeObject *code, int line)
{
    snapshot_add_note(walk->snapshot, (Note){
                                          .object = walk->next_unread,
                                          .name = name_of_string(walk, code->co_qualname),
                                          .file = name_of_string(walk, code->co_filename),
                                          .line = (uint32_t)Py_MAX(line, 0),
                                      });
}

size_t
read_module(Walk *walk, PyObject *object)
{
    const PyModuleObject *module = (PyModuleObject *)object;
    PyObject *name = dict_scan_for(module->md_dict, "__name__");
    name = name ? name : module->md_name;
    snapshot_add_note(walk->snapshot, (Note){walk->next_unread, name_of_string(walk, name)});
    walk_add_flags(walk, flags_of_module(walk, name));
    return 0;
}

static size_t
read_heap_class(Walk *walk, PyHeapTypeObject *type)
{
    emit(walk, type->ht_name, named_label(walk, LABEL_ATTRIBUTE, "__name__"));
    emit(walk, type->ht_qualname, named_label(walk, LABEL_ATTRIBUTE, "__qualname__"));
    emit(walk, type->ht_slots, named_label(walk, LABEL_INTERNAL, "slot names"));
    emit(walk, type->ht_module, named_label(walk, LABEL_CONTEXT, "__module__"));
    emit(walk, type->ht_type.tp_base, named_label(walk, LABEL_CONTEXT, "__base__"));
    walk_add_flags(walk, flags_of_module(walk, dict_scan_for(type->ht_type.tp_dict, "__module__")));

    size_t size = read_items_size(walk, (PyObject *)type);
    if (type->ht_cached_keys != NULL) {
        remember_shared_keys(walk, type->ht_cached_keys);
        size += dict_keys_size(type->ht_cached_keys);
    }
    return size;
}

size_t
read_class(Walk *walk, PyObject *object)
{
    PyTypeObject *type = (PyTypeObject *)object;
    Text text;
    Name name = names_add_text(&walk->snapshot->names, text_of_type(&text, type));
    snapshot_add_note(walk->snapshot, (Note){walk->next_unread, name});

    TypeTables tables = type_tables(walk->interpreter, type);
    emit_namespace(walk, tables.dict, walk->labels.dict_of);
    emit(walk, tables.subclasses, named_label(walk, LABEL_INTERNAL, "subclasses"));
    emit(walk, type->tp_bases, named_label(walk, LABEL_CONTEXT, "__bases__"));
    emit(walk, type->tp_mro, named_label(walk, LABEL_CONTEXT, "__mro__"));
    if (type->tp_flags & Py_TPFLAGS_HEAPTYPE) {
        return read_heap_class(walk, (PyHeapTypeObject *)type);
    }
    walk_add_flags(walk, OBJECT_IMMORTAL | (is_our_name(text.text) ? OBJECT_OURS : 0));
    /* A static type is only the first part of what its metatype's basic size describes. */
    return sizeof *type - sizeof(PyGC_Head) - (size_t)Py_TYPE(object)->tp_basicsize;
}

size_t
read_function(Walk *walk, PyObject *object)
{
    const PyFunctionObject *function = (PyFunctionObject *)object;
    const PyCodeObject *code = (PyCodeObject *)function->func_code;
    note_code(walk, code, code->co_firstlineno);
    walk_add_flags(walk, flags_of_module(walk, function->func_module));
    emit_namespace(walk, function->func_closure, walk->labels.closure);
    return 0;
}

size_t
read_code(Walk *walk, PyObject *object)
{
    PyObject **cached;
    size_t count = code_cached_objects((PyCodeObject *)object, &cached);
    for (size_t index = 0; index < count; index++) {
        emit(walk, cached[index], label_new(LABEL_OPAQUE, index));
    }
    return read_items_size(walk, object);
}

void
read_frame(Walk *walk, Frame *frame)
{
    PyCodeObject *code = frame_code(frame);
    note_code(walk, code, frame_line(frame));
    emit_slot(walk, frame_code_slot(frame), walk->labels.code);
    emit_slot(walk, frame_function_slot(frame), walk->labels.function);
    emit(walk, frame->f_locals, walk->labels.locals);

    int count = frame_slot_count(frame) < 0 ? code->co_nlocalsplus : frame_slot_count(frame);
    for (int index = 0; index < count; index++) {
        Label label = walk->labels.stack;
        if (index < code->co_nlocalsplus) {
            PyObject *name = PyTuple_GET_ITEM(code->co_localsplusnames, index);
            label = label_new(LABEL_LOCAL, name_of_string(walk, name));
        }
        emit_slot(walk, slot_from(frame->localsplus[index]), label);
    }
    if (frame_slot_count(frame) < 0) {
        read_unrecorded_stack(walk, frame);
    }
}

uint8_t
flags_of_frame(Walk *walk, const Frame *frame)
{
    return flags_of_module(walk, dict_scan_for(frame->f_globals, "__name__"));
}

static size_t
frame_size(const Frame *frame)
{
    const PyCodeObject *code = frame_code(frame);
    return (size_t)(code->co_nlocalsplus + code->co_stacksize) * sizeof(PyObject *);
}

size_t
read_generator(Walk *walk, PyObject *object)
{
    Frame *frame = generator_frame(object);
    if (frame == NULL) {
        return 0;
    }
    read_frame(walk, frame);
    emit(walk, frame->frame_obj, walk->labels.frame);
    walk_add_flags(walk, flags_of_frame(walk, frame) & OBJECT_USER_CODE);
    return frame_size(frame);
}

/* A frame object holds the variables only once the call has ended. Until then the thread or the
 * generator does. */
size_t
read_frame_object(Walk *walk, PyObject *object)
{
    Frame *frame = ((PyFrameObject *)object)->f_frame;
    if (frame->owner == FRAME_OWNED_BY_FRAME_OBJECT) {
        read_frame(walk, frame);
    }
    else {
        note_code(walk, frame_code(frame), frame_line(frame));
    }
    walk_add_flags(walk, flags_of_frame(walk, frame) & OBJECT_USER_CODE);
    return frame_size(frame);
}
