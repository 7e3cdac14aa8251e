/* Python's allocator, in a twin.
 *
 * Capture calls the __sizeof__ of extension types, which makes an int. The usual allocator might go
 * to malloc for that, or to tracemalloc, whose lock may belong to a thread that was not copied. So
 * blocks are cut from a small buffer, which takes back only the newest. If it runs
 * out, __sizeof__ fails, and capture does without. */
#include "cpython/dump/dump.h"

enum {
    ALIGNMENT = 16,
};

static _Alignas(ALIGNMENT) char buffer[1 << 20];
static size_t used, last_start;

static void *
allocate(void *Py_UNUSED(context), size_t size)
{
    if (size >= sizeof buffer - used) {
        return NULL;
    }
    last_start = used;
    used += (size / ALIGNMENT + 1) * ALIGNMENT;
    return memset(buffer + last_start, 0, size);
}

static void *
allocate_items(void *context, size_t count, size_t item_size)
{
    size_t size;
    return __builtin_mul_overflow(count, item_size, &size) ? NULL : allocate(context, size);
}

static void *
resize(void *context, void *block, size_t size)
{
    return block ? NULL : allocate(context, size);
}

static void
release(void *Py_UNUSED(context), void *block)
{
    if (block == buffer + last_start) {
        used = last_start;
    }
}

void
use_scratch_allocator(void)
{
    PyMemAllocatorEx allocator = {NULL, allocate, allocate_items, resize, release};
    PyMem_SetAllocator(PYMEM_DOMAIN_RAW, &allocator);
    PyMem_SetAllocator(PYMEM_DOMAIN_MEM, &allocator);
    PyMem_SetAllocator(PYMEM_DOMAIN_OBJ, &allocator);
#if PYTHON_AT_LEAST(13)
    PyRefTracer_SetTracer(NULL, NULL);
#endif
}
