#include "snapshot/validate.h"

static bool
is_name(const Snapshot *snapshot, uint64_t name)
{
    return name < snapshot->names.texts.count;
}

static const char *
flaw_in_facts(const Snapshot *snapshot)
{
    const Facts *facts = &snapshot->facts;
    if (!is_name(snapshot, facts->interpreter) || !is_name(snapshot, facts->occasion)) {
        return "its description uses a name that it does not have";
    }
    if (facts->resident_bytes > MOST_BYTES || facts->peak_resident_bytes > MOST_BYTES) {
        return "its resident memory is impossibly large";
    }
    return NULL;
}

static const char *
flaw_in_types(const Snapshot *snapshot)
{
    ARRAY_EACH (type, &snapshot->types) {
        if (!is_name(snapshot, type->name)) {
            return "a type's name is not among its names";
        }
        if ((uint32_t)type->role >= ROLE_COUNT) {
            return "a type has an unknown role";
        }
        if (type->object != NO_NODE && type->object >= snapshot->object_count) {
            return "a type's class is not among its objects";
        }
    }
    return NULL;
}

static const char *
flaw_in_objects(const Snapshot *snapshot)
{
    uint64_t bytes_left = MOST_BYTES;
    for (Node object = 0; object < snapshot->object_count; object++) {
        if (snapshot->type_indexes[object] >= snapshot->types.count) {
            return "an object's type is not among its types";
        }
        if (snapshot_tracking(snapshot, object) > FROZEN) {
            return "an object is in an unknown generation";
        }
        if (snapshot->first_reference[object] > snapshot->first_reference[object + 1]) {
            return "an object's references end before they begin";
        }
        if (__builtin_sub_overflow(bytes_left, snapshot->sizes[object], &bytes_left)) {
            return "its objects are impossibly large";
        }
    }
    if (snapshot->first_reference[snapshot->object_count] != snapshot->reference_count) {
        return "its objects do not hold as many references as it has";
    }
    return NULL;
}

static const char *
flaw_in_references(const Snapshot *snapshot)
{
    for (Edge edge = 0; edge < snapshot->reference_count; edge++) {
        Label label = snapshot->labels[edge];
        if (snapshot->targets[edge] >= snapshot->object_count) {
            return "a reference's target is not among its objects";
        }
        if (label_strength(label) >= STRENGTH_COUNT || label_kind(label) >= LABEL_KIND_COUNT) {
            return "a reference is of an unknown kind";
        }
        if (!is_name(snapshot, label_kind_is_named(label_kind(label)) ? label_operand(label) : 0)) {
            return "a reference's name is not among its names";
        }
    }
    return NULL;
}

static const char *
flaw_in_notes(const Snapshot *snapshot)
{
    Node least = 0;
    ARRAY_EACH (note, &snapshot->notes) {
        if (note->object < least || note->object >= snapshot->object_count) {
            return "a note is out of order or has no object";
        }
        if (!is_name(snapshot, note->name) || !is_name(snapshot, note->file)) {
            return "a note uses a name that it does not have";
        }
        least = note->object + 1;
    }
    return NULL;
}

const char *
snapshot_flaw(const Snapshot *snapshot)
{
    static const char *(*const checks[])(const Snapshot *) = {
        flaw_in_facts, flaw_in_types, flaw_in_objects, flaw_in_references, flaw_in_notes,
    };
    const char *flaw = NULL;
    for (size_t index = 0; flaw == NULL && index < LENGTH_OF(checks); index++) {
        flaw = checks[index](snapshot);
    }
    return flaw;
}
