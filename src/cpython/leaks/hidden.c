#include "cpython/leaks/hidden.h"

#include "platform/peek.h"

enum {
    /* An instance, its C++ object, and the buffer of a vector in that. */
    DEEPEST_BLOCK = 2,
    LONGEST_BLOCK = 128, /* in words */
    MOST_PEEKS_PER_OBJECT = 32,
};

typedef struct {
    Sample *sample;
    Arena *arena;
    Map unexplained; /* by address: how many references to the object are yet to be found */
    int64_t unexplained_total;
    Node source;
    int peeks_left;
    ARRAY(HiddenReference) found;
} Scan;

static void
find_unexplained(Scan *scan, const Sample *baseline)
{
    const Sample *sample = scan->sample;
    for (Node object = 0; object < sample->snapshot->object_count; object++) {
        uint64_t address = sample->snapshot->addresses[object];
        int64_t surplus = sample->surpluses[object];
        if (surplus > 0 && !sample_is_young(sample, object)) {
            Node earlier = sample_find(baseline, address);
            surplus -= earlier == NO_NODE ? 0 : LARGER(baseline->surpluses[earlier], 0);
        }
        if (surplus > 0) {
            *map_slot(&scan->unexplained, address) = (uint32_t)surplus;
            scan->unexplained_total += surplus;
        }
    }
}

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

static void
consider_reference(Scan *scan, Node target)
{
    const Snapshot *snapshot = scan->sample->snapshot;
    uint32_t left = map_get(&scan->unexplained, snapshot->addresses[target]);
    if (left != MAP_ABSENT && left > 0 && target != scan->source &&
        !has_reference_to(snapshot, scan->source, target)) {
        *map_slot(&scan->unexplained, snapshot->addresses[target]) = left - 1;
        scan->unexplained_total--;
        ARRAY_PUSH(scan->arena, &scan->found, (HiddenReference){scan->source, target});
    }
}

/* Recurses no deeper than DEEPEST_BLOCK. */
static void
scan_word(Scan *scan, uintptr_t word, int depth)
{
    Node target = sample_find(scan->sample, word);
    if (target != NO_NODE) {
        consider_reference(scan, target);
    }
    else if (word != 0 && depth < DEEPEST_BLOCK && scan->peeks_left-- > 0) {
        uintptr_t words[LONGEST_BLOCK];
        size_t count = peek_malloc_block(word, words, LONGEST_BLOCK);
        for (size_t index = 0; index < count; index++) {
            scan_word(scan, words[index], depth + 1);
        }
    }
}

/* The interpreter's own types have their references in their fields, if anywhere. A smart pointer
 * often lies beside the plain one, so a word that repeats the last is passed over. */
static void
scan_fields(Scan *scan, const Block *block, bool looks_beyond)
{
    char *object = (char *)(uintptr_t)scan->sample->snapshot->addresses[scan->source];
    const PyTypeObject *type = Py_TYPE((PyObject *)object);
    Py_ssize_t size = SMALLER(type->tp_basicsize, block->start + block->size - object);
    scan->peeks_left = looks_beyond ? MOST_PEEKS_PER_OBJECT : 0;
    for (Py_ssize_t offset = sizeof(PyObject); offset + SIZEOF_VOID_P <= size;
         offset += SIZEOF_VOID_P) {
        const uintptr_t *word = (uintptr_t *)(object + offset);
        bool repeats = word[0] == word[-1] && sample_find(scan->sample, *word) == NO_NODE;
        if (offset != type->tp_weaklistoffset && !repeats) {
            scan_word(scan, *word, 0);
        }
    }
}

void
add_hidden_references(Sample *sample, const Sample *baseline, const Ledger *ledger)
{
    const Snapshot *snapshot = sample->snapshot;
    Scan scan = {sample, snapshot->arena, {.arena = snapshot->arena}};
    find_unexplained(&scan, baseline);
    for (; scan.source < snapshot->object_count && scan.unexplained_total > 0; scan.source++) {
        Role role = snapshot_role(snapshot, scan.source);
        if (sample_is_young(sample, scan.source) &&
            (role == ROLE_INSTANCE || role == ROLE_MACHINERY || role == ROLE_EXCEPTION)) {
            const Block *block = ledger_block_of(ledger, snapshot->addresses[scan.source]);
            scan_fields(&scan, block, role == ROLE_INSTANCE);
        }
    }
    if (scan.found.count > 0) {
        sample_add_references(sample, scan.found.items, scan.found.count);
        sample_finish(sample);
    }
}
