/* The report as one HTML page, which needs no network and stays under 5 MB whatever the heap. */
#pragma once

#include "analysis/heap.h"
#include "base/output.h"

/* `output` must collect in memory. `title` is what the page calls the snapshot. */
void report_html(Output *output, Heap *heap, const char *title);
