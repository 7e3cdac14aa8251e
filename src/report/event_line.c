#include "report/event_line.h"

static const struct {
    const char *verb;
    bool shows_count;
} event_forms[] = {
    [EVENT_NEW] = {"  new ", true},
    [EVENT_INCREF] = {"  incref ", true},
    [EVENT_DECREF] = {"  decref ", true},
    [EVENT_FREED] = {"  freed ", false},
    [EVENT_FINALIZE] = {"  finalize ", false},
    [EVENT_UNTRACK] = {"  untrack ", false},
};

void
report_event(Output *output, const Event *event)
{
    output_text(output, event_forms[event->kind].verb);
    output_text(output, event->type);
    output_character(output, '#');
    output_integer(output, (int64_t)event->id);
    if (event_forms[event->kind].shows_count) {
        output_text(output, " -> ");
        output_integer(output, event->refcount);
    }
}
