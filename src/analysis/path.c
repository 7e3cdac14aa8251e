#include "analysis/path.h"

#define ARROW " → "

enum {
    /* A longer path keeps this many steps at each end. */
    STEPS_AT_EACH_END = 12,
};

typedef struct {
    const Snapshot *snapshot;
    Output *output;
    Node named; /* the last object that the text has called by its type or function */
    const Note *place;
    bool place_is_users;
} Writer;

const char *
short_name(const char *dotted_name)
{
    const char *dot = strrchr(dotted_name, '.');
    return dot ? dot + 1 : dotted_name;
}

static const char *
name_of(const Snapshot *snapshot, Node object)
{
    const Note *note = snapshot_note(snapshot, object);
    return note ? snapshot_text(snapshot, note->name) : "";
}

static const char *
operand_text(const Snapshot *snapshot, Label label, const char *if_unknown)
{
    return label_operand(label) == NO_NAME ? if_unknown
                                           : snapshot_text(snapshot, label_operand(label));
}

static void
write_reference(const Snapshot *snapshot, Label label, bool varies, Output *output)
{
    static const struct {
        const char *before, *if_unknown, *after;
    } forms[LABEL_KIND_COUNT] = {
        [LABEL_INDEX] = {"[", "*", "]"},
        [LABEL_OPAQUE] = {"", "from C", ""},
        [LABEL_ATTRIBUTE] = {".", "<attribute>", ""},
        [LABEL_GLOBAL] = {".", "<global>", ""},
        [LABEL_LOCAL] = {"local ", "?", ""},
        [LABEL_CLOSURE] = {"closure ", "?", ""},
        [LABEL_VALUE] = {"[", "*", "]"},
        [LABEL_KEY] = {"", "key", ""},
        [LABEL_MEMBER] = {"", "member", ""},
        [LABEL_INTERNAL] = {"", "from C", ""},
        [LABEL_IMPLIED] = {".", "<entry>", ""},
        [LABEL_CONTEXT] = {".", "<attribute>", ""},
    };
    LabelKind kind = label_kind(label);
    output_text(output, forms[kind].before);
    if (kind == LABEL_INDEX && !varies && label_operand(label) != LABEL_LAST_POSITION) {
        output_integer(output, label_operand(label));
    }
    else if (label_kind_is_named(kind) && !varies) {
        output_text(output, operand_text(snapshot, label, forms[kind].if_unknown));
    }
    else {
        output_text(output, forms[kind].if_unknown);
    }
    output_text(output, forms[kind].after);
}

void
path_write_label(const Snapshot *snapshot, Label label, Output *output)
{
    write_reference(snapshot, label, false, output);
}

void
path_write_object(const Snapshot *snapshot, Node object, Output *output)
{
    const char *name = name_of(snapshot, object);
    bool is_frame = snapshot_role(snapshot, object) == ROLE_FRAME;
    bool is_class = snapshot_role(snapshot, object) == ROLE_CLASS;
    output_text(output, is_class && name[0] ? "class" : snapshot_type_name(snapshot, object));
    if (name[0] != '\0') {
        output_text(output, snapshot->flags[object] & OBJECT_ROOT ? ARROW : " ");
        output_text(output, name);
        output_text(output, is_frame ? "()" : "");
    }
}

static void
write_arrow(Writer *writer)
{
    output_text(writer->output, writer->output->length > 0 ? ARROW : "");
}

/* Calls a frame or function by its name, and anything else by its type. */
static void
introduce(Writer *writer, Node object)
{
    const Snapshot *snapshot = writer->snapshot;
    if (writer->named == object) {
        return;
    }
    writer->named = object;
    write_arrow(writer);
    Role role = snapshot_role(snapshot, object);
    const Note *note = snapshot_note(snapshot, object);
    if (note == NULL || (role != ROLE_FRAME && role != ROLE_FUNCTION)) {
        output_text(writer->output, short_name(snapshot_type_name(snapshot, object)));
        return;
    }
    output_format(writer->output, "%s()", snapshot_text(snapshot, note->name));
    bool is_users = snapshot->flags[object] & OBJECT_USER_CODE;
    if (is_users || !writer->place_is_users) {
        writer->place = note;
        writer->place_is_users = is_users;
    }
}

static bool
is_imported_module(Heap *heap, Node object)
{
    return snapshot_role(heap->snapshot, object) == ROLE_MODULE &&
           (heap->snapshot->flags[object] & OBJECT_ROOT || heap_has_module(heap, object));
}

static void
write_root(Writer *writer, Heap *heap, const Step *step, bool is_alone)
{
    const Snapshot *snapshot = writer->snapshot;
    Node root = step->object;
    bool is_static_type =
        snapshot->flags[root] & OBJECT_IMMORTAL && snapshot_role(snapshot, root) == ROLE_CLASS;
    if (is_imported_module(heap, root) || (is_static_type && !is_alone)) {
        output_text(writer->output, name_of(snapshot, root));
    }
    else if (snapshot->flags[root] & OBJECT_ROOT) {
        output_text(writer->output, step->varies ? "threads" : snapshot_type_name(snapshot, root));
        writer->named = snapshot_role(snapshot, root) == ROLE_FRAME ? NO_NODE : root;
    }
    else {
        output_text(writer->output,
                    snapshot->flags[root] & OBJECT_IMMORTAL ? "immortal" : "held from C");
        if (!is_alone) {
            introduce(writer, root);
        }
    }
}

/* `owner` is the object that the step leaves, as the text has it: a namespace is not one. */
static void
write_step(Writer *writer, Node owner, const Step *step, bool is_last)
{
    const Snapshot *snapshot = writer->snapshot;
    Role role = snapshot_role(snapshot, owner);
    LabelKind kind = label_kind(step->label);
    bool is_unspelled = label_is_unspelled(step->label);
    if (kind == LABEL_LOCAL || kind == LABEL_CLOSURE ||
        (is_unspelled && (role == ROLE_INSTANCE || role == ROLE_FRAME))) {
        introduce(writer, owner);
    }
    if (kind == LABEL_OPAQUE) {
        introduce(writer, step->object);
    }
    else if (kind == LABEL_GLOBAL && writer->output->length == 0) {
        output_text(writer->output, operand_text(snapshot, step->label, "<global>"));
    }
    else if (kind != LABEL_IMPLIED ||
             (is_last && snapshot->flags[step->object] & OBJECT_NAMESPACE)) {
        bool is_word = kind == LABEL_LOCAL || kind == LABEL_CLOSURE || kind == LABEL_KEY ||
                       kind == LABEL_MEMBER;
        output_text(writer->output, kind == LABEL_INTERNAL ? ARROW : is_word ? " " : "");
        write_reference(snapshot, step->label, step->varies, writer->output);
    }
    output_text(writer->output, !step->repeats ? "" : is_last ? " …" : " … ");
}

static void
write_steps(Writer *writer, const Steps *steps)
{
    Node owner = steps->items[0].object;
    for (size_t index = 1; index < steps->count; index++) {
        const Step *step = &steps->items[index];
        size_t left = steps->count - index;
        if (index <= STEPS_AT_EACH_END || left <= STEPS_AT_EACH_END) {
            write_step(writer, owner, step, left == 1);
        }
        else if (index == STEPS_AT_EACH_END + 1) {
            output_format(writer->output, " … %zu more steps … ", left - STEPS_AT_EACH_END);
        }
        if (!step_enters_namespace(writer->snapshot, step)) {
            owner = step->object;
        }
    }
}

Path
path_write(Heap *heap, const Steps *steps, Origin origin, Output *buffer)
{
    Writer writer = {.snapshot = heap->snapshot, .output = buffer, .named = NO_NODE};
    buffer->length = 0;
    if (origin == ORIGIN_ROOT) {
        write_root(&writer, heap, &steps->items[0], steps->count == 1);
    }
    else {
        output_text(buffer, origin == ORIGIN_GARBAGE ? "garbage" : "");
        introduce(&writer, steps->items[0].object);
    }
    write_steps(&writer, steps);
    Path path = {.text = output_collected(buffer)};
    if (writer.place != NULL) {
        path.file = snapshot_text(heap->snapshot, writer.place->file);
        path.line = writer.place->line;
    }
    return path;
}

Path
path_keep(Arena *arena, Path path)
{
    path.text = arena_copy_text(arena, path.text, strlen(path.text));
    return path;
}

void
steps_reverse(Steps *steps)
{
    for (size_t low = 0, high = steps->count; low + 1 < high; low++, high--) {
        Step step = steps->items[low];
        steps->items[low] = steps->items[high - 1];
        steps->items[high - 1] = step;
    }
}

Steps
steps_copy(Arena *arena, const Steps *steps)
{
    Step *items = ALLOCATE(arena, Step, steps->count);
    return (Steps){memcpy(items, steps->items, steps->count * sizeof(Step)), steps->count,
                   steps->count};
}
