#include "report/picture.h"

#include "report/text.h"

#include <inttypes.h>

enum {
    USUAL_HOLDERS = 20,
    USUAL_CYCLES = 9,
    MOST_HOLDERS_IN_A_ROW = 5,
    /* A longer chain keeps this many boxes at each end. */
    BOXES_AT_EACH_END = 7,
};

typedef struct {
    Heap *heap;
    const Snapshot *snapshot;
    Arena *arena;
    Picture picture;
    Map box_by_object, known_arrows;
} Painter;

/* A step, and how many like it came one after another. */
typedef struct {
    Step step;
    size_t length;
} Run;

typedef ARRAY(Run) Runs;

void
write_step_label(const Snapshot *snapshot, const Step *step, Output *output)
{
    Label label = step->varies ? label_in_general(step->label) : step->label;
    bool is_any_index = step->varies && label_kind(label) == LABEL_INDEX;
    path_write_label(snapshot, is_any_index ? label_new(LABEL_INDEX, LABEL_LAST_POSITION) : label,
                     output);
}

static Painter
painter_new(Heap *heap, Arena *arena)
{
    return (Painter){heap, heap->snapshot, arena, .box_by_object = {arena},
                     .known_arrows = {arena}};
}

static uint32_t
add_box(Painter *painter, BoxKind kind, const char *title, const char *detail)
{
    Picture *picture = &painter->picture;
    ARRAY_PUSH(painter->arena, &picture->boxes,
               (Box){kind, title, detail, picture->captions.count});
    return (uint32_t)picture->boxes.count - 1;
}

/* Paths that begin alike share their arrows. */
static void
add_arrow(Painter *painter, uint32_t tail, uint32_t head, const char *label)
{
    uint64_t key = hash_bytes(hash_word(0, (uint64_t)tail << 32 | head), label, strlen(label));
    uint32_t *known = map_slot(&painter->known_arrows, key);
    if (*known == MAP_ABSENT) {
        *known = true;
        ARRAY_PUSH(painter->arena, &painter->picture.arrows, (Arrow){tail, head, label});
    }
}

static const char *
detail_of(const Painter *painter, const Run *run)
{
    const Note *note = snapshot_note(painter->snapshot, run->step.object);
    Output detail = {.arena = painter->arena};
    if (run->length > 1) {
        output_format(&detail, "a chain of %s", grouped((int64_t)run->length).text);
    }
    else if (run->step.repeats) {
        output_text(&detail, "and more of them, further in");
    }
    else if (note != NULL && note->file != NO_NAME) {
        const char *file = snapshot_text(painter->snapshot, note->file);
        const char *slash = strrchr(file, '/');
        output_format(&detail, "%s:%" PRIu32, slash ? slash + 1 : file, note->line);
    }
    return detail.length > 0 ? output_collected(&detail) : NULL;
}

static uint32_t
box_for(Painter *painter, BoxKind kind, const Run *run)
{
    uint32_t *box = map_slot(&painter->box_by_object, run->step.object);
    if (*box == MAP_ABSENT) {
        Output title = {.arena = painter->arena};
        path_write_object(painter->snapshot, run->step.object, &title);
        *box = add_box(painter, kind, output_collected(&title), detail_of(painter, run));
    }
    return *box;
}

static bool
is_alike(const Snapshot *snapshot, const Step *first, const Step *second)
{
    return label_in_general(first->label) == label_in_general(second->label) &&
           snapshot_type(snapshot, first->object)->name ==
               snapshot_type(snapshot, second->object)->name;
}

/* The steps between the first and the last, without namespaces. */
static Runs
fold_inner_steps(const Painter *painter, const Steps *steps)
{
    Runs runs = {0};
    for (size_t index = 1; index + 1 < steps->count; index++) {
        const Step *step = &steps->items[index];
        if (step_enters_namespace(painter->snapshot, step)) {
            continue;
        }
        if (runs.count > 0 && is_alike(painter->snapshot, &runs.items[runs.count - 1].step, step)) {
            runs.items[runs.count - 1].length++;
        }
        else {
            ARRAY_PUSH(painter->arena, &runs, (Run){*step, 1});
        }
    }
    return runs;
}

static Output
label_of(const Painter *painter, const Step *step)
{
    Output label = {.arena = painter->arena};
    write_step_label(painter->snapshot, step, &label);
    return label;
}

/* Draws all but the last step, and returns the box that the last leaves. */
static uint32_t
add_inner_steps(Painter *painter, uint32_t tail, const Steps *steps)
{
    Runs runs = fold_inner_steps(painter, steps);
    for (size_t index = 0; index < runs.count; index++) {
        Output label = label_of(painter, &runs.items[index].step);
        uint32_t head;
        if (index == BOXES_AT_EACH_END && runs.count > 2 * (size_t)BOXES_AT_EACH_END + 1) {
            size_t skipped = runs.items[index].length;
            while (index + 1 < runs.count - BOXES_AT_EACH_END) {
                skipped += runs.items[++index].length;
            }
            Output title = {.arena = painter->arena};
            output_format(&title, "%s more objects", grouped((int64_t)skipped).text);
            head = add_box(painter, BOX_REMARK, output_collected(&title), NULL);
        }
        else {
            head = box_for(painter, BOX_OBJECT, &runs.items[index]);
        }
        add_arrow(painter, tail, head, output_collected(&label));
        tail = head;
    }
    return tail;
}

/* ---- Holders ---- */

/* A box for a reason to be alive that is no object. Its key lies beyond those of objects. */
static uint32_t
box_for_reason(Painter *painter, Node object)
{
    bool is_immortal = painter->snapshot->flags[object] & OBJECT_IMMORTAL;
    uint32_t *box = map_slot(&painter->box_by_object, (uint64_t)NO_NODE + is_immortal);
    if (*box == MAP_ABSENT) {
        *box = add_box(painter, BOX_ROOT, is_immortal ? "immortal" : "held from C", NULL);
    }
    return *box;
}

static uint32_t
add_root(Painter *painter, const Step *step)
{
    const Snapshot *snapshot = painter->snapshot;
    bool is_named = snapshot->flags[step->object] & OBJECT_ROOT ||
                    snapshot_role(snapshot, step->object) == ROLE_MODULE;
    uint32_t box = box_for(painter, is_named ? BOX_ROOT : BOX_OBJECT, &(Run){*step, 1});
    if (!is_named) {
        add_arrow(painter, box_for_reason(painter, step->object), box, "");
    }
    return box;
}

/* The count goes on the last arrow that this holder adds: those after it belong to another too. */
static void
add_holder(Painter *painter, const Holder *holder, uint32_t subject, bool with_count)
{
    const Steps *steps = &holder->steps;
    size_t first_new = painter->picture.arrows.count;
    if (steps->count == 1) {
        add_arrow(painter, box_for_reason(painter, steps->items[0].object), subject, "");
    }
    else {
        uint32_t tail = add_inner_steps(painter, add_root(painter, &steps->items[0]), steps);
        Output label = label_of(painter, &steps->items[steps->count - 1]);
        add_arrow(painter, tail, subject, output_collected(&label));
    }
    if (with_count && painter->picture.arrows.count > first_new) {
        Arrow *arrow = &painter->picture.arrows.items[painter->picture.arrows.count - 1];
        Output label = {.arena = painter->arena};
        output_format(&label, "%s ×%s", arrow->label, grouped((int64_t)holder->count).text);
        arrow->label = output_collected(&label);
    }
}

static uint32_t
add_subject(Painter *painter, const Target *target, const Why *why)
{
    Output title = {.arena = painter->arena}, detail = title;
    if (target->address != 0) {
        output_format(&title, "%s at 0x%" PRIx64, target->type, target->address);
    }
    else {
        output_format(&title, "%s %s", grouped((int64_t)why->objects).text, target->type);
    }
    output_format(&detail, "retaining %s", readable_size((int64_t)why->retained).text);
    return add_box(painter, BOX_SUBJECT, output_collected(&title), output_collected(&detail));
}

static const char *
left_out(const Painter *painter, size_t count, const char *noun)
{
    Output text = {.arena = painter->arena};
    output_format(&text, "… and %s more %s%s", grouped((int64_t)count).text, noun,
                  plural((int64_t)count));
    return output_collected(&text);
}

Picture
picture_of_holders(Heap *heap, Arena *arena, const Target *target, const Why *why, size_t limit)
{
    Painter painter = painter_new(heap, arena);
    uint32_t subject = add_subject(&painter, target, why);
    size_t shown = SMALLER(why->holders.count, limit ? limit : USUAL_HOLDERS);
    painter.picture.is_sideways = shown > MOST_HOLDERS_IN_A_ROW;
    for (size_t index = 0; index < shown; index++) {
        add_holder(&painter, &why->holders.items[index], subject, why->objects > 1);
    }
    if (shown < why->holders.count) {
        const char *title = left_out(&painter, why->holders.count - shown, "holder");
        add_arrow(&painter, add_box(&painter, BOX_REMARK, title, NULL), subject, "");
    }
    if (why->garbage > 0) {
        Output label = {.arena = arena};
        output_format(&label, "×%s", grouped((int64_t)why->garbage).text);
        add_arrow(&painter, add_box(&painter, BOX_GARBAGE, "garbage", "waiting for the collector"),
                  subject, output_collected(&label));
    }
    return painter.picture;
}

/* ---- Cycles ---- */

static void
add_cycle(Painter *painter, const CycleGroup *group)
{
    Output caption = {.arena = painter->arena};
    output_format(&caption, "%s %s cycle%s, %s%s", grouped((int64_t)group->count).text,
                  group->garbage ? "garbage" : "live", plural((int64_t)group->count),
                  group->garbage ? "" : "at least ", readable_size((int64_t)group->retained).text);
    ARRAY_PUSH(painter->arena, &painter->picture.captions, output_collected(&caption));

    const Steps *loop = &group->loop;
    uint32_t start =
        box_for(painter, group->garbage ? BOX_GARBAGE : BOX_SUBJECT, &(Run){loop->items[0], 1});
    Output label = label_of(painter, &loop->items[loop->count - 1]);
    add_arrow(painter, add_inner_steps(painter, start, loop), start, output_collected(&label));
    if (group->held_type != NULL) {
        Output title = {.arena = painter->arena}, detail = title;
        output_format(&title, "%s %s", grouped((int64_t)group->held_count).text, group->held_type);
        output_text(&detail, readable_size((int64_t)group->held_bytes).text);
        uint32_t held =
            add_box(painter, BOX_REMARK, output_collected(&title), output_collected(&detail));
        add_arrow(painter, start, held, "leads to");
    }
}

Picture
picture_of_cycles(Heap *heap, Arena *arena, const Cycles *cycles, size_t limit)
{
    Painter painter = painter_new(heap, arena);
    size_t shown = SMALLER(cycles->groups.count, limit ? limit : USUAL_CYCLES);
    painter.picture.is_sideways = true;
    for (size_t index = shown; index-- > 0;) { /* Graphviz stacks them from the bottom up */
        add_cycle(&painter, &cycles->groups.items[index]);
    }
    if (shown < cycles->groups.count) {
        painter.picture.remark = left_out(&painter, cycles->groups.count - shown, "shape");
    }
    if (shown == 0) {
        add_box(&painter, BOX_REMARK, "no cycles", NULL);
    }
    return painter.picture;
}
