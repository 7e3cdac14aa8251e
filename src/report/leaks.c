#include "report/leaks.h"

#include "analysis/leaks/suspect.h"
#include "report/listing.h"
#include "report/trace.h"

enum {
    LABEL_WIDTH = 13,
    MOST_FINDINGS_IN_TEXT = 20,
    MOST_CALLERS_IN_TEXT = 4,
};

#define IMMORTALS_NOTE \
    "References to immortal objects, such as None and small ints, cannot be checked."

static const struct {
    const char *name, *path_label;
    const char *before_type, *after_type;
} kinds[LEAK_KIND_COUNT] = {
    [LEAK_OVER_RELEASED] = {"over-released", "object", "taken from ", ""},
    [LEAK_HIDDEN_CYCLE] = {"cycle", "loop", "through ", ", which the collector cannot free"},
    [LEAK_ORPHAN] = {"orphan", "", "", ", which nothing refers to"},
    [LEAK_REFERENCE] = {"leaked-reference", "object", "to ", ", with no referrer to show for it"},
    [LEAK_RETAINED] = {"retained", "held by", "", ""},
    [LEAK_NATIVE_GROWTH] = {"native-growth", "", "", ", with no objects to show for it"},
    [LEAK_COLLECTABLE_CYCLE] = {"cycle", "loop", "through ", ", left for the collector"},
};

static const char *const units[] = {"object", "reference", "byte"};

static const struct {
    const char *name, *label;
} deeds[DEED_COUNT] = {
    [DEED_TOOK] = {"took", "taken in"},
    [DEED_RELEASED] = {"released", "released in"},
    [DEED_LENT] = {"lent", "not owned in"},
    [DEED_FORGOT] = {"forgot", "not freed by"},
    [DEED_BALANCED] = {"balanced", "balanced in"},
    [DEED_CREATED] = {"created", "born in"},
};

/* ---- Text ---- */

static void
write_label(Output *output, const char *label)
{
    text_style(output, STYLE_FAINT);
    output_format(output, "  %-*s ", LABEL_WIDTH, label);
    text_style(output, STYLE_PLAIN);
}

static bool
is_cycle(const Finding *finding)
{
    return finding->kind == LEAK_HIDDEN_CYCLE || finding->kind == LEAK_COLLECTABLE_CYCLE;
}

/* "2 references a call", "0.1 str a call", "4.1 kB a call" */
static void
write_rate(Output *output, const Finding *finding)
{
    int64_t hundredths = (int64_t)(finding->per_call * 100 + 0.5), whole = (hundredths + 50) / 100;
    if (finding->unit == UNIT_BYTE && whole > 0) {
        output_text(output, readable_size(whole).text);
        return;
    }
    bool is_whole = whole >= 100 || (whole > 0 && llabs(hundredths - 100 * whole) <= 1);
    if (is_whole) {
        output_text(output, grouped(whole).text);
    }
    else {
        output_format(output, "%.2g", finding->per_call);
    }
    if (finding->unit != UNIT_OBJECT || is_cycle(finding)) {
        output_format(output, " %s%s", is_cycle(finding) ? "loop" : units[finding->unit],
                      plural(is_whole ? whole : 0));
    }
}

static void
write_type(Output *output, const Finding *finding)
{
    text_style(output, STYLE_STRONG);
    output_escaped(output, finding->type);
    text_style(output, STYLE_PLAIN);
}

static void
write_headline(Output *output, const Finding *finding)
{
    text_style(output, STYLE_STRONG);
    output_format(output, "%s: ", kinds[finding->kind].name);
    text_style(output, STYLE_PLAIN);
    write_rate(output, finding);
    if (finding->unit == UNIT_OBJECT && !is_cycle(finding)) {
        output_character(output, ' ');
        write_type(output, finding);
        output_text(output, " a call");
    }
    else if (finding->type != NULL) {
        bool swells = finding->kind == LEAK_RETAINED;
        output_format(output, " a call %s",
                      swells ? "added to " : kinds[finding->kind].before_type);
        if (!is_cycle(finding)) {
            output_format(output, "%s ", grouped((int64_t)LARGER(finding->objects, 1)).text);
        }
        write_type(output, finding);
    }
    else {
        output_text(output, " a call");
    }
    output_format(output, "%s\n", kinds[finding->kind].after_type);
}

static void
write_native_place(Output *output, const Suspect *suspect, const char *label, size_t most_sites)
{
    for (size_t index = 0; index < SMALLER(suspect->sites.count, most_sites); index++) {
        write_label(output, index == 0 ? label : "  called from");
        report_site(output, suspect->sites.items[index]);
        if (index == 0 && suspect->source != NULL) {
            output_text(output, ", returned by ");
            report_site(output, suspect->source);
        }
        if (index == 0 && suspect->api != NULL) {
            output_text(output, ", calling ");
            output_escaped(output, suspect->api);
        }
        output_character(output, '\n');
    }
}

/* Only the first has its callers, and a Python line is not repeated. The JSON has them all. */
static void
write_suspect(Output *output, const Suspect *suspect, const Suspect *earlier, const char *label)
{
    write_native_place(output, suspect, label, earlier ? 1 : MOST_CALLERS_IN_TEXT);
    bool is_repeated = earlier && earlier->file == suspect->file && earlier->line == suspect->line;
    if (suspect->file != NULL && (!is_repeated || suspect->sites.count == 0)) {
        write_label(output, suspect->sites.count > 0 ? "  in Python" : label);
        text_path(output, &(Path){suspect->function, suspect->file, suspect->line});
    }
}

/* One line that is reached by several routes is a suspect for each. */
static bool
repeats_earlier_suspect(const Finding *finding, const Suspect *suspect)
{
    for (const Suspect *earlier = finding->suspects.items; earlier < suspect; earlier++) {
        if (earlier->deed == suspect->deed && earlier->file == suspect->file &&
            earlier->line == suspect->line && suspects_share_innermost_line(earlier, suspect)) {
            return true;
        }
    }
    return false;
}

static void
write_suspects(Output *output, const Finding *finding)
{
    ARRAY_EACH (suspect, &finding->suspects) {
        if (repeats_earlier_suspect(finding, suspect)) {
            continue;
        }
        const Suspect *earlier = suspect > finding->suspects.items ? suspect - 1 : NULL;
        bool is_rival = finding->ambiguous && earlier && suspect->deed == earlier->deed &&
                        suspect->deed < DEED_BALANCED;
        write_suspect(output, suspect, earlier, is_rival ? "or in" : deeds[suspect->deed].label);
    }
    if (finding->ambiguous) {
        write_label(output, "undecided");
        output_text(output, "references have no identity, so any one of these may be at fault\n");
    }
    if (finding->missing != NULL) {
        write_label(output, "no line");
        output_escaped(output, finding->missing);
        output_character(output, '\n');
    }
}

static void
write_growth(Output *output, const Finding *finding, const Batches *batches)
{
    write_label(output, "growth");
    for (int batch = 0; batch < batches->count; batch++) {
        int64_t growth = finding->trend.in[batch];
        growth = finding->kind == LEAK_OVER_RELEASED ? -growth : growth;
        Figure figure = finding->unit == UNIT_BYTE ? readable_size(growth) : grouped(growth);
        output_format(output, "%s%s in %s%s", batch > 0 ? ", " : "", with_sign(figure).text,
                      grouped(batches->calls[batch]).text, batch > 0 ? "" : " calls");
    }
    output_character(output, '\n');
}

static void
write_finding(Output *output, const Finding *finding, const Batches *batches)
{
    write_headline(output, finding);
    if (finding->path != NULL) {
        write_label(output, finding->objects > 1 ? "such as" : kinds[finding->kind].path_label);
        text_path(output, &(Path){finding->path, finding->path_file, finding->path_line});
    }
    write_suspects(output, finding);
    if (finding->kind != LEAK_COLLECTABLE_CYCLE) {
        write_growth(output, finding, batches);
    }
    if (finding->kind == LEAK_NATIVE_GROWTH) {
        write_label(output, "next");
        output_text(output, "an allocation profiler, such as Memray or heaptrack, can say where\n");
    }
    output_character(output, '\n');
}

static void
write_verdict(Output *output, const Leaks *leaks)
{
    int64_t failing = 0;
    ARRAY_EACH (finding, &leaks->findings) {
        failing += finding_fails(leaks, finding);
    }
    output_format(output, "%s leak%s in %s calls.\n", failing ? grouped(failing).text : "No",
                  plural(failing ? failing : 1), grouped(leaks->calls).text);
    if ((size_t)failing < leaks->findings.count) {
        output_text(output, "Cycles that the collector frees count only with --fail-on cycle.\n");
    }
    if (failing == 0 && leaks->has_immortals) {
        output_text(output, IMMORTALS_NOTE "\n");
    }
}

void
report_leaks_text(Output *output, const Leaks *leaks)
{
    size_t shown = SMALLER(leaks->findings.count, MOST_FINDINGS_IN_TEXT);
    for (size_t index = 0; index < shown; index++) {
        write_finding(output, &leaks->findings.items[index], &leaks->batches);
    }
    text_left_out(output, 0, leaks->findings.count - shown, "finding");
    write_verdict(output, leaks);
}

/* ---- JSON ---- */

static void
write_sites_json(Json *json, const Suspect *suspect)
{
    ARRAY_EACH (site, &suspect->sites) {
        report_site_json(json, *site);
    }
}

static void
write_position_json(Json *json, const char *file, uint32_t line, const char *function)
{
    json_string(json, "file", file);
    if (file != NULL) {
        json_integer(json, "line", line);
    }
    else {
        json_null(json, "line");
    }
    json_string(json, "function", function);
}

static void
write_suspects_json(Json *json, const Finding *finding)
{
    json_begin_array(json, "sites");
    ARRAY_EACH (suspect, &finding->suspects) {
        if (suspect->deed != DEED_BALANCED) {
            write_sites_json(json, suspect);
        }
    }
    json_end_array(json);
    json_begin_array(json, "suspects");
    ARRAY_EACH (suspect, &finding->suspects) {
        json_begin_object(json, NULL);
        json_string(json, "deed", deeds[suspect->deed].name);
        json_string(json, "api", suspect->api);
        json_begin_array(json, "sites");
        write_sites_json(json, suspect);
        json_end_array(json);
        write_position_json(json, suspect->file, suspect->line, suspect->function);
        json_end_object(json);
    }
    json_end_array(json);
    json_boolean(json, "ambiguous", finding->ambiguous);
    json_string(json, "missing", finding->missing);
}

/* A loop's own line says more than where its first object was born. */
static void
write_python_line_json(Json *json, const Finding *finding)
{
    if (!is_cycle(finding) || finding->path_file == NULL) {
        ARRAY_EACH (suspect, &finding->suspects) {
            if (suspect->file != NULL) {
                write_position_json(json, suspect->file, suspect->line, suspect->function);
                return;
            }
        }
    }
    write_position_json(json, finding->path_file, finding->path_line, NULL);
}

static void
write_integers_json(Json *json, const char *key, const int64_t *values, int count)
{
    json_begin_array(json, key);
    for (int index = 0; index < count; index++) {
        json_integer(json, NULL, values[index]);
    }
    json_end_array(json);
}

static void
write_finding_json(Json *json, const Leaks *leaks, const Finding *finding)
{
    json_begin_object(json, NULL);
    json_string(json, "kind", kinds[finding->kind].name);
    json_string(json, "type", finding->type);
    json_number(json, "per_call", finding->per_call);
    json_string(json, "unit", is_cycle(finding) ? "loop" : units[finding->unit]);
    json_boolean(json, "fails", finding_fails(leaks, finding));
    json_string(json, "path", finding->path);
    write_python_line_json(json, finding);
    write_suspects_json(json, finding);
    write_integers_json(json, "growth", finding->trend.in,
                        finding->kind == LEAK_COLLECTABLE_CYCLE ? 0 : leaks->batches.count);
    json_end_object(json);
}

void
report_leaks_json(Output *output, const Leaks *leaks)
{
    Json json = {.output = output};
    json_begin_object(&json, NULL);
    json_boolean(&json, "failed", leaks_fail(leaks));
    json_integer(&json, "calls", leaks->calls);
    write_integers_json(&json, "batches", leaks->batches.calls, leaks->batches.count);
    json_begin_array(&json, "findings");
    ARRAY_EACH (finding, &leaks->findings) {
        write_finding_json(&json, leaks, finding);
    }
    json_end_array(&json);
    json_begin_array(&json, "notes");
    if (leaks->has_immortals) {
        json_string(&json, NULL, IMMORTALS_NOTE);
    }
    json_end_array(&json);
    json_end_object(&json);
}
