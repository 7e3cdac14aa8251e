#include "analysis/hotspots.h"

enum {
    MANY = 10,
};

/* What is known about a shape while choosing. */
typedef struct {
    int64_t fewest, most; /* objects in any shape down its chain of heavy children */
    int64_t chosen_bytes; /* in chosen shapes at or below it */
    bool is_covered;      /* by a pile at or above it */
} Standing;

typedef struct {
    const Shapes *shapes;
    const Weight *weights;
    Standing *standings;
} Tree;

typedef struct {
    int64_t total;
    uint32_t shape;
} Choice;

bool
is_user_instance(const Snapshot *snapshot, Node object)
{
    const Type *type = snapshot_type(snapshot, object);
    return type->role == ROLE_INSTANCE && type->object != NO_NODE &&
           snapshot->flags[type->object] & OBJECT_USER_CODE;
}

Weight *
shapes_weigh(Shapes *shapes)
{
    const Snapshot *snapshot = shapes->heap->snapshot;
    for (Node object = 0; object < snapshot->object_count; object++) {
        shape_of(shapes, object);
    }
    Weight *weights = ALLOCATE(shapes->arena, Weight, shapes->all.count);
    for (Node object = 0; object < snapshot->object_count; object++) {
        uint32_t shape = shape_of(shapes, object);
        if (snapshot_is_counted(snapshot, object) && !shapes->all.items[shape].is_ours) {
            weights[shape].count += shape_counts_object(shapes, object);
            weights[shape].bytes += (int64_t)snapshot->sizes[object];
        }
    }
    return weights;
}

static uint32_t
parent_of(const Tree *tree, uint32_t shape)
{
    return tree->shapes->all.items[shape].parent;
}

static bool
is_most_of(int64_t part, int64_t whole)
{
    return part > 0 && part > whole / 5 * 3;
}

static void
add_up(const Tree *tree, Weight *weights)
{
    uint32_t count = (uint32_t)tree->shapes->all.count;
    for (uint32_t shape = 0; shape < count; shape++) {
        weights[shape].total = weights[shape].bytes;
        weights[shape].heavy_child = NO_SHAPE;
    }
    for (uint32_t shape = count; shape-- > 0;) {
        Weight *weight = &weights[shape];
        Standing *standing = &tree->standings[shape];
        standing->fewest = standing->most = weight->count;
        if (weight->heavy_child != NO_SHAPE &&
            is_most_of(weights[weight->heavy_child].total, weight->total)) {
            standing->fewest = SMALLER(weight->count, tree->standings[weight->heavy_child].fewest);
            standing->most = LARGER(weight->count, tree->standings[weight->heavy_child].most);
        }
        else {
            weight->heavy_child = NO_SHAPE;
        }
        if (parent_of(tree, shape) != NO_SHAPE) {
            Weight *parent = &weights[parent_of(tree, shape)];
            parent->total += weight->total;
            if (parent->heavy_child == NO_SHAPE ||
                weights[parent->heavy_child].total < weight->total) {
                parent->heavy_child = shape;
            }
        }
    }
}

/* Not a pile if its weight is really that of a few of its members, or of a far larger pile below.
 */
static bool
is_pile(const Tree *tree, uint32_t shape, int64_t least_count)
{
    int64_t count = tree->weights[shape].count;
    const Standing *standing = &tree->standings[shape];
    bool narrows = count >= MANY && standing->fewest > 0 && standing->fewest < count / MANY;
    bool widens = count < MANY && standing->most >= MANY * count;
    return count >= least_count && !narrows && !widens;
}

static bool
is_user_shape(const Tree *tree, uint32_t shape)
{
    return tree->weights[shape].count > 0 &&
           is_user_instance(tree->shapes->heap->snapshot,
                            tree->shapes->all.items[shape].step.object);
}

/* Cache keys and bound methods pile up too, but the user knows them by the objects that they hold.
 */
static uint32_t
best_name_for(const Tree *tree, uint32_t pile)
{
    for (uint32_t shape = pile; shape != NO_SHAPE; shape = tree->weights[shape].heavy_child) {
        if (is_user_shape(tree, shape)) {
            return shape;
        }
    }
    return pile;
}

static int
by_total(const void *left, const void *right)
{
    const Choice *first = left, *second = right;
    return first->total != second->total ? COMPARE(second->total, first->total)
                                         : COMPARE(first->shape, second->shape);
}

typedef ARRAY(Choice) Choices;

static void
choose_piles(const Tree *tree, Choices *choices, int64_t least_count, int64_t least_bytes)
{
    for (uint32_t shape = 0; shape < tree->shapes->all.count; shape++) {
        Standing *standing = &tree->standings[shape];
        uint32_t parent = parent_of(tree, shape);
        standing->is_covered = parent != NO_SHAPE && tree->standings[parent].is_covered;
        if (!standing->is_covered && tree->weights[shape].total >= least_bytes &&
            is_pile(tree, shape, least_count)) {
            uint32_t named = best_name_for(tree, shape);
            standing->is_covered = true;
            standing->chosen_bytes = tree->weights[shape].total;
            ARRAY_PUSH(tree->shapes->arena, choices, (Choice){tree->weights[named].total, named});
        }
    }
}

/* What no pile explains: one large object, or one that holds many small things of all shapes. */
static void
choose_singles(const Tree *tree, Choices *choices, int64_t least_bytes)
{
    for (uint32_t shape = (uint32_t)tree->shapes->all.count; shape-- > 0;) {
        const Weight *weight = &tree->weights[shape];
        Standing *standing = &tree->standings[shape];
        bool is_heavy = standing->chosen_bytes == 0 ? weight->total >= least_bytes
                                                    : weight->bytes >= least_bytes &&
                                                          weight->bytes > standing->chosen_bytes;
        bool is_object = snapshot_is_counted(tree->shapes->heap->snapshot,
                                             tree->shapes->all.items[shape].step.object);
        if (!standing->is_covered && is_heavy && is_object) {
            standing->chosen_bytes = weight->total;
            ARRAY_PUSH(tree->shapes->arena, choices, (Choice){weight->total, shape});
        }
        if (parent_of(tree, shape) != NO_SHAPE &&
            !tree->standings[parent_of(tree, shape)].is_covered) {
            tree->standings[parent_of(tree, shape)].chosen_bytes += standing->chosen_bytes;
        }
    }
}

ShapeList
find_hotspots(const Shapes *shapes, Weight *weights, int64_t least_count, int64_t least_bytes)
{
    Tree tree = {shapes, weights, ALLOCATE(shapes->arena, Standing, shapes->all.count)};
    add_up(&tree, weights);
    Choices choices = {0};
    choose_piles(&tree, &choices, least_count, least_bytes);
    choose_singles(&tree, &choices, least_bytes);
    ARRAY_SORT(&choices, by_total);
    ShapeList chosen = {0};
    ARRAY_EACH (choice, &choices) {
        ARRAY_PUSH(shapes->arena, &chosen, choice->shape);
    }
    return chosen;
}
