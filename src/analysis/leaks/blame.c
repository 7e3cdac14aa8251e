#include "analysis/leaks/blame.h"

#include "analysis/leaks/suspect.h"

enum {
    MOST_SUSPECTS = 4,
};

/* A line, and how many references it answers for. Amounts are positive in the leak's direction. */
typedef struct {
    Suspect suspect;
    int64_t amount;
    size_t rank; /* for equal evidence, the lower the likelier */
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
        if (suspects_share_line(&known->suspect, &suspect) &&
            suspect_used_container(&known->suspect) == suspect_used_container(&suspect)) {
            known->suspect = known->amount <= 0 && amount > 0 ? suspect : known->suspect;
            known->amount += amount;
            return;
        }
    }
    ARRAY_PUSH(trial->arena, charges, (Charge){suspect, amount, charges->count});
}

/* ---- Activations ---- */

/* The net change at each line. The reference that leaks tends to be taken before one that is
 * returned, and the release that is too many tends to be the last. */
static Charges
net_by_line(Trial *trial, const Moves *moves)
{
    Charges lines = {0};
    for (size_t index = 0; index < moves->count; index++) {
        const Move *move = &moves->items[trial->sign > 0 ? index : moves->count - 1 - index];
        if (move->delta != 0) {
            charge(trial, &lines, suspect_of(trial, move), trial->sign * move->delta);
        }
    }
    return lines;
}

static int64_t
net_of_function(const Charges *lines, const Suspect *suspect)
{
    int64_t net = 0;
    ARRAY_EACH (line, lines) {
        net += suspects_share_function(&line->suspect, suspect) ? line->amount : 0;
    }
    return net;
}

/* Charges each line that could account for `surplus`. A helper that balances is above suspicion. */
static void
charge_lines(Trial *trial, const Charges *lines, int64_t surplus, bool with_containers)
{
    int64_t charged = 0;
    for (int pass = 0; pass < 2 && charged == 0; pass++) {
        ARRAY_EACH (line, lines) {
            if (line->amount > 0 && (with_containers || !suspect_used_container(&line->suspect)) &&
                (pass > 0 || net_of_function(lines, &line->suspect) > 0)) {
                charge(trial, &trial->charges, line->suspect, SMALLER(line->amount, surplus));
                charged += SMALLER(line->amount, surplus);
            }
        }
    }
    ARRAY_EACH (line, lines) {
        if (line->amount < 0 && charged > surplus) {
            charge(trial, &trial->balancing, line->suspect, 1);
        }
    }
}

static int64_t
total_of(const Charges *lines, bool with_containers)
{
    int64_t total = 0;
    ARRAY_EACH (line, lines) {
        total += with_containers || !suspect_used_container(&line->suspect) ? line->amount : 0;
    }
    return total;
}

static int64_t
surplus_of(const Trial *trial, const Activation *activation, const Charges *lines)
{
    return total_of(lines, true) - trial->sign * (activation->returned + activation->stored);
}

/* What the extension's own lines can answer for. Whatever a container takes and keeps is its own
 * affair, unless it was returned and so is allowed for already. */
static int64_t
direct_surplus_of(const Trial *trial, const Activation *activation, const Charges *lines)
{
    return SMALLER(surplus_of(trial, activation, lines), total_of(lines, false));
}

static void
try_extension_code(Trial *trial)
{
    ARRAY_EACH (activation, &trial->testimony->activations) {
        Charges lines = net_by_line(trial, &activation->moves);
        int64_t surplus = surplus_of(trial, activation, &lines);
        bool lent = trial->sign < 0 && activation->returned + activation->stored > 0;
        surplus = lent ? surplus : direct_surplus_of(trial, activation, &lines);
        if (surplus <= 0) {
            continue;
        }
        int64_t before = total_of(&trial->charges, true);
        charge_lines(trial, &lines, surplus, false);
        if (total_of(&trial->charges, true) == before && activation->moves.count > 0) {
            Suspect lender = suspect_of(trial, activation->moves.items);
            lender.deed = DEED_LENT;
            charge(trial, &trial->charges, lender, surplus);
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
        Charges lines = net_by_line(trial, &activation->moves);
        int64_t surplus =
            surplus_of(trial, activation, &lines) + (trial->sign > 0 ? activation->stored : 0);
        if (surplus > 0) {
            charge_lines(trial, &lines, surplus, true);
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
by_amount(const void *left, const void *right)
{
    const Charge *first = left, *second = right;
    return first->amount != second->amount ? COMPARE(second->amount, first->amount)
                                           : COMPARE(first->rank, second->rank);
}

static bool
fits(const Charge *line, int64_t leaked)
{
    return 8 * llabs(line->amount - leaked) <= leaked;
}

/* Where some lines account for just what leaked, the others are correct code that was not
 * understood. Unless all are needed to make up the amount, that is. */
static void
keep_best_charges(Trial *trial, int64_t leaked)
{
    Charges fitting = {0};
    ARRAY_EACH (line, &trial->charges) {
        if (fits(line, leaked)) {
            ARRAY_PUSH(trial->arena, &fitting, *line);
        }
    }
    trial->charges = fitting.count > 0 ? fitting : trial->charges;
    ARRAY_SORT(&trial->charges, by_amount);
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
    bool ambiguous = trial.charges.count > 1 && 8 * total_of(&trial.charges, true) > 9 * leaked;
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
