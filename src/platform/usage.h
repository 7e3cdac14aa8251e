/* What this process has used: time, and memory. */
#pragma once

#include <stdint.h>

/* Seconds since some fixed moment. */
double usage_clock(void);

/* The bytes that malloc has handed out and not had back; 0 if the C library does not say. */
int64_t usage_malloc_bytes(void);

/* The size of all its mappings, touched or not; 0 if the kernel does not say. */
int64_t usage_mapped_bytes(void);
