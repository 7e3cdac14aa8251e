/* Where an extension can rightly put a reference: in what it returns, or in one of its instances.
 *
 * These are counted at the moment when an extension returns to the interpreter, from inside a
 * watch's callback. So they only read, and follow no pointer that the ledger cannot vouch for. */
#pragma once

#include "cpython/leaks/ledger.h"

/* Whose code is whose. Start with libraries_new(). */
typedef struct {
    Map by_address;
    uintptr_t interpreter, c_library, ours;
} Libraries;

Libraries libraries_new(Arena *arena);

/* Whether the code is outside the interpreter, the C library and refscope. */
bool is_extension_code(Libraries *libraries, uintptr_t address);

typedef struct Owners Owners;

Owners *owners_new(Arena *arena, const Ledger *ledger, Libraries *libraries);

/* Counts the fields of an object that cannot be freed, if an extension defines it. */
void owners_add_old(Owners *owners, PyObject *object);

/* The same for a block, once it is known what it holds. */
void owners_note_birth(Owners *owners, const Block *block);

/* Names the object whose references are to be counted, which the calls below need. */
void owners_choose_subject(Owners *owners, PyObject *subject);

/* Returns how many references to the subject the block still has, and whose job it was to release
 * them; or 0. */
int64_t owners_note_free(Owners *owners, const Block *block, destructor *deallocator);

/* How many more fields point to the subject than at the last call. */
int64_t owners_count_stored(Owners *owners);

/* How many references to the subject go with a return value, which may be any number. */
int64_t owners_count_returned(Owners *owners, uintptr_t value);
