/* Where is this thread now? The Python instruction, the native stack and the phase, as a Place.
 *
 * It only reads the interpreter, and needs no GIL: a thread's frames are its own. So it may be used
 * from a watch's callback or an allocator's hook, by one thread at a time. Names are copied, since
 * code objects die and their addresses are used again. */
#pragma once

#include "events/trace_log.h"

typedef struct Locator Locator;

/* Where to start: at a trap's registers, or else in the caller that `return_address` is in. */
typedef struct {
    const ucontext_t *registers;
    const void *return_address;
    const void *loaded; /* the object whose count has just risen, if one has */
} Origin;

typedef struct {
    uint32_t place;            /* in the log; UNKNOWN_PLACE once its tables are full */
    const NativeFrame *frames; /* innermost first; good until the next call */
    size_t frame_count;
} Location;

/* Call this with the GIL, before making a locator. Returns false with an exception set. */
bool locator_prepare(void);

/* An address for trace_log_init(). */
uintptr_t locator_interpreter_address(void);

/* It lives in the log's arena. Both calls allocate there, so need arena_protect(). */
Locator *locator_new(TraceLog *log);
Location locate(Locator *locator, Origin origin);

/* Most places where an object is born are never wanted, and would fill the log. So a place can be
 * marked, which replaces the last mark, and entered later if need be. Only that step allocates. */
void locator_mark(Locator *locator, Origin origin);
Location locate_mark(Locator *locator);

Phase locator_phase(Locator *locator, Origin origin);
