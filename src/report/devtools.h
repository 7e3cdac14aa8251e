/* A heap as a .heapsnapshot file, for the Memory panel of Chrome DevTools. */
#pragma once

#include "analysis/heap.h"
#include "base/output.h"

void heap_write_devtools(Output *output, Heap *heap);
