/* All that the model has to say, as calls. What they are given is good only during the call. */
#pragma once

#include "events/event.h"
#include "model/object.h"

typedef struct ModelHeap ModelHeap;

/* One of Python's exceptions. The run goes on after it. */
typedef struct {
    enum {
        MODEL_ERROR_MESSAGE,
        MODEL_ERROR_KEY,   /* `subject` is not in the dict */
        MODEL_ERROR_FREED, /* `subject` was touched after its count had reached 0 */
    } kind;
    const char *type;
    const char *message;
    const Object *subject;
    uint64_t line;
} ModelError;

typedef enum {
    STEP_AUTOMATIC,   /* the counts have called for a collection of `generation` */
    STEP_SUBTRACTED,  /* `objects` are all those examined, with gc_refs after the subtraction */
    STEP_RESCUED,     /* `object` has a gc_refs of 0, but `rescuer` survives and holds it */
    STEP_FINALIZING,  /* `objects` look unreachable, and some have finalizers to run first */
    STEP_RESURRECTED, /* the finalizers have made `objects` reachable again */
    STEP_UNREACHABLE, /* `objects` are about to be cleared */
} StepKind;

typedef struct {
    StepKind kind;
    int generation;
    const ObjectArray *objects; /* by id */
    const Object *object, *rescuer;
} CollectionStep;

typedef struct {
    EventSink events;   /* its `take` may be NULL */
    bool wants_reasons; /* for STEP_SUBTRACTED, STEP_RESCUED and STEP_FINALIZING */
    void *context;
    void (*statement)(void *context, const char *text, size_t length); /* may be NULL */
    void (*error)(void *context, const ModelError *error);
    void (*collection)(void *context, const CollectionStep *step);
    /* A line of results, from print() or from a statement that asks a question. */
    void (*results)(void *context, const ObjectArray *objects, bool from_print);
    /* `objects` are as heap_census() leaves them. */
    void (*show)(void *context, const ModelHeap *heap, const ObjectArray *objects);
} ModelObserver;
