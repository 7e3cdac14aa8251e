/* Running the operation again, under a witness, for each finding that a line may be guilty of. */
#include "cpython/leaks/check.h"

#include "cpython/leaks/witness.h"
#include "cpython/tracing/versions.h"
#include "platform/usage.h"

#define WATCHING_SECONDS 0.25

enum {
    MOST_ACCUSED = 12,
    LEAKS_TO_WATCH = 4,
};

typedef struct {
    Finding *finding;
    PyObject *object; /* an old one, or NULL for orphans */
    size_t offset;    /* of an orphan in its block */
    ARRAY(Testimony) testimonies;
} Case;

typedef ARRAY(Case) Cases;

/* This pads the old objects, since the calls for one case could free those of another. */
static Cases
open_cases(Check *check)
{
    Cases cases = {0};
    ARRAY_EACH (finding, &check->leaks->findings) {
        bool falls = finding->kind == LEAK_OVER_RELEASED, is_orphan = finding->kind == LEAK_ORPHAN;
        if (!falls && !is_orphan && finding->kind != LEAK_REFERENCE) {
            continue;
        }
        PyObject *object = (PyObject *)check->latest->snapshot->addresses[finding->example];
        if (!is_orphan) {
            padding_add(&check->padding, check->latest, finding->example, falls);
        }
        if (cases.count == MOST_ACCUSED) {
            finding->missing = "only the first dozen findings are watched";
            continue;
        }
        Case opened = {finding, is_orphan ? NULL : object, type_preheader_size(Py_TYPE(object))};
        ARRAY_PUSH(check->arena, &cases, opened);
    }
    return cases;
}

/* Enough for the leak to happen a few times. */
static int64_t
calls_to_watch(double per_call)
{
    return (int64_t)(LEAKS_TO_WATCH / SMALLER(per_call, 1) + 0.5);
}

/* What leaked is reckoned from the rate, as the count also moves with what correct code keeps. */
static bool
watch_old_object(Check *check, Case *watched)
{
    const Finding *finding = watched->finding;
    bool falls = finding->kind == LEAK_OVER_RELEASED;
    double per_call = finding->per_call / (double)finding->objects, start = usage_clock();
    int64_t calls = 0;
    witness_watch(check->witness, watched->object, falls);
    do {
        if (!check_call(check, BATCH_COUNT)) {
            return false;
        }
        calls++;
    } while (calls < calls_to_watch(per_call) && !witness_is_full(check->witness) &&
             usage_clock() - start < WATCHING_SECONDS * ((double)calls * per_call < 1 ? 16 : 1));
    settle_heap();
    Testimony testimony = witness_finish(check->witness);
    testimony.leaked = (falls ? -1 : 1) * LARGER((int64_t)((double)calls * per_call + 0.5), 1);
    ARRAY_PUSH(check->arena, &watched->testimonies, testimony);
    return true;
}

/* Not every object from a birthplace need leak. One is taken to have leaked if it outlives the next
 * call, in which its holder may yet be overwritten or freed. */
static bool
watch_newborn(Check *check, Case *watched, Birthplace birthplace)
{
    Witness *witness = check->witness;
    double start = usage_clock();
    for (int64_t tries = calls_to_watch(watched->finding->per_call); tries > 0; tries--) {
        witness_await(witness, birthplace, watched->offset);
        if (!check_call(check, BATCH_COUNT) ||
            (witness_has_subject(witness) && !check_call(check, BATCH_COUNT))) {
            return false;
        }
        if (witness_has_subject(witness)) {
            settle_heap();
        }
        Testimony testimony = witness_finish(witness);
        if (witness_has_subject(witness)) {
            testimony.leaked = 1;
            testimony.python.count = 0; /* the birthplace says as much */
            ARRAY_PUSH(check->arena, &watched->testimonies, testimony);
            break;
        }
        if (usage_clock() - start > 4 * WATCHING_SECONDS) {
            break;
        }
    }
    return true;
}

static bool
watch_case(Check *check, Case *watched)
{
    if (watched->object != NULL) {
        return watch_old_object(check, watched);
    }
    const Birthplaces *birthplaces = &watched->finding->birthplaces;
    for (int index = 0; index < birthplaces->count; index++) {
        if (!watch_newborn(check, watched, birthplaces->items[index])) {
            return false;
        }
    }
    return true;
}

static bool
watch_cases(Check *check, const Cases *cases)
{
    Error refusal;
    check->witness =
        witness_new(&check->log, check->locator, check->ledger, &check->padding, &refusal);
    ARRAY_EACH (watched, cases) {
        if (check->witness == NULL) {
            watched->finding->missing =
                arena_copy_text(check->arena, refusal.message, strlen(refusal.message));
        }
        else if (!watch_case(check, watched)) {
            return false;
        }
    }
    witness_dismiss(check->witness);
    check->witness = NULL;
    return true;
}

/* All at once, since a batch of addresses costs the same as one. */
static void
look_up_symbols(TraceLog *log, const Cases *cases)
{
    ARRAY_EACH (watched, cases) {
        ARRAY_EACH (testimony, &watched->testimonies) {
            blame_will_need_testimony(log, testimony);
        }
        for (int index = 0; index < watched->finding->birthplaces.count; index++) {
            blame_will_need(log, watched->finding->birthplaces.items[index].place);
        }
    }
    trace_log_symbolise(log);
}

bool
check_accuse(Check *check)
{
    Cases cases = open_cases(check);
    if (cases.count > 0 && !watch_cases(check, &cases)) {
        return false;
    }
    look_up_symbols(&check->log, &cases);
    ARRAY_EACH (watched, &cases) {
        Finding *finding = watched->finding;
        ARRAY_EACH (testimony, &watched->testimonies) {
            blame_testimony(finding, testimony, &check->log);
        }
        for (int index = 0; index < finding->birthplaces.count; index++) {
            blame_birthplace(finding, finding->birthplaces.items[index].place, &check->log);
        }
        blame_explain_gaps(finding, &check->log);
    }
    return true;
}
