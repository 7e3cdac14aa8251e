#include "report/graph_json.h"

#include "report/json.h"

static void
begin_item(Json *json, size_t id, const char *annotation)
{
    json_begin_object(json, NULL);
    json_integer(json, "id", (int64_t)id);
    json_string(json, "annotation", annotation);
}

static void
begin_edge(Json *json, size_t id, const char *annotation, uint32_t tail, uint32_t head)
{
    begin_item(json, id, annotation);
    json_integer(json, "head", head);
    json_integer(json, "tail", tail);
}

void
picture_write_json(Output *output, const Picture *picture)
{
    static const char *const kinds[BOX_KIND_COUNT] = {
        [BOX_OBJECT] = "object",   [BOX_ROOT] = "root",     [BOX_SUBJECT] = "target",
        [BOX_GARBAGE] = "garbage", [BOX_REMARK] = "remark",
    };
    Json json = {.output = output};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "vertices");
    ARRAY_EACH (box, &picture->boxes) {
        begin_item(&json, (size_t)(box - picture->boxes.items), box->title);
        json_string(&json, "kind", kinds[box->kind]);
        json_string(&json, "detail", box->detail);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_begin_array(&json, "edges");
    ARRAY_EACH (arrow, &picture->arrows) {
        begin_edge(&json, (size_t)(arrow - picture->arrows.items), arrow->label, arrow->tail,
                   arrow->head);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

static const char *
kind_of_row(Heap *heap, Node row)
{
    uint8_t flags = heap->snapshot->flags[row];
    if (flags & (OBJECT_OURS | OBJECT_ROOT)) {
        return flags & OBJECT_OURS ? "refscope" : "root";
    }
    return heap_is_alive(heap, row) ? "object" : "garbage";
}

static void
write_rows(Json *json, Heap *heap, Output *buffer)
{
    const Snapshot *snapshot = heap->snapshot;
    json_begin_array(json, "vertices");
    for (Node row = 0; row < snapshot->object_count; row++) {
        buffer->length = 0;
        path_write_object(snapshot, row, buffer);
        begin_item(json, row, output_collected(buffer));
        json_string(json, "kind", kind_of_row(heap, row));
        if (!(snapshot->flags[row] & OBJECT_ROOT)) {
            json_string(json, "type", snapshot_type_name(snapshot, row));
            json_address(json, "address", snapshot->addresses[row]);
            json_integer(json, "bytes", (int64_t)snapshot->sizes[row]);
            json_integer(json, "refcount", snapshot->refcounts[row]);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

static void
write_references(Json *json, const Snapshot *snapshot, Output *buffer)
{
    static const char *const strengths[STRENGTH_COUNT] = {"owned", "borrowed", "weak"};
    json_begin_array(json, "edges");
    for (Node row = 0; row < snapshot->object_count; row++) {
        EACH_REFERENCE (edge, snapshot, row) {
            buffer->length = 0;
            path_write_label(snapshot, snapshot->labels[edge], buffer);
            begin_edge(json, edge, output_collected(buffer), row, snapshot->targets[edge]);
            json_string(json, "strength", strengths[label_strength(snapshot->labels[edge])]);
            json_end_object(json);
        }
    }
    json_end_array(json);
}

void
heap_write_json(Output *output, Heap *heap)
{
    Output buffer = {.arena = output->arena};
    Json json = {.output = output};
    json_begin_object(&json, NULL);
    write_rows(&json, heap, &buffer);
    write_references(&json, heap->snapshot, &buffer);
    json_end_object(&json);
}
