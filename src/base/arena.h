/* Memory with one owner and one way to run out.
 *
 * An arena owns blocks and child arenas, and frees them all when it is destroyed. Allocation never
 * returns NULL: when memory runs out, control leaves through the thread's innermost
 * arena_protect(), as it leaves a protected call in Lua. So code between the two neither checks
 * nor cleans up, under one rule: across an allocation it holds nothing but arena memory. A
 * descriptor or a Python reference belongs to whoever calls arena_protect().
 *
 * An arena serves one thread at a time, and never calls malloc. */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct Arena Arena;

/* Calls `work` and returns its result, or false with ERROR_MEMORY if memory ran out inside it. */
bool arena_protect(bool (*work)(void *context, Error *error), void *context, Error *error);

/* Leaves through arena_protect(), for memory that was refused by some other allocator. */
_Noreturn void arena_out_of_memory(void);

/* With a NULL parent, the caller must be able to destroy the arena after a failure. */
Arena *arena_new(Arena *parent);

/* Accepts NULL. */
void arena_destroy(Arena *arena);

/* Returns `count` zeroed items. */
void *arena_allocate(Arena *arena, size_t count, size_t item_size) __attribute__((returns_nonnull));
#define ALLOCATE(arena, Type, count) ((Type *)arena_allocate(arena, count, sizeof(Type)))

/* Grows `block`, which may be NULL, to `count` items. It may move; the new part is zeroed. */
void *arena_grow(Arena *arena, void *block, size_t count, size_t item_size)
    __attribute__((returns_nonnull));

/* Gives a large block back early. A small one waits for its arena. */
void arena_free(void *block);

/* The copy ends with a NUL. It cannot be grown or freed. */
char *arena_copy_text(Arena *arena, const char *text, size_t length);

/* For tests: lets this thread allocate `count` more times, then fail. Negative means no limit. */
void arena_fail_after(long count);
