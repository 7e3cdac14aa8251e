#include "cpython/leaks/sampling.h"

#include "cpython/capture/capture.h"
#include "cpython/leaks/hidden.h"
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

/* pymalloc gives its figures only in print, with commas. They are 0 under any hook. */
static int64_t
figure_after(const char *report, const char *label)
{
    int64_t figure = 0;
    const char *next = strstr(report, label);
    for (; next != NULL && *next != '\n' && *next != '\0'; next++) {
        figure = Py_ISDIGIT(*next) ? 10 * figure + (*next - '0') : figure;
    }
    return figure;
}

/* pymalloc's arenas and the ledger's tables grow with the most objects that were ever alive, which
 * is no leak. What is really left in the arenas counts as allocated. */
Footprint
measure_footprint(Ledger *ledger)
{
    char report[16384] = "";
    ledger_suspend(ledger);
    FILE *stream = fmemopen(report, sizeof report - 1, "w");
    if (stream != NULL) {
        _PyObject_DebugMallocStats(stream);
        fclose(stream);
    }
    int64_t allocated = figure_after(report, "# bytes in allocated blocks") + usage_malloc_bytes();
    ledger_resume(ledger);
    int64_t high_water = figure_after(report, "bytes/arena") + (int64_t)ledger_own_bytes(ledger);
    return (Footprint){{
        [GAUGE_ALLOCATED] = allocated,
        [GAUGE_MAPPED] = usage_mapped_bytes() - high_water,
        [GAUGE_RESIDENT] = (int64_t)process_memory_use().resident - high_water,
    }};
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
        add_hidden_references(sample, baseline, ledger);
    }
    padding_review(padding, sample);
    return sample;
}
