/* Random programs, most of them wrong, must leave the model's own heap sound. */
#include "model_check.h"

/* $ stands for an expression, and @ for a name. */
static const char *const statements[] = {
    "@ = $",       "@ = $",      "@ = $",
    "@ = @ = $",   "@ = [$, $]", "del @",
    "$",           "$",          "@.append($)",
    "@[0] = $",    "$[$] = $",   "@.p = $",
    "$.q = $",     "del $[0]",   "del $.p",
    "print($, $)", "show",       "gc.set_threshold(2, 1, 1); gc.enable()",
};

static const char *const leaves[] = {
    "@",
    "@",
    "@",
    "@",
    "@",
    "@[0]",
    "@.p",
    "@.pop()",
    "@()",
    "0",
    "'text'",
    "2.5",
    "None",
    "[]",
    "{}",
    "Object()",
    "Finalized()",
    "Resurrecting()",
    "gc.collect()",
    "gc.collect(0)",
    "gc.freeze()",
    "gc.unfreeze()",
    "gc.get_objects()",
    "gc.get_stats()",
    "@.clear()",
};

/* The C API comes last, so that a program can do without it. */
static const char *const compounds[] = {
    "[$, $]",
    "($, $)",
    "{$: $, $: $}",
    "$[0]",
    "$[$]",
    "$.pop()",
    "$.pop($, $)",
    "$.append($)",
    "weakref.ref($)",
    "gc.get_referents($)",
    "gc.get_referrers($)",
    "sys.getrefcount($)",
    "Py_DECREF($)",
    "Py_DECREF(@)",
    "Py_INCREF($)",
    "PyList_GetItem($, 0)",
    "PyList_SetItem($, 0, $)",
    "PySequence_GetItem($, 0)",
};

enum {
    C_API_FORMS = 6,
    PROGRAMS = 400,
    LINES = 120,
};

typedef struct {
    Output text;
    uint64_t seed;
    uint32_t compound_count;
} Writer;

#define PICK(writer, forms) ((forms)[random_below(&(writer)->seed, LENGTH_OF(forms))])

static void
expand(Writer *writer, const char *form, int depth)
{
    static const char *const names[] = {"a", "b", "c", "resurrected"};
    for (; *form != '\0'; form++) {
        if (*form == '@') {
            output_text(&writer->text, PICK(writer, names));
        }
        else if (*form != '$') {
            output_character(&writer->text, *form);
        }
        else if (depth > 0 && random_below(&writer->seed, 3) == 0) {
            expand(writer, compounds[random_below(&writer->seed, writer->compound_count)],
                   depth - 1);
        }
        else {
            expand(writer, PICK(writer, leaves), 0);
        }
    }
}

int
main(int count, char **arguments)
{
    unsigned programs = count > 1 ? (unsigned)strtoul(arguments[1], NULL, 10) : PROGRAMS;
    Arena *arena = arena_new(NULL);
    Writer writer = {{.arena = arena}, .seed = 1};
    for (unsigned program = 0; program < programs; program++) {
        writer.text.length = 0;
        writer.compound_count = LENGTH_OF(compounds) - (program % 3 ? 0 : C_API_FORMS);
        for (int line = 0; line < LINES; line++) {
            expand(&writer, PICK(&writer, statements), 3);
            output_character(&writer.text, '\n');
        }
        run_checked(writer.text.bytes, writer.text.length, program);
    }
    arena_destroy(arena);
    return 0;
}
