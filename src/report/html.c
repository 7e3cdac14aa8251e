/* The page is src/report/page/ with one JSON value put in. All analysis is done here, in advance.
 *
 * Each list is written most important first, and stops at a number of rows or of bytes, whichever
 * comes first. What follows it says how many rows were left out. */
#include "report/html.h"

#include "analysis/overview.h"
#include "analysis/retained_tree.h"
#include "analysis/survey.h"
#include "analysis/top.h"
#include "report/listing.h"
#include "report/page/page.h"
#include "report/picture.h"

enum {
    MOST_ENTRIES = 8,
    MOST_CYCLES = 8,
    MOST_HOLDERS = 8,
    MOST_BRANCHES = 2000,
    MOST_TYPES = 3000,
    MOST_BYTES_OF_A_LIST = 1800 * 1000,
};

typedef struct {
    Heap *heap;
    Arena *arena;
    Shapes *shapes;
    Json json;
    Output buffer;
} Page;

static void
put_count(Page *page, const char *key, uint64_t count)
{
    json_integer(&page->json, key, (int64_t)count);
}

static void
write_explanation(Page *page, const Explanation *explanation)
{
    json_holders(&page->json, &explanation->why, explanation->why.holders.count);
    put_count(page, "omitted", explanation->omitted);
    json_boolean(&page->json, "exact", explanation->is_exact);
    json_boolean(&page->json, "jointly", explanation->why.shared);
    put_count(page, "garbage", explanation->why.garbage);
}

/* What to call the objects, and whether that is their type or the one object's own name. */
static void
write_names(Page *page, Node example, uint64_t count)
{
    const Snapshot *snapshot = page->heap->snapshot;
    Role role = snapshot_role(snapshot, example);
    json_string(&page->json, "type", snapshot_type_name(snapshot, example));
    if (count <= 1 && (role == ROLE_MODULE || role == ROLE_CLASS || role == ROLE_FRAME)) {
        page->buffer.length = 0;
        path_write_object(snapshot, example, &page->buffer);
        json_string(&page->json, "name", output_collected(&page->buffer));
    }
    put_count(page, "count", count);
    if (!(snapshot->flags[example] & OBJECT_ROOT)) {
        json_address(&page->json, "address", snapshot->addresses[example]);
    }
}

static void
write_entries(Page *page, const Overview *overview)
{
    json_begin_array(&page->json, "entries");
    ARRAY_EACH (entry, &overview->entries) {
        if (entry->objects.count == 0) {
            continue;
        }
        Explanation explanation = {entry->why, true};
        explanation.why.holders.count = SMALLER(entry->why.holders.count, MOST_HOLDERS);
        explanation.omitted = entry->why.holders.count - explanation.why.holders.count;
        json_begin_object(&page->json, NULL);
        write_names(page, entry->objects.items[0], entry->why.objects);
        put_count(page, "retained", entry->why.retained);
        write_explanation(page, &explanation);
        json_end_object(&page->json);
    }
    json_end_array(&page->json);
    put_count(page, "omitted_entries", overview->more_entries);
}

static void
write_overview(Page *page)
{
    const Snapshot *snapshot = page->heap->snapshot;
    Overview overview = analyse_overview(page->heap, page->arena, MOST_ENTRIES);
    json_string(&page->json, "interpreter",
                snapshot_text(snapshot, (Name)snapshot->facts.interpreter));
    json_string(&page->json, "occasion", snapshot_text(snapshot, (Name)snapshot->facts.occasion));
    json_boolean(&page->json, "collector_enabled", snapshot->facts.collector_enabled);
    put_count(page, "resident", snapshot->facts.resident_bytes);
    put_count(page, "objects", overview.totals.objects);
    put_count(page, "bytes", overview.totals.bytes);
    put_count(page, "garbage_bytes", overview.garbage_bytes);
    put_count(page, "held_from_c", overview.audit.held_from_c);
    put_count(page, "deficits", overview.audit.deficits);
    put_count(page, "frozen", overview.frozen);
    write_entries(page, &overview);
    size_t shown = SMALLER(overview.garbage.groups.count, MOST_CYCLES);
    json_cycles(&page->json, &overview.garbage, shown);
    put_count(page, "omitted_cycles", overview.garbage.groups.count - shown);
}

static void
write_branch(Page *page, const Branch *branch, const Explanation *explanation)
{
    Json *json = &page->json;
    json_begin_object(json, NULL);
    json_integer(json, "parent", branch->parent == NO_BRANCH ? -1 : (int64_t)branch->parent);
    if (branch->example == NO_NODE) {
        json_string(json, "name", "garbage");
    }
    else {
        write_names(page, branch->example, branch->count);
    }
    if (branch->has_label) {
        page->buffer.length = 0;
        Step step = {branch->example, branch->label, .varies = true};
        write_step_label(page->heap->snapshot, &step, &page->buffer);
        json_string(json, "label", output_collected(&page->buffer));
    }
    put_count(page, "bytes", branch->bytes);
    put_count(page, "retained", branch->total);
    write_explanation(page, explanation);
    json_end_object(json);
}

static void
write_branches(Page *page)
{
    Arena *scratch = arena_new(page->arena);
    RetainedTree tree = analyse_retained_tree(page->heap, scratch);
    while (tree.branches.count > 0 && tree.branches.items[tree.branches.count - 1].total == 0) {
        tree.branches.count--;
    }
    uint32_t wanted = (uint32_t)SMALLER(tree.branches.count, MOST_BRANCHES);
    const Explanation *explanations =
        survey_groups(page->shapes, scratch, tree.branch_of, wanted, MOST_HOLDERS);
    size_t limit = page->json.output->length + MOST_BYTES_OF_A_LIST;
    uint32_t shown = 0;
    json_begin_array(&page->json, "branches");
    for (; shown < wanted && page->json.output->length < limit; shown++) {
        write_branch(page, &tree.branches.items[shown], &explanations[shown]);
    }
    json_end_array(&page->json);
    put_count(page, "omitted_branches", tree.branches.count - shown);
    arena_destroy(scratch);
}

static int
by_retained(const void *left, const void *right)
{
    const TypeTotal *first = left, *second = right;
    return first->retained != second->retained ? COMPARE(second->retained, first->retained)
                                               : strcmp(first->type, second->type);
}

/* Per object, the row of its type. A row's name is the snapshot's own copy, so its address will do
 * as a key. */
static uint32_t *
find_rows(const Snapshot *snapshot, Arena *arena, const Top *top)
{
    Map row_by_name = {.arena = arena};
    for (uint32_t row = 0; row < top->types.count; row++) {
        *map_slot(&row_by_name, (uintptr_t)top->types.items[row].type) = row;
    }
    uint32_t *row_of = ALLOCATE(arena, uint32_t, snapshot->object_count);
    for (Node object = 0; object < snapshot->object_count; object++) {
        row_of[object] =
            snapshot_is_counted(snapshot, object)
                ? map_get(&row_by_name, (uintptr_t)snapshot_type_name(snapshot, object))
                : NO_GROUP;
    }
    return row_of;
}

static void
write_types(Page *page)
{
    Top top = analyse_top(page->heap, page->arena);
    ARRAY_SORT(&top.types, by_retained);
    uint32_t wanted = (uint32_t)SMALLER(top.types.count, MOST_TYPES);
    const uint32_t *row_of = find_rows(page->heap->snapshot, page->arena, &top);
    const Explanation *explanations =
        survey_groups(page->shapes, page->arena, row_of, wanted, MOST_HOLDERS);
    size_t limit = page->json.output->length + MOST_BYTES_OF_A_LIST;
    uint32_t shown = 0;
    json_begin_array(&page->json, "types");
    for (; shown < wanted && page->json.output->length < limit; shown++) {
        const TypeTotal *row = &top.types.items[shown];
        json_begin_object(&page->json, NULL);
        json_string(&page->json, "type", row->type);
        put_count(page, "count", row->count);
        put_count(page, "bytes", row->bytes);
        put_count(page, "retained", row->retained);
        write_explanation(page, &explanations[shown]);
        json_end_object(&page->json);
    }
    json_end_array(&page->json);
    put_count(page, "omitted_types", top.types.count - shown);
}

void
report_html(Output *output, Heap *heap, const char *title)
{
    Page page = {heap, arena_new(heap->arena), .json = {.output = output}};
    page.buffer.arena = page.arena;
    page.shapes = shapes_new(heap, page.arena, heap_paths(heap), FOLD_EARLY);

    output_text(output, page_before_data);
    json_begin_object(&page.json, NULL);
    json_string(&page.json, "title", title);
    write_overview(&page);
    write_branches(&page);
    write_types(&page);
    json_end_object(&page.json);
    output_text(output, page_after_data);
    arena_destroy(page.arena);
}
