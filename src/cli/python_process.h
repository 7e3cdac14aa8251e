/* Telling from outside whether a process runs CPython, and which. */
#pragma once

#include "base/output.h"
#include "platform/remote.h"

/* `version` is as sys.hexversion. Fails, with the reason and any Python children that might have
 * been meant, unless the process runs a CPython of a kind that refscope knows. */
bool python_process_version(const Remote *remote, Arena *arena, uint32_t *version, Error *error);

/* "3.13.1", "3.15.0rc1" */
const char *python_version_text(Arena *arena, uint32_t version);

/* Lists the children that run Python, as "4121 (1.2 GB), 4122 (88.0 MB)", and counts them. */
size_t python_workers_list(Output *output, uint32_t process);
