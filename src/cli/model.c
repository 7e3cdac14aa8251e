#include "model/model.h"
#include "cli/command.h"
#include "platform/lines.h"
#include "report/model_text.h"
#include "snapshot/file.h"

#include <stdlib.h>

/* The prompt goes to standard error, so that standard output is the same with no terminal. */
static bool
run_lines(Model *model, LineReader *reader, Output *output, bool prompts, Error *error)
{
    while (!reader->at_end) {
        if (!output_flush(output, error)) {
            return false;
        }
        if (prompts) {
            fputs(">>> ", stderr);
        }
        if (!line_reader_wait(reader, error)) {
            return false;
        }
        const char *text;
        size_t length;
        while (line_reader_take(reader, &text, &length)) {
            model_run_line(model, text, length);
        }
    }
    if (prompts) {
        fputc('\n', stderr);
    }
    return true;
}

static bool
run_program(Model *model, const ModelVersion *version, const Invocation *invocation, Error *error)
{
    const char *path = invocation->operands[0];
    LineReader reader = {invocation->arena, standard_input(), MODEL_LONGEST_LINE};
    if (path != NULL && strcmp(path, "-") != 0 && !file_open(&reader.file, path, error)) {
        return false;
    }
    bool prompts = path == NULL && stream_is_terminal(stdin);
    if (prompts) {
        fprintf(stderr, "A model of CPython %s. Try x = [], x.append(x), show. Ctrl-D ends.\n",
                version->name);
    }
    bool succeeded = run_lines(model, &reader, invocation->output, prompts, error);
    file_close(&reader.file);
    return succeeded;
}

/* Takes 3, or list#3 as the trace writes it. */
static bool
read_watched_id(const Invocation *invocation, uint64_t *id, Error *error)
{
    const char *text = option_text(invocation, "watch");
    if (text == NULL) {
        return true;
    }
    const char *digits = strchr(text, '#') ? strchr(text, '#') + 1 : text;
    *id = strtoull(digits, NULL, 10);
    if (*id == 0 || digits[strspn(digits, "0123456789")] != '\0') {
        return FAIL(error, ERROR_INPUT, "--watch needs an id such as 3 or list#3, not '%s'", text);
    }
    return true;
}

static bool
run(Invocation *invocation, Error *error)
{
    ModelText text = {
        .output = invocation->output,
        .echo = option_given(invocation, "echo"),
        .quiet = option_given(invocation, "quiet"),
        .explain = option_given(invocation, "explain"),
    };
    const char *like = option_text(invocation, "like");
    const char *snapshot_path = option_text(invocation, "output");
    const ModelVersion *version = model_version_find(like ? like : DEFAULT_MODEL_VERSION, error);
    if (version == NULL || !read_watched_id(invocation, &text.watched_id, error) ||
        (snapshot_path != NULL && !file_check_writable(snapshot_path, error))) {
        return false;
    }
    Model *model = model_new(invocation->arena, version, model_text_observer(&text));
    bool succeeded = run_program(model, version, invocation, error);
    if (succeeded && snapshot_path != NULL) {
        bool with_values = option_given(invocation, "values");
        succeeded = snapshot_save(model_snapshot(model, invocation->arena, with_values),
                                  snapshot_path, error);
    }
    model_destroy(model);
    return succeeded;
}

const Command model_command = {
    .name = "model",
    .usage = "[OPTIONS] [FILE]",
    .summary = "Trace a small program on a model of CPython's memory management",
    .options =
        {
            {"echo", 0, NULL, "print each statement before its trace, and number errors"},
            {"quiet", 'q', NULL, "print no trace lines"},
            {"watch", 0, "ID", "print the trace lines of that object only"},
            {"like", 0, "VERSION",
             "follow CPython 3.11 to 3.15 (default " DEFAULT_MODEL_VERSION ")"},
            {"explain", 0, NULL, "show each step of a collection"},
            {"output", 'o', "SNAP", "save the final heap as a snapshot"},
            {"values", 0, NULL, "keep strings, numbers and dict keys in the snapshot"},
        },
    .most_operands = 1,
    .run = run,
};
