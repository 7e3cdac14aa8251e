#include "analysis/diff.h"
#include "report/listing.h"

enum {
    USUAL_GROWTH_ROWS = 6,
    USUAL_TYPE_ROWS = 5,
};

static void
write_change(Output *output, int64_t bytes, int64_t count, const char *type)
{
    output_format(output, "%11s  %s ", with_sign(readable_size(bytes)).text,
                  count == 0 ? "larger" : with_sign(grouped(count)).text);
    text_style(output, STYLE_STRONG);
    output_escaped(output, type);
    text_style(output, STYLE_PLAIN);
    output_character(output, '\n');
}

static void
write_text(const Question *question, const Diff *diff)
{
    Output *output = question->text;
    output_format(output, "%s objects, %s\n", with_sign(grouped(diff->objects)).text,
                  with_sign(readable_size(diff->bytes)).text);
    text_heading(output,
                 diff->growth.count > 0 ? "What grew, with all that it leads to" : "Nothing grew");
    size_t shown = rows_for_text(question, diff->growth.count, USUAL_GROWTH_ROWS);
    for (size_t index = 0; index < shown; index++) {
        const Growth *growth = &diff->growth.items[index];
        write_change(output, growth->bytes, growth->count, growth->type);
        output_format(output, "%15s", "");
        text_path(output, &growth->path);
    }
    text_left_out(output, 2, diff->growth.count - shown, "place");

    if (diff->types.count > 0) {
        text_heading(output, "By type");
    }
    shown = rows_for_text(question, diff->types.count, USUAL_TYPE_ROWS);
    for (size_t index = 0; index < shown; index++) {
        const TypeChange *change = &diff->types.items[index];
        write_change(output, change->bytes, change->count, change->type);
    }
    text_left_out(output, 2, diff->types.count - shown, "type");
}

static void
begin_change(Json *json, int64_t bytes, int64_t count, const char *type)
{
    json_begin_object(json, NULL);
    json_string(json, "type", type);
    json_integer(json, "count", count);
    json_integer(json, "bytes", bytes);
}

static void
write_json(const Question *question, const Diff *diff)
{
    Json json = {.output = question->json};
    size_t shown = rows_for_json(question, diff->growth.count);
    json_begin_object(&json, NULL);
    json_integer(&json, "objects", diff->objects);
    json_integer(&json, "bytes", diff->bytes);
    json_begin_array(&json, "growth");
    for (size_t index = 0; index < shown; index++) {
        const Growth *growth = &diff->growth.items[index];
        begin_change(&json, growth->bytes, growth->count, growth->type);
        json_path(&json, &growth->path);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_integer(&json, "omitted", (int64_t)(diff->growth.count - shown));
    json_begin_array(&json, "types");
    ARRAY_EACH (change, &diff->types) {
        begin_change(&json, change->bytes, change->count, change->type);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

bool
answer_diff(const Question *question, Error *error)
{
    (void)error;
    Diff diff = analyse_diff(question->older, question->heap, question->arena);
    return WRITE_ANSWER(question, &diff);
}
