#include "analysis/audit.h"
#include "report/listing.h"

#include <inttypes.h>

enum {
    USUAL_ROWS = 15,
};

static void
write_section(const Question *question, const char *title, const Mismatch *rows, size_t count)
{
    Output *output = question->text;
    if (count > 0) {
        text_heading(output, title);
    }
    size_t shown = rows_for_text(question, count, USUAL_ROWS);
    for (size_t index = 0; index < shown; index++) {
        output_format(output, "%10s  on ", with_sign(grouped(rows[index].references)).text);
        text_counted(output, rows[index].count, rows[index].type);
        output_format(output, "%s 0x%" PRIx64 "\n", rows[index].count == 1 ? " at" : ", most at",
                      rows[index].address);
    }
    text_left_out(output, 2, count - shown, "type");
}

static void
write_text(const Question *question, const Audit *audit)
{
    output_format(question->text, "%s mortal objects checked: %s held from C, %s with a deficit\n",
                  grouped((int64_t)audit->objects).text, grouped((int64_t)audit->held_from_c).text,
                  grouped((int64_t)audit->deficits).text);
    size_t deficit_rows = 0;
    ARRAY_EACH (row, &audit->mismatches) {
        deficit_rows += row->references < 0;
    }
    if (audit->mismatches.count > 0) {
        write_section(question,
                      "Deficits: more references than the count allows, so one will dangle",
                      audit->mismatches.items, deficit_rows);
        write_section(question, "Held from C: references in C variables, or leaked",
                      audit->mismatches.items + deficit_rows,
                      audit->mismatches.count - deficit_rows);
    }
}

static void
write_json(const Question *question, const Audit *audit)
{
    Json json = {.output = question->json};
    size_t shown = rows_for_json(question, audit->mismatches.count);
    json_begin_object(&json, NULL);
    json_integer(&json, "objects", (int64_t)audit->objects);
    json_begin_array(&json, "mismatches");
    for (size_t index = 0; index < shown; index++) {
        const Mismatch *row = &audit->mismatches.items[index];
        json_begin_object(&json, NULL);
        json_string(&json, "type", row->type);
        json_integer(&json, "count", (int64_t)row->count);
        json_integer(&json, "references", row->references);
        json_address(&json, "address", row->address);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_integer(&json, "omitted", (int64_t)(audit->mismatches.count - shown));
    json_end_object(&json);
}

bool
answer_audit(const Question *question, Error *error)
{
    (void)error;
    Audit audit = analyse_audit(question->heap, question->arena);
    return WRITE_ANSWER(question, &audit);
}
