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
    char *block;
    char *batch;
} Writer;

static void
write_block(Writer *writer)
{
    writer->checksum = format_checksum(writer->checksum, writer->block, writer->length);
    writer->failed = writer->failed ||
                     !new_file_write(&writer->file, writer->block, writer->length, writer->error);
    writer->length = 0;
}

/* A full block waits for the next byte, so the last one is never empty. */
static void
write_bytes(Writer *writer, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        if (writer->length == CHECKSUM_BLOCK_SIZE) {
            write_block(writer);
        }
        size_t part = SMALLER(length - done, CHECKSUM_BLOCK_SIZE - writer->length);
        memcpy(writer->block + writer->length, (const char *)bytes + done, part);
        writer->length += part;
        done += part;
    }
}

static void
write_number(Writer *writer, uint64_t value, size_t width)
{
    write_bytes(writer, &value, width);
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
    char *batch = writer->batch;
    for (size_t first = 0; first < row_count && !writer->failed; first += BATCH_ROWS) {
        size_t count = SMALLER(row_count - first, BATCH_ROWS);
        for (size_t index = 0; index < count; index++) {
            uint64_t item = column_item(&column, first + index);
            memcpy(batch + index * width, &item, sizeof item);
        }
        write_bytes(writer, batch, count * width);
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
    write_block(writer);
    write_number(writer, writer->checksum, sizeof writer->checksum);
    write_block(writer);
}

bool
snapshot_save(const Snapshot *snapshot, const char *path, Error *error)
{
    Writer writer = {.error = error};
    writer.block = ALLOCATE(snapshot->arena, char, CHECKSUM_BLOCK_SIZE + BATCH_SIZE);
    writer.batch = writer.block + CHECKSUM_BLOCK_SIZE;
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
