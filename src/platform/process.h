/* This process: who it is, how much memory it has, and becoming another program. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

uint64_t process_id(void);

typedef struct {
    uint64_t resident, peak_resident; /* in bytes; 0 if the kernel does not say */
} MemoryUse;

/* Allocates nothing. */
MemoryUse process_memory_use(void);

/* The path of a program called `name` in the running executable's own folder, or NULL. */
const char *process_find_beside(Arena *arena, const char *name);

/* `path` made absolute, so that it survives a change of directory. It need not exist. */
const char *process_absolute_path(Arena *arena, const char *path);

/* Replaces this process, searching PATH for a bare name. Returns only on failure. */
bool process_replace(const char *const *arguments, Error *error);
