/* A file may hold any snapshot that passes validation, however unlike a real heap. Every export
 * must survive those, and the retained tree must still account for each byte once. */
#include "check.h"

#include "analysis/retained_tree.h"
#include "report/devtools.h"
#include "report/graph_json.h"
#include "report/html.h"
#include "snapshot/validate.h"

static Label
random_label(uint64_t *seed)
{
    Label label = label_new(random_below(seed, LABEL_KIND_COUNT), random_below(seed, 4));
    bool is_owned = random_below(seed, 8) > 0;
    return is_owned ? label : label_with_strength(label, random_below(seed, STRENGTH_COUNT));
}

static void
add_random_object(Snapshot *snapshot, uint64_t *seed, uint32_t count)
{
    Node object = snapshot_add_object(snapshot, random_below(seed, 1000));
    snapshot->type_indexes[object] = random_below(seed, (uint32_t)snapshot->types.count);
    snapshot->sizes[object] = random_below(seed, 8) ? UINT64_C(1) << random_below(seed, 35) : 0;
    snapshot->refcounts[object] = random_below(seed, 6) == 0;
    uint32_t flags = random_below(seed, 4) ? 0 : random_below(seed, 256) & ~OBJECT_TRACKING_MASK;
    snapshot->flags[object] = (uint8_t)(flags | random_below(seed, FROZEN + 1));
    for (uint32_t left = random_below(seed, 4); left > 0; left--) {
        snapshot_add_reference(snapshot, random_below(seed, count), random_label(seed));
    }
    snapshot_end_references(snapshot, object);
    if (random_below(seed, 3) == 0) {
        snapshot_add_note(snapshot,
                          (Note){object, random_below(seed, 4), random_below(seed, 4), 1});
    }
}

static Heap *
random_heap(Arena *arena, uint64_t seed)
{
    static const char *const names[] = {MODULES_ROOT_NAME, "dict", "</script>\xff\n", ""};
    Snapshot *snapshot = snapshot_new(arena);
    for (uint32_t index = 0; index < 2 * ROLE_COUNT; index++) {
        snapshot_add_type(snapshot, names[index % LENGTH_OF(names)],
                          random_below(&seed, ROLE_COUNT));
    }
    uint32_t count = random_below(&seed, 40);
    for (uint32_t index = 0; index < count; index++) {
        add_random_object(snapshot, &seed, count);
    }
    CHECK(snapshot_flaw(snapshot) == NULL);
    return heap_new(snapshot);
}

static void
check_retained_tree(Heap *heap, Arena *arena)
{
    RetainedTree tree = analyse_retained_tree(heap, arena);
    uint64_t outermost = 0, own = 0;
    for (uint32_t index = 0; index < tree.branches.count; index++) {
        const Branch *branch = &tree.branches.items[index];
        CHECK(branch->parent == NO_BRANCH || branch->parent < index);
        outermost += branch->parent == NO_BRANCH ? branch->total : 0;
        own += branch->bytes;
    }
    CHECK(outermost == heap_totals(heap)->bytes && own == outermost);
}

static void
check_picture(const Picture *picture, Output *output)
{
    ARRAY_EACH (arrow, &picture->arrows) {
        CHECK(arrow->head < picture->boxes.count && arrow->tail < picture->boxes.count);
    }
    picture_write_json(output, picture);
    CHECK(strchr(output_collected(output), '<') == NULL);
    picture_write_dot(output, picture);
    output->length = 0;
}

static void
check_exports(Heap *heap, Arena *arena)
{
    Output output = {.arena = arena};
    heap_write_json(&output, heap);
    heap_write_devtools(&output, heap);
    Cycles cycles = analyse_cycles(heap, arena, CYCLES_ALL);
    Picture picture = picture_of_cycles(heap, arena, &cycles, 2);
    check_picture(&picture, &output);

    Target target;
    Error error;
    if (find_target(heap, arena, "dict", &target, &error)) {
        Why why = analyse_why(heap, arena, &target.objects);
        picture = picture_of_holders(heap, arena, &target, &why, 0);
        check_picture(&picture, &output);
    }
    report_html(&output, heap, "title");
    CHECK(strstr(output_collected(&output), "\xff") == NULL);
}

int
main(void)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        Arena *arena = arena_new(NULL);
        Heap *heap = random_heap(arena, seed);
        check_retained_tree(heap, arena);
        check_exports(heap, arena);
        arena_destroy(arena);
    }
    return 0;
}
