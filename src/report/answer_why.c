#include "analysis/target.h"
#include "report/listing.h"
#include "report/picture.h"

#include <inttypes.h>

enum {
    USUAL_ROWS = 15,
};

static void
write_verdict(Output *output, const Why *why)
{
    if (why->garbage > 0) {
        output_format(output,
                      "  %s garbage, waiting for the collector; 'refscope cycles' shows the loop\n",
                      why->objects == 1              ? "It is"
                      : why->garbage == why->objects ? "All are"
                                                     : "The rest are");
    }
    else if (why->holders.count == 0) {
        output_text(output, why->objects > 0 ? "  Nothing holds it but the call to refscope\n"
                                             : "  None is alive\n");
    }
}

static void
write_text(const Question *question, const Target *target, const Why *why)
{
    Output *output = question->text;
    text_counted(output, why->objects, target->type);
    if (target->address != 0) {
        output_format(output, " at 0x%" PRIx64, target->address);
    }
    output_format(output, ", retaining %s", readable_size((int64_t)why->retained).text);
    text_holder_summary(output, why);
    output_character(output, '\n');

    size_t shown = rows_for_text(question, why->holders.count, USUAL_ROWS);
    int width = (int)strlen(grouped((int64_t)why->objects).text);
    for (size_t index = 0; index < shown; index++) {
        const Holder *holder = &why->holders.items[index];
        output_text(output, "  ");
        if (why->objects > 1) {
            output_format(output, "%*s  ", width, grouped((int64_t)holder->count).text);
        }
        text_path(output, &holder->path);
    }
    text_left_out(output, 2, why->holders.count - shown, "holder");
    write_verdict(output, why);
}

static void
write_json(const Question *question, const Target *target, const Why *why)
{
    Json json = {.output = question->json};
    size_t shown = rows_for_json(question, why->holders.count);
    json_begin_object(&json, NULL);
    json_string(&json, "type", target->type);
    json_integer(&json, "objects", (int64_t)why->objects);
    json_integer(&json, "garbage", (int64_t)why->garbage);
    json_integer(&json, "bytes", (int64_t)why->bytes);
    json_integer(&json, "retained", (int64_t)why->retained);
    json_holders(&json, why, shown);
    json_integer(&json, "omitted", (int64_t)(why->holders.count - shown));
    json_end_object(&json);
}

bool
answer_why(const Question *question, Error *error)
{
    Target target;
    if (!find_target(question->heap, question->arena, question->target, &target, error)) {
        return false;
    }
    Why why = analyse_why(question->heap, question->arena, &target.objects);
    if (question->dot != NULL) {
        Picture picture = picture_of_holders(question->heap, question->arena, &target, &why, 0);
        picture_write_dot(question->dot, &picture);
    }
    return WRITE_ANSWER(question, &target, &why);
}
