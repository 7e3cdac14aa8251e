#include "analysis/retained_tree.h"

#include "analysis/path.h"

enum {
    /* A kind of branch may turn up this often on the way down before it counts as recursion. */
    MOST_REPEATS = 2,
    DEEPEST_BRANCH = 64,
};

typedef struct {
    Heap *heap;
    const Snapshot *snapshot;
    const Search *paths;
    Arena *arena, *scratch;
    RetainedTree tree;
    bool *is_absorbed;     /* per object */
    ARRAY(uint64_t) kinds; /* per branch, a hash of what tells it from its siblings */
    Map by_parent_and_kind;
} Folder;

static uint64_t
kind_of(const Snapshot *snapshot, const Branch *branch)
{
    const Type *type = snapshot_type(snapshot, branch->example);
    bool goes_by_name =
        type->role == ROLE_MODULE || type->role == ROLE_CLASS || type->role == ROLE_FRAME;
    const Note *note = goes_by_name ? snapshot_note(snapshot, branch->example) : NULL;
    uint64_t hash = hash_word(UINT64_MAX, (uint64_t)branch->label << 32 | type->name);
    return hash_word(hash, (uint64_t)(note ? note->name : NO_NAME) << 1 | branch->has_label);
}

/* The branch above that a new one of this kind folds back onto, or NO_BRANCH. */
static uint32_t
find_fold(const Folder *folder, uint32_t parent, uint64_t kind)
{
    uint32_t nearest = NO_BRANCH;
    int met = 0, depth = 0;
    for (uint32_t above = parent; above != NO_BRANCH; depth++) {
        if (folder->kinds.items[above] == kind && met++ == 0) {
            nearest = above;
        }
        above = folder->tree.branches.items[above].parent;
    }
    if (met >= MOST_REPEATS) {
        return nearest;
    }
    return depth >= DEEPEST_BRANCH ? parent : NO_BRANCH;
}

static uint32_t
add_branch(Folder *folder, Branch branch, uint64_t kind)
{
    ARRAY_PUSH(folder->scratch, &folder->tree.branches, branch);
    ARRAY_PUSH(folder->scratch, &folder->kinds, kind);
    return (uint32_t)folder->tree.branches.count - 1;
}

static uint32_t
find_branch(Folder *folder, Branch branch)
{
    uint64_t kind = kind_of(folder->snapshot, &branch);
    uint32_t *found = map_slot(&folder->by_parent_and_kind, hash_word(kind, branch.parent));
    if (*found == MAP_ABSENT) {
        *found = find_fold(folder, branch.parent, kind);
    }
    if (*found == NO_BRANCH) {
        *found = add_branch(folder, branch, kind);
    }
    return *found;
}

static void
put(Folder *folder, Node object, uint32_t index, bool is_absorbed)
{
    const Snapshot *snapshot = folder->snapshot;
    Branch *branch = &folder->tree.branches.items[index];
    /* Past the greatest depth, an object may land in a branch of another type. */
    is_absorbed |=
        !snapshot_is_counted(snapshot, object) ||
        snapshot_type(snapshot, object)->name != snapshot_type(snapshot, branch->example)->name;
    branch->count += !is_absorbed;
    branch->bytes += heap_size_of(folder->heap, object);
    folder->tree.branch_of[object] = index;
    folder->is_absorbed[object] = is_absorbed;
}

static void
place_live(Folder *folder, Node object, Node dominator)
{
    const Search *paths = folder->paths;
    Branch branch = {dominator == NO_NODE ? NO_BRANCH : folder->tree.branch_of[dominator], object};
    if (paths->states[object] == SEARCH_REACHED && paths->parents[object] != NO_NODE) {
        Step step = {object, folder->snapshot->labels[paths->edges[object]]};
        bool is_direct = paths->parents[object] == dominator;
        if (is_direct && step_enters_namespace(folder->snapshot, &step)) {
            put(folder, object, branch.parent, true);
            return;
        }
        LabelKind kind = label_kind(step.label);
        branch.has_label = is_direct || kind == LABEL_GLOBAL || kind == LABEL_LOCAL;
        branch.label = branch.has_label ? label_in_general(step.label) : 0;
    }
    put(folder, object, find_branch(folder, branch), false);
}

/* Functions and frames point at a module's globals too, so the module seldom dominates them. */
static void
place_modules(Folder *folder)
{
    const uint32_t *branch_of = folder->tree.branch_of;
    ARRAY_EACH (module, heap_modules(folder->heap)) {
        if (branch_of[*module] != NO_BRANCH) {
            continue;
        }
        place_live(folder, *module, NO_NODE);
        Edge edge;
        Node globals = heap_globals_of(folder->heap, *module, &edge);
        if (globals != NO_NODE && branch_of[globals] == NO_BRANCH) {
            put(folder, globals, branch_of[*module], true);
        }
    }
}

static void
place_all(Folder *folder)
{
    const Dominators *dominators = heap_dominators(folder->heap);
    const uint32_t *branch_of = folder->tree.branch_of;
    uint32_t object_count = folder->snapshot->object_count;
    uint32_t garbage = add_branch(folder, (Branch){NO_BRANCH, NO_NODE}, 0);
    place_modules(folder);
    for (uint32_t index = 0; index < dominators->reached_count; index++) {
        Node object = dominators->order[index];
        if (object < object_count && branch_of[object] == NO_BRANCH) {
            place_live(folder, object, dominators->immediate[object]);
        }
    }
    for (Node object = 0; object < object_count; object++) {
        if (branch_of[object] == NO_BRANCH) {
            put(folder, object, find_branch(folder, (Branch){garbage, object}), false);
        }
    }
}

/* Sorts pointers, whose order keeps a parent before a child of the same total. */
static int
by_total(const void *left, const void *right)
{
    const Branch *first = *(const Branch *const *)left, *second = *(const Branch *const *)right;
    return first->total != second->total ? COMPARE(second->total, first->total)
                                         : COMPARE(first, second);
}

static RetainedTree
total_and_sort(const Folder *folder)
{
    Branch *branches = folder->tree.branches.items;
    size_t count = folder->tree.branches.count;
    const Branch **sorted = ALLOCATE(folder->scratch, const Branch *, count);
    for (size_t index = count; index-- > 0;) {
        Branch *branch = &branches[index];
        branch->total += branch->bytes;
        if (branch->parent != NO_BRANCH) {
            branches[branch->parent].total += branch->total;
        }
        sorted[index] = branch;
    }
    qsort(sorted, count, sizeof(const Branch *), by_total);

    RetainedTree tree = {.branch_of = folder->tree.branch_of};
    uint32_t *ranks = ALLOCATE(folder->scratch, uint32_t, count);
    for (uint32_t rank = 0; rank < count; rank++) {
        Branch branch = *sorted[rank];
        ranks[sorted[rank] - branches] = rank;
        branch.parent = branch.parent == NO_BRANCH ? NO_BRANCH : ranks[branch.parent];
        ARRAY_PUSH(folder->arena, &tree.branches, branch);
    }
    for (Node object = 0; object < folder->snapshot->object_count; object++) {
        tree.branch_of[object] =
            folder->is_absorbed[object] ? NO_BRANCH : ranks[tree.branch_of[object]];
    }
    return tree;
}

RetainedTree
analyse_retained_tree(Heap *heap, Arena *arena)
{
    uint32_t object_count = heap->snapshot->object_count;
    Folder folder = {heap, heap->snapshot, heap_paths(heap), arena, arena_new(arena)};
    folder.by_parent_and_kind = (Map){.arena = folder.scratch};
    folder.is_absorbed = ALLOCATE(folder.scratch, bool, object_count);
    folder.tree.branch_of = ALLOCATE(arena, uint32_t, object_count);
    memset(folder.tree.branch_of, 0xFF, object_count * sizeof(uint32_t));
    place_all(&folder);
    RetainedTree tree = total_and_sort(&folder);
    arena_destroy(folder.scratch);
    return tree;
}
