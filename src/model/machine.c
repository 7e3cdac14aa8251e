#include "model/machine.h"

#include "model/collector.h"

#include <stdarg.h>

/* Errors */

static bool
report(Model *model, ModelError error)
{
    error.line = model->heap.line;
    model->heap.observer.error(model->heap.observer.context, &error);
    return false;
}

/* Names are cut short as they are formatted, with %.200s, as in CPython. */
bool
machine_raise(Model *model, const char *type, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return report(model, (ModelError){MODEL_ERROR_MESSAGE, type, message});
}

bool
machine_raise_key_error(Model *model, const Object *key)
{
    return report(model, (ModelError){MODEL_ERROR_KEY, "KeyError", .subject = key});
}

bool
machine_check_alive(Model *model, const Object *object)
{
    if (object->freed) {
        heap_report_freed(&model->heap, object);
    }
    return !object->freed;
}

/* Values */

static void
admit(Model *model, Object *ghost)
{
    if (object_is_gc(ghost)) {
        collector_count_allocation(&model->heap);
    }
    heap_admit(&model->heap, ghost);
}

Value
machine_create(Model *model, Object *ghost)
{
    admit(model, ghost);
    return value_of(ghost, HOLD_OWNED);
}

void
machine_own(Model *model, Value *value)
{
    machine_admit(model, value);
    if (value->hold != HOLD_OWNED) {
        heap_incref(&model->heap, value->object);
        value->hold = HOLD_OWNED;
    }
}

/* Turns a ghost's pin on one of its items into a reference. */
static void
own_pinned_item(Object *item, void *context)
{
    Model *model = context;
    machine_own(model, &(Value){item, HOLD_SEEN});
    heap_point_to(item);
    heap_unpin(&model->heap, item);
}

Object *
machine_admit(Model *model, Value *value)
{
    if (object_is_ghost(value->object)) {
        object_each_reference(value->object, own_pinned_item, model);
        admit(model, value->object);
        value->hold = HOLD_OWNED;
    }
    return value->object;
}

Object *
machine_share(Model *model, Value *value)
{
    Object *object = machine_admit(model, value);
    heap_incref(&model->heap, object);
    heap_point_to(object);
    return object;
}

Object *
machine_give(Model *model, Value *value)
{
    heap_point_to(machine_admit(model, value));
    value->hold = HOLD_SEEN;
    return value->object;
}

static void
drop(Model *model, Value value)
{
    if (value.hold == HOLD_OWNED) {
        heap_decref(&model->heap, value.object);
    }
    heap_unpin(&model->heap, value.object);
}

/* The stack */

/* The last `count` values. */
static Value *
top(const Model *model, size_t count)
{
    return model->stack.items + model->stack.count - count;
}

/* Returns true, to end a chain of steps that can fail. */
static inline bool
push(Model *model, Value value)
{
    ARRAY_PUSH(model->heap.arena, &model->stack, value);
    return true;
}

static bool
pop(Model *model, size_t count)
{
    bool backwards = model->heap.version->releases_last_operand_first;
    for (size_t index = 0; index < count; index++) {
        drop(model, *top(model, backwards ? index + 1 : count - index));
    }
    model->stack.count -= count;
    return true;
}

/* Puts `result` in the place of the `count` operands that it came from. If they hold all that
 * keeps it alive, as in [[]][0], it takes a reference of its own before they go. */
static inline bool
replace(Model *model, size_t count, Value result)
{
    if (count > 0 && top(model, count)->hold == HOLD_OWNED && result.hold == HOLD_SEEN &&
        !object_is_ghost(result.object)) {
        machine_own(model, &result);
    }
    return pop(model, count) && push(model, result);
}

/* `found` is NULL after an error. */
static inline bool
replace_with_found(Model *model, size_t count, Object *found)
{
    return found != NULL && machine_check_alive(model, found) &&
           replace(model, count, (Value){heap_pin(found), HOLD_SEEN, .is_answer = true});
}

/* Instructions */

static bool
raise_name_error(Model *model, Name name)
{
    return machine_raise(model, "NameError", "name '%.200s' is not defined",
                         names_text(&model->heap.names, name));
}

static bool
load_name(Model *model, Name name)
{
    Object *object = heap_binding(&model->heap, name).object;
    if (object == NULL) {
        object = (Object *)builtins_find(model, NO_NAME, name);
    }
    return object ? replace_with_found(model, 0, object) : raise_name_error(model, name);
}

/* The last target takes over the statement's reference, and each earlier one makes its own. */
static bool
store_name(Model *model, Name name, bool is_last)
{
    ModelHeap *heap = &model->heap;
    Value *value = top(model, 1);
    bool borrowed = value->hold == HOLD_BORROWED;
    heap_commit(heap);
    if (value->hold == HOLD_OWNED && is_last) {
        value->hold = HOLD_SEEN;
    }
    else if (!borrowed) {
        heap_incref(heap, value->object);
    }
    Binding old = heap_swap_binding(heap, name, value->object, borrowed);
    pop(model, is_last ? 1 : 0);
    heap_drop_binding(heap, old);
    return true;
}

static bool
delete_name(Model *model, Name name)
{
    ModelHeap *heap = &model->heap;
    if (heap_binding(heap, name).object == NULL) {
        return raise_name_error(model, name);
    }
    heap_commit(heap);
    heap_drop_binding(heap, heap_swap_binding(heap, name, NULL, false));
    return true;
}

static bool
load_attribute(Model *model, Name name)
{
    return replace_with_found(model, 1, access_load_attribute(model, top(model, 1)->object, name));
}

static bool
load_method(Model *model, Name name)
{
    Value *receiver = top(model, 1);
    receiver->method = access_method(model, receiver->object, name);
    if (receiver->method == NULL) {
        return load_attribute(model, name);
    }
    machine_admit(model, receiver);
    return true;
}

static bool
call(Model *model, size_t count, Name keyword)
{
    Value *callee = top(model, count + 1);
    Call call = {model, callee->method, callee->object, callee + 1, count};
    if (!builtins_call(&call, keyword)) {
        return false;
    }
    replace(model, count + 1, call.result);
    if (call.result.hold == HOLD_BORROWED && call.result.object->refcount == 0) {
        heap_commit(&model->heap); /* it was borrowed from a temporary, which has just gone */
        heap_report_freed(&model->heap, call.result.object);
        return false;
    }
    collector_run_if_due(&model->heap);
    return true;
}

static bool
load_literal(Model *model, const Instruction *instruction)
{
    const char *text = model->compiler.lexer.literals.bytes + instruction->operand;
    Object *ghost;
    if (instruction->opcode == OP_FLOAT) {
        ghost = object_new(KIND_FLOAT);
        ghost->real = strtod(text, NULL);
    }
    else {
        Kind kind = instruction->opcode == OP_STRING ? KIND_STR : KIND_INT;
        ghost = object_new_text(kind, text, instruction->count);
    }
    return push(model, value_of(ghost, HOLD_SEEN));
}

static bool
build_sequence(Model *model, Kind kind, size_t count)
{
    Object *sequence = object_new_sequence(kind, count);
    for (size_t index = 0; index < count; index++) {
        sequence_append(sequence, machine_give(model, top(model, count - index)));
    }
    return replace(model, count, machine_create(model, sequence));
}

/* The dict waits on the stack while it is filled, since a key may turn out to be unhashable. */
static bool
build_dict(Model *model, size_t count)
{
    push(model, machine_create(model, object_new(KIND_DICT)));
    Value *values = top(model, count + 1);
    for (size_t index = 0; index < count; index += 2) {
        DictKey hashed;
        if (!access_key(model, values[index].object, &hashed)) {
            return false;
        }
        access_store_entry(model, values[count].object, &hashed, &values[index], &values[index + 1],
                           machine_give);
    }
    model->stack.count--;
    return replace(model, count, values[count]);
}

static bool
compare_identity(Model *model, bool negated)
{
    bool same = top(model, 2)->object == top(model, 1)->object;
    return replace_with_found(model, 2, model->booleans[same != negated]);
}

static bool
discard(Model *model)
{
    const ModelObserver *observer = &model->heap.observer;
    Value *value = top(model, 1);
    if (value->is_answer) {
        heap_commit(&model->heap);
        observer->results(observer->context, &(ObjectArray){&value->object, 1}, false);
    }
    return pop(model, 1);
}

static bool
show(Model *model)
{
    ModelHeap *heap = &model->heap;
    heap->observer.show(heap->observer.context, heap, heap_census(heap));
    return true;
}

/* A store finds its value under the target's operands, and leaves it there for any later target. */
static bool
access_target(Model *model, Opcode opcode, Name name, bool is_last_target)
{
    Value *last = top(model, 1);
    switch (opcode) {
    case OP_STORE_ATTRIBUTE:
        return access_store_attribute(model, last->object, name, last - 1) &&
               pop(model, is_last_target ? 2 : 1);
    case OP_DELETE_ATTRIBUTE:
        return access_delete_attribute(model, last->object, name) && pop(model, 1);
    case OP_STORE_ITEM:
        return access_store_item(model, machine_admit(model, last - 1), last, last - 2) &&
               pop(model, is_last_target ? 3 : 2);
    case OP_DELETE_ITEM:
        return access_delete_item(model, machine_admit(model, last - 1), last->object) &&
               pop(model, 2);
    default:
        return replace_with_found(model, 2, access_load_item(model, last[-1].object, last->object));
    }
}

static bool
execute(Model *model, const Instruction *instruction, bool is_last)
{
    uint32_t operand = instruction->operand;
    switch (instruction->opcode) {
    case OP_LOAD_NAME:
        return load_name(model, operand);
    case OP_STORE_NAME:
        return store_name(model, operand, is_last);
    case OP_DELETE_NAME:
        return delete_name(model, operand);
    case OP_LOAD_ATTRIBUTE:
        return load_attribute(model, operand);
    case OP_LOAD_METHOD:
        return load_method(model, operand);
    case OP_CALL:
        return call(model, instruction->count, operand);
    case OP_STRING:
    case OP_INTEGER:
    case OP_FLOAT:
        return load_literal(model, instruction);
    case OP_BUILD_LIST:
        return build_sequence(model, KIND_LIST, instruction->count);
    case OP_BUILD_TUPLE:
        return build_sequence(model, KIND_TUPLE, instruction->count);
    case OP_BUILD_DICT:
        return build_dict(model, instruction->count);
    case OP_IS:
        return compare_identity(model, operand);
    case OP_OWN:
        machine_own(model, top(model, 1));
        return true;
    case OP_ADMIT:
        machine_admit(model, top(model, 1));
        return true;
    case OP_DISCARD:
        return discard(model);
    case OP_SHOW:
        return show(model);
    default:
        return access_target(model, instruction->opcode, operand, is_last);
    }
}

static bool
execute_range(Model *model, uint32_t first, uint32_t end)
{
    for (uint32_t index = first; index < end; index++) {
        if (!execute(model, &model->compiler.code.items[index], index + 1 == end)) {
            return false;
        }
    }
    return true;
}

void
machine_run(Model *model, const Statement *statement)
{
    heap_begin_statement(&model->heap);
    if (execute_range(model, statement->value, statement->end) &&
        execute_range(model, statement->first, statement->value)) {
        heap_commit(&model->heap);
    }
    else {
        heap_undo(&model->heap);
    }
    pop(model, model->stack.count);
    collector_run_if_due(&model->heap);
}
