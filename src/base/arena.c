#include "base/arena.h"

#include "platform/pages.h"

#include <setjmp.h>
#include <stdint.h>
#include <string.h>

/* A large block is a mapping of its own, on its arena's ring. Small blocks are cut from chunks,
 * which are large blocks. A child arena is a large block too, marked as one. */
typedef struct Block {
    struct Block *previous, *next; /* NULL in a small block */
    size_t size;                   /* with this header */
    bool is_arena;
} Block;

struct Arena {
    Block ring;
    char *spare;
    size_t spare_size;
};

enum {
    ALIGNMENT = 16,
#ifdef REFSCOPE_SANITIZE
    LARGE_BLOCK_SIZE = 0,
    CHUNK_SIZE = 0,
#else
    LARGE_BLOCK_SIZE = 16 << 10,
    CHUNK_SIZE = 256 << 10,
#endif
};
_Static_assert(sizeof(Block) % ALIGNMENT == 0, "a header keeps its block aligned");

static _Thread_local jmp_buf *escape;
static _Thread_local long allocations_left = -1;

bool
arena_protect(bool (*work)(void *context, Error *error), void *context, Error *error)
{
    jmp_buf *outer = escape;
    jmp_buf inner;
    if (setjmp(inner) != 0) {
        escape = outer;
        return FAIL(error, ERROR_MEMORY, "out of memory");
    }
    escape = &inner;
    bool succeeded = work(context, error);
    escape = outer;
    return succeeded;
}

void
arena_out_of_memory(void)
{
    longjmp(*escape, 1);
}

void
arena_fail_after(long count)
{
    allocations_left = count;
}

static size_t
block_size(size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX / 2 ||
        allocations_left == 0) {
        arena_out_of_memory();
    }
    allocations_left -= allocations_left > 0;
    return sizeof(Block) + size;
}

static Block *
link_block(Block *block, size_t size)
{
    block->size = size;
    block->previous->next = block;
    block->next->previous = block;
    return block;
}

static Block *
map_block(Arena *arena, size_t size)
{
    Block *block = pages_map(size);
    if (block == NULL) {
        arena_out_of_memory();
    }
    block->previous = arena ? &arena->ring : block;
    block->next = arena ? arena->ring.next : block;
    return link_block(block, size);
}

static Block *
cut_block(Arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) & -(size_t)ALIGNMENT;
    if (size > arena->spare_size) {
        arena->spare = (char *)(map_block(arena, sizeof(Block) + CHUNK_SIZE) + 1);
        arena->spare_size = CHUNK_SIZE;
    }
    Block *block = (Block *)arena->spare;
    arena->spare += size;
    arena->spare_size -= size;
    block->size = size;
    return block;
}

Arena *
arena_new(Arena *parent)
{
    Block *block = map_block(parent, block_size(1, sizeof(Arena) + CHUNK_SIZE));
    block->is_arena = true;
    Arena *arena = (Arena *)(block + 1);
    arena->ring.previous = arena->ring.next = &arena->ring;
    arena->spare = (char *)(arena + 1);
    arena->spare_size = CHUNK_SIZE;
    return arena;
}

/* Recursion follows the nesting of arenas, which the code fixes and no input can deepen. */
void
arena_destroy(Arena *arena)
{
    if (arena == NULL) {
        return;
    }
    while (arena->ring.next != &arena->ring) {
        Block *block = arena->ring.next;
        if (block->is_arena) {
            arena_destroy((Arena *)(block + 1));
        }
        else {
            arena_free(block + 1);
        }
    }
    arena_free(arena);
}

void *
arena_allocate(Arena *arena, size_t count, size_t item_size)
{
    size_t size = block_size(count, item_size);
    return (size > LARGE_BLOCK_SIZE ? map_block(arena, size) : cut_block(arena, size)) + 1;
}

void *
arena_grow(Arena *arena, void *block, size_t count, size_t item_size)
{
    if (block == NULL) {
        return arena_allocate(arena, count, item_size);
    }
    Block *old = (Block *)block - 1;
    size_t size = block_size(count, item_size);
    if (size <= old->size) {
        return block;
    }
    if (old->next == NULL) {
        return memcpy(arena_allocate(arena, count, item_size), block, old->size - sizeof(Block));
    }
    Block *grown = pages_grow(old, old->size, size);
    if (grown == NULL) {
        arena_out_of_memory();
    }
    return link_block(grown, size) + 1;
}

void
arena_free(void *block)
{
    Block *header = block ? (Block *)block - 1 : NULL;
    if (header != NULL && header->next != NULL) {
        header->previous->next = header->next;
        header->next->previous = header->previous;
        pages_unmap(header, header->size);
    }
}

/* A text needs no header or alignment, which would triple a name's size. So it is cut from the far
 * end of the chunk. */
char *
arena_copy_text(Arena *arena, const char *text, size_t length)
{
    if (length >= arena->spare_size) {
        return memcpy(ALLOCATE(arena, char, length + 1), text, length);
    }
    arena->spare_size -= length + 1;
    return memcpy(arena->spare + arena->spare_size, text, length);
}
