/* The dominator tree, folded until it fits in a picture.
 *
 * A branch stands for the objects of one type that the objects of its parent hold in one way, such
 * as all the Sessions that are some method's __self__. Every counted object is in exactly one
 * branch, so a branch's total is its own bytes plus its children's totals, and would be freed with
 * its objects. Recursive data folds back onto an earlier branch of its kind. */
#pragma once

#include "analysis/heap.h"

#define NO_BRANCH UINT32_MAX

typedef struct {
    uint32_t parent; /* a lower number, or NO_BRANCH */
    Node example;    /* NO_NODE in the branch that has all the garbage below it */
    bool has_label;  /* if the parent refers to the objects directly, or a variable names them */
    Label label;     /* without an index or key */
    uint64_t count, bytes, total;
} Branch;

typedef struct {
    ARRAY(Branch) branches; /* the largest total first */
    /* Per object. NO_BRANCH for one that only adds its bytes, as a namespace does to its owner's.
     */
    uint32_t *branch_of;
} RetainedTree;

RetainedTree analyse_retained_tree(Heap *heap, Arena *arena);
