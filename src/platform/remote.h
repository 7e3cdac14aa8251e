/* Looking at another process from outside. Only remote_write() and remote_wake() disturb it. */
#pragma once

#include "base/array.h"

#include <stdint.h>

typedef struct {
    char name[32];
    char state; /* as ps shows it, or 0 if there is no such process */
    uint32_t leader, parent, tracer;
    uint32_t user;
    uint64_t resident_bytes;
    bool shares_our_process_ids; /* it is in no container that numbers processes its own way */
} RemoteStatus;

RemoteStatus remote_status(uint32_t process);

typedef ARRAY(uint32_t) ProcessIds;

ProcessIds remote_children(Arena *arena, uint32_t process);

typedef struct {
    uint64_t start, end, offset;
    const char *path; /* "" if it has none; as it was, if the file has been deleted */
} Mapping;

typedef struct {
    uint32_t process;
    int memory;
    ARRAY(Mapping) mappings;
} Remote;

/* Needs the permission that a debugger needs. remote_close() follows success. */
bool remote_open(Remote *remote, Arena *arena, uint32_t process, Error *error);
void remote_close(Remote *remote);

bool remote_read(const Remote *remote, uint64_t address, void *bytes, size_t length);
bool remote_write(const Remote *remote, uint64_t address, const void *bytes, size_t length);

/* False once it has ended, or has become another program. */
bool remote_is_running(const Remote *remote);

/* Whether `path` names the same file for it as for us. */
bool remote_sees_same_file(const Remote *remote, const char *path);

/* remote_symbols.c */

/* The address of a symbol that the executable or a library exports, or 0. It is read from memory,
 * so it does not matter if the files have been replaced, or are stripped, or in a container. */
uint64_t remote_symbol(const Remote *remote, const char *name);

/* remote_thread.c */

/* Whether the main thread, which must be stopped, can be made to call malloc and dlopen: it is not
 * in the middle of either, nor waiting for one of their locks. */
bool remote_can_call(const Remote *remote);

typedef enum {
    WAKE_FROM_SLEEP, /* a call that any handled signal would end, such as select() or nanosleep() */
    WAKE_FROM_ANY,   /* also read(), accept() and the like, which a signal to Python would end */
} Waking;

/* Ends the call that the main thread waits in with EINTR, without a signal, if it can. */
void remote_wake(uint32_t process, Waking waking);
