/* Files that are private to their owner and appear whole or not at all. */
#pragma once

#include "base/arena.h"

#include <stdint.h>
#include <stdio.h>

/* A file that has no name until it is complete, so that a crash or a full disk leaves nothing
 * behind and an older file at the path stays as it was. Its mode is 0600. A path that names a
 * device or a pipe is written in place. Nothing here allocates. */
typedef struct {
    int descriptor;
    const char *path;
    char scratch_path[4200]; /* empty unless the file has a temporary name */
    bool in_place;
} NewFile;

/* `path` must outlive the file. Success is followed by new_file_commit() or new_file_discard(). */
bool new_file_open(NewFile *file, const char *path, Error *error);
bool new_file_write(NewFile *file, const void *bytes, size_t length, Error *error);

/* Gives the file its name, and closes it whether or not that works. */
bool new_file_commit(NewFile *file, Error *error);
void new_file_discard(NewFile *file);

/* The three steps at once. */
bool file_save(const char *path, const void *bytes, size_t length, Error *error);

/* Fails if a file could not be made at `path`, so that long work need not be done in vain. */
bool file_check_writable(const char *path, Error *error);

/* Reads up to `length` bytes, and fewer only at the end of the file. */
typedef struct {
    int descriptor;
    const char *path;
} OpenFile;

bool file_open(OpenFile *file, const char *path, Error *error);
bool file_read(OpenFile *file, void *bytes, size_t length, size_t *length_read, Error *error);
void file_close(OpenFile *file);

/* Returns the length read: 0 for any failure, and for a pipe or a device, which are not opened. */
size_t file_read_regular(const char *path, void *bytes, size_t most);

/* A number for the file behind a stream, which changes if its descriptor is closed and reused. */
uint64_t stream_identity(FILE *stream);

/* Whether `stream` is a terminal, and whether it is one whose user wants colour. */
bool stream_is_terminal(FILE *stream);
bool stream_wants_colour(FILE *stream);
