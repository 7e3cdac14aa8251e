#include "cpython/leaks/sampling.h"

#include "cpython/capture/capture.h"
#include "cpython/tracing/versions.h"
#include "platform/process.h"
#include "platform/usage.h"

/* Every version exports it, each from a different internal header. */
PyAPI_FUNC(int) _PyObject_DebugMallocStats(FILE *out); // NOLINT(bugprone-reserved-identifier)

void
settle_heap(void)
{
    PyType_ClearCache();
    bool was_enabled = PyGC_Enable();
    PyGC_Collect();
    if (!was_enabled) {
        PyGC_Disable();
    }
}

/* pymalloc gives this figure only in print, with commas. It is 0 under any hook. */
static int64_t
pymalloc_bytes(void)
{
    char report[16384] = "";
    FILE *stream = fmemopen(report, sizeof report - 1, "w");
    if (stream != NULL) {
        _PyObject_DebugMallocStats(stream);
        fclose(stream);
    }
    int64_t bytes = 0;
    const char *next = strstr(report, "# bytes in allocated blocks");
    for (; next != NULL && *next != '\n' && *next != '\0'; next++) {
        bytes = Py_ISDIGIT(*next) ? 10 * bytes + (*next - '0') : bytes;
    }
    return bytes;
}

Footprint
measure_footprint(Ledger *ledger)
{
    ledger_suspend(ledger);
    int64_t small_blocks = pymalloc_bytes();
    ledger_resume(ledger);
    return (Footprint){small_blocks + usage_malloc_bytes(), (int64_t)process_memory_use().resident};
}

/* The operation may be held by refscope's frames alone, and its leaks count all the same. On 3.11
 * even None has a count to check. */
static void
clear_exemptions(Snapshot *snapshot)
{
    const uint8_t exemptions = OBJECT_OURS | (PYTHON_AT_LEAST(12) ? 0 : OBJECT_IMMORTAL);
    for (Node object = 0; object < snapshot->object_count; object++) {
        snapshot->flags[object] &= (uint8_t)~exemptions;
    }
}

/* ---- References that an extension's type does not report ---- */

typedef struct {
    Sample *sample;
    const Sample *baseline;
    Map explained; /* by target */
    ARRAY(HiddenReference) found;
} Scan;

static bool
has_reference_to(const Snapshot *snapshot, Node source, Node target)
{
    EACH_REFERENCE (edge, snapshot, source) {
        if (snapshot->targets[edge] == target) {
            return true;
        }
    }
    return false;
}

/* A pointer may be borrowed, so it is believed only while there is a new surplus to explain. */
static void
consider_pointer(Scan *scan, Node source, Node target)
{
    const Sample *sample = scan->sample;
    Node earlier = sample_is_young(sample, target)
                       ? NO_NODE
                       : sample_find(scan->baseline, sample->snapshot->addresses[target]);
    int64_t unexplained = sample->surpluses[target] -
                          (earlier == NO_NODE ? 0 : LARGER(scan->baseline->surpluses[earlier], 0));
    if (unexplained <= 0 || has_reference_to(sample->snapshot, source, target)) {
        return;
    }
    uint32_t *explained = map_slot(&scan->explained, target);
    *explained = *explained == MAP_ABSENT ? 0 : *explained;
    if (*explained < unexplained) {
        ++*explained;
        ARRAY_PUSH(sample->snapshot->arena, &scan->found, (HiddenReference){source, target});
    }
}

static void
scan_fields(Scan *scan, Node source, const Block *block)
{
    char *object = (char *)(uintptr_t)scan->sample->snapshot->addresses[source];
    const PyTypeObject *type = Py_TYPE((PyObject *)object);
    Py_ssize_t size = SMALLER(type->tp_basicsize, block->start + block->size - object);
    for (Py_ssize_t offset = sizeof(PyObject); offset + SIZEOF_VOID_P <= size;
         offset += SIZEOF_VOID_P) {
        Node target = sample_find(scan->sample, *(uintptr_t *)(object + offset));
        if (target != NO_NODE && target != source && offset != type->tp_weaklistoffset) {
            consider_pointer(scan, source, target);
        }
    }
}

/* Without these, what a type with no tp_traverse holds would pass for an orphan or a leaked
 * reference, and a cycle through it would not be seen. */
static void
add_hidden_references(Sample *sample, const Ledger *ledger, const Sample *baseline)
{
    const Snapshot *snapshot = sample->snapshot;
    Scan scan = {sample, baseline, {.arena = snapshot->arena}};
    for (Node object = 0; object < snapshot->object_count; object++) {
        Role role = snapshot_role(snapshot, object);
        if (sample_is_young(sample, object) &&
            (role == ROLE_INSTANCE || role == ROLE_MACHINERY || role == ROLE_EXCEPTION)) {
            scan_fields(&scan, object, ledger_block_of(ledger, snapshot->addresses[object]));
        }
    }
    if (scan.found.count > 0) {
        sample_add_references(sample, scan.found.items, scan.found.count);
        sample_finish(sample);
    }
}

Sample *
take_sample(Arena *arena, Padding *padding, Ledger *ledger, const Sample *baseline, Error *error)
{
    Objects objects = {0};
    if (ledger != NULL && !ledger_list_objects(ledger, arena, &objects, error)) {
        return NULL;
    }
    size_t young_count = objects.count;
    padding_list_objects(padding, arena, &objects);
    CaptureOptions options = {.also = objects.items, .also_count = objects.count};
    Snapshot *snapshot = capture_heap(arena, &options, error);
    if (snapshot == NULL) {
        return NULL;
    }
    clear_exemptions(snapshot);
    Sample *sample = sample_new(snapshot);
    for (size_t index = 0; index < young_count; index++) {
        uintptr_t address = (uintptr_t)objects.items[index];
        sample->births[sample_find(sample, address)] = ledger_block_of(ledger, address)->birth;
    }
    padding_discount(padding, sample);
    sample_finish(sample);
    if (ledger != NULL) {
        add_hidden_references(sample, ledger, baseline);
    }
    padding_review(padding, sample);
    return sample;
}
