/* Paths merged by shape.
 *
 * Two paths have the same shape if they start alike and their steps differ only in indexes and
 * keys: app.ROWS[0].name and app.ROWS[1].name are both app.ROWS[*].name. Shapes form a tree, as
 * paths do, but one that grows with the program's text rather than with its data.
 *
 * Recursive data would spoil that, with a shape for every depth. So once a path has met the same
 * type often enough, it folds back onto the last such step, which is then marked as repeating. */
#pragma once

#include "analysis/path.h"

#define NO_SHAPE UINT32_MAX

typedef struct {
    uint32_t parent; /* a lower number, or NO_SHAPE */
    Step step;
    bool is_garbage; /* garbage that the search did not reach starts a shape for each type */
    bool is_ours;    /* the path passes through refscope, which it does only if there is no other */
} Shape;

typedef enum {
    FOLD_LATE,    /* for paths that can be followed to the letter */
    FOLD_EARLY,   /* for a summary */
    FOLD_BY_TEXT, /* the coarsest: types count only where the text shows them, so a shape has many
                   */
} Folding;

typedef struct {
    Heap *heap;
    Arena *arena;
    const Search *search;
    Folding folding;
    bool has_folded;
    ARRAY(Shape) all;
    /* Private. */
    uint32_t *known; /* per object, its shape plus one */
    Map step_numbers, by_parent_and_step;
    Nodes unknown;
    Steps steps;
} Shapes;

/* Shapes are made on demand, from the paths that `search` found. */
Shapes *shapes_new(Heap *heap, Arena *arena, const Search *search, Folding folding);

/* The shape of the path to `object`. A namespace has the shape of its owner. */
uint32_t shape_of(Shapes *shapes, Node object);

/* Whether the object's path ends with a step of its own, which a namespace's does not. */
bool shape_counts_object(const Shapes *shapes, Node object);

/* The shape that is one step longer than `parent`, or that starts at a root if it is NO_SHAPE. */
uint32_t shape_after(Shapes *shapes, uint32_t parent, Step step);

Path shape_write_path(Shapes *shapes, uint32_t shape, Output *buffer);

/* What tells one first step from another. Modules, classes and frames go by their own names, and
 * other roots by their type's. So one function, running in many threads, starts one shape. */
typedef struct {
    uint32_t kind;
    Name name;
} StartKey;

StartKey shape_start_key(const Snapshot *snapshot, Node object, bool is_garbage);

/* What tells later steps with one label apart: the function of a frame or closure, else the type.
 */
Name shape_identity(const Snapshot *snapshot, Node object);
