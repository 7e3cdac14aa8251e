/* Memory straight from the kernel.
 *
 * refscope stays away from malloc inside a user's process: that keeps the process's own heap as it
 * was, returns every byte on release, and works in a child that was forked while another thread
 * held malloc's lock. This file depends on nothing, so that src/base can stand on it. */
#pragma once

#include <stddef.h>

/* Returns `size` zeroed bytes, or NULL. Pages cost nothing until they are touched. */
void *pages_map(size_t size);

/* Grows a mapping without copying it; the new part is zeroed. Returns NULL, and keeps the old
 * mapping, on failure. */
void *pages_grow(void *pages, size_t old_size, size_t new_size);

void pages_unmap(void *pages, size_t size);
