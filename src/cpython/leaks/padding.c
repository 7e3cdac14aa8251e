#include "cpython/leaks/padding.h"

#include "cpython/tracing/versions.h"

enum {
    /* More than a check can release, and less than a count that means immortal. */
    PADDING = 1 << 27,
};

bool
is_padded(PyObject *object)
{
    int64_t count = object_count_word(object);
    return count > PADDING / 2 && count < 2 * (int64_t)PADDING;
}

static PyObject *
object_at(const Sample *sample, Node row)
{
    return (PyObject *)(uintptr_t)sample->snapshot->addresses[row];
}

void
padding_add(Padding *padding, const Sample *sample, Node object, bool falls)
{
    PyObject *target = object_at(sample, object);
    if (!is_padded(target) && !object_is_immortal(target)) {
        int64_t surplus = sample->surpluses[object];
        ARRAY_PUSH(padding->arena, &padding->all, (Padded){target, surplus, surplus});
        Py_SET_REFCNT(target, Py_REFCNT(target) + PADDING);
    }
    for (size_t index = 0; falls && index < padding->all.count; index++) {
        padding->all.items[index].falls |= padding->all.items[index].object == target;
    }
}

/* C code resizes a string, bytes or tuple in place while it has the only reference, and either
 * fails or moves it if there are more. So those are padded only where Python can name them. */
static bool *
find_named(const Sample *sample)
{
    const Snapshot *snapshot = sample->snapshot;
    bool *named = ALLOCATE(snapshot->arena, bool, snapshot->object_count);
    for (Edge edge = 0; edge < snapshot->reference_count; edge++) {
        LabelKind kind = label_kind(snapshot->labels[edge]);
        named[snapshot->targets[edge]] |= kind != LABEL_OPAQUE && kind != LABEL_INTERNAL;
    }
    return named;
}

static bool
may_be_resized(PyObject *object)
{
    return Py_REFCNT(object) == 1 && (PyUnicode_CheckExact(object) || PyBytes_CheckExact(object) ||
                                      PyTuple_CheckExact(object));
}

void
padding_add_all(Padding *padding, const Sample *sample)
{
    const Snapshot *snapshot = sample->snapshot;
    const bool *named = find_named(sample);
    for (Node object = 0; object < snapshot->object_count; object++) {
        if (!(snapshot->flags[object] & OBJECT_ROOT) && snapshot->refcounts[object] > 0 &&
            (named[object] || !may_be_resized(object_at(sample, object)))) {
            padding_add(padding, sample, object, false);
        }
    }
}

/* Forgets those that have been made immortal, or been freed by an owner that ignores counts. */
static void
drop_lost(Padding *padding)
{
    size_t kept = 0;
    ARRAY_EACH (padded, &padding->all) {
        if (is_padded(padded->object)) {
            padding->all.items[kept++] = *padded;
        }
    }
    padding->all.count = kept;
}

void
padding_list_objects(Padding *padding, Arena *arena, Objects *objects)
{
    drop_lost(padding);
    ARRAY_EACH (padded, &padding->all) {
        ARRAY_PUSH(arena, objects, padded->object);
    }
}

void
padding_discount(const Padding *padding, Sample *sample)
{
    ARRAY_EACH (padded, &padding->all) {
        sample_discount(sample, sample_find(sample, (uintptr_t)padded->object), PADDING);
    }
}

void
padding_review(Padding *padding, const Sample *sample)
{
    ARRAY_EACH (padded, &padding->all) {
        padded->surplus = sample->surpluses[sample_find(sample, (uintptr_t)padded->object)];
    }
}

/* Every count is right before any object is freed. Until its turn, each keeps one reference. */
void
padding_remove(Padding *padding)
{
    drop_lost(padding);
    ARRAY_EACH (padded, &padding->all) {
        int64_t shortage = LARGER(padded->first_surplus - padded->surplus, 0);
        int64_t count = Py_REFCNT(padded->object) - PADDING +
                        (padded->falls || padded->surplus < 0 ? shortage : 0);
        Py_SET_REFCNT(padded->object, count < 0 ? PADDING : count + 1);
    }
    ARRAY_EACH (padded, &padding->all) {
        Py_DECREF(padded->object);
    }
    padding->all.count = 0;
}
