/* Fuzzes the snapshot reader and every answer behind it.
 *
 * Random bytes seldom make a file whose columns agree, so an input is read in one of two ways. If
 * it starts with the magic, it is a file, and is given the right checksum. Otherwise it is a recipe
 * for a valid heap. The mutator now and then replaces a recipe with the file that it makes. */
#include "platform/file.h"
#include "report/question.h"
#include "snapshot/file.h"
#include "snapshot/format.h"
#include "snapshot/validate.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_OBJECTS = 96,
    MOST_TYPES = 12,
    RECIPES_PER_FILE = 64,
};

/* The names to which analyses give a meaning, and some that a renderer must tame. */
static const char *const names[] = {
    MODULES_ROOT_NAME, "__main__", "__dict__", "__class__",   "dict",         "app.Session",
    "lib.Session",     "app",      "app.py",   "\x1b[2J\"\n", "\xff\xe2\x80", "main thread",
};

typedef struct {
    const uint8_t *bytes;
    size_t length;
} Input;

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t capacity);

static void
require(bool holds, const char *claim)
{
    if (!holds) {
        fprintf(stderr, "not true: %s\n", claim);
        abort();
    }
}

/* A number below `limit`; 0 once the recipe is used up. */
static uint32_t
draw(Input *recipe, size_t limit)
{
    if (recipe->length == 0) {
        return 0;
    }
    recipe->length--;
    return (uint32_t)(*recipe->bytes++ % limit);
}

static Name
draw_name(Input *recipe)
{
    return draw(recipe, LENGTH_OF(names) + 1);
}

static void
draw_references(Input *recipe, Snapshot *snapshot, Node object, uint32_t object_count)
{
    for (uint32_t left = draw(recipe, 6); left > 0; left--) {
        uint32_t choice = draw(recipe, (size_t)LABEL_KIND_COUNT * 8);
        uint32_t strength = choice / LABEL_KIND_COUNT;
        Label label = label_new((LabelKind)(choice % LABEL_KIND_COUNT), draw_name(recipe));
        snapshot_add_reference(
            snapshot, draw(recipe, object_count),
            label_with_strength(label, strength < STRENGTH_COUNT ? strength : STRENGTH_OWNED));
    }
    snapshot_end_references(snapshot, object);
}

static void
draw_object(Input *recipe, Snapshot *snapshot, uint32_t object_count)
{
    Node object = snapshot_add_object(snapshot, (uint64_t)draw(recipe, 256) * 16);
    uint32_t flags = draw(recipe, 256);
    snapshot->flags[object] = (uint8_t)((flags & ~OBJECT_TRACKING_MASK) | flags % (FROZEN + 1));
    snapshot->type_indexes[object] = draw(recipe, snapshot->types.count);
    snapshot->sizes[object] = (UINT64_C(1) << draw(recipe, 49)) - 1;
    uint32_t refcount = draw(recipe, 8);
    snapshot->refcounts[object] = refcount < 6 ? refcount : UINT32_MAX >> (refcount - 6);
    if (draw(recipe, 2)) {
        Name name = draw_name(recipe);
        snapshot_add_note(snapshot, (Note){object, name, draw_name(recipe), object});
    }
    draw_references(recipe, snapshot, object, object_count);
}

static Snapshot *
follow_recipe(Arena *arena, Input recipe)
{
    Snapshot *snapshot = snapshot_new(arena);
    for (size_t index = 0; index < LENGTH_OF(names); index++) {
        names_add_text(&snapshot->names, names[index]);
    }
    uint32_t object_count = draw(&recipe, MOST_OBJECTS);
    for (uint32_t left = 1 + draw(&recipe, MOST_TYPES); left > 0; left--) {
        const char *name = snapshot_text(snapshot, draw_name(&recipe));
        uint32_t type = snapshot_add_type(snapshot, name, (Role)draw(&recipe, ROLE_COUNT));
        snapshot->types.items[type].object = draw(&recipe, object_count + 1) - 1;
    }
    while (snapshot->object_count < object_count) {
        draw_object(&recipe, snapshot, object_count);
    }
    require(snapshot_flaw(snapshot) == NULL, "a recipe makes a valid snapshot");
    return snapshot;
}

static bool
is_file(Input input)
{
    return input.length >= MAGIC_SIZE && memcmp(input.bytes, FORMAT_MAGIC, MAGIC_SIZE) == 0;
}

/* NULL if the reader refuses it. */
static Snapshot *
load_with_right_checksum(Arena *arena, Input input)
{
    uint64_t checksum = 0;
    size_t length = input.length - sizeof checksum;
    for (size_t done = 0; done < length; done += CHECKSUM_BLOCK_SIZE) {
        checksum = format_checksum(checksum, (const char *)input.bytes + done,
                                   SMALLER(length - done, CHECKSUM_BLOCK_SIZE));
    }
    int file = memfd_create("snapshot", 0);
    require(write(file, input.bytes, length) >= 0 && write(file, &checksum, sizeof checksum) >= 0,
            "the input can be stored");
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    Error error;
    Snapshot *snapshot = snapshot_load(arena, path, &error);
    close(file);
    require(snapshot != NULL || error.kind == ERROR_INPUT, "a refusal blames the file");
    return snapshot;
}

static void
ask(Answer *answer, Question question)
{
    Output text = {.arena = question.arena}, json = {.arena = question.arena};
    question.text = &text;
    question.json = &json;
    Error error;
    require(answer(&question, &error) || question.target != NULL, "only a target can be refused");
    for (size_t index = 0; index < text.length; index++) {
        require((uint8_t)text.bytes[index] >= ' ' || text.bytes[index] == '\n',
                "no control character reaches a terminal");
    }
}

static void
ask_everything(Arena *arena, const Snapshot *snapshot, const Snapshot *other, size_t choice)
{
    static Answer *const answers[] = {answer_report, answer_top,   answer_census,
                                      answer_cycles, answer_audit, answer_diff};
    Question question = {heap_new(snapshot), heap_new(other), .limit = choice % 3, .arena = arena};
    for (size_t index = 0; index < LENGTH_OF(answers); index++) {
        ask(answers[index], question);
    }
    if (snapshot->object_count > 0) {
        Node object = (Node)(choice % snapshot->object_count);
        char address[24];
        snprintf(address, sizeof address, "0x%" PRIx64, snapshot->addresses[object]);
        question.target = address;
        ask(answer_refs, question);
        ask(answer_why, question);
        question.target = snapshot_type_name(snapshot, object);
        ask(answer_why, question);
    }
}

typedef struct {
    Input input;
    Arena *arena;
    const char *path;
} Trial;

static bool
try_input(void *context, Error *error)
{
    (void)error;
    Trial *trial = context;
    Arena *arena = trial->arena = arena_new(NULL);
    Input input = trial->input;
    Snapshot *snapshot =
        is_file(input) ? load_with_right_checksum(arena, input) : follow_recipe(arena, input);
    if (snapshot != NULL) {
        Snapshot *older = follow_recipe(arena, (Input){input.bytes, input.length / 2});
        ask_everything(arena, snapshot, older, input.length);
    }
    return true;
}

static bool
save_recipe(void *context, Error *error)
{
    Trial *trial = context;
    trial->arena = arena_new(NULL);
    return snapshot_save(follow_recipe(trial->arena, trial->input), trial->path, error);
}

static void
run_trial(bool (*work)(void *context, Error *error), Trial trial)
{
    Error error;
    require(arena_protect(work, &trial, &error), error.message);
    arena_destroy(trial.arena);
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    run_trial(try_input, (Trial){{bytes, length}});
    return 0;
}

size_t
LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t capacity, unsigned seed)
{
    if (is_file((Input){bytes, length}) || seed % RECIPES_PER_FILE != 0) {
        return LLVMFuzzerMutate(bytes, length, capacity);
    }
    const char *path = "recipe.snapshot";
    run_trial(save_recipe, (Trial){{bytes, length}, .path = path});
    OpenFile file;
    Error error;
    require(file_open(&file, path, &error) && file_read(&file, bytes, capacity, &length, &error),
            error.message);
    file_close(&file);
    return length;
}
