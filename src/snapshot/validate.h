/* The rules that every analysis takes for granted. */
#pragma once

#include "snapshot/snapshot.h"

/* More than any machine has, and little enough that a hundred times a total fits an int64_t. */
#define MOST_BYTES (UINT64_C(1) << 56)

/* Returns the first rule that the snapshot breaks, as a clause, or NULL. */
const char *snapshot_flaw(const Snapshot *snapshot);
