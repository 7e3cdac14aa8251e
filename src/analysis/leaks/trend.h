/* Telling a leak from a cache: whether something grows in step with the calls.
 *
 * An operation is repeated in up to four batches of different sizes: two short ones, a long one,
 * and a third of that. A leak grows in each, in proportion. A cache does not. One that fills up
 * stops growing; one that evicts, or starts afresh, cannot keep its pace through the long batch. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    BATCH_FIRST,
    BATCH_SECOND,
    BATCH_LONG,
    BATCH_LAST,
    BATCH_COUNT,
} Batch;

/* Those that have run so far. */
typedef struct {
    int count;
    int64_t calls[BATCH_COUNT];
} Batches;

/* How much something grew in each batch. */
typedef struct {
    int64_t in[BATCH_COUNT];
} Trend;

/* Before the last batch, this says only that the trend may yet prove steady. */
bool trend_is_steady(const Trend *trend, const Batches *batches);

/* The growth for each call, in the latest two batches. */
double trend_rate(const Trend *trend, const Batches *batches);

int64_t trend_total(const Trend *trend);

/* Adds `factor` times `other`. */
void trend_add(Trend *trend, const Trend *other, int factor);
