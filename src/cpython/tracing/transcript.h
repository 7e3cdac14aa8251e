/* Writing out the trace of a whole program. Nothing here touches the interpreter, so it works after
 * finalization and in a crash. A failure is reported on standard error. */
#pragma once

#include "report/trace.h"

/* Fill in the first group of fields, and leave the rest zero. */
typedef struct {
    TraceLog *log;
    const char *path; /* NULL for standard error */
    bool json, omits_drafts;
    TraceStyle style;
    const char *wanted; /* as in "the program made no ..." */
    uint64_t nth;

    size_t events_shown;
    bool has_ended;
    uint64_t events_at_ending;
} Transcript;

/* Prints the events that are new, if the trace is text for standard error. */
void transcript_catch_up(Transcript *transcript);

/* Writes all that is left. It may be repeated, should the program go on after all. `matches` is
 * how many objects were of the wanted kind. */
void transcript_finish(Transcript *transcript, uint64_t matches);
