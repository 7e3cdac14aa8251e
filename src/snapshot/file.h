/* The snapshot file. docs/file-format.md gives the layout. */
#pragma once

#include "snapshot/snapshot.h"

/* The file appears whole or not at all, with mode 0600. */
bool snapshot_save(const Snapshot *snapshot, const char *path, Error *error);

/* A file is untrusted: a snapshot that loads has every index in range, so that no analysis need
 * check one. Memory is taken only as the bytes that justify it arrive. */
Snapshot *snapshot_load(Arena *arena, const char *path, Error *error);
