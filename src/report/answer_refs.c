#include "analysis/refs.h"
#include "analysis/target.h"
#include "report/listing.h"

#include <inttypes.h>

enum {
    USUAL_ROWS = 20,
};

static const char *
describe_object(const Snapshot *snapshot, Node object, Output *buffer)
{
    buffer->length = 0;
    path_write_object(snapshot, object, buffer);
    return output_collected(buffer);
}

static const char *
describe_label(const Snapshot *snapshot, Label label, Output *buffer)
{
    buffer->length = 0;
    path_write_label(snapshot, label, buffer);
    return output_collected(buffer);
}

static void
write_references(const Question *question, const char *title, const References *references)
{
    const Snapshot *snapshot = question->heap->snapshot;
    Output *output = question->text, buffer = {.arena = question->arena};
    if (references->count > 0) {
        text_heading(output, title);
    }
    size_t shown = rows_for_text(question, references->count, USUAL_ROWS);
    for (size_t index = 0; index < shown; index++) {
        Reference reference = references->items[index];
        if (snapshot->flags[reference.other] & OBJECT_ROOT) {
            output_format(output, "  %16s  ", "root");
        }
        else {
            output_format(output, "  %#16" PRIx64 "  ", snapshot->addresses[reference.other]);
        }
        output_escaped(output, describe_object(snapshot, reference.other, &buffer));
        output_text(output, "  ");
        output_escaped(output, describe_label(snapshot, reference.label, &buffer));
        if (label_strength(reference.label) != STRENGTH_OWNED) {
            output_format(output, " (%s)", strength_name(label_strength(reference.label)));
        }
        output_character(output, '\n');
    }
    text_left_out(output, 2, references->count - shown, "reference");
}

static void
write_text(const Question *question, const Refs *refs)
{
    static const char *const places[] = {"not tracked", "generation 0", "generation 1",
                                         "generation 2", "frozen"};
    const Snapshot *snapshot = question->heap->snapshot;
    Output *output = question->text, buffer = {.arena = question->arena};
    output_escaped(output, describe_object(snapshot, refs->object, &buffer));
    output_format(output, " at 0x%" PRIx64 ", %s, ", snapshot->addresses[refs->object],
                  readable_size((int64_t)snapshot->sizes[refs->object]).text);
    if (snapshot->flags[refs->object] & OBJECT_IMMORTAL) {
        output_text(output, "immortal");
    }
    else {
        output_format(output, "refcount %s", grouped(refs->refcount).text);
    }
    if (refs->surplus != 0) {
        output_format(output, " (%s %s)", grouped(labs(refs->surplus)).text,
                      refs->surplus > 0 ? "held from C" : "too few");
    }
    output_format(output, ", %s%s\n", places[snapshot_tracking(snapshot, refs->object)],
                  refs->garbage ? ", garbage" : "");
    write_references(question, "Referrers", &refs->referrers);
    write_references(question, "Referents", &refs->referents);
}

/* Returns how many it left out. */
static size_t
json_references(const Question *question, Json *json, const char *key, const References *references)
{
    const Snapshot *snapshot = question->heap->snapshot;
    Output buffer = {.arena = question->arena};
    size_t shown = rows_for_json(question, references->count);
    json_begin_array(json, key);
    for (size_t index = 0; index < shown; index++) {
        Reference reference = references->items[index];
        json_begin_object(json, NULL);
        json_address(json, "address", snapshot->addresses[reference.other]);
        json_string(json, "type", snapshot_type_name(snapshot, reference.other));
        json_string(json, "label", describe_label(snapshot, reference.label, &buffer));
        json_string(json, "strength", strength_name(label_strength(reference.label)));
        json_end_object(json);
    }
    json_end_array(json);
    return references->count - shown;
}

static void
write_json(const Question *question, const Refs *refs)
{
    const Snapshot *snapshot = question->heap->snapshot;
    Tracking tracking = snapshot_tracking(snapshot, refs->object);
    Json json = {.output = question->json};
    json_begin_object(&json, NULL);
    json_address(&json, "address", snapshot->addresses[refs->object]);
    json_string(&json, "type", snapshot_type_name(snapshot, refs->object));
    json_integer(&json, "bytes", (int64_t)snapshot->sizes[refs->object]);
    json_integer(&json, "refcount", refs->refcount);
    json_integer(&json, "unexplained", refs->surplus);
    json_boolean(&json, "immortal", snapshot->flags[refs->object] & OBJECT_IMMORTAL);
    json_boolean(&json, "garbage", refs->garbage);
    json_boolean(&json, "tracked", tracking != UNTRACKED);
    json_boolean(&json, "frozen", tracking == FROZEN);
    if (tracking == UNTRACKED || tracking == FROZEN) {
        json_null(&json, "generation");
    }
    else {
        json_integer(&json, "generation", tracking - GENERATION_0);
    }
    size_t omitted = json_references(question, &json, "referrers", &refs->referrers);
    omitted += json_references(question, &json, "referents", &refs->referents);
    json_integer(&json, "omitted", (int64_t)omitted);
    json_end_object(&json);
}

bool
answer_refs(const Question *question, Error *error)
{
    Node object;
    if (!find_object(question->heap, question->target, &object, error)) {
        return false;
    }
    Refs refs = analyse_refs(question->heap, question->arena, object);
    return WRITE_ANSWER(question, &refs);
}
