#include "report/listing.h"

size_t
rows_for_text(const Question *question, size_t count, size_t usual)
{
    size_t limit = question->limit ? question->limit : usual;
    return SMALLER(count, limit);
}

size_t
rows_for_json(const Question *question, size_t count)
{
    return rows_for_text(question, count, count);
}

void
text_left_out(Output *output, int indent, size_t count, const char *noun)
{
    if (count > 0) {
        text_style(output, STYLE_FAINT);
        output_format(output, "%*s… and %s more %s%s", indent, "", grouped((int64_t)count).text,
                      noun, plural((int64_t)count));
        text_style(output, STYLE_PLAIN);
        output_character(output, '\n');
    }
}

void
text_counted(Output *output, uint64_t count, const char *type)
{
    output_format(output, "%s ", grouped((int64_t)count).text);
    text_style(output, STYLE_STRONG);
    output_escaped(output, type);
    text_style(output, STYLE_PLAIN);
}

void
text_path(Output *output, const Path *path)
{
    output_escaped(output, path->text);
    if (path->file != NULL) {
        const char *slash = strrchr(path->file, '/');
        output_text(output, "   ");
        text_style(output, STYLE_FAINT);
        output_escaped(output, slash ? slash + 1 : path->file);
        output_format(output, ":%u", path->line);
        text_style(output, STYLE_PLAIN);
    }
    output_character(output, '\n');
}

void
text_holder_summary(Output *output, const Why *why)
{
    if (why->holders.count > 1) {
        output_format(output, ", kept by %s holders", grouped((int64_t)why->holders.count).text);
    }
    if (why->shared) {
        output_format(output, " (%s must let go)", why->holders.count == 2 ? "both" : "all");
    }
}

void
text_cycle_group(Output *output, int indent, const CycleGroup *group)
{
    output_format(output, "%s cycle%s: ", grouped((int64_t)group->count).text,
                  plural((int64_t)group->count));
    text_path(output, &group->path);
    if (group->held_type != NULL && group->held_bytes >= group->retained / 4) {
        output_format(output, "%*shold%s ", indent, "", group->count == 1 ? "s" : "");
        text_counted(output, group->held_count, group->held_type);
        output_character(output, '\n');
    }
    if (group->garbage && !group->collectable) {
        output_format(output,
                      "%*sthe collector will never free this: the loop is frozen or untracked\n",
                      indent, "");
    }
}

void
json_path(Json *json, const Path *path)
{
    json_string(json, "path", path->text);
    json_string(json, "file", path->file);
    if (path->file != NULL) {
        json_integer(json, "line", path->line);
    }
    else {
        json_null(json, "line");
    }
}

void
json_holders(Json *json, const Why *why, size_t count)
{
    json_begin_array(json, "holders");
    for (size_t index = 0; index < count; index++) {
        json_begin_object(json, NULL);
        json_path(json, &why->holders.items[index].path);
        json_integer(json, "count", (int64_t)why->holders.items[index].count);
        json_end_object(json);
    }
    json_end_array(json);
}

void
json_cycles(Json *json, const Cycles *cycles, size_t count)
{
    json_begin_array(json, "cycles");
    for (size_t index = 0; index < count; index++) {
        const CycleGroup *group = &cycles->groups.items[index];
        json_begin_object(json, NULL);
        json_path(json, &group->path);
        json_integer(json, "count", (int64_t)group->count);
        json_integer(json, "objects", (int64_t)group->objects);
        json_integer(json, "retained", (int64_t)group->retained);
        json_boolean(json, "garbage", group->garbage);
        json_boolean(json, "collectable", group->collectable);
        json_string(json, "holds", group->held_type);
        json_end_object(json);
    }
    json_end_array(json);
}
