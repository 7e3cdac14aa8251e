#include "analysis/top.h"
#include "report/listing.h"

enum {
    USUAL_ROWS = 20,
};

static void
write_text(const Question *question, const Top *top)
{
    Output *output = question->text;
    output_format(output, "%s objects, %s references, %s\n",
                  grouped((int64_t)top->totals.objects).text,
                  grouped((int64_t)top->totals.references).text,
                  readable_size((int64_t)top->totals.bytes).text);
    text_heading(output, top->has_retained ? "       Count        Size  Retains at least  Type"
                                           : "       Count        Size  Type");
    size_t shown = rows_for_text(question, top->types.count, USUAL_ROWS);
    for (size_t index = 0; index < shown; index++) {
        const TypeTotal *row = &top->types.items[index];
        output_format(output, "%12s  %10s  ", grouped((int64_t)row->count).text,
                      readable_size((int64_t)row->bytes).text);
        if (top->has_retained) {
            output_format(output, "%16s  ", readable_size((int64_t)row->retained).text);
        }
        output_escaped(output, row->type);
        output_character(output, '\n');
    }
    text_left_out(output, 2, top->types.count - shown, "type");
}

static void
write_json(const Question *question, const Top *top)
{
    Json json = {.output = question->json};
    size_t shown = rows_for_json(question, top->types.count);
    json_begin_object(&json, NULL);
    json_integer(&json, "objects", (int64_t)top->totals.objects);
    json_integer(&json, "references", (int64_t)top->totals.references);
    json_integer(&json, "bytes", (int64_t)top->totals.bytes);
    json_begin_array(&json, "types");
    for (size_t index = 0; index < shown; index++) {
        const TypeTotal *row = &top->types.items[index];
        json_begin_object(&json, NULL);
        json_string(&json, "type", row->type);
        json_integer(&json, "count", (int64_t)row->count);
        json_integer(&json, "bytes", (int64_t)row->bytes);
        if (top->has_retained) {
            json_integer(&json, "retained", (int64_t)row->retained);
        }
        json_end_object(&json);
    }
    json_end_array(&json);
    json_integer(&json, "omitted", (int64_t)(top->types.count - shown));
    json_end_object(&json);
}

bool
answer_top(const Question *question, Error *error)
{
    (void)error;
    Top top = analyse_top(question->heap, question->arena);
    return WRITE_ANSWER(question, &top);
}

bool
answer_census(const Question *question, Error *error)
{
    (void)error;
    Top top = analyse_census(question->heap, question->arena);
    return WRITE_ANSWER(question, &top);
}
