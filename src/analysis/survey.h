/* What holds each of many groups of objects, in bounded time.
 *
 * analyse_why() searches the heap for every question, which a page with thousands of things to
 * click cannot afford. So the first groups get it, as many as a fixed amount of work allows. The
 * others get the shapes of their objects' best paths, which one pass finds for all: each is a true
 * path, but it may not be the only one. */
#pragma once

#include "analysis/shapes.h"
#include "analysis/why.h"

typedef struct {
    Why why; /* unless it is exact, only `holders` is filled in */
    bool is_exact;
    size_t omitted; /* holders, beyond those in `why` */
} Explanation;

/* Returns one for each group. An object whose group is `group_count` or more is in none. */
Explanation *survey_groups(Shapes *shapes, Arena *arena, const uint32_t *group_of,
                           uint32_t group_count, size_t most_holders);
