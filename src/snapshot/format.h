/* What the writer and the reader of snapshot files agree on. */
#pragma once

#include "snapshot/snapshot.h"

#include <stddef.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are stored as they are held");

/* As in PNG, the magic does not survive a transfer that treats the file as text. */
#define FORMAT_MAGIC "\x89RSNP\r\n\x1a"

#define TAG_FACTS "fact"
#define TAG_NAMES "name"
#define TAG_END "end."

enum {
    FORMAT_VERSION = 1,
    MAGIC_SIZE = 8,
    TAG_SIZE = 4,
    /* The checksum is a hash chained over blocks of this size. */
    CHECKSUM_BLOCK_SIZE = 64 << 10,
    /* How many of a column's numbers are packed or unpacked at once. */
    BATCH_ROWS = 1024,
    /* With a word of slack, so that a number is moved whole and then cut to its width. */
    BATCH_SIZE = (BATCH_ROWS + 1) * sizeof(uint64_t),
};

typedef enum {
    TABLE_OBJECTS,
    TABLE_REFERENCES,
    TABLE_TYPES,
    TABLE_NOTES,
    TABLE_COUNT,
} Table;

/* One section of numbers, and where they stand in memory. */
typedef struct {
    const char *tag;
    Table table;
    char *first;
    size_t item_size, stride;
} Column;

enum {
    COLUMN_COUNT = 15,
};

/* The pointers are good until a table grows. */
void format_list_columns(const Snapshot *snapshot, Column columns[COLUMN_COUNT]);

size_t format_row_count(const Snapshot *snapshot, Table table);

/* Folds one more block, which only at the end of a file may be short, into a checksum. */
uint64_t format_checksum(uint64_t checksum, const char *block, size_t length);
