/* Names, files and lines for code addresses in this process.
 *
 * libbacktrace reads the debug information, if the build has it. Its tables take tens of megabytes,
 * cannot be freed and miss libraries that are loaded later, so each batch is looked up in a child
 * that then exits. Without it, or if the child fails, only exported functions have names. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* NULL or 0 stands for what the binary does not tell. */
typedef struct {
    const char *library;
    uintptr_t offset; /* as addr2line wants it */
    const char *function;
    const char *file;
    int line;
} Site;

/* What one address stands for: the inlined calls, innermost first, then the function that holds
 * them. There is always at least one. */
typedef struct {
    const Site *items;
    size_t count;
} Sites;

/* Each address is one that follows an instruction, as in a NativeFrame. Returns an item for each.
 * A batch costs a few tenths of a second whatever its size. */
Sites *symbols_look_up(Arena *arena, const uintptr_t *addresses, size_t count);

/* Where the executable or library that holds `address` is loaded, or 0. It tells libraries apart
 * without a child, but takes the dynamic loader's lock. */
uintptr_t symbols_library_base(uintptr_t address);

/* The address of a function that the executable or a global library exports, or 0. */
uintptr_t symbols_find_function(const char *name);
