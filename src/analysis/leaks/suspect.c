#include "analysis/leaks/suspect.h"

#include <string.h>

enum {
    MOST_SITES = 48,
    MOST_INTERPRETER_SITES = 2,
};

static bool
contains_any(const char *text, const char *const *parts)
{
    for (; text != NULL && *parts != NULL; parts++) {
        if (strstr(text, *parts) != NULL) {
            return true;
        }
    }
    return false;
}

/* Py_INCREF, a smart pointer or the like: compiled into the extension, but not its author's. */
static bool
is_support(const Site *site)
{
    static const char *const folders[] = {
        "include/python3", "Include/",     "include/pybind11/", "nanobind/",
        "include/numpy/",  "include/c++/", "pythoncapi_compat", NULL,
    };
    static const char *const functions[] = {"__Pyx_", "pybind11::", "nanobind::", NULL};
    return contains_any(site->file, folders) ||
           (contains_any(site->function, functions) && (!site->file || site->function[0] == '_'));
}

/* On 3.11 and 3.12, refscope stands in for some deallocators while it locates births. */
static bool
is_ours(const Site *site)
{
    return contains_any(site->library, (const char *const[]){"/refscope/_native.", NULL});
}

static bool
is_evaluation_loop(const Site *site)
{
    return contains_any(site->function, (const char *const[]){"_PyEval_EvalFrame", NULL});
}

uint32_t
call_at_height(const TraceLog *log, const Place *place, uint32_t height)
{
    uint32_t length = 0, call;
    for (call = place->stack; call != NO_CALL; call = log->calls.items[call].caller) {
        length++;
    }
    for (call = place->stack; length > height; length--) {
        call = log->calls.items[call].caller;
    }
    return call;
}

/* Adds the author's sites from `walk` on, up to the interpreter. Failing those, any will do. */
static void
add_extension_sites(Suspect *suspect, SiteWalk walk)
{
    const Site *first = NULL;
    while (site_walk_next(&walk) && !trace_log_in_interpreter(walk.log, walk.site) &&
           suspect->sites.count < MOST_SITES) {
        first = first ? first : walk.site;
        if (!is_support(walk.site)) {
            ARRAY_PUSH(walk.log->arena, &suspect->sites, walk.site);
        }
    }
    if (suspect->sites.count == 0 && first != NULL) {
        ARRAY_PUSH(walk.log->arena, &suspect->sites, first);
    }
}

static void
add_interpreter_sites(Suspect *suspect, SiteWalk walk)
{
    while (site_walk_next(&walk) && suspect->sites.count < MOST_INTERPRETER_SITES) {
        if (!is_support(walk.site) && !is_ours(walk.site) &&
            (suspect->sites.count == 0 || !is_evaluation_loop(walk.site))) {
            ARRAY_PUSH(walk.log->arena, &suspect->sites, walk.site);
        }
    }
}

/* Walks up to `owner`, or with NO_CALL to the first frame of an extension, and returns that call.
 * On the way it notes the function that was called there, and any helper of the extension's. */
static uint32_t
read_inner_frames(Suspect *suspect, SiteWalk walk, uint32_t owner)
{
    while (site_walk_next(&walk)) {
        if (is_ours(walk.site)) {
            continue;
        }
        bool in_interpreter = trace_log_in_interpreter(walk.log, walk.site);
        if (walk.call == owner || (owner == NO_CALL && !in_interpreter)) {
            return walk.call;
        }
        if (in_interpreter && suspect->source == NULL) {
            suspect->api = walk.site->function;
        }
        else if (!in_interpreter && suspect->source == NULL && !is_support(walk.site)) {
            suspect->source = walk.site;
        }
    }
    return NO_CALL;
}

static Suspect
python_suspect(const TraceLog *log, Deed deed, const Place *place)
{
    if (place->function == NO_NAME) {
        return (Suspect){deed};
    }
    return (Suspect){deed, .file = names_text(&log->names, place->file), .line = place->line,
                     .function = names_text(&log->names, place->function)};
}

Suspect
suspect_at(const TraceLog *log, Deed deed, uint32_t place_index, uint32_t height)
{
    const Place *place = &log->places.items[place_index];
    Suspect suspect = python_suspect(log, deed, place);
    SiteWalk walk = {log, place->stack, height > 0 ? SIZE_MAX : place->own_frames};
    uint32_t owner = read_inner_frames(&suspect, walk, call_at_height(log, place, height));
    if (owner != NO_CALL) {
        add_extension_sites(&suspect, (SiteWalk){log, owner, SIZE_MAX});
    }
    else {
        suspect.api = NULL;
        add_interpreter_sites(&suspect, walk);
    }
    return suspect;
}

Suspect
suspect_of_function(const TraceLog *log, Deed deed, uint32_t place)
{
    const Sites *sites = &log->sites[log->calls.items[log->places.items[place].stack].address];
    Suspect suspect = {deed};
    ARRAY_PUSH(log->arena, &suspect.sites, &sites->items[sites->count - 1]);
    return suspect;
}

bool
suspect_passed_by_pointer(const Suspect *suspect)
{
    static const char *const names[] = {"Ref", "Optional", "Next", "Send", "Converter", NULL};
    return contains_any(suspect->api, names);
}

bool
suspect_is_support(const Suspect *suspect)
{
    return suspect->sites.count == 0 || is_support(suspect->sites.items[0]);
}

/* The log stores each text once, so pointers can stand for them. */
static bool
is_same_line(const Site *one, const Site *other)
{
    return one->file == other->file && one->line == other->line &&
           (one->file != NULL || one->offset == other->offset);
}

static const Site *
site_at_depth(const Suspect *suspect, size_t depth)
{
    return suspect->sites.items[suspect->sites.count - 1 - depth];
}

bool
suspects_share_call(const Suspect *first, const Suspect *second, size_t depth)
{
    if (depth >= first->sites.count || depth >= second->sites.count) {
        return false;
    }
    for (size_t outer = 0; outer < depth; outer++) {
        if (!is_same_line(site_at_depth(first, outer), site_at_depth(second, outer))) {
            return false;
        }
    }
    return site_at_depth(first, depth)->function == site_at_depth(second, depth)->function;
}

bool
suspects_share_innermost_line(const Suspect *first, const Suspect *second)
{
    return first->sites.count > 0 && second->sites.count > 0 &&
           is_same_line(first->sites.items[0], second->sites.items[0]);
}

bool
suspects_share_line(const Suspect *first, const Suspect *second)
{
    size_t count = first->sites.count;
    if (count == 0 || count != second->sites.count) {
        return count == second->sites.count && first->file == second->file &&
               first->line == second->line;
    }
    return suspects_share_call(first, second, count - 1) &&
           suspects_share_innermost_line(first, second);
}

/* A reference that was taken where the object was born is the one that it was born with. */
static void
add_birth(Finding *finding, Suspect birth, const TraceLog *log)
{
    ARRAY_EACH (suspect, &finding->suspects) {
        if (suspect->deed != DEED_BALANCED && suspects_share_line(suspect, &birth)) {
            suspect->deed = DEED_CREATED;
            return;
        }
    }
    if (birth.sites.count > 0 || birth.file != NULL) {
        ARRAY_PUSH(log->arena, &finding->suspects, birth);
    }
}

void
blame_birthplace(Finding *finding, uint32_t place, const TraceLog *log)
{
    add_birth(finding, suspect_at(log, DEED_CREATED, place, 0), log);
}

void
blame_python_birthplace(Finding *finding, uint32_t place, const TraceLog *log)
{
    add_birth(finding, python_suspect(log, DEED_CREATED, &log->places.items[place]), log);
}
