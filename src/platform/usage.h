/* What this process has used: time, and memory from malloc. */
#pragma once

#include <stdint.h>

/* Seconds since some fixed moment. */
double usage_clock(void);

/* The bytes that malloc has handed out and not had back; 0 if the C library does not say. */
int64_t usage_malloc_bytes(void);
