#include "cli/ask.h"

#include "platform/graphviz.h"
#include "platform/progress.h"
#include "platform/streamed_file.h"
#include "report/devtools.h"
#include "report/graph_json.h"
#include "report/picture.h"

#include <strings.h>

typedef struct Export Export;

typedef struct {
    const char *suffix;
    bool (*write)(const Export *export, Output *output, Error *error);
} Format;

struct Export {
    const Invocation *invocation;
    const Format *format;
    const char *target; /* or NULL */
    size_t limit;
    Heap *heap;
    Output *output;
};

/* Of the target's holders if there is one, and otherwise of the cycles. */
static bool
make_picture(const Export *export, Picture *picture, Error *error)
{
    Arena *arena = export->invocation->arena;
    if (export->target == NULL) {
        Cycles cycles = analyse_cycles(export->heap, arena, CYCLES_ALL);
        *picture = picture_of_cycles(export->heap, arena, &cycles, export->limit);
        return true;
    }
    Target target;
    if (!find_target(export->heap, arena, export->target, &target, error)) {
        return false;
    }
    Why why = analyse_why(export->heap, arena, &target.objects);
    *picture = picture_of_holders(export->heap, arena, &target, &why, export->limit);
    return true;
}

static bool
write_dot(const Export *export, Output *output, Error *error)
{
    Picture picture;
    return make_picture(export, &picture, error) && (picture_write_dot(output, &picture), true);
}

static bool
write_image(const Export *export, Output *output, Error *error)
{
    Output source = {.arena = output->arena};
    return write_dot(export, &source, error) &&
           graphviz_draw(output, "dot", export->format->suffix, output_collected(&source), error);
}

static bool
write_json(const Export *export, Output *output, Error *error)
{
    if (export->target == NULL) {
        heap_write_json(output, export->heap);
        return true;
    }
    Picture picture;
    return make_picture(export, &picture, error) && (picture_write_json(output, &picture), true);
}

static bool
write_devtools(const Export *export, Output *output, Error *error)
{
    if (export->target != NULL) {
        return FAIL(error, ERROR_INPUT, "a .heapsnapshot holds the whole heap; leave out '%s'",
                    export->target);
    }
    heap_write_devtools(output, export->heap);
    return true;
}

static const Format *
format_of(const char *path)
{
    static const Format formats[] = {
        {"dot", write_dot},   {"svg", write_image}, {"png", write_image},
        {"pdf", write_image}, {"json", write_json}, {"heapsnapshot", write_devtools},
    };
    const char *dot = strrchr(path, '.');
    for (size_t index = 0; dot != NULL && index < LENGTH_OF(formats); index++) {
        if (strcasecmp(dot + 1, formats[index].suffix) == 0) {
            return &formats[index];
        }
    }
    return NULL;
}

static bool
write_in_format(void *context, Error *error)
{
    const Export *export = context;
    return export->format->write(export, export->output, error);
}

/* Runs once the file is open, so that a path that cannot be written costs no analysis. */
static bool
produce(void *context, Output *output, Error *error)
{
    Export *export = context;
    export->heap = open_heap(export->invocation, export->invocation->operands[0], error);
    export->output = output;
    return export->heap != NULL && with_progress("exporting", write_in_format, export, error);
}

static bool
run(Invocation *invocation, Error *error)
{
    const char *path = option_text(invocation, "output");
    Export export = {invocation, path ? format_of(path) : NULL, invocation->operands[1]};
    if (export.format == NULL) {
        return FAIL(
            error, ERROR_INPUT,
            "export needs -o FILE, ending in .dot, .svg, .png, .pdf, .json or .heapsnapshot");
    }
    return option_limit(invocation, &export.limit, error) &&
           file_save_streamed(invocation->arena, path, produce, &export, error);
}

const Command export_command = {
    .name = "export",
    .usage = "SNAP [TYPE | 0xADDRESS] -o FILE",
    .summary = "Draw a target's holders or the cycles, or convert the heap for other tools",
    .options = {{"output", 'o', "FILE", "a .dot, .svg, .png, .pdf, .json or .heapsnapshot file"},
                {"limit", 'n', "N", "draw N holders or cycles; 0 draws all"}},
    .least_operands = 1,
    .most_operands = 2,
    .run = run,
};
