/* DevTools works out distances, dominators and retained sizes for itself. This file gives it a
 * graph in which they come out as they do in refscope: only references that hold are strong, and
 * what is garbage holds nothing that is alive.
 *
 * The nodes are the groups below, then the snapshot's rows, then pieces: a size there has 32 bits,
 * so a larger object owns extra nodes that carry the rest. Nodes and edges are flat runs of
 * numbers, the edges in the order of their nodes. */
#include "report/devtools.h"

#include "analysis/path.h"
#include "report/json.h"

/* V8's lists. The header names them in this order. */
typedef enum {
    NODE_OBJECT = 3,
    NODE_CLOSURE = 5,
    NODE_NATIVE = 8,
    NODE_SYNTHETIC = 9,
} NodeType;

typedef enum {
    EDGE_ELEMENT = 1,
    EDGE_PROPERTY = 2,
    EDGE_INTERNAL = 3,
    EDGE_WEAK = 6,
} EdgeType;

static const char meta[] =
    "{\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\",\"detachedness\"],"
    "\"node_types\":[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\",\"regexp\","
    "\"number\",\"native\",\"synthetic\",\"concatenated string\",\"sliced string\",\"symbol\","
    "\"bigint\"],\"string\",\"number\",\"number\",\"number\",\"number\"],"
    "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"
    "\"edge_types\":[[\"context\",\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\","
    "\"weak\"],\"string_or_number\",\"node\"],"
    "\"location_fields\":[\"object_index\",\"script_id\",\"line\",\"column\"]}";

enum {
    NODE_FIELD_COUNT = 6,
};

#define LARGEST_PIECE ((uint64_t)UINT32_MAX)

typedef enum {
    GROUP_TOP,
    GROUP_IMMORTAL,
    GROUP_HELD_FROM_C,
    GROUP_GARBAGE,
    GROUP_COUNT,
} Group;

typedef struct {
    Heap *heap;
    const Snapshot *snapshot;
    Arena *arena;
    Output *output;
    Nodes members[GROUP_COUNT]; /* as DevTools' nodes */
    uint64_t piece_count;
    Names strings;
    Map string_by_key;
    Output buffer;
    uint64_t records; /* in the run being written */
} Exporter;

static uint64_t
pieces_of(const Exporter *exporter, Node row)
{
    uint64_t size = heap_size_of(exporter->heap, row);
    return size > LARGEST_PIECE ? (size - 1) / LARGEST_PIECE : 0;
}

static void
add_member(Exporter *exporter, Group group, Node row)
{
    ARRAY_PUSH(exporter->arena, &exporter->members[group], GROUP_COUNT + row);
}

/* Just enough of the garbage to reach the rest, so that it keeps its own structure. */
static void
find_garbage_entries(Exporter *exporter)
{
    Search search = search_new(exporter->arena, heap_owned_graph(exporter->heap));
    for (Node row = 0; row < exporter->snapshot->object_count; row++) {
        search.states[row] = heap_is_alive(exporter->heap, row) ? SEARCH_BLOCKED : SEARCH_UNSEEN;
    }
    for (Node row = 0; row < exporter->snapshot->object_count; row++) {
        if (search.states[row] == SEARCH_UNSEEN) {
            add_member(exporter, GROUP_GARBAGE, row);
            search_start(&search, row);
            search_run(&search);
        }
    }
}

/* DevTools prefers paths from those children of the top that are not synthetic: here, modules and
 * frames. */
static void
find_members(Exporter *exporter)
{
    for (Node group = GROUP_TOP + 1; group < GROUP_COUNT; group++) {
        ARRAY_PUSH(exporter->arena, &exporter->members[GROUP_TOP], group);
    }
    ARRAY_EACH (module, heap_modules(exporter->heap)) {
        add_member(exporter, GROUP_TOP, *module);
    }
    ARRAY_EACH (root, heap_named_roots(exporter->heap)) {
        add_member(exporter, GROUP_TOP, *root);
    }
    ARRAY_EACH (root, heap_unnamed_roots(exporter->heap)) {
        bool is_immortal = exporter->snapshot->flags[*root] & OBJECT_IMMORTAL;
        add_member(exporter, is_immortal ? GROUP_IMMORTAL : GROUP_HELD_FROM_C, *root);
    }
    find_garbage_entries(exporter);
}

static void
write_record(Exporter *exporter, const uint64_t *fields, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (index > 0 || exporter->records++ > 0) {
            output_character(exporter->output, ',');
        }
        output_integer(exporter->output, (int64_t)fields[index]);
    }
    output_character(exporter->output, '\n');
}

/* V8 gives odd ids to the objects of its own heap. */
static void
write_node(Exporter *exporter, NodeType type, Name name, uint64_t size, uint64_t edge_count)
{
    const uint64_t fields[NODE_FIELD_COUNT] = {type, name, 2 * exporter->records + 1, size,
                                               edge_count};
    write_record(exporter, fields, LENGTH_OF(fields));
}

static void
write_edge(Exporter *exporter, EdgeType type, uint32_t name_or_index, uint64_t target)
{
    const uint64_t fields[] = {type, name_or_index, target * NODE_FIELD_COUNT};
    write_record(exporter, fields, LENGTH_OF(fields));
}

/* DevTools counts objects by name. So only what is one of a kind goes by its own, and functions,
 * which it counts together whatever they are called. */
static Name
name_of_row(Exporter *exporter, Node row)
{
    const Snapshot *snapshot = exporter->snapshot;
    const Type *type = snapshot_type(snapshot, row);
    if (type->role == ROLE_MODULE || type->role == ROLE_CLASS ||
        snapshot->flags[row] & OBJECT_ROOT) {
        exporter->buffer.length = 0;
        path_write_object(snapshot, row, &exporter->buffer);
        return names_add_text(&exporter->strings, output_collected(&exporter->buffer));
    }
    const Note *note = type->role == ROLE_FUNCTION ? snapshot_note(snapshot, row) : NULL;
    Name name = note ? note->name : type->name;
    Name *string = map_slot(&exporter->string_by_key, (uint64_t)1 << 32 | name);
    if (*string == MAP_ABSENT) {
        *string = names_add_text(&exporter->strings, snapshot_text(snapshot, name));
    }
    return *string;
}

static NodeType
type_of_row(const Snapshot *snapshot, Node row)
{
    Role role = snapshot_role(snapshot, row);
    if (snapshot->flags[row] & OBJECT_ROOT && role != ROLE_FRAME && role != ROLE_MODULE) {
        return NODE_SYNTHETIC;
    }
    return role == ROLE_FUNCTION && snapshot_note(snapshot, row) ? NODE_CLOSURE : NODE_OBJECT;
}

static void
write_nodes(Exporter *exporter)
{
    static const char *const titles[GROUP_COUNT] = {"", "(immortal)", "(held from C)", "(garbage)"};
    const Snapshot *snapshot = exporter->snapshot;
    for (int group = 0; group < GROUP_COUNT; group++) {
        Name name = names_add_text(&exporter->strings, titles[group]);
        write_node(exporter, NODE_SYNTHETIC, name, 0, exporter->members[group].count);
    }
    for (Node row = 0; row < snapshot->object_count; row++) {
        uint64_t pieces = pieces_of(exporter, row);
        write_node(exporter, type_of_row(snapshot, row), name_of_row(exporter, row),
                   heap_size_of(exporter->heap, row) - pieces * LARGEST_PIECE,
                   snapshot->first_reference[row + 1] - snapshot->first_reference[row] + pieces);
    }
    Name name = names_add_text(&exporter->strings, "(part of an object over 4 GB)");
    for (uint64_t piece = 0; piece < exporter->piece_count; piece++) {
        write_node(exporter, NODE_NATIVE, name, LARGEST_PIECE, 0);
    }
}

/* DevTools supplies an attribute's dot. */
static Name
name_of_label(Exporter *exporter, Label label)
{
    Name *string = map_slot(&exporter->string_by_key, label);
    if (*string == MAP_ABSENT) {
        exporter->buffer.length = 0;
        path_write_label(exporter->snapshot, label, &exporter->buffer);
        const char *text = output_collected(&exporter->buffer);
        *string = names_add_text(&exporter->strings, text + (text[0] == '.'));
    }
    return *string;
}

static void
write_reference(Exporter *exporter, Node source, Edge edge)
{
    Heap *heap = exporter->heap;
    Node target = exporter->snapshot->targets[edge];
    Label label = exporter->snapshot->labels[edge];
    LabelKind kind = label_kind(label);
    bool holds = heap_reference_holds(heap, source, edge) &&
                 (heap_is_alive(heap, source) || !heap_is_alive(heap, target));
    if (holds && kind == LABEL_INDEX) {
        write_edge(exporter, EDGE_ELEMENT, label_operand(label), GROUP_COUNT + (uint64_t)target);
        return;
    }
    EdgeType type = kind == LABEL_OPAQUE || kind == LABEL_INTERNAL ? EDGE_INTERNAL : EDGE_PROPERTY;
    Name name = name_of_label(exporter, kind == LABEL_OPAQUE ? label_in_general(label) : label);
    write_edge(exporter, holds ? type : EDGE_WEAK, name, GROUP_COUNT + (uint64_t)target);
}

static void
write_edges(Exporter *exporter)
{
    const Snapshot *snapshot = exporter->snapshot;
    for (int group = 0; group < GROUP_COUNT; group++) {
        const Nodes *members = &exporter->members[group];
        for (uint32_t index = 0; index < members->count; index++) {
            write_edge(exporter, EDGE_ELEMENT, index + 1, members->items[index]);
        }
    }
    Name rest = names_add_text(&exporter->strings, "rest");
    uint64_t next_piece = GROUP_COUNT + (uint64_t)snapshot->object_count;
    for (Node row = 0; row < snapshot->object_count; row++) {
        EACH_REFERENCE (edge, snapshot, row) {
            write_reference(exporter, row, edge);
        }
        for (uint64_t left = pieces_of(exporter, row); left > 0; left--) {
            write_edge(exporter, EDGE_INTERNAL, rest, next_piece++);
        }
    }
}

static void
write_header(Exporter *exporter)
{
    const Snapshot *snapshot = exporter->snapshot;
    for (Node row = 0; row < snapshot->object_count; row++) {
        exporter->piece_count += pieces_of(exporter, row);
    }
    size_t node_count = GROUP_COUNT + exporter->piece_count + snapshot->object_count;
    size_t edge_count = exporter->piece_count + snapshot->reference_count;
    for (int group = 0; group < GROUP_COUNT; group++) {
        edge_count += exporter->members[group].count;
    }
    output_format(exporter->output,
                  "{\"snapshot\":{\"meta\":%s,\"node_count\":%zu,\"edge_count\":%zu,"
                  "\"trace_function_count\":0},\n",
                  meta, node_count, edge_count);
}

void
heap_write_devtools(Output *output, Heap *heap)
{
    Exporter exporter = {heap, heap->snapshot, arena_new(heap->arena), output};
    exporter.string_by_key.arena = exporter.buffer.arena = exporter.arena;
    names_init(&exporter.strings, exporter.arena);
    find_members(&exporter);

    write_header(&exporter);
    output_text(output, "\"nodes\":[");
    write_nodes(&exporter);
    output_text(output, "],\n\"edges\":[");
    exporter.records = 0;
    write_edges(&exporter);
    output_text(output, "],\n\"locations\":[],\n");

    Json json = {.output = output};
    json_begin_array(&json, "strings");
    ARRAY_EACH (text, &exporter.strings.texts) {
        json_string(&json, NULL, *text);
    }
    json_end_array(&json);
    output_text(output, "}\n");
    arena_destroy(exporter.arena);
}
