/* Reads a file once, front to back, so that a pipe will do.
 *
 * Invariant: no length that the file states is believed before its bytes have arrived. A table
 * grows by one batch at a time, after that batch is read, so a file that claims more than it holds
 * costs no more than its own size to refuse. Numbers are stored unchecked, and validated together
 * once the checksum has shown them to be what was written. */
#include "snapshot/file.h"

#include "platform/file.h"
#include "snapshot/format.h"
#include "snapshot/validate.h"

#include <inttypes.h>
#include <string.h>

/* The sections that a file has exactly one of. The first are the columns. */
enum {
    SECTION_FACTS = COLUMN_COUNT,
    SECTION_NAMES,
    SECTION_COUNT,
    SECTION_UNKNOWN = SECTION_COUNT,
};

typedef struct {
    OpenFile file;
    Error *error;
    Arena *arena;
    Snapshot *snapshot;
    char *block, *batch;
    size_t position, length; /* in the block */
    uint64_t checksum;       /* of the blocks before this one */
    bool has_section[SECTION_COUNT];
    bool has_table[TABLE_COUNT];
} Reader;

static bool
refuse(const Reader *reader, const char *reason)
{
    return FAIL(reader->error, ERROR_INPUT, "%s %s", reader->file.path, reason);
}

static bool
damaged(const Reader *reader, const char *flaw)
{
    return FAIL(reader->error, ERROR_INPUT, "%s is damaged: %s", reader->file.path, flaw);
}

static bool
fill_block(Reader *reader)
{
    reader->position = 0;
    return file_read(&reader->file, reader->block, CHECKSUM_BLOCK_SIZE, &reader->length,
                     reader->error);
}

/* Leaves an unread byte in the block, unless the file has no more. */
static bool
look_ahead(Reader *reader)
{
    if (reader->position < CHECKSUM_BLOCK_SIZE) {
        return true;
    }
    reader->checksum = format_checksum(reader->checksum, reader->block, CHECKSUM_BLOCK_SIZE);
    return fill_block(reader);
}

/* With NULL for `bytes`, skips them. */
static bool
read_bytes(Reader *reader, void *bytes, uint64_t length)
{
    for (uint64_t done = 0; done < length;) {
        if (!look_ahead(reader)) {
            return false;
        }
        size_t part = SMALLER(length - done, reader->length - reader->position);
        if (part == 0) {
            return refuse(reader, "is cut off: it ends before the snapshot does");
        }
        if (bytes != NULL) {
            memcpy((char *)bytes + done, reader->block + reader->position, part);
        }
        reader->position += part;
        done += part;
    }
    return true;
}

static bool
read_header(Reader *reader)
{
    if (!fill_block(reader)) {
        return false;
    }
    if (reader->length == 0) {
        return refuse(reader, "is empty");
    }
    if (memcmp(reader->block, FORMAT_MAGIC, SMALLER(reader->length, MAGIC_SIZE)) != 0) {
        return refuse(reader, "is not a refscope snapshot; `refscope run` makes one");
    }
    uint32_t version;
    if (!read_bytes(reader, NULL, MAGIC_SIZE) || !read_bytes(reader, &version, sizeof version)) {
        return false;
    }
    if (version > FORMAT_VERSION) {
        return FAIL(reader->error, ERROR_INPUT,
                    "%s is in snapshot format %" PRIu32 ", and this refscope reads format %d; "
                    "upgrade refscope",
                    reader->file.path, version, FORMAT_VERSION);
    }
    return version == FORMAT_VERSION || damaged(reader, "its format version does not exist");
}

/* Facts that an older writer did not know stay zero. Those of a newer one are skipped. */
static bool
read_facts(Reader *reader, uint64_t length)
{
    uint64_t known = SMALLER(length, sizeof(Facts));
    return read_bytes(reader, &reader->snapshot->facts, known) &&
           read_bytes(reader, NULL, length - known);
}

static bool
add_names(Reader *reader, const char *texts, size_t length)
{
    if (length == 0 || texts[0] != '\0' || texts[length - 1] != '\0') {
        return damaged(reader, "its list of names is malformed");
    }
    Name expected = NO_NAME;
    for (const char *text = texts; text < texts + length; text += strlen(text) + 1) {
        if (names_add_text(&reader->snapshot->names, text) != expected++) {
            return damaged(reader, "it lists a name twice");
        }
    }
    return true;
}

static bool
read_names(Reader *reader, uint64_t length)
{
    char *texts = NULL;
    bool succeeded = true;
    for (uint64_t done = 0, part; succeeded && done < length; done += part) {
        part = SMALLER(length - done, done + CHECKSUM_BLOCK_SIZE);
        texts = arena_grow(reader->arena, texts, done + part, 1);
        succeeded = read_bytes(reader, texts + done, part);
    }
    succeeded = succeeded && add_names(reader, texts, length);
    arena_free(texts);
    return succeeded;
}

#define GROW_ROWS(arena, array, rows)                                                  \
    do {                                                                               \
        if ((rows) > (array)->capacity) {                                              \
            (array)->items =                                                           \
                arena_grow(arena, (array)->items, 2 * (rows), sizeof *(array)->items); \
            (array)->capacity = 2 * (rows);                                            \
        }                                                                              \
        (array)->count = (rows);                                                       \
    } while (0)

static void
grow_table(Snapshot *snapshot, Table table, size_t row_count)
{
    switch (table) {
    case TABLE_OBJECTS:
        snapshot_reserve_objects(snapshot, row_count);
        snapshot->object_count = (uint32_t)row_count;
        break;
    case TABLE_REFERENCES:
        snapshot_reserve_references(snapshot, row_count);
        snapshot->reference_count = (uint32_t)row_count;
        break;
    case TABLE_TYPES:
        GROW_ROWS(snapshot->arena, &snapshot->types, row_count);
        break;
    default:
        GROW_ROWS(snapshot->arena, &snapshot->notes, row_count);
    }
}

static Column
column_at(const Snapshot *snapshot, size_t index)
{
    Column columns[COLUMN_COUNT];
    format_list_columns(snapshot, columns);
    return columns[index];
}

static void
unpack(Column column, size_t first, size_t count, const char *batch, size_t width)
{
    uint64_t mask = UINT64_MAX >> (64 - 8 * width);
    void *item = column.first + first * column.stride;
    for (size_t index = 0; index < count; index++, item = (char *)item + column.stride) {
        uint64_t word;
        memcpy(&word, batch + index * width, sizeof word);
        switch (column.item_size) {
        case sizeof(uint64_t):
            *(uint64_t *)item = word & mask;
            break;
        case sizeof(uint32_t):
            *(uint32_t *)item = (uint32_t)(word & mask);
            break;
        default:
            *(uint8_t *)item = (uint8_t)word;
        }
    }
}

/* The first column of a table to arrive sets the number of its rows. */
static bool
read_column(Reader *reader, size_t index, uint64_t length)
{
    Snapshot *snapshot = reader->snapshot;
    Column column = column_at(snapshot, index);
    uint8_t width = 0;
    if (!read_bytes(reader, &width, SMALLER(length, 1))) {
        return false;
    }
    if (width == 0 || width > column.item_size || (length - 1) % width != 0) {
        return damaged(reader, "a column's numbers have an impossible width");
    }
    uint64_t row_count = (length - 1) / width;
    bool is_first = !reader->has_table[column.table];
    if (!is_first && row_count != format_row_count(snapshot, column.table)) {
        return damaged(reader, "the columns of a table differ in length");
    }
    reader->has_table[column.table] = true;

    for (uint64_t first = 0; first < row_count; first += BATCH_ROWS) {
        size_t count = SMALLER(row_count - first, BATCH_ROWS);
        if (!read_bytes(reader, reader->batch, count * width)) {
            return false;
        }
        if (is_first) {
            grow_table(snapshot, column.table, first + count);
            column = column_at(snapshot, index);
        }
        unpack(column, first, count, reader->batch, width);
    }
    return true;
}

static bool
tag_is(const char *tag, const char *wanted)
{
    return memcmp(tag, wanted, TAG_SIZE) == 0;
}

static size_t
section_for(const Snapshot *snapshot, const char *tag)
{
    Column columns[COLUMN_COUNT];
    format_list_columns(snapshot, columns);
    for (size_t index = 0; index < COLUMN_COUNT; index++) {
        if (tag_is(tag, columns[index].tag)) {
            return index;
        }
    }
    if (tag_is(tag, TAG_FACTS)) {
        return SECTION_FACTS;
    }
    return tag_is(tag, TAG_NAMES) ? SECTION_NAMES : SECTION_UNKNOWN;
}

static bool
read_section(Reader *reader, size_t section, uint64_t length)
{
    if (section == SECTION_UNKNOWN) {
        return read_bytes(reader, NULL, length);
    }
    if (reader->has_section[section]) {
        return damaged(reader, "it has a section twice");
    }
    reader->has_section[section] = true;
    switch (section) {
    case SECTION_FACTS:
        return read_facts(reader, length);
    case SECTION_NAMES:
        return read_names(reader, length);
    default:
        return read_column(reader, section, length);
    }
}

static bool
read_end(Reader *reader, uint64_t length)
{
    uint64_t computed = format_checksum(reader->checksum, reader->block, reader->position);
    uint64_t stored;
    if (!read_bytes(reader, &stored, sizeof stored) || !look_ahead(reader)) {
        return false;
    }
    if (stored != computed || length != sizeof stored) {
        return damaged(reader, "its checksum does not match");
    }
    if (reader->position < reader->length) {
        return damaged(reader, "it goes on after the snapshot ends");
    }
    if (memchr(reader->has_section, false, SECTION_COUNT) != NULL) {
        return damaged(reader, "a section is missing");
    }
    const char *flaw = snapshot_flaw(reader->snapshot);
    return flaw == NULL || damaged(reader, flaw);
}

static bool
read_snapshot(void *context, Error *error)
{
    Reader *reader = context;
    reader->error = error;
    reader->snapshot = snapshot_new(reader->arena);
    reader->block = ALLOCATE(reader->arena, char, CHECKSUM_BLOCK_SIZE + BATCH_SIZE);
    reader->batch = reader->block + CHECKSUM_BLOCK_SIZE;
    for (bool going = read_header(reader); going;) {
        char tag[TAG_SIZE];
        uint64_t length;
        if (!read_bytes(reader, tag, sizeof tag) || !read_bytes(reader, &length, sizeof length)) {
            break;
        }
        if (tag_is(tag, TAG_END)) {
            return read_end(reader, length);
        }
        going = read_section(reader, section_for(reader->snapshot, tag), length);
    }
    return false;
}

Snapshot *
snapshot_load(Arena *arena, const char *path, Error *error)
{
    Reader reader = {.arena = arena};
    if (!file_open(&reader.file, path, error)) {
        return NULL;
    }
    bool loaded = arena_protect(read_snapshot, &reader, error);
    file_close(&reader.file);
    arena_free(reader.block);
    return loaded ? reader.snapshot : NULL;
}
