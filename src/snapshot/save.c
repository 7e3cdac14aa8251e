#include "snapshot/file.h"

#include "platform/file.h"
#include "snapshot/format.h"

#include <string.h>

/* After a failure, writes are dropped and `failed` keeps the news. */
typedef struct {
    NewFile file;
    Error *error;
    bool failed;
    uint64_t checksum;
    size_t length;
    char *block; /* with a word of slack, so that a number is stored whole and then cut to width */
} Writer;

static void
write_block(Writer *writer, size_t length)
{
    writer->checksum = hash_bytes(writer->checksum, writer->block, length);
    writer->failed =
        writer->failed || !new_file_write(&writer->file, writer->block, length, writer->error);
    writer->length -= length;
    memmove(writer->block, writer->block + length, writer->length);
}

static inline void
write_number(Writer *writer, uint64_t value, size_t width)
{
    memcpy(writer->block + writer->length, &value, sizeof value);
    writer->length += width;
    if (writer->length >= CHECKSUM_BLOCK_SIZE) {
        write_block(writer, CHECKSUM_BLOCK_SIZE);
    }
}

static void
write_bytes(Writer *writer, const void *bytes, size_t length)
{
    for (size_t index = 0; index < length; index++) {
        write_number(writer, ((const uint8_t *)bytes)[index], 1);
    }
}

static void
begin_section(Writer *writer, const char *tag, uint64_t length)
{
    write_bytes(writer, tag, TAG_SIZE);
    write_number(writer, length, sizeof length);
}

static inline uint64_t
column_item(const Column *column, size_t row)
{
    const void *item = column->first + row * column->stride;
    switch (column->item_size) {
    case sizeof(uint64_t):
        return *(const uint64_t *)item;
    case sizeof(uint32_t):
        return *(const uint32_t *)item;
    default:
        return *(const uint8_t *)item;
    }
}

/* A column is as wide as its largest number needs. */
static void
write_column(Writer *writer, Column column, size_t row_count)
{
    uint64_t bits = 1;
    for (size_t row = 0; row < row_count; row++) {
        bits |= column_item(&column, row);
    }
    size_t width = sizeof bits - (size_t)__builtin_clzll(bits) / 8;
    begin_section(writer, column.tag, 1 + row_count * width);
    write_number(writer, width, 1);
    for (size_t row = 0; row < row_count; row++) {
        write_number(writer, column_item(&column, row), width);
    }
}

static void
write_names(Writer *writer, const Names *names)
{
    uint64_t length = 0;
    ARRAY_EACH (text, &names->texts) {
        length += strlen(*text) + 1;
    }
    begin_section(writer, TAG_NAMES, length);
    ARRAY_EACH (text, &names->texts) {
        write_bytes(writer, *text, strlen(*text) + 1);
    }
}

static void
write_snapshot(Writer *writer, const Snapshot *snapshot)
{
    write_bytes(writer, FORMAT_MAGIC, MAGIC_SIZE);
    write_number(writer, FORMAT_VERSION, sizeof(uint32_t));
    begin_section(writer, TAG_FACTS, sizeof snapshot->facts);
    write_bytes(writer, &snapshot->facts, sizeof snapshot->facts);
    write_names(writer, &snapshot->names);

    Column columns[COLUMN_COUNT];
    format_list_columns(snapshot, columns);
    for (size_t index = 0; index < COLUMN_COUNT; index++) {
        write_column(writer, columns[index], format_row_count(snapshot, columns[index].table));
    }

    begin_section(writer, TAG_END, sizeof writer->checksum);
    if (writer->length > 0) {
        write_block(writer, writer->length);
    }
    write_number(writer, writer->checksum, sizeof writer->checksum);
    write_block(writer, writer->length);
}

bool
snapshot_save(const Snapshot *snapshot, const char *path, Error *error)
{
    Writer writer = {.error = error};
    writer.block = ALLOCATE(snapshot->arena, char, CHECKSUM_BLOCK_SIZE + sizeof(uint64_t));
    bool saved = new_file_open(&writer.file, path, error);
    if (saved) {
        write_snapshot(&writer, snapshot);
        if (writer.failed) {
            new_file_discard(&writer.file);
        }
        saved = !writer.failed && new_file_commit(&writer.file, error);
    }
    arena_free(writer.block);
    return saved;
}
