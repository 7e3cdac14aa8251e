#include "report/model_text.h"

#include "model/heap.h"
#include "model/representation.h"
#include "report/event_line.h"
#include "report/text.h"

#include <inttypes.h>

static void
print_event(void *context, const Event *event)
{
    const ModelText *text = context;
    if (text->watched_id == 0 || text->watched_id == event->id) {
        report_event(text->output, event);
        output_character(text->output, '\n');
    }
}

static void
print_statement(void *context, const char *statement, size_t length)
{
    const ModelText *text = context;
    output_text(text->output, ">>> ");
    represent_text(text->output, statement, length);
    output_character(text->output, '\n');
}

static void
print_error(void *context, const ModelError *error)
{
    const ModelText *text = context;
    Output *output = text->output;
    const Object *subject = error->subject;
    output_format(output, "%s: ", error->type);
    if (error->kind == MODEL_ERROR_MESSAGE) {
        output_escaped(output, error->message);
    }
    else if (error->kind == MODEL_ERROR_FREED) {
        output_text(output, "use after free: ");
        represent_identity(output, subject);
        output_format(output, " was freed on line %" PRIu64,
                      subject->freed ? subject->freed_on_line : error->line);
    }
    else if (subject->kind == KIND_TUPLE) {
        represent_contents(output, subject, represent_value);
    }
    else {
        represent_value(output, subject);
    }
    if (text->echo) {
        output_format(output, " (line %" PRIu64 ")", error->line);
    }
    output_character(output, '\n');
}

static void
print_results(void *context, const ObjectArray *objects, bool from_print)
{
    const ModelText *text = context;
    for (size_t index = 0; index < objects->count; index++) {
        const Object *object = objects->items[index];
        output_text(text->output, index > 0 ? " " : "");
        if (from_print && object->kind == KIND_STR) {
            represent_text(text->output, object->text, object->length);
        }
        else {
            represent_value(text->output, object);
        }
    }
    output_character(text->output, '\n');
}

/* Collections */

/* `gc: 2 unreachable: list#1, list#3` */
static void
print_group(Output *output, const ObjectArray *objects, const char *what)
{
    output_format(output, "gc: %zu %s", objects->count, what);
    for (size_t index = 0; index < objects->count; index++) {
        output_text(output, index > 0 ? ", " : ": ");
        represent_identity(output, objects->items[index]);
    }
    output_character(output, '\n');
}

static void
print_subtraction(Output *output, const CollectionStep *step)
{
    static const char *const spans[] = {"generation 0", "generations 0 and 1", "all generations"};
    output_format(output, "gc: examining %zu object%s in %s\n", step->objects->count,
                  plural((int64_t)step->objects->count), spans[step->generation]);
    ARRAY_EACH (each, step->objects) {
        const Object *object = *each;
        output_text(output, "gc:   ");
        represent_identity(output, object);
        output_format(output, " gc_refs %" PRId64 " -> %" PRId64 "%s\n", object->refcount,
                      object->gc_refs,
                      object->gc_refs > 0 ? ", referenced from outside"
                      : object->pins > 0  ? ", in use by this statement"
                                          : "");
    }
}

static void
print_collection_step(void *context, const CollectionStep *step)
{
    Output *output = ((const ModelText *)context)->output;
    switch (step->kind) {
    case STEP_AUTOMATIC:
        output_format(output, "gc: automatic collection of generation %d\n", step->generation);
        break;
    case STEP_SUBTRACTED:
        print_subtraction(output, step);
        break;
    case STEP_RESCUED:
        output_text(output, "gc:   ");
        represent_identity(output, step->object);
        output_text(output, " rescued by ");
        represent_identity(output, step->rescuer);
        output_character(output, '\n');
        break;
    case STEP_FINALIZING:
        print_group(output, step->objects, "to examine again after finalizers");
        break;
    case STEP_RESURRECTED:
        print_group(output, step->objects, "resurrected");
        break;
    case STEP_UNREACHABLE:
        print_group(output, step->objects, "unreachable");
        break;
    }
}

/* show */

static void
print_target(Output *output, const Object *target)
{
    represent_identity(output, target);
    if (target->freed) {
        output_format(output, " (freed on line %" PRIu64 ")", target->freed_on_line);
    }
}

static void
print_attributes(Output *output, const ModelHeap *heap, const Object *instance)
{
    output_text(output, kind_type_names[instance->kind]);
    output_character(output, '(');
    const char *separator = "";
    for (size_t index = 0; index < instance->length; index++) {
        const Attribute *attribute = &instance->attributes[index];
        if (attribute->value != NULL) {
            output_format(output, "%s%s=", separator, names_text(&heap->names, attribute->name));
            print_target(output, attribute->value);
            separator = ", ";
        }
    }
    output_character(output, ')');
}

static void
print_holdings(Output *output, const ModelHeap *heap, const Object *object)
{
    if (object_is_instance(object)) {
        print_attributes(output, heap, object);
    }
    else if (object->kind != KIND_WEAKREF) {
        represent_contents(output, object, print_target);
    }
    else if (object->referent != NULL) {
        output_text(output, "to ");
        represent_identity(output, object->referent);
    }
    else {
        output_text(output, "dead");
    }
}

static void
print_object(Output *output, const ModelHeap *heap, const Object *object)
{
    represent_identity(output, object);
    if (!object_is_gc(object)) {
        output_character(output, ' ');
        represent_value(output, object);
    }
    output_text(output, " refcnt ");
    output_integer(output, object->refcount);
    if (object_is_gc(object)) {
        output_character(output, ' ');
        print_holdings(output, heap, object);
    }
    if (object->gc_refs != 0) {
        output_format(output, " (%" PRId64 " %s)", imaxabs(object->gc_refs),
                      object->gc_refs > 0 ? "unexplained" : "too few");
    }
    output_character(output, '\n');
}

static void
print_names(Output *output, const ModelHeap *heap)
{
    bool has_any = false;
    output_text(output, "names:");
    ARRAY_EACH (name, &heap->bound_names) {
        Binding binding = heap_binding(heap, *name);
        if (binding.object != NULL) {
            has_any = true;
            output_format(output, " %s=", names_text(&heap->names, *name));
            print_target(output, binding.object);
            output_text(output, binding.borrowed ? " (borrowed)" : "");
        }
    }
    output_text(output, has_any ? "\n" : " none\n");
}

static void
print_heap(void *context, const ModelHeap *heap, const ObjectArray *objects)
{
    Output *output = ((const ModelText *)context)->output;
    ARRAY_EACH (object, objects) {
        print_object(output, heap, *object);
    }
    if (objects->count == 0) {
        output_text(output, "no live objects\n");
    }
    print_names(output, heap);
}

ModelObserver
model_text_observer(ModelText *text)
{
    return (ModelObserver){
        .events = {text->quiet ? NULL : print_event, text},
        .wants_reasons = text->explain,
        .context = text,
        .statement = text->echo ? print_statement : NULL,
        .error = print_error,
        .collection = print_collection_step,
        .results = print_results,
        .show = print_heap,
    };
}
