#include "analysis/call_tree.h"

#include <string.h>

/* Py_INCREF and its like, in an installed Python or in CPython's own tree. */
static bool
is_header_helper(const Site *site)
{
    const char *file = site->file ? site->file : "";
    size_t length = strlen(file);
    return length > 2 && strcmp(file + length - 2, ".h") == 0 &&
           (strstr(file, "Include/") != NULL || strstr(file, "include/python3") != NULL);
}

/* Whether a function of the interpreter says nothing that the line does not say already. */
static bool
is_plumbing(const Site *site, const Site *inner)
{
    static const char *const prefixes[] = {"_PyEval_EvalFrame", "_Py_Dealloc", "PyObject_Malloc",
                                           "_Py_NewReference", "new_reference"};
    for (size_t index = 0; site->function != NULL && index < LENGTH_OF(prefixes); index++) {
        if (strncmp(site->function, prefixes[index], strlen(prefixes[index])) == 0) {
            return true;
        }
    }
    return site->function == NULL || (inner != NULL && inner->function == site->function);
}

KeySites
key_sites(const TraceLog *log, const Place *place)
{
    KeySites inside = {0}, outside = {0};
    const Site *api = NULL;
    for (SiteWalk walk = {log, place->stack, place->own_frames}; site_walk_next(&walk);) {
        const Site *site = walk.site;
        if (is_header_helper(site)) {
            continue;
        }
        if (!trace_log_in_interpreter(log, site)) {
            if (outside.count == 0 && api != NULL) {
                outside.items[outside.count++] = api;
            }
            outside.items[outside.count++] = site;
        }
        else if (outside.count > 0) {
            break;
        }
        else if (!is_plumbing(site, api)) {
            api = site;
            if (inside.count < MOST_KEY_SITES) {
                inside.items[inside.count++] = site;
            }
        }
        if (outside.count == MOST_KEY_SITES) {
            break;
        }
    }
    return outside.count > 0 ? outside : inside;
}

/* Nodes move as the array grows, so they get their children only at the end. */
typedef struct {
    Arena *arena;
    const TraceLog *log;
    ARRAY(CallNode) nodes;
    ARRAY(uint32_t) parents;
    Map by_step;
    const Tally *tally;
    uint32_t current;
} Builder;

static void
count_tally(Builder *builder, uint32_t node)
{
    builder->current = node;
    builder->nodes.items[node].taken += builder->tally->taken;
    builder->nodes.items[node].released += builder->tally->released;
}

static uint32_t
add_node(Builder *builder, uint32_t parent, Step step)
{
    ARRAY_PUSH(builder->arena, &builder->nodes, (CallNode){step});
    ARRAY_PUSH(builder->arena, &builder->parents, parent);
    return (uint32_t)builder->nodes.count - 1;
}

/* The log stores each text once, so pointers can stand for them. */
static void
descend(Builder *builder, Step step)
{
    uint64_t key = hash_word(hash_word(0, builder->current), step.line);
    for (key = hash_word(hash_word(key, (uintptr_t)step.name), (uintptr_t)step.file);; key++) {
        uint32_t *child = map_slot(&builder->by_step, key);
        if (*child == MAP_ABSENT) {
            *child = add_node(builder, builder->current, step);
        }
        const Step *known = &builder->nodes.items[*child].step;
        if (builder->parents.items[*child] == builder->current && known->name == step.name &&
            known->file == step.file && known->line == step.line) {
            count_tally(builder, *child);
            return;
        }
    }
}

static void
descend_through(Builder *builder, KeySites sites)
{
    while (sites.count-- > 0) {
        const Site *site = sites.items[sites.count];
        if (trace_log_in_interpreter(builder->log, site)) {
            descend(builder, (Step){site->function});
            continue;
        }
        descend(builder, (Step){site->function ? site->function : "?",
                                site->file ? site->file : site->library});
        if (site->line > 0) {
            descend(builder, (Step){.line = (uint32_t)site->line});
        }
    }
}

/* One instruction loads an argument and another releases it. If the callee were summed with the
 * second, a reference that it keeps would be blamed on the first. So the interpreter is set apart
 * from extensions, and within it the bytecode from the functions that it calls. */
static void
descend_within_line(Builder *builder, const Place *place, KeySites sites)
{
    static const char interpreter[] = "interpreter", bytecode[] = "bytecode";
    if (sites.count > 0 && !trace_log_in_interpreter(builder->log, sites.items[sites.count - 1])) {
        descend_through(builder, sites);
        return;
    }
    descend(builder, (Step){interpreter});
    if (sites.count > 0) {
        descend(builder, (Step){sites.items[0]->function});
        return;
    }
    descend(builder, (Step){bytecode});
    descend(builder, (Step){names_text(&builder->log->names, place->instruction)});
}

static void
add_tally(Builder *builder, const Tally *tally)
{
    const Names *names = &builder->log->names;
    const Place *place = &builder->log->places.items[tally->place];
    KeySites sites = key_sites(builder->log, place);
    builder->tally = tally;
    count_tally(builder, tally->subject);
    if (place->phase == PHASE_RUNNING && place->function != NO_NAME) {
        descend(builder,
                (Step){names_text(names, place->function), names_text(names, place->file)});
        descend(builder, (Step){.line = place->line});
        descend_within_line(builder, place, sites);
    }
    else {
        descend(builder, (Step){phase_name(place->phase)});
        descend_through(builder, sites);
    }
    builder->nodes.items[builder->current].has_own_changes = true;
}

/* Equals stay in the order in which they first happened. */
static int
compare_children(const void *left_pointer, const void *right_pointer)
{
    const CallNode *left = *(CallNode *const *)left_pointer;
    const CallNode *right = *(CallNode *const *)right_pointer;
    int order = COMPARE(llabs(call_node_net(right)), llabs(call_node_net(left)));
    return order ? order : COMPARE(left, right);
}

static void
link_children(Builder *builder, size_t root_count)
{
    CallNode *nodes = builder->nodes.items;
    CallNode **next = ALLOCATE(builder->arena, CallNode *, builder->nodes.count);
    for (size_t index = root_count; index < builder->nodes.count; index++) {
        nodes[builder->parents.items[index]].child_count++;
    }
    ARRAY_EACH (node, &builder->nodes) {
        node->children = next;
        next += node->child_count;
        node->child_count = 0;
    }
    for (size_t index = root_count; index < builder->nodes.count; index++) {
        CallNode *parent = &nodes[builder->parents.items[index]];
        parent->children[parent->child_count++] = &nodes[index];
    }
    ARRAY_EACH (node, &builder->nodes) {
        qsort(node->children, node->child_count, sizeof(CallNode *), compare_children);
    }
}

CallNode *
call_tree_build(Arena *arena, const TraceLog *log)
{
    if (log->subjects.count == 0) {
        return NULL;
    }
    Builder builder = {arena, log, .by_step = {arena}};
    for (size_t index = 0; index < log->subjects.count; index++) {
        add_node(&builder, MAP_ABSENT, (Step){0});
    }
    ARRAY_EACH (tally, &log->tallies) {
        add_tally(&builder, tally);
    }
    link_children(&builder, log->subjects.count);
    return builder.nodes.items;
}
