/* Reading what a word points to, when it may be any number. Nothing here can fault. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* If `address` looks like the start of a block from glibc's malloc that has at most `capacity`
 * words, copies them and returns how many. Otherwise, or if the kernel will not help, returns 0. */
size_t peek_malloc_block(uintptr_t address, uintptr_t *words, size_t capacity);
