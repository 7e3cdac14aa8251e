#include "report/series.h"

#include "report/listing.h"

enum {
    MOST_ROWS = 12,
};

static void
write_sample(Output *output, const Sample *sample)
{
    output_format(output, "%8.1f s %13s objects %10s of %9s resident  ", sample->seconds,
                  grouped((int64_t)sample->totals.objects).text,
                  readable_size((int64_t)sample->totals.bytes).text,
                  readable_size((int64_t)sample->resident_bytes).text);
    output_escaped(output, sample->saved_to ? sample->saved_to : "not saved");
    output_character(output, '\n');
}

/* A long series is thinned evenly, and keeps both its ends. */
static bool
write_text(const Question *question, const Series *series, Error *error)
{
    Output *output = question->text;
    const Sample *samples = series->samples.items;
    size_t count = series->samples.count, shown = SMALLER(count, MOST_ROWS);
    text_heading(output, "Over time");
    for (size_t row = 0; row < shown; row++) {
        write_sample(output, &samples[row == 0 ? 0 : row * (count - 1) / (shown - 1)]);
    }
    text_left_out(output, 2, count - shown, "snapshot");
    if (question->older == NULL) {
        output_text(output, "  No earlier snapshot to compare with; try a shorter --every\n");
        return true;
    }
    output_format(output, "\nFrom %.1f s to %.1f s: ", samples[0].seconds,
                  samples[series->compared].seconds);
    return answer_diff(question, error);
}

static void
json_sample(Json *json, const Sample *sample)
{
    json_begin_object(json, NULL);
    json_string(json, "file", sample->saved_to);
    json_number(json, "seconds", sample->seconds);
    json_integer(json, "objects", (int64_t)sample->totals.objects);
    json_integer(json, "bytes", (int64_t)sample->totals.bytes);
    json_integer(json, "resident", (int64_t)sample->resident_bytes);
    json_end_object(json);
}

static bool
write_json(const Question *question, const Series *series, Error *error)
{
    Output *output = question->json;
    output->length -= strlen("}\n"); /* reopens the report's object */
    Json json = {.output = output, .depth = 1, .needs_comma = true};
    json_begin_array(&json, "series");
    ARRAY_EACH (sample, &series->samples) {
        json_sample(&json, sample);
    }
    json_end_array(&json);
    output_text(output, question->older ? ",\"diff\":" : ",\"diff\":null\n");
    bool answered = question->older == NULL || answer_diff(question, error);
    output->length -= strlen("\n");
    json_end_object(&json);
    return answered;
}

bool
report_series(const Question *question, const Series *series, Error *error)
{
    return (question->json ? write_json : write_text)(question, series, error);
}
