/* A dump: a capture that a twin of the process makes and saves, while the process goes on. */
#pragma once

#include "cpython/capture/capture.h"

#include "platform/twin.h"

typedef struct {
    const char *path;
    CaptureOptions options;
    TwinJob job;          /* its optional part */
    uint64_t least_bytes; /* a smaller heap is measured, and not saved */
} DumpRequest;

/* Call with the GIL and no exception set. Fails if a dump is running, or if there is too little
 * memory for one. The twin's result is the heap's Totals. */
Twin *dump_start(const DumpRequest *request, Error *error);

/* Starts one that nobody waits for. The job's `tell` hears how it went, even if it never began. */
void dump_unattended(const DumpRequest *request);

/* How many blocks pymalloc has given out, which is about the number of objects; 0 if that
 * allocator is not in use. */
uint64_t count_blocks(void);

/* scratch_allocator.c */

/* For a twin: makes Python's allocators independent of every lock and hook. There is no way back.
 */
void use_scratch_allocator(void);

/* withdraw.c */

/* For the attacher: cancels sys.remote_exec(process, script) unless it has been served. The process
 * must run the same version of CPython as this one. */
void withdraw_remote_exec(uint32_t process, const char *script);

/* attached.c */

/* The way in for `refscope attach`, from gdb or from a script. Needs no GIL, and returns at once.
 * Everything else, failure included, is told to the mailbox in `folder`. Returns 0. */
Py_EXPORTED_SYMBOL int refscope_answer_attach(const char *folder, int with_values);
