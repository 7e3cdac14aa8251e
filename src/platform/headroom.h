/* How much more memory this process may take before the kernel kills something. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t bytes;
    const char *limited_by; /* "the cgroup" or "the machine" */
} Headroom;

/* The least that the machine, the process's cgroup (v1 or v2) or any cgroup above it has left. The
 * page cache counts as free, and swap does not. Allocates nothing. */
Headroom headroom_measure(const char *cgroup_root);

/* Where cgroups are mounted: $REFSCOPE_CGROUP_ROOT, or else /sys/fs/cgroup. */
const char *headroom_cgroup_root(void);
