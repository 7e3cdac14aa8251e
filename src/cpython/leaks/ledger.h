/* Every block that the object allocator has handed out since some moment, and not had back.
 *
 * No walk can reach an object that nothing refers to and that the collector does not track. The
 * ledger knows its block, and its age. Blocks carry no tag, so an object is recognised by its
 * header; to leave no stale header to be mistaken for one, each block is wiped as it is handed out.
 *
 * A full collection empties the interpreter's free lists. After one, every new object is in a block
 * that was handed out later. A block that passes through a free list is dated again, by the
 * reference tracer; before 3.13, the free lists are kept empty instead. */
#pragma once

#include "cpython/python.h"

#include "analysis/leaks/sample.h"
#include "cpython/tracing/locator.h"

typedef struct Ledger Ledger;

typedef struct {
    char *start;
    size_t size; /* 0 once it is free */
    Birth birth;
} Block;

typedef ARRAY(PyObject *) Objects;

/* Both calls come under arena_protect(), and must not allocate from Python. */
typedef struct {
    /* Only while births are being located. Before 3.13 the block may be no object, or not yet. */
    void (*on_birth)(void *context, const Block *block, const Location *location);
    void (*on_free)(void *context, const Block *block);
    void *context;
} LedgerObserver;

/* It lives in `arena`, and must be closed before that goes. Closing accepts NULL. */
Ledger *ledger_open(Arena *arena);
void ledger_close(Ledger *ledger);

/* Takes the ledger's hook out for a moment, in which no object may be made or freed. */
void ledger_suspend(Ledger *ledger);
void ledger_resume(Ledger *ledger);

/* Marks the start of a call, whose blocks belong to `batch`. */
void ledger_begin_call(Ledger *ledger, Batch batch);

/* Notes the place of each birth, which is slow, until called with NULL or for very many. */
void ledger_locate_births(Ledger *ledger, Locator *locator);

void ledger_observe(Ledger *ledger, LedgerObserver observer);

/* Fails if the ledger has missed something, and so can no longer be read safely. Otherwise it
 * learns which types there are now, and appends the live objects. */
bool ledger_list_objects(Ledger *ledger, Arena *arena, Objects *objects, Error *error);

size_t ledger_own_bytes(const Ledger *ledger);

/* How many blocks of a batch hold a live object. */
size_t ledger_count_objects(const Ledger *ledger, Batch batch);

/* The object in a block, alive or dying, if its type was there at the last listing; or NULL. */
PyObject *ledger_object_in(const Ledger *ledger, const Block *block);

/* The block that starts at `start`, or NULL. Good until the next allocation. */
const Block *ledger_block_at(const Ledger *ledger, const void *start);

/* The block of a live object at `address`, which may be any number; or NULL. */
const Block *ledger_block_of(const Ledger *ledger, uintptr_t address);
