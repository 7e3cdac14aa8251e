/* An answer as boxes and arrows, ready to be written as DOT or JSON.
 *
 * A picture grows with the number of shapes, not of objects: paths that read alike are drawn once,
 * with their count. Its texts come from the heap as they are, so a writer must escape them. */
#pragma once

#include "analysis/cycles.h"
#include "analysis/target.h"
#include "analysis/why.h"

typedef enum {
    BOX_OBJECT,
    BOX_ROOT,
    BOX_SUBJECT, /* the target, or where a live loop starts */
    BOX_GARBAGE,
    BOX_REMARK, /* stands for what was left out */
    BOX_KIND_COUNT,
} BoxKind;

typedef struct {
    BoxKind kind;
    const char *title;
    const char *detail; /* a second line, or NULL */
    size_t frame;       /* the caption that it is drawn under, plus one; or 0 */
} Box;

typedef struct {
    uint32_t tail, head;
    const char *label;
} Arrow;

typedef struct {
    ARRAY(Box) boxes;
    ARRAY(Arrow) arrows;
    ARRAY(const char *) captions;
    const char *remark; /* on the whole, or NULL */
    bool is_sideways;   /* arrows run left to right, as there are too many paths for a row */
} Picture;

/* At most `limit` holders or shapes are drawn; 0 is the usual number. */
Picture picture_of_holders(Heap *heap, Arena *arena, const Target *target, const Why *why,
                           size_t limit);
Picture picture_of_cycles(Heap *heap, Arena *arena, const Cycles *cycles, size_t limit);

void picture_write_dot(Output *output, const Picture *picture);

/* Appends a step's label, with a star for an index or key that varies. */
void write_step_label(const Snapshot *snapshot, const Step *step, Output *output);
