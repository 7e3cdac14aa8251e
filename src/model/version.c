#include "model/version.h"

#include "base/array.h"

#include <string.h>

/* 3.14 stands for 3.14.5 and later: the releases before it had an incremental collector. */
static const ModelVersion versions[] = {
    {"3.11", 700, 0xFFFFFFFF, .collects_in_allocator = true, .untracks_dicts = true},
    {"3.12", 700, 0xFFFFFFFF, .untracks_dicts = true},
    {"3.13", 2000, 0xFFFFFFFF, .untracks_dicts = true},
    {"3.14", 2000, 0xC0000000, .plain_tuples_start_untracked = true,
     .releases_last_operand_first = true, .names_bad_keys = true},
    {"3.15", 2000, 0xC0000000, .plain_tuples_start_untracked = true,
     .releases_last_operand_first = true, .names_bad_keys = true, .finalizers_see_weakrefs = true},
};

const ModelVersion *
model_version_find(const char *name, Error *error)
{
    for (size_t index = 0; index < LENGTH_OF(versions); index++) {
        if (strcmp(versions[index].name, name) == 0) {
            return &versions[index];
        }
    }
    error_set(error, ERROR_INPUT, "the model knows CPython %s to %s, not '%s'", versions[0].name,
              versions[LENGTH_OF(versions) - 1].name, name);
    return NULL;
}
