#include "analysis/target.h"

#include "analysis/path.h"

#include <ctype.h>
#include <errno.h>

#define CLASS_PREFIX "type:"

enum {
    MOST_SUGGESTIONS = 4,
    LONGEST_COMPARED = 64,
};

/* A type that a name might mean. */
typedef struct {
    Name name;
    bool has_instances, is_users;
    size_t distance;
} Candidate;

typedef ARRAY(Candidate) Candidates;

static bool
is_address(const char *text)
{
    return text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
}

bool
find_object(Heap *heap, const char *text, Node *object, Error *error)
{
    char *end;
    errno = 0;
    uint64_t address = strtoull(text, &end, 16);
    if (!is_address(text) || *end != '\0' || errno != 0) {
        return FAIL(error, ERROR_INPUT, "'%s' is not an address; write it as hex(id(obj)) does",
                    text);
    }
    *object = heap_find_address(heap, address);
    return *object != NO_NODE ||
           FAIL(error, ERROR_INPUT, "this snapshot has no object at %s", text);
}

/* Each name once: the types that have instances, then the other classes. */
static Candidates
list_candidates(const Snapshot *snapshot, Arena *arena)
{
    Candidates candidates = {0};
    bool *is_listed = ALLOCATE(arena, bool, snapshot->names.texts.count);
    for (Node object = 0; object < snapshot->object_count; object++) {
        const Type *type = snapshot_type(snapshot, object);
        if (!is_listed[type->name] && snapshot_is_counted(snapshot, object)) {
            is_listed[type->name] = true;
            bool is_users =
                type->object != NO_NODE && snapshot->flags[type->object] & OBJECT_USER_CODE;
            ARRAY_PUSH(arena, &candidates, (Candidate){type->name, true, is_users});
        }
    }
    ARRAY_EACH (note, &snapshot->notes) {
        if (!is_listed[note->name] && snapshot_role(snapshot, note->object) == ROLE_CLASS) {
            is_listed[note->name] = true;
            bool is_users = snapshot->flags[note->object] & OBJECT_USER_CODE;
            ARRAY_PUSH(arena, &candidates, (Candidate){note->name, false, is_users});
        }
    }
    return candidates;
}

/* 0 if `text` does not name the candidate. Otherwise, the higher, the likelier it is meant. */
static int
fit(const char *name, const char *text, const Candidate *candidate)
{
    size_t name_length = strlen(name), length = strlen(text);
    if (name_length < length || strcmp(name + name_length - length, text) != 0) {
        return 0;
    }
    if (name_length == length) {
        return 5;
    }
    return name[name_length - length - 1] == '.'
               ? 1 + 2 * candidate->is_users + candidate->has_instances
               : 0;
}

/* Levenshtein's, ignoring case. */
static size_t
edit_distance(const char *left, const char *right)
{
    size_t width = strnlen(right, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1];
    for (size_t column = 0; column <= width; column++) {
        row[column] = column;
    }
    for (size_t line = 1; line <= strnlen(left, LONGEST_COMPARED); line++) {
        size_t diagonal = row[0];
        row[0] = line;
        for (size_t column = 1; column <= width; column++) {
            bool differs =
                tolower((unsigned char)left[line - 1]) != tolower((unsigned char)right[column - 1]);
            size_t by_gap = SMALLER(row[column], row[column - 1]) + 1;
            size_t by_change = diagonal + differs;
            diagonal = row[column];
            row[column] = SMALLER(by_gap, by_change);
        }
    }
    return row[width];
}

static int
by_closeness(const void *left, const void *right)
{
    const Candidate *first = left, *second = right;
    if (first->distance != second->distance) {
        return COMPARE(first->distance, second->distance);
    }
    return first->is_users != second->is_users ? COMPARE(second->is_users, first->is_users)
                                               : COMPARE(first->name, second->name);
}

static const char *
join_names(const Snapshot *snapshot, Arena *arena, const Candidates *candidates)
{
    Output list = {.arena = arena};
    size_t shown = SMALLER(candidates->count, MOST_SUGGESTIONS);
    for (size_t index = 0; index < shown; index++) {
        output_text(&list, index == 0 ? "" : index + 1 < candidates->count ? ", " : " or ");
        output_text(&list, snapshot_text(snapshot, candidates->items[index].name));
    }
    if (shown < candidates->count) {
        output_format(&list, " or %zu more", candidates->count - shown);
    }
    return output_collected(&list);
}

static bool
fail_with_suggestions(const Snapshot *snapshot, Arena *arena, const Candidates *all,
                      const char *text, Error *error)
{
    const char *wanted = short_name(text);
    size_t furthest = 1 + strlen(wanted) / 4;
    Candidates near = {0};
    ARRAY_EACH (candidate, all) {
        const char *name = short_name(snapshot_text(snapshot, candidate->name));
        candidate->distance = edit_distance(name, wanted);
        if (candidate->distance <= furthest ||
            (candidate->has_instances && strcasestr(name, wanted))) {
            ARRAY_PUSH(arena, &near, *candidate);
        }
    }
    if (near.count == 0) {
        return FAIL(error, ERROR_INPUT, "no type is called '%s'; 'refscope top' lists them", text);
    }
    ARRAY_SORT(&near, by_closeness);
    near.count = SMALLER(near.count, MOST_SUGGESTIONS);
    return FAIL(error, ERROR_INPUT, "no type is called '%s'; did you mean %s?", text,
                join_names(snapshot, arena, &near));
}

static bool
find_type(const Snapshot *snapshot, Arena *arena, const char *text, Name *name, Error *error)
{
    Candidates all = list_candidates(snapshot, arena), best = {0};
    int best_fit = 1;
    ARRAY_EACH (candidate, &all) {
        int this_fit = fit(snapshot_text(snapshot, candidate->name), text, candidate);
        if (this_fit > best_fit) {
            best_fit = this_fit;
            best.count = 0;
        }
        if (this_fit == best_fit) {
            ARRAY_PUSH(arena, &best, *candidate);
        }
    }
    if (best.count == 0) {
        return fail_with_suggestions(snapshot, arena, &all, text, error);
    }
    *name = best.items[0].name;
    return best.count == 1 || FAIL(error, ERROR_INPUT, "'%s' could be %s; give the full name", text,
                                   join_names(snapshot, arena, &best));
}

static bool
find_class(Heap *heap, const char *address, Node *object, Name *name, Error *error)
{
    if (!find_object(heap, address, object, error)) {
        return false;
    }
    const Note *note = snapshot_note(heap->snapshot, *object);
    if (note == NULL || snapshot_role(heap->snapshot, *object) != ROLE_CLASS) {
        return FAIL(error, ERROR_INPUT, "the object at %s is not a class", address);
    }
    *name = note->name;
    return true;
}

bool
find_target(Heap *heap, Arena *arena, const char *text, Target *target, Error *error)
{
    const Snapshot *snapshot = heap->snapshot;
    *target = (Target){0};
    if (is_address(text)) {
        Node object;
        if (!find_object(heap, text, &object, error)) {
            return false;
        }
        *target = (Target){snapshot_type_name(snapshot, object), snapshot->addresses[object]};
        ARRAY_PUSH(arena, &target->objects, object);
        return true;
    }
    Name name = NO_NAME;
    Node class_object = NO_NODE;
    bool by_address = strncmp(text, CLASS_PREFIX, strlen(CLASS_PREFIX)) == 0;
    if (by_address ? !find_class(heap, text + strlen(CLASS_PREFIX), &class_object, &name, error)
                   : !find_type(snapshot, arena, text, &name, error)) {
        return false;
    }
    target->type = snapshot_text(snapshot, name);
    for (Node object = 0; object < snapshot->object_count; object++) {
        const Type *type = snapshot_type(snapshot, object);
        if ((by_address ? type->object == class_object : type->name == name) &&
            snapshot_is_counted(snapshot, object)) {
            ARRAY_PUSH(arena, &target->objects, object);
        }
    }
    return true;
}
