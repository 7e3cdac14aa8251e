/* Graphs as JSON, in the form that refscope.graph and refcycle read: `vertices` with an id and an
 * annotation, and `edges` with those, a head and a tail. */
#pragma once

#include "report/picture.h"

void picture_write_json(Output *output, const Picture *picture);

/* Every row and reference, with the snapshot's other columns as further keys. */
void heap_write_json(Output *output, Heap *heap);
