/* A chain of references, written as the Python that would follow it:
 *
 *     app.CALLBACKS[*].__self__
 *     app.loop._scheduled[*]._args[0] → Future → callback.__self__ → Task → Session.run() local
 * self
 *
 * An arrow stands where Python has no spelling. The text holds names from the heap as they are, so
 * a renderer must escape it. */
#pragma once

#include "analysis/heap.h"
#include "base/output.h"

/* A reference and where it leads. In a path that stands for many, these are one example's. */
typedef struct {
    Node object;
    Label label;  /* means nothing in a path's first step */
    bool varies;  /* the others have another index or key here; in a first step, another thread */
    bool repeats; /* the others may pass through more objects of this type before going on */
} Step;

typedef ARRAY(Step) Steps;

void steps_reverse(Steps *steps);
Steps steps_copy(Arena *arena, const Steps *steps);

/* A __dict__ or a closure's tuple reads as part of its owner. */
static inline bool
step_enters_namespace(const Snapshot *snapshot, const Step *step)
{
    return label_kind(step->label) == LABEL_IMPLIED &&
           snapshot->flags[step->object] & OBJECT_NAMESPACE;
}

static inline bool
label_is_unspelled(Label label)
{
    return label_kind(label) == LABEL_OPAQUE || label_kind(label) == LABEL_INTERNAL;
}

/* The label without the index or key that tells one item from the next. */
static inline Label
label_in_general(Label label)
{
    LabelKind kind = label_kind(label);
    return !label_kind_is_named(kind) || kind == LABEL_VALUE ? label_new(kind, 0) : label;
}

typedef enum {
    ORIGIN_ROOT,    /* the first object is a root */
    ORIGIN_GARBAGE, /* it is unreachable */
    ORIGIN_ANY,     /* it is just where the path starts, as in a loop */
} Origin;

typedef struct {
    const char *text;
    const char *file; /* of the last frame or closure on the way, the user's if any is; or NULL */
    uint32_t line;
} Path;

/* Empties `buffer`, and leaves the path's text there. `steps` has at least one. */
Path path_write(Heap *heap, const Steps *steps, Origin origin, Output *buffer);

/* The same path with a text of its own. */
Path path_keep(Arena *arena, Path path);

/* Appends one reference on its own: ".name", "[3]", "local self". */
void path_write_label(const Snapshot *snapshot, Label label, Output *output);

/* Appends what a row is: "module app", "function Session.run", "dict", "main thread → main()". */
void path_write_object(const Snapshot *snapshot, Node object, Output *output);

/* What follows the last dot. */
const char *short_name(const char *dotted_name);
