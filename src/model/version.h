/* Everything in which the CPython versions differ, as far as the model can tell. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define DEFAULT_MODEL_VERSION "3.13"

typedef struct {
    const char *name;
    int young_threshold;
    int64_t immortal_refcount;

    /* A due collection runs inside the allocation that made it due, not after the next call. */
    bool collects_in_allocator;
    /* A dict is tracked only while it may hold a container. */
    bool untracks_dicts;
    /* A tuple that holds nothing of a container type is never tracked at all. */
    bool plain_tuples_start_untracked;
    /* The collector clears weak references to garbage after the finalizers, not before. */
    bool finalizers_see_weakrefs;
    /* An instruction releases its operands from last to first, not from first to last. */
    bool releases_last_operand_first;
    /* The error for an unhashable key says that it was to be a key. */
    bool names_bad_keys;
} ModelVersion;

const ModelVersion *model_version_find(const char *name, Error *error);
