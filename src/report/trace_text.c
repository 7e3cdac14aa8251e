#include "report/trace.h"

#include "analysis/call_tree.h"
#include "report/event_line.h"
#include "report/text.h"

enum {
    LONG_TRACE = 100, /* events */
    MOST_BRANCHES = 12,
    MOST_LISTED_SUBJECTS = 20,
};

static const char *
base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void
report_site(Output *output, const Site *site)
{
    if (site->function != NULL) {
        output_escaped(output, site->function);
        output_character(output, ' ');
    }
    if (site->file != NULL) {
        output_escaped(output, base_name(site->file));
        output_format(output, ":%d", site->line);
    }
    else {
        output_escaped(output, site->library ? base_name(site->library) : "?");
        output_format(output, "+0x%zx", (size_t)site->offset);
    }
}

/* ---- Events ---- */

static void
write_position(Output *output, const TraceLog *log, const Place *place)
{
    output_text(output, "  ");
    output_text(output, phase_name(place->phase));
    if (place->function == NO_NAME) {
        return;
    }
    output_text(output, "  ");
    output_escaped(output, base_name(names_text(&log->names, place->file)));
    output_character(output, ':');
    output_integer(output, place->line);
    output_text(output, " in ");
    output_escaped(output, names_text(&log->names, place->function));
    if (place->phase == PHASE_RUNNING) {
        output_text(output, "  ");
        output_text(output, names_text(&log->names, place->instruction));
    }
}

static void
write_key_sites(Output *output, const TraceLog *log, const Place *place)
{
    KeySites sites = key_sites(log, place);
    for (size_t index = 0; index < sites.count; index++) {
        const Site *site = sites.items[index];
        output_text(output, index == 0 ? "  " : " < ");
        if (trace_log_in_interpreter(log, site)) {
            output_escaped(output, site->function);
        }
        else {
            report_site(output, site);
        }
    }
}

static void
write_stack(Output *output, const TraceLog *log, const Place *place)
{
    text_style(output, STYLE_FAINT);
    for (SiteWalk walk = {log, place->stack, SIZE_MAX}; site_walk_next(&walk);) {
        output_text(output, "      ");
        report_site(output, walk.site);
        output_character(output, '\n');
    }
    text_style(output, STYLE_PLAIN);
}

static void
write_event(Output *output, const TraceLog *log, const TraceEvent *event, const char *type,
            bool native)
{
    const Place *place = &log->places.items[event->place];
    Event plain = {event->kind, type, event->subject + 1U, event->refcount};
    text_style(output, STYLE_STRONG);
    report_event(output, &plain);
    text_style(output, STYLE_PLAIN);
    if (event->delta != 1 && event->delta != -1) {
        output_format(output, " (%+d)", event->delta);
    }
    output_text(output, event->kind == EVENT_NEW ? "   " : "");
    if (event->thread != log->home_thread) {
        output_format(output, "  thread %u", event->thread);
    }
    write_position(output, log, place);
    write_key_sites(output, log, place);
    output_character(output, '\n');
    if (native) {
        write_stack(output, log, place);
    }
    if (event->freed) {
        plain.kind = EVENT_FREED;
        report_event(output, &plain);
        output_character(output, '\n');
    }
}

void
report_trace_events(Output *output, const TraceLog *log, size_t first, TraceStyle style)
{
    Output type = {.arena = output->arena};
    for (size_t index = first; !style.summary_only && index < log->events.count; index++) {
        const TraceEvent *event = &log->events.items[index];
        type.length = 0;
        output_escaped(&type, names_text(&log->names, log->subjects.items[event->subject].type));
        write_event(output, log, event, output_collected(&type), style.native);
    }
}

/* ---- The tree ---- */

static void
write_subject_name(Output *output, const TraceLog *log, size_t index)
{
    output_escaped(output, names_text(&log->names, log->subjects.items[index].type));
    output_format(output, "#%zu", index + 1);
}

static void
begin_branch(Output *output, int64_t net, int depth)
{
    Figure figure = grouped(net);
    output_format(output, "%*s%s  %*s", 12 - (int)strlen(figure.text), net > 0 ? "+" : "",
                  figure.text, 2 * depth, "");
}

static void
write_step(Output *output, Step step)
{
    if (step.name == NULL) {
        output_format(output, "line %u", step.line);
        return;
    }
    output_escaped(output, step.name);
    if (step.file != NULL) {
        output_text(output, " (");
        output_escaped(output, base_name(step.file));
        output_character(output, ')');
    }
}

/* One line for what is not listed, so that every level adds up. */
static void
write_rest(Output *output, const CallNode *node, size_t listed, int depth)
{
    int64_t net = call_node_net(node), balanced_changes = 0;
    size_t balanced = 0;
    for (size_t index = 0; index < node->child_count; index++) {
        const CallNode *child = node->children[index];
        net -= index < listed ? call_node_net(child) : 0;
        balanced += call_node_net(child) == 0;
        balanced_changes += call_node_net(child) == 0 ? child->taken : 0;
    }
    size_t unlisted = node->child_count - listed - balanced;
    if (unlisted > 0) {
        begin_branch(output, net, depth);
        output_format(output, "%s more\n", grouped((int64_t)unlisted).text);
    }
    else if (net != 0 && node->child_count > 0) {
        begin_branch(output, net, depth);
        output_text(output, "directly\n");
    }
    if (balanced > 0) {
        begin_branch(output, 0, depth);
        output_format(output, "%s balanced, folded: %s taken and released\n",
                      grouped((int64_t)balanced).text, grouped(balanced_changes).text);
    }
}

/* A run of only children shares a line. The recursion is as deep as the tree, which is bounded. */
static void
write_children(Output *output, const CallNode *node, int depth)
{
    size_t listed = 0;
    for (; listed < SMALLER(node->child_count, MOST_BRANCHES); listed++) {
        const CallNode *child = node->children[listed];
        if (call_node_net(child) == 0) {
            break;
        }
        begin_branch(output, call_node_net(child), depth);
        write_step(output, child->step);
        while (child->child_count == 1 && !child->has_own_changes) {
            child = child->children[0];
            output_text(output, " > ");
            write_step(output, child->step);
        }
        output_character(output, '\n');
        write_children(output, child, depth + 1);
    }
    write_rest(output, node, listed, depth);
}

static void
write_tree(Output *output, const TraceLog *log)
{
    Arena *scratch = arena_new(output->arena);
    const CallNode *roots = call_tree_build(scratch, log);
    text_heading(output, "Net change by call site");
    for (size_t index = 0; index < SMALLER(log->subjects.count, MOST_LISTED_SUBJECTS); index++) {
        begin_branch(output, call_node_net(&roots[index]), 0);
        write_subject_name(output, log, index);
        output_character(output, '\n');
        write_children(output, &roots[index], 1);
    }
    arena_destroy(scratch);
}

/* ---- The ending ---- */

static void
write_fate(Output *output, const TraceLog *log, size_t index)
{
    const Subject *subject = &log->subjects.items[index];
    write_subject_name(output, log, index);
    output_format(output, ": %s event%s from ", grouped((int64_t)subject->event_count).text,
                  plural((int64_t)subject->event_count));
    if (subject->first_refcount == 0) {
        output_text(output, "birth");
    }
    else {
        output_format(output, "a count of %s", grouped(subject->first_refcount).text);
    }
    if (subject->fate == FATE_ALIVE) {
        output_format(output, "; alive, with a count of %s\n", grouped(subject->refcount).text);
    }
    else {
        output_text(output, subject->fate == FATE_FREED ? "; freed\n" : "; made immortal\n");
    }
}

static void
write_gap(Output *output, uint64_t count, const char *noun, const char *explanation)
{
    if (count > 0) {
        output_format(output, "%s %s%s %s\n", grouped((int64_t)count).text, noun,
                      plural((int64_t)count), explanation);
    }
}

void
report_trace_ending(Output *output, const TraceLog *log, TraceStyle style)
{
    bool is_long = log->events.count > LONG_TRACE || log->dropped > 0;
    if (log->subjects.count > 0 && (is_long || style.summary_only)) {
        write_tree(output, log);
        output_character(output, '\n');
    }
    size_t listed = SMALLER(log->subjects.count, MOST_LISTED_SUBJECTS);
    for (size_t index = 0; index < listed; index++) {
        write_fate(output, log, index);
    }
    write_gap(output, log->subjects.count - listed, "more object", "traced; the JSON lists all");
    write_gap(output, log->drafts, "draft", "left out, which the parser made and never used");
    write_gap(output, log->dropped, "event", "dropped, past the limit; the tree includes them");
    write_gap(output, log->unplaced, "event", "with no place: the table of places was full");
    write_gap(output, log->missed, "write", "missed, in threads that had signals blocked");
    write_gap(output, log->unwatched, "matching object", "not traced: no watchpoint was free");
    if (log->lost_signal) {
        output_text(output,
                    "Native code took over the watchpoints' signal; later events are lost\n");
    }
}
