#include "cpython/tracing/transcript.h"

#include "analysis/drafts.h"
#include "cpython/module.h"
#include "platform/file.h"
#include "platform/streamed_file.h"
#include "platform/watch.h"
#include "report/text.h"

typedef struct {
    Transcript *transcript;
    Arena *arena;
} Writing;

static TraceLog
log_to_show(const Writing *writing)
{
    TraceLog *log = writing->transcript->log;
    trace_log_symbolise(log);
    return writing->transcript->omits_drafts ? without_drafts(writing->arena, log) : *log;
}

/* A line editor may have the terminal in raw mode, where a newline does not return, and may have
 * left the cursor at the end of its own line. */
static void
print_on_terminal(const char *lines)
{
    fputs("\r\n", stderr);
    while (*lines != '\0') {
        size_t length = strcspn(lines, "\n");
        fprintf(stderr, "%.*s\r\n", (int)length, lines);
        lines += length + (lines[length] != '\0');
    }
}

static bool
write_new_events(void *context, Error *error)
{
    Writing *writing = context;
    Transcript *transcript = writing->transcript;
    writing->arena = arena_new(NULL);
    Output output = {.arena = writing->arena,
                     .stream = stream_is_terminal(stderr) ? NULL : stderr,
                     .colour = stream_wants_colour(stderr)};
    TraceLog log = log_to_show(writing);
    report_trace_events(&output, &log, transcript->events_shown, transcript->style);
    transcript->events_shown = log.events.count;
    if (output.stream == NULL && output.length > 0) {
        print_on_terminal(output_collected(&output));
    }
    return output.stream == NULL || output_flush(&output, error);
}

static bool
produce_rest(void *context, Output *output, Error *error)
{
    (void)error;
    Writing *writing = context;
    Transcript *transcript = writing->transcript;
    TraceLog log = log_to_show(writing);
    if (log.subjects.count == 0) {
        log = *transcript->log; /* drafts are better than nothing */
    }
    if (transcript->json) {
        report_trace_json(output, &log, transcript->style);
        return true;
    }
    report_trace_events(output, &log, transcript->events_shown, transcript->style);
    report_trace_ending(output, &log, transcript->style);
    transcript->events_shown = transcript->path ? 0 : log.events.count;
    return true;
}

static bool
write_rest(void *context, Error *error)
{
    Writing *writing = context;
    const char *path = writing->transcript->path;
    writing->arena = arena_new(NULL);
    if (path != NULL) {
        return file_save_streamed(writing->arena, path, produce_rest, writing, error);
    }
    Output output = {
        .arena = writing->arena, .stream = stderr, .colour = stream_wants_colour(stderr)};
    return produce_rest(writing, &output, error) && output_flush(&output, error);
}

static void
write_safely(Transcript *transcript, bool (*write)(void *context, Error *error))
{
    if (transcript->path == NULL && !standard_error_is_unchanged()) {
        return;
    }
    Writing writing = {transcript};
    Error error;
    bool taken = watch_lock();
    if (!arena_protect(write, &writing, &error)) {
        output_error_line(&error);
    }
    watch_unlock(taken);
    arena_destroy(writing.arena);
}

void
transcript_catch_up(Transcript *transcript)
{
    if (transcript->path == NULL && !transcript->json) {
        write_safely(transcript, write_new_events);
    }
}

static void
explain_absence(const Transcript *transcript, uint64_t matches)
{
    Error note;
    if (matches == 0) {
        error_set(&note, ERROR_INPUT, "nothing to trace: the program made no %s",
                  transcript->wanted);
    }
    else {
        error_set(&note, ERROR_INPUT, "nothing to trace: --nth is %s, but the program made only %s",
                  grouped((int64_t)transcript->nth).text, grouped((int64_t)matches).text);
    }
    output_error_line(&note);
}

void
transcript_finish(Transcript *transcript, uint64_t matches)
{
    uint64_t event_count = transcript->log->events.count + transcript->log->dropped;
    if (transcript->has_ended && transcript->events_at_ending == event_count) {
        return;
    }
    transcript->has_ended = true;
    transcript->events_at_ending = event_count;
    write_safely(transcript, write_rest);
    if (transcript->log->subjects.count == 0) {
        explain_absence(transcript, matches);
    }
}
