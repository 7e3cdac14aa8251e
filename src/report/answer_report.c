#include "analysis/overview.h"
#include "report/listing.h"

enum {
    USUAL_ENTRIES = 5,
    USUAL_HOLDERS = 3,
    USUAL_CYCLES = 2,
    DETAIL_INDENT = 19,
    /* Less than this outside Python objects is just the interpreter and its libraries. */
    NOTABLE_BYTES = 64 * 1000 * 1000,
};

static void
write_share(Output *output, uint64_t bytes, const Overview *overview)
{
    double share = (double)bytes / (double)LARGER(overview->totals.bytes, 1);
    output_format(output, "%10s %3d%%  ", readable_size((int64_t)bytes).text,
                  (int)(100 * share + 0.5));
}

static void
write_header(const Question *question, const Overview *overview)
{
    const Snapshot *snapshot = question->heap->snapshot;
    const Facts *facts = &snapshot->facts;
    Output *output = question->text;
    output_format(output, "%s object%s, %s", grouped((int64_t)overview->totals.objects).text,
                  plural((int64_t)overview->totals.objects),
                  readable_size((int64_t)overview->totals.bytes).text);
    if (facts->resident_bytes > 0) {
        /* Pages that were never touched, or are swapped out, are not resident. */
        output_format(output,
                      facts->resident_bytes < overview->totals.bytes ? ", %s resident"
                                                                     : " of %s resident",
                      readable_size((int64_t)facts->resident_bytes).text);
    }
    const Name remarks[] = {(Name)facts->interpreter, (Name)facts->occasion};
    for (size_t index = 0; index < LENGTH_OF(remarks); index++) {
        output_text(output, remarks[index] == NO_NAME ? "" : ", ");
        output_escaped(output, snapshot_text(snapshot, remarks[index]));
    }
    output_character(output, '\n');
    if (question->saved_to != NULL) {
        output_text(output, "Saved to ");
        output_escaped(output, question->saved_to);
        output_character(output, '\n');
    }
}

static void
write_entry(const Question *question, const Overview *overview, const Entry *entry)
{
    const Snapshot *snapshot = question->heap->snapshot;
    Output *output = question->text;
    const Why *why = &entry->why;
    write_share(output, why->retained, overview);
    Role role =
        why->objects == 1 ? snapshot_role(snapshot, entry->objects.items[0]) : ROLE_INSTANCE;
    if (role == ROLE_MODULE || role == ROLE_CLASS) { /* its name says where it is */
        Output name = {.arena = question->arena};
        path_write_object(snapshot, entry->objects.items[0], &name);
        output_escaped(output, output_collected(&name));
        output_character(output, '\n');
        return;
    }
    text_counted(output, why->objects, entry->type);
    if (entry->inside != NULL) {
        output_text(output, " inside ");
        output_escaped(output, entry->inside);
    }
    text_holder_summary(output, why);
    output_character(output, '\n');
    size_t shown = rows_for_text(question, why->holders.count, USUAL_HOLDERS);
    for (size_t index = 0; index < shown; index++) {
        output_format(output, "%*s", DETAIL_INDENT, "");
        text_path(output, &why->holders.items[index].path);
    }
    text_left_out(output, DETAIL_INDENT, why->holders.count - shown, "holder");
}

static void
write_entries(const Question *question, const Overview *overview)
{
    text_heading(question->text, "What holds the memory");
    ARRAY_EACH (entry, &overview->entries) {
        write_entry(question, overview, entry);
    }
    if (overview->entries.count == 0) {
        output_text(question->text,
                    "  No one place holds 1% of it; 'refscope top' lists it by type\n");
    }
    text_left_out(question->text, 2, overview->more_entries, "place");
}

static void
write_garbage(const Question *question, const Overview *overview)
{
    Output *output = question->text;
    const Cycles *garbage = &overview->garbage;
    if (garbage->groups.count > 0) {
        text_heading(output, "Garbage waiting for the collector");
    }
    size_t shown = rows_for_text(question, garbage->groups.count, USUAL_CYCLES);
    for (size_t index = 0; index < shown; index++) {
        write_share(output, garbage->groups.items[index].retained, overview);
        text_cycle_group(output, DETAIL_INDENT, &garbage->groups.items[index]);
    }
    text_left_out(output, 2, garbage->groups.count - shown, "shape");
}

static void
write_accounts(Output *output, const Facts *facts, const Overview *overview)
{
    const uint64_t *counts = facts->counts, *thresholds = facts->thresholds;
    output_format(output, "\nCollector %s: counts %d, %d, %d; thresholds %d, %d, %d; %s frozen\n",
                  facts->collector_enabled ? "on" : "off", (int)counts[0], (int)counts[1],
                  (int)counts[2], (int)thresholds[0], (int)thresholds[1], (int)thresholds[2],
                  grouped((int64_t)overview->frozen).text);
    output_format(
        output, "Unaccounted for: %s object%s held from C, %s with a deficit ('refscope audit')\n",
        grouped((int64_t)overview->audit.held_from_c).text,
        plural((int64_t)overview->audit.held_from_c),
        grouped((int64_t)overview->audit.deficits).text);
    uint64_t inside = overview->totals.bytes, resident = facts->resident_bytes;
    if (resident / 2 > inside && resident - inside > NOTABLE_BYTES) {
        output_format(
            output,
            "%s is outside Python objects: in native code, or freed and not yet given back\n",
            readable_size((int64_t)(resident - inside)).text);
    }
}

static void
write_text(const Question *question, const Overview *overview)
{
    write_header(question, overview);
    write_entries(question, overview);
    write_garbage(question, overview);
    write_accounts(question->text, &question->heap->snapshot->facts, overview);
}

static void
json_generations(Json *json, const char *key, const uint64_t *numbers)
{
    json_begin_array(json, key);
    for (int generation = 0; generation < GENERATION_COUNT; generation++) {
        json_integer(json, NULL, (int64_t)numbers[generation]);
    }
    json_end_array(json);
}

static void
json_entries(Json *json, const Overview *overview)
{
    json_begin_array(json, "entries");
    ARRAY_EACH (entry, &overview->entries) {
        json_begin_object(json, NULL);
        json_string(json, "type", entry->type);
        json_string(json, "inside", entry->inside);
        json_integer(json, "count", (int64_t)entry->why.objects);
        json_integer(json, "retained", (int64_t)entry->why.retained);
        json_holders(json, &entry->why, entry->why.holders.count);
        json_end_object(json);
    }
    json_end_array(json);
    json_integer(json, "omitted", (int64_t)overview->more_entries);
}

static void
write_json(const Question *question, const Overview *overview)
{
    const Snapshot *snapshot = question->heap->snapshot;
    const Facts *facts = &snapshot->facts;
    Json json = {.output = question->json};
    json_begin_object(&json, NULL);
    json_integer(&json, "objects", (int64_t)overview->totals.objects);
    json_integer(&json, "bytes", (int64_t)overview->totals.bytes);
    json_integer(&json, "resident", (int64_t)facts->resident_bytes);
    json_integer(&json, "peak_resident", (int64_t)facts->peak_resident_bytes);
    json_string(&json, "interpreter", snapshot_text(snapshot, (Name)facts->interpreter));
    json_entries(&json, overview);
    json_integer(&json, "garbage_objects", (int64_t)overview->garbage_objects);
    json_integer(&json, "garbage_bytes", (int64_t)overview->garbage_bytes);
    json_cycles(&json, &overview->garbage, overview->garbage.groups.count);
    json_integer(&json, "held_from_c", (int64_t)overview->audit.held_from_c);
    json_integer(&json, "deficits", (int64_t)overview->audit.deficits);
    json_begin_object(&json, "collector");
    json_boolean(&json, "enabled", facts->collector_enabled);
    json_generations(&json, "counts", facts->counts);
    json_generations(&json, "thresholds", facts->thresholds);
    json_integer(&json, "frozen", (int64_t)overview->frozen);
    json_end_object(&json);
    json_end_object(&json);
}

bool
answer_report(const Question *question, Error *error)
{
    (void)error;
    Overview overview = analyse_overview(question->heap, question->arena,
                                         rows_for_text(question, SIZE_MAX, USUAL_ENTRIES));
    return WRITE_ANSWER(question, &overview);
}
