#include "report/listing.h"
#include "report/picture.h"

enum {
    USUAL_ROWS = 10,
    SIZE_COLUMN = 10,
};

static void
write_section(const Question *question, const char *title, const CycleGroup *groups, size_t count)
{
    Output *output = question->text;
    if (count > 0) {
        text_heading(output, title);
    }
    size_t shown = rows_for_text(question, count, USUAL_ROWS);
    for (size_t index = 0; index < shown; index++) {
        output_format(output, "%*s  ", SIZE_COLUMN,
                      readable_size((int64_t)groups[index].retained).text);
        text_cycle_group(output, SIZE_COLUMN + 4, &groups[index]);
    }
    text_left_out(output, 2, count - shown, "shape");
}

static void
write_text(const Question *question, const Cycles *cycles)
{
    int64_t garbage = 0, live = 0;
    size_t garbage_groups = 0;
    ARRAY_EACH (group, &cycles->groups) {
        *(group->garbage ? &garbage : &live) += (int64_t)group->count;
        garbage_groups += group->garbage;
    }
    output_format(question->text, "%s garbage cycle%s, %s live\n", grouped(garbage).text,
                  plural(garbage), grouped(live).text);
    if (cycles->groups.count > 0) {
        write_section(question, "Garbage waiting for the collector", cycles->groups.items,
                      garbage_groups);
        write_section(question, "Live, and holding at least", cycles->groups.items + garbage_groups,
                      cycles->groups.count - garbage_groups);
    }
}

static void
write_json(const Question *question, const Cycles *cycles)
{
    Json json = {.output = question->json};
    size_t shown = rows_for_json(question, cycles->groups.count);
    json_begin_object(&json, NULL);
    json_cycles(&json, cycles, shown);
    json_integer(&json, "omitted", (int64_t)(cycles->groups.count - shown));
    json_end_object(&json);
}

bool
answer_cycles(const Question *question, Error *error)
{
    (void)error;
    Cycles cycles = analyse_cycles(question->heap, question->arena, CYCLES_ALL);
    if (question->dot != NULL) {
        Picture picture = picture_of_cycles(question->heap, question->arena, &cycles, 0);
        picture_write_dot(question->dot, &picture);
    }
    return WRITE_ANSWER(question, &cycles);
}
