/* Writing out the trace of a whole program. Nothing here touches the interpreter, or calls malloc
 * for a short trace, so it works after finalization and in a crash. Failures go to stderr. */
#pragma once

#include "platform/file.h"
#include "report/trace.h"

/* Fill in the first fields, then call transcript_prepare(). It must not move afterwards. */
typedef struct {
    TraceLog *log;
    const char *path; /* NULL for standard error */
    bool json, omits_drafts;
    TraceStyle style;
    const char *wanted; /* "int 7", or "instance of Session" */
    uint64_t nth, matches;

    FILE *stream;
    NewFile file;
    Error failure;
    bool failed, is_raw_terminal, has_ended;
    size_t events_written;
    uint64_t events_at_ending;
} Transcript;

bool transcript_prepare(Transcript *transcript, Error *error);

/* Prints the events that are new, if the trace is text for standard error. */
void transcript_catch_up(Transcript *transcript);

/* Writes all that is left. It may be repeated, should the program go on after all. */
void transcript_finish(Transcript *transcript);
