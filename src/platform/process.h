/* This process: who it is, how much memory it has, and becoming another program. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

uint64_t process_id(void);

typedef struct {
    uint64_t resident, peak_resident; /* in bytes; 0 if the kernel does not say */
} MemoryUse;

/* Allocates nothing. */
MemoryUse process_memory_use(void);

/* Makes this process the first that the kernel kills when memory runs out. */
void process_volunteer_for_oom_kill(void);

/* The start of a text file in /proc or /sys. Nothing that reads one allocates. */
typedef struct {
    char text[8192];
} KernelFile;

/* Returns false, and leaves the text empty, if the file is missing or has nothing in it. */
bool kernel_file_read(KernelFile *contents, const char *path_format, ...) PRINTF_LIKE(2);

/* What follows `label` and its blanks at the start of a line: "" or 0 if no line starts so. */
const char *kernel_file_field(const KernelFile *contents, const char *label);
uint64_t kernel_file_number(const KernelFile *contents, const char *label);

/* The path of a program called `name` in the running executable's own folder, or NULL. */
const char *process_find_beside(Arena *arena, const char *name);

/* `path` made absolute, so that it survives a change of directory. It need not exist. */
const char *process_absolute_path(Arena *arena, const char *path);

typedef enum {
    PATH_MISSING,
    PATH_FILE,
    PATH_SPECIAL, /* a device, a pipe or a folder */
} PathKind;

PathKind path_kind(const char *path);

/* While deferred, SIGINT, SIGTERM and SIGHUP are only noted, and cut waits short. When that ends,
 * one that came takes effect. */
void process_defer_interrupts(void);
bool process_was_interrupted(void);
void process_allow_interrupts(void);

/* Replaces this process, searching PATH for a bare name. Returns only on failure. */
bool process_replace(const char *const *arguments, Error *error);
