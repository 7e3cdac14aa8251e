#include "check.h"

#include "base/output.h"
#include "snapshot/file.h"
#include "snapshot/format.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    HEADER_SIZE = MAGIC_SIZE + sizeof(uint32_t),
    SECTION_HEADER_SIZE = TAG_SIZE + sizeof(uint64_t),
    FACTS_END = HEADER_SIZE + SECTION_HEADER_SIZE + sizeof(Facts),
    SMALL = 12,
};

static Arena *arena;
static char path[] = "/tmp/refscope-test-XXXXXX";

static Snapshot *
sample(uint32_t count)
{
    uint64_t seed = count;
    Snapshot *snapshot = snapshot_new(arena);
    snapshot->facts = (Facts){.interpreter = names_add_text(&snapshot->names, "CPython"),
                              .thresholds = {700, 10, 10}};
    for (Node object = 0; object < count; object++) {
        char name[32];
        snprintf(name, sizeof name, "app.Class%u", object);
        snapshot_add_object(snapshot, UINT64_MAX - 16 * (uint64_t)object);
        snapshot->type_indexes[object] = snapshot_add_type(snapshot, name, object % ROLE_COUNT);
        snapshot->sizes[object] = UINT64_C(1) << random_below(&seed, 40);
        snapshot->refcounts[object] = random_below(&seed, 100000);
        snapshot->flags[object] = OBJECT_OURS | object % (FROZEN + 1);
        for (uint32_t position = 0; position < 1 + object % 3; position++) {
            snapshot_add_reference(snapshot, random_below(&seed, count),
                                   label_new(position ? LABEL_INDEX : LABEL_LOCAL, 1));
        }
        snapshot_end_references(snapshot, object);
        snapshot_add_note(snapshot, (Note){object, 1, 2, object});
    }
    return snapshot;
}

static Output
saved(const Snapshot *snapshot)
{
    Error error;
    CHECK(snapshot_save(snapshot, path, &error));
    Output bytes = {.arena = arena};
    FILE *stream = fopen(path, "rb");
    CHECK(stream != NULL);
    for (int byte; (byte = getc(stream)) != EOF;) {
        output_character(&bytes, (char)byte);
    }
    fclose(stream);
    CHECK(bytes.bytes != NULL);
    return bytes;
}

static Snapshot *
load_bytes(Arena *into, const char *bytes, size_t length, Error *error)
{
    int descriptor = memfd_create("snapshot", 0);
    CHECK(write(descriptor, bytes, length) == (ssize_t)length);
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", descriptor);
    Snapshot *snapshot = snapshot_load(into, name, error);
    close(descriptor);
    return snapshot;
}

static bool
is_refused(const char *bytes, size_t length, const char *cause)
{
    Arena *scratch = arena_new(arena);
    Error error;
    bool refused = load_bytes(scratch, bytes, length, &error) == NULL &&
                   error.kind == ERROR_INPUT && strstr(error.message, cause) != NULL;
    arena_destroy(scratch);
    return refused;
}

static void
check_same(const Snapshot *left, const Snapshot *right)
{
    CHECK(right != NULL);
    CHECK(left->names.texts.count == right->names.texts.count);
    for (Name name = 0; name < left->names.texts.count; name++) {
        CHECK_TEXT(snapshot_text(left, name), snapshot_text(right, name));
    }
    Column ours[COLUMN_COUNT];
    Column theirs[COLUMN_COUNT];
    format_list_columns(left, ours);
    format_list_columns(right, theirs);
    for (size_t index = 0; index < COLUMN_COUNT; index++) {
        size_t row_count = format_row_count(left, ours[index].table);
        CHECK(row_count == format_row_count(right, ours[index].table));
        for (size_t row = 0; row < row_count; row++) {
            size_t offset = row * ours[index].stride;
            CHECK(memcmp(ours[index].first + offset, theirs[index].first + offset,
                         ours[index].item_size) == 0);
        }
    }
}

static void
check_round_trip(uint32_t count)
{
    Error error;
    Snapshot *snapshot = sample(count);
    CHECK(snapshot_save(snapshot, path, &error));
    Snapshot *loaded = snapshot_load(arena, path, &error);
    check_same(snapshot, loaded);
    CHECK(memcmp(&snapshot->facts, &loaded->facts, sizeof(Facts)) == 0);
}

/* A file with one stretch replaced, and the checksum that goes with the result. */
static Output
spliced(const Output *file, size_t start, size_t end, const Output *insert)
{
    Output result = {.arena = arena};
    output_bytes(&result, file->bytes, start);
    output_bytes(&result, insert->bytes, insert->length);
    output_bytes(&result, file->bytes + end, file->length - end - sizeof(uint64_t));
    uint64_t checksum = 0;
    for (size_t done = 0; done < result.length; done += CHECKSUM_BLOCK_SIZE) {
        checksum = format_checksum(checksum, result.bytes + done,
                                   SMALLER(result.length - done, CHECKSUM_BLOCK_SIZE));
    }
    output_bytes(&result, &checksum, sizeof checksum);
    return result;
}

static Output
section(const char *tag, uint64_t claimed, const char *bytes, size_t length)
{
    Output result = {.arena = arena};
    output_text(&result, tag);
    output_bytes(&result, &claimed, sizeof claimed);
    output_bytes(&result, bytes, length);
    return result;
}

static void
check_damage(void)
{
    Output file = saved(sample(SMALL));
    CHECK(is_refused(file.bytes, 0, "is empty"));
    CHECK(is_refused("print()\n", 8, "is not a refscope snapshot"));
    for (size_t length = 1; length < file.length; length++) {
        CHECK(is_refused(file.bytes, length, "is cut off"));
    }
    for (size_t bit = 0; bit < 8 * file.length; bit++) {
        ((uint8_t *)file.bytes)[bit / 8] ^= 1 << bit % 8;
        CHECK(is_refused(file.bytes, file.length, ""));
        ((uint8_t *)file.bytes)[bit / 8] ^= 1 << bit % 8;
    }
    CHECK(is_refused(output_collected(&file), file.length + 1, "goes on after"));
    file.bytes[FACTS_END - 1] = 1;
    CHECK(is_refused(file.bytes, file.length, "checksum"));
    file.bytes[MAGIC_SIZE] = FORMAT_VERSION + 1;
    CHECK(is_refused(file.bytes, file.length, "upgrade refscope"));
}

/* The padding walks the end of the file across the end of a checksum block. */
static void
check_other_versions_sections(void)
{
    Error error;
    Snapshot *snapshot = sample(SMALL);
    Output file = saved(snapshot);
    char *zeros = ALLOCATE(arena, char, CHECKSUM_BLOCK_SIZE);
    for (size_t past = 0; past < 40; past++) {
        size_t length = CHECKSUM_BLOCK_SIZE - file.length - 16 + past;
        Output unknown = section("news", length, zeros, length);
        Output longer = spliced(&file, FACTS_END, FACTS_END, &unknown);
        check_same(snapshot, load_bytes(arena, longer.bytes, longer.length, &error));
    }
    for (size_t length = sizeof(uint64_t); length < 2 * sizeof(Facts); length += sizeof(uint64_t)) {
        zeros[0] = 1;
        Output facts = section(TAG_FACTS, length, zeros, length);
        Output other = spliced(&file, HEADER_SIZE, FACTS_END, &facts);
        Snapshot *loaded = load_bytes(arena, other.bytes, other.length, &error);
        check_same(snapshot, loaded);
        CHECK(loaded->facts.interpreter == 1 && loaded->facts.thresholds[0] == 0);
    }
}

static void
check_malformed_sections(void)
{
    const struct {
        Output section; /* in place of the facts */
        const char *cause;
    } cases[] = {
        {section("news", 0, "", 0), "is missing"},
        {section("news", UINT64_MAX, "", 0), "is cut off"},
        {section(TAG_NAMES, UINT64_MAX, "", 0), "is cut off"},
        {section("oadr", UINT64_MAX, "\1", 1), "is cut off"},
        {section(TAG_NAMES, 1, "", 1), "a section twice"},
        {section(TAG_NAMES, 0, "", 0), "names is malformed"},
        {section(TAG_NAMES, 2, "a", 2), "names is malformed"},
        {section(TAG_NAMES, 2, "\0a", 2), "names is malformed"},
        {section(TAG_NAMES, 5, "\0a\0a", 5), "a name twice"},
        {section("oflg", 0, "", 0), "width"},
        {section("oflg", 3, "\2aa", 3), "width"},
        {section("ocnt", 4, "\2aaa", 4), "width"},
        {section("oflg", 2, "\1a", 2), "differ in length"},
    };
    Output file = saved(sample(SMALL));
    for (size_t index = 0; index < LENGTH_OF(cases); index++) {
        Output bad = spliced(&file, HEADER_SIZE, FACTS_END, &cases[index].section);
        CHECK(is_refused(bad.bytes, bad.length, cases[index].cause));
    }
}

#define CHECK_INVALID(member, value, cause)                \
    do {                                                   \
        Snapshot *snapshot = sample(SMALL);                \
        snapshot->member = (value);                        \
        Output file = saved(snapshot);                     \
        CHECK(is_refused(file.bytes, file.length, cause)); \
    } while (0)

static void
check_validation(void)
{
    const Name past_names = SMALL + 2;
    CHECK_INVALID(facts.interpreter, UINT64_C(1) << 32, "description");
    CHECK_INVALID(facts.occasion, past_names, "description");
    CHECK_INVALID(facts.resident_bytes, UINT64_MAX, "resident");
    CHECK_INVALID(types.items[1].name, past_names, "type's name");
    CHECK_INVALID(types.items[1].role, ROLE_COUNT, "role");
    CHECK_INVALID(types.items[1].object, SMALL, "class");
    CHECK_INVALID(type_indexes[1], SMALL, "object's type");
    CHECK_INVALID(flags[1], FROZEN + 1, "generation");
    CHECK_INVALID(sizes[1], UINT64_C(1) << 56, "impossibly large");
    CHECK_INVALID(sizes[1], UINT64_MAX, "impossibly large");
    CHECK_INVALID(first_reference[2], 0, "end before");
    CHECK_INVALID(first_reference[SMALL], 1000, "as many references");
    CHECK_INVALID(targets[1], SMALL, "target");
    CHECK_INVALID(labels[1], label_new(LABEL_KIND_COUNT, 0), "unknown kind");
    CHECK_INVALID(labels[1], label_with_strength(0, STRENGTH_COUNT), "unknown kind");
    CHECK_INVALID(labels[1], label_new(LABEL_GLOBAL, past_names), "reference's name");
    CHECK_INVALID(notes.items[1].object, 0, "out of order");
    CHECK_INVALID(notes.items[SMALL - 1].object, SMALL, "no object");
    CHECK_INVALID(notes.items[1].name, past_names, "note uses");
    CHECK_INVALID(notes.items[1].file, past_names, "note uses");
}

static void
check_every_allocation_may_fail(void)
{
    saved(sample(SMALL));
    int lowest_free = dup(0);
    close(lowest_free);
    long allowed = 0;
    for (bool loaded = false; !loaded; allowed++) {
        Arena *scratch = arena_new(arena);
        Error error;
        arena_fail_after(allowed);
        loaded = snapshot_load(scratch, path, &error) != NULL;
        arena_fail_after(-1);
        CHECK(loaded || error.kind == ERROR_MEMORY);
        arena_destroy(scratch);
    }
    CHECK(allowed > SMALL && dup(0) == lowest_free);
}

int
main(void)
{
    arena = arena_new(NULL);
    close(mkstemp(path));
    check_round_trip(0);
    check_round_trip(SMALL);
    check_round_trip(50000);
    check_damage();
    check_other_versions_sections();
    check_malformed_sections();
    check_validation();
    check_every_allocation_may_fail();

    Error error;
    unlink(path);
    CHECK(snapshot_load(arena, path, &error) == NULL && strstr(error.message, "No such file"));
    arena_destroy(arena);
    return 0;
}
