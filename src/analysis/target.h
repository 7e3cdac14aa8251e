/* Finding the objects that a user means. */
#pragma once

#include "analysis/heap.h"

typedef struct {
    const char *type;
    uint64_t address; /* if one object was asked for by its address; otherwise 0 */
    Nodes objects;    /* empty for a class that has no instances */
} Target;

/* `text` is 0xADDRESS; or type:0xADDRESS, for the instances of that class; or a type's name, in
 * full or from any dot on. A name that fits no type, or several, fails with those that come close.
 */
bool find_target(Heap *heap, Arena *arena, const char *text, Target *target, Error *error);

/* `text` must be 0xADDRESS. */
bool find_object(Heap *heap, const char *text, Node *object, Error *error);
