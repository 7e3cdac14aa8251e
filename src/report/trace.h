/* A trace as text and as JSON. The log must be symbolised, except where it says otherwise. */
#pragma once

#include "events/trace_log.h"
#include "report/json.h"

typedef struct {
    bool native;       /* each event has its whole native stack */
    bool summary_only; /* the tree stands in for the events */
} TraceStyle;

/* A line for each event from `first` on, so that a trace can be printed as it grows. */
void report_trace_events(Output *output, const TraceLog *log, size_t first, TraceStyle style);

/* What follows the events: the tree if the trace is long, how each object ended, and what is
 * missing. */
void report_trace_ending(Output *output, const TraceLog *log, TraceStyle style);

/* Without `native`, an event's stack ends at the interpreter's instruction or phase. */
void report_trace_json(Output *output, const TraceLog *log, TraceStyle style);

/* Parts of the above, as keys of an open object. The first two need no symbols. */
void report_trace_totals_json(Json *json, const TraceLog *log);
void report_position_json(Json *json, const TraceLog *log, const Place *place);
void report_stack_json(Json *json, const TraceLog *log, const Place *place, bool whole);

/* `keep ext.c:31`, or as much of that as the binary tells. */
void report_site(Output *output, const Site *site);
void report_site_json(Json *json, const Site *site);
