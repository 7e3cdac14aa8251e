#include "analysis/leaks/suspect.h"

#include <string.h>

enum {
    MOST_SITES = 8,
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
    while (site_walk_next(&walk) && suspect->sites.count < MOST_SITES) {
        if (!is_support(walk.site) &&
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

/* With a tail call, the name is that of a function inside the interpreter. */
bool
suspect_used_container(const Suspect *suspect)
{
    static const char *const verbs[] = {
        "SetItem", "setitem", "DelItem", "delitem", "SetAttr", "setattr",  "Append",
        "append",  "Insert",  "insert",  "Set_Add", "set_add", "SetSlice", "ass_",
        "Dealloc", "dealloc", "Clear",   "_clear",  "Discard", "Extend",   "extend",
        "Update",  "Merge",   "merge",   "PyErr_",  NULL,
    };
    return contains_any(suspect->api, verbs);
}

/* The log stores each text once, so pointers can stand for them. */
bool
suspects_share_function(const Suspect *first, const Suspect *second)
{
    return first->sites.count > 0 && second->sites.count > 0 &&
           first->sites.items[0]->function == second->sites.items[0]->function;
}

bool
suspects_share_line(const Suspect *first, const Suspect *second)
{
    if (first->sites.count != second->sites.count) {
        return false;
    }
    for (size_t index = 0; index < first->sites.count; index++) {
        const Site *one = first->sites.items[index], *other = second->sites.items[index];
        if (one->file != other->file || one->line != other->line ||
            (one->file == NULL && one->offset != other->offset)) {
            return false;
        }
    }
    return first->sites.count > 0 || (first->file == second->file && first->line == second->line);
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
