/* Sorting the changes to a count by the native calls that they happen in.
 *
 * Each change opens the extension's frames that are on its stack. As a frame returns, its value is
 * looked at: an API call or a helper may pass the object up to its caller, and the outermost frame
 * ends an activation. One thread is followed at a time; meanwhile others' changes count as
 * Python's. */
#pragma once

#include "analysis/leaks/blame.h"
#include "cpython/leaks/owners.h"
#include "platform/watch.h"

typedef enum {
    ENTRY_FRAME,  /* an extension's, called by the interpreter */
    HELPER_FRAME, /* an extension's, called by another */
    API_FRAME,    /* the interpreter's, called by an extension */
} FrameKind;

typedef struct {
    uintptr_t cfa, return_address;
    uint32_t height;
    FrameKind kind;
    bool has_left; /* by a tail call into the interpreter */
    size_t first_move;
} OpenFrame;

/* Fill in the first group of fields. */
typedef struct {
    Arena *arena;
    Libraries *libraries;
    Owners *owners;
    Testimony *testimony; /* receives the activations, and Python's moves */
    uint32_t home_thread;
    uintptr_t home_stack; /* in that thread, frames beyond this are the check's callers */
    Map python_index;     /* empty */
    PyObject *subject;

    uint32_t thread;
    ARRAY(OpenFrame) frames; /* outermost first */
    Moves moves;             /* of the open activations */
} Activations;

void activations_add_change(Activations *open, const Location *location, int64_t delta);

/* For a trap at a return address, which other threads and deeper calls pass as well. */
void activations_note_return(Activations *open, const Trap *trap);

/* Ends those that are still open, as if they had returned nothing. */
void activations_close_all(Activations *open);

static inline OpenFrame *
innermost_frame(const Activations *open)
{
    return open->frames.count ? &open->frames.items[open->frames.count - 1] : NULL;
}
