#include "cpython/dump/dump.h"

#include "analysis/heap.h"
#include "cpython/module.h"
#include "platform/file.h"
#include "platform/headroom.h"
#include "platform/process.h"
#include "report/text.h"
#include "snapshot/file.h"

enum {
    /* What capture takes for an object with two references. */
    BYTES_PER_OBJECT = 48 + 2 * 12,
    SMALLEST_OBJECT = 32,
    BYTES_PER_PAGE_TABLE_BYTE = 512,
};

_Static_assert(sizeof(Totals) <= TWIN_RESULT_SIZE, "the twin can hand back its totals");

typedef struct {
    const DumpRequest *request;
    /* The parent's. A twin has neither its number nor, at first, all of its pages. */
    uint64_t process_id;
    MemoryUse memory;
} Dump;

static bool
capture_and_save(Twin *twin, void *context, Error *error)
{
    const Dump *dump = context;
    if (!file_check_writable(dump->request->path, error)) {
        return false;
    }
    use_scratch_allocator();
    Snapshot *snapshot = capture_heap(arena_new(NULL), &dump->request->options, error);
    if (snapshot == NULL) {
        return false;
    }
    snapshot->facts.process_id = dump->process_id;
    snapshot->facts.resident_bytes = dump->memory.resident;
    snapshot->facts.peak_resident_bytes = dump->memory.peak_resident;
    Totals totals = *heap_totals(heap_new(snapshot));
    *(Totals *)twin_result(twin) = totals;
    twin_begin_output(twin);
    return totals.bytes < dump->request->least_bytes ||
           snapshot_save(snapshot, dump->request->path, error);
}

uint64_t
count_blocks(void)
{
    PyObject *function = PySys_GetObject("getallocatedblocks");
    PyObject *count =
        function && PyCFunction_Check(function) ? PyObject_CallNoArgs(function) : NULL;
    long long blocks = count ? PyLong_AsLongLong(count) : 0;
    Py_XDECREF(count);
    PyErr_Clear();
    return (uint64_t)Py_MAX(blocks, 0);
}

static uint64_t
bytes_needed(uint64_t objects, uint64_t resident)
{
    return objects * BYTES_PER_OBJECT + resident / BYTES_PER_PAGE_TABLE_BYTE + TWIN_MEMORY_RESERVE;
}

/* Counting blocks lengthens the pause, so it is left until the worst case does not fit. What the
 * estimate misses, such as pages that the program dirties meanwhile, the twin's keeper catches. */
static bool
check_headroom(uint64_t resident, Error *error)
{
    Headroom headroom = headroom_measure(headroom_cgroup_root());
    uint64_t needed = bytes_needed(resident / SMALLEST_OBJECT, resident);
    if (needed > headroom.bytes) {
        uint64_t blocks = count_blocks();
        needed = bytes_needed(blocks ? blocks : resident / BYTES_PER_OBJECT, resident);
    }
    return needed <= headroom.bytes ||
           FAIL(error, ERROR_UNSUPPORTED,
                "a dump needs about %s of memory, and %s has %s left; make room, or dump earlier",
                readable_size((int64_t)needed).text, headroom.limited_by,
                readable_size((int64_t)headroom.bytes).text);
}

Twin *
dump_start(const DumpRequest *request, Error *error)
{
    Dump dump = {request, process_id(), process_memory_use()};
    if (!require_known_interpreter(error) || !check_headroom(dump.memory.resident, error)) {
        return NULL;
    }
    TwinJob job = request->job;
    job.work = capture_and_save;
    job.context = &dump;
    return twin_start(&job, error);
}

void
dump_unattended(const DumpRequest *request)
{
    Error error;
    Twin *twin = dump_start(request, &error);
    if (twin != NULL) {
        twin_release(twin);
    }
    else {
        request->job.tell(request->job.subject, &error);
    }
}
