/* Measuring the interpreter between calls. */
#pragma once

#include "analysis/leaks/study.h"
#include "cpython/leaks/padding.h"

/* Frees all that can be freed: garbage, free lists, and the names in the type cache. */
void settle_heap(void);

Footprint measure_footprint(Ledger *ledger);

/* Captures the heap into `arena`. `ledger` and `baseline` are NULL before the first batch. */
Sample *take_sample(Arena *arena, Padding *padding, Ledger *ledger, const Sample *baseline,
                    Error *error);
