#include "platform/pages.h"

#ifdef REFSCOPE_SANITIZE

/* ASan checks only what came from malloc. */
#  include <stdlib.h>
#  include <string.h>

void *
pages_map(size_t size)
{
    return calloc(1, size);
}

void *
pages_grow(void *pages, size_t old_size, size_t new_size)
{
    char *grown = realloc(pages, new_size);
    if (grown != NULL) {
        memset(grown + old_size, 0, new_size - old_size);
    }
    return grown;
}

void
pages_unmap(void *pages, size_t size)
{
    (void)size;
    free(pages);
}

#else

#  include <sys/mman.h>

enum {
    HUGE_PAGE_SIZE = 2 << 20,
};

/* The kernel aligns a mapping to huge pages only if it is a whole number of them. */
static size_t
mapped_size(size_t size)
{
    return size < HUGE_PAGE_SIZE ? size : (size + HUGE_PAGE_SIZE - 1) & -(size_t)HUGE_PAGE_SIZE;
}

/* Faulting a column in 4 KiB at a time costs more than filling it. */
static void *
prefer_huge_pages(void *pages, size_t size)
{
    if (pages == MAP_FAILED) {
        return NULL;
    }
    if (size >= HUGE_PAGE_SIZE) {
        madvise(pages, size, MADV_HUGEPAGE);
    }
    return pages;
}

void *
pages_map(size_t size)
{
    size = mapped_size(size);
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return prefer_huge_pages(pages, size);
}

void *
pages_grow(void *pages, size_t old_size, size_t new_size)
{
    new_size = mapped_size(new_size);
    void *grown = mremap(pages, mapped_size(old_size), new_size, MREMAP_MAYMOVE);
    return prefer_huge_pages(grown, new_size);
}

void
pages_unmap(void *pages, size_t size)
{
    munmap(pages, mapped_size(size));
}

#endif
