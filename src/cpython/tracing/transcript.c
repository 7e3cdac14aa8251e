#include "cpython/tracing/transcript.h"

#include "analysis/drafts.h"
#include "platform/watch.h"
#include "report/text.h"

/* A line editor may have the terminal in raw mode, where a newline does not return. */
static void
write_to_stderr(const Transcript *transcript, const char *bytes, size_t length)
{
    size_t start = 0;
    for (size_t index = 0; transcript->is_raw_terminal && index < length; index++) {
        if (bytes[index] == '\n') {
            fwrite(bytes + start, 1, index - start, stderr);
            fputc('\r', stderr);
            start = index;
        }
    }
    fwrite(bytes + start, 1, length - start, stderr);
    fflush(stderr);
}

static ssize_t
write_bytes(void *context, const char *bytes, size_t length)
{
    Transcript *transcript = context;
    if (transcript->path == NULL) {
        write_to_stderr(transcript, bytes, length);
    }
    else if (!transcript->failed) {
        transcript->failed =
            !new_file_write(&transcript->file, bytes, length, &transcript->failure);
    }
    return (ssize_t)length;
}

bool
transcript_prepare(Transcript *transcript, Error *error)
{
    transcript->stream =
        fopencookie(transcript, "w", (cookie_io_functions_t){.write = write_bytes});
    if (transcript->stream == NULL) {
        return FAIL(error, ERROR_MEMORY, "out of memory");
    }
    setvbuf(transcript->stream, NULL, _IONBF, 0);
    return true;
}

static void
explain_absence(const Transcript *transcript)
{
    Error note;
    if (transcript->matches == 0) {
        error_set(&note, ERROR_INPUT, "nothing to trace: the program made no %s",
                  transcript->wanted);
    }
    else {
        error_set(&note, ERROR_INPUT, "nothing to trace: --nth is %s, but the program made only %s",
                  grouped((int64_t)transcript->nth).text,
                  grouped((int64_t)transcript->matches).text);
    }
    output_error_line(&note);
}

typedef struct {
    Transcript *transcript;
    bool to_the_end;
    Output output;
} Writing;

/* Drafts are better than nothing. */
static TraceLog
log_to_show(const Writing *writing)
{
    const Transcript *transcript = writing->transcript;
    trace_log_symbolise(transcript->log);
    if (!transcript->omits_drafts) {
        return *transcript->log;
    }
    TraceLog view = without_drafts(writing->output.arena, transcript->log);
    return view.subjects.count == 0 && writing->to_the_end ? *transcript->log : view;
}

static bool
write_part(void *context, Error *error)
{
    Writing *writing = context;
    Transcript *transcript = writing->transcript;
    Output *output = &writing->output;
    output->arena = arena_new(NULL);
    output->stream = transcript->stream;
    output->colour = transcript->path == NULL && stream_wants_colour(stderr);
    TraceLog shown = log_to_show(writing), *log = &shown;
    if (transcript->json) {
        report_trace_json(output, log, transcript->style);
        return output_flush(output, error);
    }
    if (transcript->is_raw_terminal && transcript->events_written < log->events.count) {
        output_character(output, '\n'); /* the editor may have left the cursor after its line */
    }
    report_trace_events(output, log, transcript->events_written, transcript->style);
    transcript->events_written = transcript->path ? 0 : log->events.count;
    if (writing->to_the_end) {
        report_trace_ending(output, log, transcript->style);
    }
    return output_flush(output, error);
}

static void
write_out(Transcript *transcript, bool to_the_end)
{
    Writing writing = {transcript, to_the_end};
    bool taken = watch_lock();
    transcript->failed |= !arena_protect(write_part, &writing, &transcript->failure);
    watch_unlock(taken);
    arena_destroy(writing.output.arena);
}

void
transcript_catch_up(Transcript *transcript)
{
    if (transcript->path == NULL && !transcript->json) {
        transcript->is_raw_terminal = stream_is_terminal(stderr);
        write_out(transcript, false);
        transcript->is_raw_terminal = false;
    }
}

static bool
write_file(Transcript *transcript)
{
    if (!new_file_open(&transcript->file, transcript->path, &transcript->failure)) {
        return false;
    }
    write_out(transcript, true);
    if (transcript->failed) {
        new_file_discard(&transcript->file);
        return false;
    }
    return new_file_commit(&transcript->file, &transcript->failure);
}

void
transcript_finish(Transcript *transcript)
{
    uint64_t event_count = transcript->log->events.count + transcript->log->dropped;
    if (transcript->has_ended && transcript->events_at_ending == event_count) {
        return;
    }
    transcript->has_ended = true;
    transcript->events_at_ending = event_count;
    transcript->failed = false;
    if (transcript->path == NULL) {
        write_out(transcript, true);
    }
    else {
        transcript->failed = !write_file(transcript);
    }
    if (transcript->failed) {
        output_error_line(&transcript->failure);
    }
    if (transcript->log->subjects.count == 0) {
        explain_absence(transcript);
    }
}
