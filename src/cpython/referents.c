#include "cpython/referents.h"

/* Only counts once the array is full: running out of memory must not unwind through an extension.
 */
static int
take_referent(PyObject *target, void *context)
{
    Referents *referents = context;
    if (target != NULL && referents->count++ < referents->capacity) {
        referents->items[referents->count - 1] = target;
    }
    return 0;
}

void
referents_collect(Arena *arena, Referents *referents, PyObject *object, traverseproc traverse)
{
    for (;;) {
        referents->count = 0;
        traverse(object, take_referent, referents);
        if (referents->count <= referents->capacity) {
            return;
        }
        referents->capacity = 2 * referents->count;
        referents->items =
            arena_grow(arena, referents->items, referents->capacity, sizeof(PyObject *));
    }
}
