/* Records every change to some objects' counts in a TraceLog.
 *
 * A watchpoint on ob_refcnt stops the writing thread, and the recorder notes the new count and the
 * place. It holds no reference. It lets go of an object as it dies, before the address can be used
 * again, and follows one that realloc moves. An event is a write, not a macro: a compiler may merge
 * two increfs, or drop a pair.
 *
 *     Recorder *recorder = recorder_new(DEFAULT_EVENT_LIMIT, error);
 *     recorder_follow(recorder, object, error);   (or hunt_start(), to follow it from birth)
 *     recorder_start(recorder);
 *     ...
 *     recorder_stop(recorder);
 *     trace_log_symbolise(recorder_log(recorder));
 *     recorder_destroy(recorder);
 *
 * Call these with the GIL, where KNOWN_INTERPRETER is true. None needs arena_protect(). */
#pragma once

#include "cpython/python.h"

#include "cpython/tracing/locator.h"
#include "platform/watch.h"

typedef struct Recorder Recorder;

/* An event as it happens, whether or not the log keeps it. */
typedef struct {
    TraceEvent event;
    PyObject *object; /* may be dying */
    const Trap *trap; /* NULL for a birth, or a death that the allocator told of */
    Location location;
} Change;

Recorder *recorder_new(size_t event_limit, Error *error);

/* Stops it first. Accepts NULL. */
void recorder_destroy(Recorder *recorder);

/* Takes one of the four watchpoints. Refuses an immortal object. The subjects in the log are in the
 * order of these calls. */
bool recorder_follow(Recorder *recorder, PyObject *object, Error *error);

/* `observer` runs inside the watch's callback, under arena_protect(): it may aim watches of its own
 * and use arenas, but must not change a count or run Python code. */
void recorder_observe(Recorder *recorder, void (*observer)(void *context, const Change *change),
                      void *context);

/* Until this call the recorder keeps up with counts and deaths, but records no event. */
void recorder_start(Recorder *recorder);

/* Gives the watchpoints back, for good. It may be repeated. */
void recorder_stop(Recorder *recorder);

/* The half of stopping that does not touch the interpreter, for when that has gone or crashed. */
void recorder_disarm(Recorder *recorder);

/* While the recorder runs, read this under watch_lock(). */
TraceLog *recorder_log(Recorder *recorder);

/* ---- For hunt.c ---- */

/* Takes at least one and up to `count` watchpoints, for objects that are not born yet. */
bool recorder_reserve(Recorder *recorder, int count, Error *error);

/* A reserved watch that follows nothing, or NULL. Its callback and its aim are the borrower's. */
Watch *recorder_spare_watch(Recorder *recorder);

Locator *recorder_locator(Recorder *recorder);

/* Follows an object with a spare watch that has been on it since its birth, where the locator has
 * its mark. `trap` is its first change, if that has just happened. */
void recorder_adopt(Recorder *recorder, Watch *watch, PyObject *object, uint32_t birth_thread,
                    const Trap *trap);

bool recorder_follows(const Recorder *recorder, const PyObject *object);
bool recorder_follows_any(const Recorder *recorder);
