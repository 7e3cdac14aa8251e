#include "analysis/leaks/blame.h"

#include "analysis/leaks/suspect.h"

enum {
    MOST_SUSPECTS = 4,
    MOST_LINES = 256, /* lines are compared pairwise */
};

/* A line, and how many references it answers for. Amounts are positive in the leak's direction. */
typedef struct {
    Suspect suspect;
    int64_t amount;
    size_t rank;    /* for equal evidence, the lower the likelier */
    int64_t misfit; /* how far the amount is from what leaked */
} Charge;

typedef ARRAY(Charge) Charges;

typedef struct {
    const Testimony *testimony;
    const TraceLog *log;
    Arena *arena;
    int sign;
    Deed deed;
    Map suspect_index; /* by place and height */
    ARRAY(Suspect) suspects;
    Charges charges;
    Charges balancing;
} Trial;

void
blame_will_need(TraceLog *log, uint32_t place)
{
    if (log->subjects.count == 0) {
        trace_log_add_subject(log, "", 0, 0);
    }
    trace_log_add_event(log, (TraceEvent){.place = place, .kind = EVENT_INCREF});
}

void
blame_will_need_testimony(TraceLog *log, const Testimony *testimony)
{
    ARRAY_EACH (activation, &testimony->activations) {
        ARRAY_EACH (move, &activation->moves) {
            blame_will_need(log, move->place);
        }
    }
    ARRAY_EACH (deallocator, &testimony->deallocators) {
        blame_will_need(log, deallocator->place);
    }
    ARRAY_EACH (move, &testimony->python) {
        blame_will_need(log, move->place);
    }
}

static Suspect
suspect_of(Trial *trial, const Move *move)
{
    uint32_t *index = map_slot(&trial->suspect_index, (uint64_t)move->place << 32 | move->height);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)trial->suspects.count;
        ARRAY_PUSH(trial->arena, &trial->suspects,
                   suspect_at(trial->log, trial->deed, move->place, move->height));
    }
    return trial->suspects.items[*index];
}

/* A line goes by the first change there that went the leak's way. */
static void
charge(Trial *trial, Charges *charges, Suspect suspect, int64_t amount)
{
    ARRAY_EACH (known, charges) {
        if (suspects_share_line(&known->suspect, &suspect)) {
            known->suspect = known->amount <= 0 && amount > 0 ? suspect : known->suspect;
            known->amount += amount;
            return;
        }
    }
    if (charges->count < MOST_LINES) {
        ARRAY_PUSH(trial->arena, charges, (Charge){suspect, amount, charges->count});
    }
}

static int64_t
total_of(const Charges *lines)
{
    int64_t total = 0;
    ARRAY_EACH (line, lines) {
        total += line->amount;
    }
    return total;
}

/* ---- Activations ---- */

/* An activation's net change at each line. */
typedef struct {
    Charges direct, all;
} Books;

/* The reference that leaks tends to be taken before one that is returned, and the release that is
 * too many tends to be the last. */
static Books
keep_books(Trial *trial, const Moves *moves)
{
    Books books = {0};
    for (size_t index = 0; index < moves->count; index++) {
        const Move *move = &moves->items[trial->sign > 0 ? index : moves->count - 1 - index];
        if (move->delta == 0) {
            continue;
        }
        Suspect suspect = suspect_of(trial, move);
        charge(trial, &books.all, suspect, trial->sign * move->delta);
        if (!move->is_indirect || suspect_passed_by_pointer(&suspect)) {
            charge(trial, &books.direct, suspect, trial->sign * move->delta);
        }
    }
    return books;
}

/* Whether the line is inside a call that gives back all it takes. A call that holds every line says
 * nothing about any. */
static bool
is_within_balanced_call(const Charges *lines, const Suspect *suspect)
{
    for (size_t depth = 0; depth < suspect->sites.count; depth++) {
        int64_t net = 0;
        size_t inside = 0;
        ARRAY_EACH (line, lines) {
            if (suspects_share_call(&line->suspect, suspect, depth)) {
                net += line->amount;
                inside++;
            }
        }
        if (net <= 0 && inside < lines->count) {
            return true;
        }
    }
    return false;
}

/* The lines that went the leak's way: if there are any such, the author's, in no balanced call. */
static Charges
find_candidates(Trial *trial, const Charges *lines)
{
    Charges candidates = {0};
    for (int strictness = 2; strictness >= 0 && candidates.count == 0; strictness--) {
        ARRAY_EACH (line, lines) {
            if (line->amount > 0 && (strictness < 1 || !suspect_is_support(&line->suspect)) &&
                (strictness < 2 || !is_within_balanced_call(lines, &line->suspect))) {
                ARRAY_PUSH(trial->arena, &candidates, *line);
            }
        }
    }
    return candidates;
}

static void
charge_candidates(Trial *trial, const Charges *lines, const Charges *candidates, int64_t surplus)
{
    ARRAY_EACH (line, candidates) {
        charge(trial, &trial->charges, line->suspect, SMALLER(line->amount, surplus));
    }
    ARRAY_EACH (line, lines) {
        if (line->amount < 0 && candidates->count > 1 && !suspect_is_support(&line->suspect)) {
            charge(trial, &trial->balancing, line->suspect, 1);
        }
    }
}

static int64_t
surplus_of(const Trial *trial, const Activation *activation, const Books *books)
{
    return total_of(&books->all) - trial->sign * (activation->returned + activation->stored);
}

/* The same, for the references that the extension itself must see to. Those in a container that it
 * returns are among them, unless an API call took them. */
static int64_t
direct_surplus_of(const Trial *trial, const Activation *activation, const Books *books)
{
    int64_t direct = total_of(&books->direct);
    int64_t taken_for_containers = LARGER(trial->sign * (total_of(&books->all) - direct), 0);
    int64_t contained = activation->returned - activation->returned_itself;
    int64_t owed = activation->returned_itself + activation->stored +
                   LARGER(contained - taken_for_containers, 0);
    return direct - trial->sign * owed;
}

/* With no release to point at, the nearest thing is the birth of what holds the reference. */
static void
charge_lender(Trial *trial, const Moves *moves, int64_t amount)
{
    const Move *birth = moves->items;
    while (birth->delta != 0 && birth + 1 < moves->items + moves->count) {
        birth++;
    }
    Suspect lender = suspect_of(trial, birth);
    lender.deed = DEED_LENT;
    charge(trial, &trial->charges, lender, amount);
}

static void
try_extension_code(Trial *trial)
{
    ARRAY_EACH (activation, &trial->testimony->activations) {
        Books books = keep_books(trial, &activation->moves);
        int64_t surplus = SMALLER(surplus_of(trial, activation, &books),
                                  direct_surplus_of(trial, activation, &books));
        if (surplus <= 0) {
            continue;
        }
        Charges candidates = find_candidates(trial, &books.direct);
        if (trial->sign < 0 && total_of(&books.direct) <= 0 && candidates.count != 1) {
            charge_lender(trial, &activation->moves, surplus);
        }
        else {
            charge_candidates(trial, &books.direct, &candidates, surplus);
        }
    }
}

static void
try_deallocators(Trial *trial)
{
    ARRAY_EACH (deallocator, &trial->testimony->deallocators) {
        if (trial->sign > 0 && deallocator->forgotten > 0) {
            charge(trial, &trial->charges,
                   suspect_of_function(trial->log, DEED_FORGOT, deallocator->place),
                   deallocator->forgotten);
        }
    }
}

static void
try_stores(Trial *trial)
{
    ARRAY_EACH (activation, &trial->testimony->activations) {
        Books books = keep_books(trial, &activation->moves);
        int64_t surplus = surplus_of(trial, activation, &books);
        surplus = trial->sign > 0 ? surplus + activation->stored
                                  : LARGER(surplus, direct_surplus_of(trial, activation, &books));
        if (surplus > 0) {
            Charges candidates = find_candidates(trial, &books.all);
            charge_candidates(trial, &books.all, &candidates, surplus);
        }
    }
}

/* ---- Python code ---- */

static int64_t
net_of_python(const Trial *trial, const Place *place, bool whole_function)
{
    int64_t net = 0;
    ARRAY_EACH (move, &trial->testimony->python) {
        const Place *other = &trial->log->places.items[move->place];
        if (other->file == place->file && other->function == place->function &&
            (whole_function || other->line == place->line)) {
            net += trial->sign * move->delta;
        }
    }
    return net;
}

static void
try_python_code(Trial *trial)
{
    Map seen = {.arena = trial->arena};
    ARRAY_EACH (move, &trial->testimony->python) {
        const Place *place = &trial->log->places.items[move->place];
        uint32_t *is_seen = map_slot(&seen, (uint64_t)place->file << 32 | place->line);
        if (trial->sign * move->delta <= 0 || *is_seen != MAP_ABSENT) {
            continue;
        }
        *is_seen = true;
        int64_t amount =
            SMALLER(net_of_python(trial, place, false), net_of_python(trial, place, true));
        if (amount > 0) {
            ARRAY_PUSH(trial->arena, &trial->charges,
                       (Charge){suspect_of(trial, move), amount, trial->charges.count});
        }
    }
}

/* ---- The verdict ---- */

static int
by_misfit(const void *left, const void *right)
{
    const Charge *first = left, *second = right;
    return first->misfit != second->misfit ? COMPARE(first->misfit, second->misfit)
                                           : COMPARE(first->rank, second->rank);
}

/* Where some lines account for just what leaked, the others are correct code that was not
 * understood. Otherwise all stay, the nearest first: several may make up the amount, and for a rare
 * leak that is only an estimate. */
static void
keep_best_charges(Trial *trial, int64_t leaked)
{
    Charges fitting = {0};
    ARRAY_EACH (line, &trial->charges) {
        line->misfit = llabs(line->amount - leaked);
        if (8 * line->misfit <= leaked) {
            ARRAY_PUSH(trial->arena, &fitting, *line);
        }
    }
    trial->charges = fitting.count > 0 ? fitting : trial->charges;
    ARRAY_SORT(&trial->charges, by_misfit);
}

static void
gather_charges(Trial *trial)
{
    if (trial->testimony->is_class) {
        try_deallocators(trial); /* every instance that is made takes a reference to its class */
    }
    if (trial->charges.count == 0) {
        try_extension_code(trial);
    }
    if (trial->charges.count == 0) {
        try_deallocators(trial);
    }
    if (trial->charges.count == 0) {
        try_stores(trial);
        try_python_code(trial);
    }
}

void
blame_testimony(Finding *finding, const Testimony *testimony, const TraceLog *log)
{
    int sign = testimony->leaked < 0 ? -1 : 1;
    Trial trial = {testimony, log, log->arena, sign, sign > 0 ? DEED_TOOK : DEED_RELEASED};
    trial.suspect_index = (Map){.arena = log->arena};
    gather_charges(&trial);
    int64_t leaked = sign * testimony->leaked;
    keep_best_charges(&trial, leaked);
    bool ambiguous = trial.charges.count > 1 && 8 * total_of(&trial.charges) > 9 * leaked;
    finding->ambiguous |= ambiguous;
    for (size_t index = 0; index < SMALLER(trial.charges.count, MOST_SUSPECTS); index++) {
        ARRAY_PUSH(log->arena, &finding->suspects, trial.charges.items[index].suspect);
    }
    for (size_t index = 0; ambiguous && index < SMALLER(trial.balancing.count, 2); index++) {
        trial.balancing.items[index].suspect.deed = DEED_BALANCED;
        ARRAY_PUSH(log->arena, &finding->suspects, trial.balancing.items[index].suspect);
    }
}

void
blame_explain_gaps(Finding *finding, const TraceLog *log)
{
    if (finding->missing != NULL) {
        return;
    }
    if (finding->suspects.count == 0) {
        finding->missing = "no line could be blamed in the calls that were watched";
        return;
    }
    const Suspect *first = finding->suspects.items;
    if (first->sites.count == 0 || trace_log_in_interpreter(log, first->sites.items[0])) {
        finding->missing = "no extension was seen at fault: it may be the interpreter, or a "
                           "function that this Python line calls and that never writes the count";
    }
    else if (first->sites.items[0]->file == NULL) {
        finding->missing =
            "the extension has no line tables; build it with -g, and do not strip it";
    }
}
