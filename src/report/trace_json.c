#include "report/trace.h"

static const char *
name_or_null(const TraceLog *log, Name name)
{
    return name == NO_NAME ? NULL : names_text(&log->names, name);
}

static void
json_line(Json *json, int64_t line)
{
    if (line > 0) {
        json_integer(json, "line", line);
    }
    else {
        json_null(json, "line");
    }
}

void
report_site_json(Json *json, const Site *site)
{
    json_begin_object(json, NULL);
    json_string(json, "library", site->library);
    json_integer(json, "offset", (int64_t)site->offset);
    json_string(json, "function", site->function);
    json_string(json, "file", site->file);
    json_line(json, site->line);
    json_end_object(json);
}

void
report_stack_json(Json *json, const TraceLog *log, const Place *place, bool whole)
{
    json_begin_array(json, "native");
    SiteWalk walk = {log, place->stack, whole ? SIZE_MAX : place->own_frames};
    while (site_walk_next(&walk)) {
        report_site_json(json, walk.site);
    }
    json_end_array(json);
}

void
report_position_json(Json *json, const TraceLog *log, const Place *place)
{
    json_string(json, "phase", phase_name(place->phase));
    json_string(json, "file", name_or_null(log, place->file));
    json_line(json, place->line);
    json_string(json, "function", name_or_null(log, place->function));
    json_string(json, "instruction", name_or_null(log, place->instruction));
}

static void
write_subject(Json *json, const TraceLog *log, const Subject *subject)
{
    static const char *const fates[] = {
        [FATE_ALIVE] = "alive",
        [FATE_FREED] = "freed",
        [FATE_IMMORTAL] = "immortal",
    };
    json_begin_object(json, NULL);
    json_integer(json, "id", subject - log->subjects.items + 1);
    json_string(json, "type", names_text(&log->names, subject->type));
    json_address(json, "address", subject->address);
    json_integer(json, "first_refcount", subject->first_refcount);
    json_integer(json, "refcount", subject->refcount);
    json_string(json, "fate", fates[subject->fate]);
    json_end_object(json);
}

void
report_trace_totals_json(Json *json, const TraceLog *log)
{
    json_string(json, "method", log->method);
    json_integer(json, "dropped", (int64_t)log->dropped);
    json_integer(json, "unplaced", (int64_t)log->unplaced);
    json_integer(json, "missed", (int64_t)log->missed);
    json_integer(json, "unwatched", (int64_t)log->unwatched);
    json_integer(json, "drafts", (int64_t)log->drafts);
    json_boolean(json, "lost_signal", log->lost_signal);
    json_begin_array(json, "objects");
    ARRAY_EACH (subject, &log->subjects) {
        write_subject(json, log, subject);
    }
    json_end_array(json);
}

static void
write_event(Json *json, const TraceLog *log, const TraceEvent *event, bool whole_stack)
{
    static const char *const kinds[] = {
        [EVENT_NEW] = "new",
        [EVENT_INCREF] = "incref",
        [EVENT_DECREF] = "decref",
        [EVENT_FINALIZE] = "finalize",
    };
    const Place *place = &log->places.items[event->place];
    json_begin_object(json, NULL);
    json_string(json, "kind", kinds[event->kind]);
    json_integer(json, "id", event->subject + 1);
    json_integer(json, "refcount", event->refcount);
    json_integer(json, "delta", event->delta);
    json_boolean(json, "freed", event->freed);
    json_integer(json, "thread", event->thread);
    report_position_json(json, log, place);
    report_stack_json(json, log, place, whole_stack);
    json_end_object(json);
}

void
report_trace_json(Output *output, const TraceLog *log, TraceStyle style)
{
    Json json = {.output = output};
    json_begin_object(&json, NULL);
    report_trace_totals_json(&json, log);
    json_begin_array(&json, "events");
    ARRAY_EACH (event, &log->events) {
        write_event(&json, log, event, style.native);
    }
    json_end_array(&json);
    json_end_object(&json);
}
