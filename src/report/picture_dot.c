#include "report/dot_text.h"
#include "report/picture.h"

static const char preamble[] =
    "digraph refscope {\n"
    "    graph [fontname=\"sans-serif\", fontsize=11, fontcolor=\"#586474\", pad=0.2,\n"
    "           ranksep=0.3, nodesep=0.4];\n"
    "    node [shape=box, style=\"rounded,filled\", fillcolor=\"#eef2f7\", color=\"#8896a8\",\n"
    "          fontname=\"sans-serif\", fontsize=11, height=0.35, margin=\"0.15,0.06\"];\n"
    "    edge [color=\"#66758a\", fontname=\"monospace\", fontsize=10, arrowsize=0.8];\n";

static const char *const looks[BOX_KIND_COUNT] = {
    [BOX_OBJECT] = "",
    [BOX_ROOT] = ", style=filled, fillcolor=\"#dff2e4\", color=\"#4d9463\"",
    [BOX_SUBJECT] = ", fillcolor=\"#d9e7fd\", color=\"#1d5fd1\", penwidth=2",
    [BOX_GARBAGE] = ", fillcolor=\"#fde6d6\", color=\"#b4460e\", penwidth=2",
    [BOX_REMARK] = ", style=\"rounded,dashed\"",
};

static void
write_label(Output *output, const char *first_line, const char *second_line)
{
    output_text(output, "label=\"");
    dot_text(output, first_line);
    if (second_line != NULL) {
        output_text(output, "\\n");
        dot_text(output, second_line);
    }
    output_character(output, '"');
}

/* The boxes of a frame are next to each other. */
static void
write_boxes(Output *output, const Picture *picture)
{
    const Box *boxes = picture->boxes.items;
    for (size_t index = 0; index < picture->boxes.count; index++) {
        size_t frame = boxes[index].frame;
        if (frame != 0 && (index == 0 || boxes[index - 1].frame != frame)) {
            output_format(output,
                          "    subgraph cluster_%zu {\n    color=\"#dde2e9\"; style=rounded; ",
                          frame);
            write_label(output, picture->captions.items[frame - 1], NULL);
            output_text(output, ";\n");
        }
        output_format(output, "    %zu [", index);
        write_label(output, boxes[index].title, boxes[index].detail);
        output_format(output, "%s];\n", looks[boxes[index].kind]);
        if (frame != 0 && (index + 1 == picture->boxes.count || boxes[index + 1].frame != frame)) {
            output_text(output, "    }\n");
        }
    }
}

void
picture_write_dot(Output *output, const Picture *picture)
{
    output_text(output, preamble);
    if (picture->is_sideways) {
        output_text(output, "    rankdir=LR; nodesep=0.2;\n");
    }
    write_boxes(output, picture);
    ARRAY_EACH (arrow, &picture->arrows) {
        output_format(output, "    %u -> %u [label=\" ", arrow->tail, arrow->head);
        dot_text(output, arrow->label);
        output_text(output, " \"];\n");
    }
    if (picture->remark != NULL) {
        output_text(output, "    ");
        write_label(output, picture->remark, NULL);
        output_text(output, ";\n");
    }
    output_text(output, "}\n");
}
