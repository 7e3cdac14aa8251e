#include "platform/peek.h"

#include <stdbool.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    LOWEST_ADDRESS = 1 << 16,
    ADDRESS_BITS = 48,
    CHUNK_ALIGNMENT = 16,
    CHUNK_FLAGS = 7,
    SMALLEST_CHUNK = 32,
};

static bool
peek(uintptr_t address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size}, remote = {(void *)address, size};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* The word before a block holds the size of its chunk, which includes that word. */
size_t
peek_malloc_block(uintptr_t address, uintptr_t *words, size_t capacity)
{
    size_t header;
    if (address < LOWEST_ADDRESS || (uint64_t)address >> ADDRESS_BITS != 0 ||
        address % CHUNK_ALIGNMENT != 0 || !peek(address - sizeof header, &header, sizeof header)) {
        return 0;
    }
    size_t size = header & ~(size_t)CHUNK_FLAGS, count = size / sizeof *words - 1;
    bool is_chunk = size >= SMALLEST_CHUNK && size % CHUNK_ALIGNMENT == 0 && count <= capacity;
    return is_chunk && peek(address, words, count * sizeof *words) ? count : 0;
}
