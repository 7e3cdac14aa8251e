/* The record of one change to a reference count, whether modelled or watched, and the sink that
 * takes it. */
#pragma once

#include <stdint.h>

typedef enum {
    EVENT_NEW,
    EVENT_INCREF,
    EVENT_DECREF,
    EVENT_FREED,
    EVENT_FINALIZE,
    EVENT_UNTRACK,
} EventKind;

typedef struct {
    EventKind kind;
    const char *type; /* with `id`, names the object: list#1. Already safe to print */
    uint64_t id;
    int64_t refcount; /* after the change */
} Event;

/* An event is good only during the call. */
typedef struct {
    void (*take)(void *context, const Event *event);
    void *context;
} EventSink;
