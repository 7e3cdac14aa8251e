/* How built-in functions are found and called, and those of them that are plain Python. */
#include "model/machine.h"

/* Lists and dicts */

static bool
append(Call *call)
{
    heap_commit(&call->model->heap);
    sequence_append(call->receiver, machine_share(call->model, &call->arguments[0]));
    return true;
}

static bool
clear(Call *call)
{
    heap_commit(&call->model->heap);
    heap_clear(&call->model->heap, call->receiver);
    return true;
}

/* The container's reference becomes the result's. */
static void
hand_over(Call *call, Object *item)
{
    heap_commit(&call->model->heap);
    call->result = value_of(item, HOLD_OWNED);
    heap_forget(item);
}

static bool
pop_from_list(Call *call)
{
    Object *list = call->receiver;
    int64_t index = -1;
    if (call->count > 0 && !access_integer(call->model, call->arguments[0].object, &index)) {
        return false;
    }
    if (!access_wrap_index(list, &index)) {
        return machine_raise(call->model, "IndexError", "pop %s",
                             list->length == 0 ? "from empty list" : "index out of range");
    }
    if (!machine_check_alive(call->model, list->items[index])) {
        return false;
    }
    hand_over(call, sequence_remove(list, (size_t)index));
    return true;
}

/* CPython does not hash the key when the dict is empty. */
static bool
pop_from_dict(Call *call)
{
    Model *model = call->model;
    Object *dict = call->receiver;
    DictKey key = {call->arguments[0].object};
    if (dict->length > 0 && !access_key(model, key.object, &key)) {
        return false;
    }
    DictEntry *entry = dict->length > 0 ? dict_find(dict, &key) : NULL;
    if (entry == NULL && call->count == 1) {
        return machine_raise_key_error(model, key.object);
    }
    if (entry == NULL) {
        call->result = value_of(call->arguments[1].object, call->arguments[1].hold);
        call->arguments[1].hold = HOLD_SEEN;
        return true;
    }
    if (!machine_check_alive(model, entry->value)) {
        return false;
    }
    Object *old_key = entry->key;
    hand_over(call, entry->value);
    dict_remove(dict, entry);
    heap_release(&model->heap, old_key);
    return true;
}

/* Instances and weak references */

static bool
instantiate(Call *call)
{
    Kind kind = KIND_OBJECT;
    while (strcmp(kind_type_names[kind], call->builtin->name) != 0) {
        kind++;
    }
    call->result = machine_create(call->model, object_new(kind));
    return true;
}

static bool
new_weakref(Call *call)
{
    Object *referent = call->arguments[0].object;
    if (!object_is_instance(referent)) {
        return machine_raise(call->model, "TypeError",
                             "cannot create weak reference to '%s' object",
                             kind_type_names[referent->kind]);
    }
    if (referent->weakref != NULL) {
        heap_incref(&call->model->heap, referent->weakref);
        call->result = value_of(referent->weakref, HOLD_OWNED);
        return true;
    }
    call->result = machine_create(call->model, object_new(KIND_WEAKREF));
    call->result.object->referent = referent;
    referent->weakref = call->result.object;
    return true;
}

static bool
follow_weakref(Call *call)
{
    if (call->receiver->referent != NULL) {
        call->result = value_of(call->receiver->referent, HOLD_SEEN);
    }
    return true;
}

/* Questions */

static bool
get_length(Call *call)
{
    const Object *object = call->arguments[0].object;
    if (!object_is_sequence(object) && object->kind != KIND_DICT && object->kind != KIND_STR) {
        return machine_raise(call->model, "TypeError", "object of type '%s' has no len()",
                             kind_type_names[object->kind]);
    }
    call->result = value_of(object_new_integer((int64_t)access_length(object)), HOLD_SEEN);
    return true;
}

static bool
get_refcount(Call *call)
{
    const Object *object = machine_admit(call->model, &call->arguments[0]);
    int64_t count = object->refcount + !object_is_immortal(object);
    call->result = value_of(object_new_integer(count), HOLD_SEEN);
    return true;
}

static bool
print(Call *call)
{
    Model *model = call->model;
    model->results.count = 0;
    for (size_t index = 0; index < call->count; index++) {
        ARRAY_PUSH(model->heap.arena, &model->results, call->arguments[index].object);
    }
    heap_commit(&model->heap);
    model->heap.observer.results(model->heap.observer.context, &model->results, true);
    return true;
}

static const Builtin general_builtins[] = {
    {"list.append", append, 1, 1},
    {"list.pop", pop_from_list, 0, 1},
    {"list.clear", clear, 0, 0},
    {"dict.pop", pop_from_dict, 1, 2},
    {"dict.clear", clear, 0, 0},
    {"Object", instantiate, 0, 0},
    {"Finalized", instantiate, 0, 0},
    {"Resurrecting", instantiate, 0, 0},
    {"weakref.ref", new_weakref, 1, 1},
    {"len", get_length, 1, 1, .answers = true},
    {"sys.getrefcount", get_refcount, 1, 1, .answers = true},
    {"print", print, 0, ANY_COUNT},
    {NULL},
};

static const Builtin weakref_call = {"weakref", follow_weakref, 0, 0, .answers = true};

/* Finding them */

static uint64_t
name_pair(Name owner, Name name)
{
    return (uint64_t)owner << 32 | name;
}

/* `text` is a name, or an owner's name, a dot and a name. */
static Predefined *
define(Model *model, Kind kind, const char *text)
{
    ModelHeap *heap = &model->heap;
    const char *dot = strchr(text, '.');
    Name owner = dot ? names_add(&heap->names, text, (size_t)(dot - text)) : NO_NAME;
    Predefined *predefined = ALLOCATE(heap->arena, Predefined, 1);
    predefined->name = names_add_text(&heap->names, dot ? dot + 1 : text);
    predefined->object =
        (Object){.kind = (uint8_t)kind, .refcount = heap->version->immortal_refcount, .text = text};
    *map_slot(&model->predefined_by_name, name_pair(owner, predefined->name)) =
        (uint32_t)model->predefined.count;
    ARRAY_PUSH(heap->arena, &model->predefined, predefined);
    return predefined;
}

static void
define_functions(Model *model, const Builtin *builtin)
{
    for (; builtin->name != NULL; builtin++) {
        define(model, KIND_FUNCTION, builtin->name)->builtin = builtin;
    }
}

void
builtins_install(Model *model)
{
    model->none = &define(model, KIND_NONE, "None")->object;
    model->booleans[false] = &define(model, KIND_BOOL, "False")->object;
    model->booleans[true] = &define(model, KIND_BOOL, "True")->object;
    model->list_type = names_add_text(&model->heap.names, "list");
    model->dict_type = names_add_text(&model->heap.names, "dict");
    define(model, KIND_MODULE, "gc");
    define(model, KIND_MODULE, "sys");
    define(model, KIND_MODULE, "weakref");
    define_functions(model, general_builtins);
    define_functions(model, gc_builtins);
    define_functions(model, c_api_builtins);
}

Predefined *
builtins_find(const Model *model, Name owner, Name name)
{
    uint32_t position = map_get(&model->predefined_by_name, name_pair(owner, name));
    return position == MAP_ABSENT ? NULL : model->predefined.items[position];
}

/* Calling them */

static const char *
short_name(const Builtin *builtin)
{
    const char *dot = strchr(builtin->name, '.');
    return dot ? dot + 1 : builtin->name;
}

/* CPython's wording follows the way in which each function takes its arguments. */
static bool
refuse_argument_count(const Call *call)
{
    const Builtin *builtin = call->builtin;
    size_t least = builtin->least_arguments, most = builtin->most_arguments;
    if (builtin->run == instantiate) {
        return machine_raise(call->model, "TypeError", "%s() takes no arguments", builtin->name);
    }
    if (builtin->keyword != NULL) {
        return machine_raise(call->model, "TypeError", "%s() takes at most 1 argument (%zu given)",
                             short_name(builtin), call->count);
    }
    if (least == most && most <= 1 && builtin != &weakref_call) {
        return machine_raise(call->model, "TypeError", "%s() takes %s (%zu given)", builtin->name,
                             most == 0 ? "no arguments" : "exactly one argument", call->count);
    }
    size_t bound = call->count < least ? least : most;
    const char *side = least == most ? "" : call->count < least ? "at least " : "at most ";
    return machine_raise(call->model, "TypeError", "%s expected %s%zu argument%s, got %zu",
                         short_name(builtin), side, bound, bound == 1 ? "" : "s", call->count);
}

static bool
check_arguments(const Call *call, Name keyword)
{
    const Builtin *builtin = call->builtin;
    const char *given = names_text(&call->model->heap.names, keyword);
    if (keyword != NO_NAME && builtin->keyword == NULL) {
        return machine_raise(call->model, "TypeError", "%s() takes no keyword arguments",
                             builtin->name);
    }
    if (keyword != NO_NAME && strcmp(given, builtin->keyword) != 0) {
        return machine_raise(call->model, "TypeError",
                             "%s() got an unexpected keyword argument '%.200s'",
                             short_name(builtin), given);
    }
    return (call->count >= builtin->least_arguments && call->count <= builtin->most_arguments) ||
           refuse_argument_count(call);
}

bool
builtins_call(Call *call, Name keyword)
{
    const Object *callee = call->receiver;
    if (callee->kind == KIND_FUNCTION) {
        call->builtin = ((const Predefined *)callee)->builtin;
    }
    else if (callee->kind == KIND_WEAKREF) {
        call->builtin = &weakref_call;
    }
    else if (call->builtin == NULL) {
        return machine_raise(call->model, "TypeError", "'%s' object is not callable",
                             kind_type_names[callee->kind]);
    }
    if (!check_arguments(call, keyword) || !call->builtin->run(call)) {
        return false;
    }
    if (call->result.object == NULL) {
        call->result = value_of(call->model->none, HOLD_SEEN);
    }
    call->result.is_answer = call->builtin->answers;
    return true;
}
