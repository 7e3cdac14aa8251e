/* The line that the model and the tracer both print for an event. */
#pragma once

#include "base/output.h"
#include "events/event.h"

/* Writes `  incref list#1 -> 2`, and leaves the line open for the caller to add to. */
void report_event(Output *output, const Event *event);
