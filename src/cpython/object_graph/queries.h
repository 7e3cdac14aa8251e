/* The questions that cut subgraphs out of a graph, put to src/graph. Nothing here touches a Python
 * object, so that it can all run under arena_protect(). */
#pragma once

#include "cpython/object_graph/selection.h"

typedef struct {
    Selection *selection; /* indexed */
    Arena *scratch;

    Position start, end;
    bool backward;
    int64_t generations; /* negative for all */
    PyObject *const *objects;
    size_t object_count;

    /* The answer: group g is members[first_member[g]] up to members[first_member[g + 1]]. */
    uint32_t group_count;
    const uint32_t *first_member;
    const Position *members;
    PyObject *stranger; /* the first of `objects` that is not a member, if one is not */
} Query;

/* One group: the distinct `objects`. */
void query_objects(Query *query);

/* One group: what is within `generations` edges of `start`, nearest first. */
void query_neighbourhood(Query *query);

/* One group, from the last node to the first, or none if there is no such path. */
void query_path(Query *query);
void query_cycle(Query *query); /* through `start` */

/* A group each; a component comes after all that it can reach. */
void query_components(Query *query);
void query_source_components(Query *query);
