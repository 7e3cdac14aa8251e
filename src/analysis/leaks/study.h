/* From samples to findings: what grows steadily, and which kind of leak that is.
 *
 *     young objects ─┬─ held by an old one ─────────── retained
 *                    ├─ held by nothing that is seen ─ orphan
 *                    └─ garbage after a collection ─── a cycle that the collector cannot see
 *     old objects ───┬─ count less referrers rises ─── leaked reference
 *                    ├─ or falls ───────────────────── over-released
 *                    └─ size rises ─────────────────── retained
 *     memory beyond those ──────────────────────────── native growth
 *
 * Only causes are listed. What an orphan holds is explained by the orphan, and a pile of objects is
 * one finding, however many types are in it. */
#pragma once

#include "analysis/leaks/finding.h"
#include "analysis/leaks/sample.h"

typedef struct Study Study;

/* Modules whose piles are no finding, nor those of their submodules and their classes' instances.
 */
typedef ARRAY(const char *) Ignored;

/* The study lives in `arena`. `baseline` is the sample from just before the first batch. */
Study *study_new(Arena *arena, const Sample *baseline, Ignored ignored);

/* Ways to measure memory, the most exact first. */
typedef enum {
    GAUGE_ALLOCATED, /* by the account of malloc and pymalloc */
    GAUGE_MAPPED,    /* for what comes straight from the kernel */
    GAUGE_RESIDENT,  /* for other allocators, which map much at once */
    GAUGE_COUNT,
} Gauge;

typedef struct {
    int64_t bytes[GAUGE_COUNT];
} Footprint;

/* Takes in one more batch, with the sample that followed it and a collection, and the process's
 * size around it. Returns whether anything has been steady so far. */
bool study_add_batch(Study *study, const Sample *sample, int64_t calls, Footprint before,
                     Footprint after);

const Batches *study_batches(const Study *study);

/* Empty until all the batches are in. They live in the last sample's arena. */
Findings study_findings(const Study *study);

/* Appends the cycles that `calls` more have left, in a sample taken with no collection since. The
 * findings move to that sample's arena. */
void find_collectable_cycles(const Sample *sample, int64_t calls, Findings *findings);
