#include "platform/headroom.h"

#include "base/array.h"
#include "platform/process.h"

#include <ctype.h>
#include <string.h>

/* Version 1 spells "no limit" as a number near 2^63. */
#define NO_LIMIT (UINT64_C(1) << 62)

/* What the two versions of cgroups call the same things. */
typedef struct {
    const char *membership; /* what precedes the group's path in /proc/self/cgroup */
    const char *mount, *limit, *usage, *active_cache, *inactive_cache;
} Hierarchy;

static const Hierarchy hierarchies[] = {
    {"0::", "", "memory.max", "memory.current", "active_file ", "inactive_file "},
    {":memory:", "/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file ",
     "total_inactive_file "},
};

typedef struct {
    const char *root;
    const Hierarchy *hierarchy;
    const char *path;
    int path_length;
} Group;

static void
read_group_file(KernelFile *file, const Group *group, const char *name)
{
    kernel_file_read(file, "%s%s%.*s/%s", group->root, group->hierarchy->mount, group->path_length,
                     group->path, name);
}

static uint64_t
group_headroom(const Group *group)
{
    const Hierarchy *names = group->hierarchy;
    KernelFile file;
    read_group_file(&file, group, names->limit);
    uint64_t limit = kernel_file_number(&file, "");
    if (!isdigit((unsigned char)file.text[0]) || limit >= NO_LIMIT) {
        return UINT64_MAX;
    }
    read_group_file(&file, group, names->usage);
    uint64_t usage = kernel_file_number(&file, "");
    read_group_file(&file, group, "memory.stat");
    uint64_t room = limit + kernel_file_number(&file, names->active_cache) +
                    kernel_file_number(&file, names->inactive_cache);
    return room > usage ? SMALLER(room - usage, limit) : 0;
}

/* A container may be told its group's path on the host, while that group is mounted at the root.
 * Going all the way up covers that too. */
static uint64_t
least_on_the_way_up(Group group)
{
    uint64_t least = UINT64_MAX;
    for (; group.path_length >= 0; group.path_length--) {
        bool is_whole = strchr("/\n", group.path[group.path_length]) != NULL;
        if (is_whole && group.path_length != 1) { /* "/" is the same as "" */
            uint64_t bytes = group_headroom(&group);
            least = SMALLER(least, bytes);
        }
    }
    return least;
}

Headroom
headroom_measure(const char *cgroup_root)
{
    KernelFile file;
    kernel_file_read(&file, "/proc/meminfo");
    uint64_t available = 1024 * kernel_file_number(&file, "MemAvailable:");
    Headroom least = {available ? available : UINT64_MAX, "the machine"};

    kernel_file_read(&file, "/proc/self/cgroup");
    for (size_t index = 0; index < LENGTH_OF(hierarchies); index++) {
        const char *line = strstr(file.text, hierarchies[index].membership);
        const char *path = line ? line + strlen(hierarchies[index].membership) : "";
        uint64_t bytes = least_on_the_way_up(
            (Group){cgroup_root, &hierarchies[index], path, (int)strcspn(path, "\n")});
        if (bytes < least.bytes) {
            least = (Headroom){bytes, "the cgroup"};
        }
    }
    return least;
}

const char *
headroom_cgroup_root(void)
{
    const char *root = getenv("REFSCOPE_CGROUP_ROOT");
    return root ? root : "/sys/fs/cgroup";
}
