/* The snapshots of one run, side by side, and what grew across them. */
#pragma once

#include "report/question.h"

typedef struct {
    const char *saved_to; /* or NULL */
    double seconds;       /* since the program started */
    Totals totals;
    uint64_t resident_bytes;
} Sample;

typedef struct {
    ARRAY(Sample) samples;
    size_t compared; /* the sample that is the question's `heap`. The first is its `older` */
} Series;

/* Continues a report that the one output has just collected in memory: in text with more sections,
 * and in JSON with the keys `series` and `diff`. With no `older`, there is no diff. */
bool report_series(const Question *question, const Series *series, Error *error);
