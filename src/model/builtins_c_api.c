/* The C API's ways to take, lend and steal a reference. Like the real functions, these do what
 * they are told to the count, whether or not that leaves it true. */
#include "model/machine.h"

static bool
incref(Call *call)
{
    heap_commit(&call->model->heap);
    heap_incref(&call->model->heap, machine_admit(call->model, &call->arguments[0]));
    return true;
}

static bool
decref(Call *call)
{
    heap_commit(&call->model->heap);
    heap_decref(&call->model->heap, machine_admit(call->model, &call->arguments[0]));
    return true;
}

/* Returns the first argument, or NULL if it is not a list. */
static Object *
list_argument(Call *call)
{
    if (call->arguments[0].object->kind != KIND_LIST) {
        machine_raise(call->model, "SystemError", "bad argument to internal function");
        return NULL;
    }
    return machine_admit(call->model, &call->arguments[0]);
}

/* The PyList functions do not count negative indexes from the end. */
static Object **
list_slot(Call *call, const char *what)
{
    Object *list = list_argument(call);
    int64_t index;
    if (list == NULL || !access_integer(call->model, call->arguments[1].object, &index)) {
        return NULL;
    }
    if (index < 0 || index >= list->length) {
        machine_raise(call->model, "IndexError", "%s index out of range", what);
        return NULL;
    }
    return &list->items[index];
}

static bool
list_get_item(Call *call)
{
    Object **slot = list_slot(call, "list");
    if (slot == NULL || !machine_check_alive(call->model, *slot)) {
        return false;
    }
    call->result = value_of(*slot, HOLD_BORROWED);
    return true;
}

static bool
list_set_item(Call *call)
{
    Object **slot = list_slot(call, "list assignment");
    if (slot == NULL) {
        return false;
    }
    heap_commit(&call->model->heap);
    access_replace(call->model, slot, &call->arguments[2], machine_give);
    return true;
}

static bool
list_append(Call *call)
{
    Object *list = list_argument(call);
    if (list == NULL) {
        return false;
    }
    heap_commit(&call->model->heap);
    sequence_append(list, machine_share(call->model, &call->arguments[1]));
    return true;
}

static bool
sequence_get_item(Call *call)
{
    Model *model = call->model;
    Object *sequence = call->arguments[0].object;
    int64_t index;
    if (!access_integer(model, call->arguments[1].object, &index)) {
        return false;
    }
    if (!object_is_sequence(sequence) && sequence->kind != KIND_STR) {
        return sequence->kind == KIND_DICT
                   ? machine_raise(model, "TypeError", "dict is not a sequence")
                   : machine_raise(model, "TypeError", "'%s' object does not support indexing",
                                   kind_type_names[sequence->kind]);
    }
    Object *item = access_load_item(model, machine_admit(model, &call->arguments[0]),
                                    call->arguments[1].object);
    if (item == NULL || !machine_check_alive(model, item)) {
        return false;
    }
    call->result = value_of(item, HOLD_SEEN);
    machine_own(model, &call->result);
    return true;
}

const Builtin c_api_builtins[] = {
    {"Py_INCREF", incref, 1, 1},
    {"Py_DECREF", decref, 1, 1},
    {"PyList_GetItem", list_get_item, 2, 2},
    {"PyList_SetItem", list_set_item, 3, 3},
    {"PyList_Append", list_append, 2, 2},
    {"PySequence_GetItem", sequence_get_item, 2, 2},
    {NULL},
};
