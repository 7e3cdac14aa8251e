/* Picking, from the tree of shapes, the few places where memory piles up.
 *
 * Every shape on the way to a leak weighs as much as the leak: the module, its dict, the list, the
 * items, their buffers. The one worth naming is where one path fans out into many objects, and
 * best of all where those are instances of the user's own class. The report weighs shapes by what
 * they hold, and a diff by what they gained; the choice is the same. */
#pragma once

#include "analysis/shapes.h"

typedef struct {
    int64_t count, bytes; /* of the objects with this shape */
    int64_t total;        /* with the bytes of all longer shapes */
    uint32_t heavy_child; /* the child with most of the total, or NO_SHAPE if none has most */
} Weight;

typedef ARRAY(uint32_t) ShapeList;

/* Gives every object its shape. Returns each shape's count and bytes. */
Weight *shapes_weigh(Shapes *shapes);

/* Fills in the rest of `weights`, and returns the chosen shapes, heaviest first. Each totals at
 * least `least_bytes`. A shape is a pile once it has `least_count` objects. */
ShapeList find_hotspots(const Shapes *shapes, Weight *weights, int64_t least_count,
                        int64_t least_bytes);

/* Whether the object's class is one that the user wrote. */
bool is_user_instance(const Snapshot *snapshot, Node object);
