/* `refscope run`, from inside the program's process.
 *
 * One snapshot is kept: that of the first SIGINT or SIGTERM if there is one, as the program then
 * unwinds and frees the evidence; otherwise that of the main module's end. The report is worked
 * out at once and printed last of all, after any traceback. Only the process that was started does
 * any of this; a forked child does not.
 *
 * With --at peak or --every, a thread also starts dumps while the program runs, and they have a
 * part in the report. */
#pragma once

#include "cpython/python.h"

#include "report/question.h"

typedef struct {
    Arena *arena;            /* lasts as long as the process */
    const char *name, *path; /* of the snapshot: as the user gave it, and absolute */
    bool with_values, as_json;
    double interval; /* of --every, or 0 */
    double start_time;
} RunSettings;

/* session.c */

/* Captures and saves, and prepares the report. A failure becomes the report, and the program goes
 * on. `exception` is one in flight, or NULL; none may be set. */
void run_capture(const char *occasion, PyObject *exception);
void run_capture_on_signal(const char *occasion);

/* Prints it, once. Needs no interpreter. */
void run_print_report(void);

/* sampler.c */

/* When to dump. All but `is_due` run with the GIL, under arena_protect(). */
typedef struct {
    /* Asked every few milliseconds. It must change nothing that the others read. */
    bool (*is_due)(void);
    bool (*take)(void *unused, Error *error);
} Sampler;

bool sampler_start(const Sampler *sampler, Error *error);

/* No dump starts after this. */
void sampler_stop(void);

/* Notes that a dump could not be made. The latest reason is given after the report. */
void sampler_note_failure(const Error *failure);
const Error *sampler_failure(void); /* or NULL */

/* peak.c */

bool peak_start(const RunSettings *settings, Error *error);

/* Waits for the last dump. Returns the bytes of objects in the one that is now at the run's path,
 * or 0 if none is. */
uint64_t peak_finish(void);

/* periodic.c */

bool periodic_start(const RunSettings *settings, Error *error);

/* Adds the series to a report that has just been written in answer to `question`, on the
 * heap as it was `seconds` into the run. */
bool periodic_report(Question question, double seconds, Error *error);

/* main_end.c */

/* Calls run_capture() when the code of __main__ returns or raises. */
void watch_main_module(void);

/* signals.c */

/* Returns false with an exception set. */
bool watch_signals(void);
