#include "cpython/leaks/owners.h"

#include "cpython/tracing/versions.h"

enum {
    MOST_INSTANCES = 8192,
    MOST_RETURNED_OBJECTS = 4096,
};

Libraries
libraries_new(Arena *arena)
{
    return (Libraries){
        .by_address = {arena},
        .interpreter = symbols_library_base(locator_interpreter_address()),
        .c_library = symbols_library_base(symbols_find_function("clone")),
        .ours = symbols_library_base((uintptr_t)libraries_new),
    };
}

bool
is_extension_code(Libraries *libraries, uintptr_t address)
{
    uint32_t *answer = map_slot(&libraries->by_address, address);
    if (*answer == MAP_ABSENT) {
        uintptr_t base = symbols_library_base(address);
        *answer = base != 0 && base != libraries->interpreter && base != libraries->c_library &&
                  base != libraries->ours;
    }
    return *answer;
}

typedef struct {
    PyObject *object;
    size_t size;
    int64_t held; /* at the last count */
} Instance;

struct Owners {
    Arena *arena;
    const Ledger *ledger;
    Libraries *libraries;
    PyObject *subject;
    ARRAY(Instance) instances;
    ARRAY(const void *) unexamined;
    int64_t freed; /* what instances held that have gone since the last count */

    PyObject *returned[MOST_RETURNED_OBJECTS];
    size_t returned_count;
    int64_t found;
};

Owners *
owners_new(Arena *arena, const Ledger *ledger, Libraries *libraries)
{
    Owners *owners = ALLOCATE(arena, Owners, 1);
    owners->arena = arena;
    owners->ledger = ledger;
    owners->libraries = libraries;
    return owners;
}

/* The first of the object's classes that has an extension's deallocator, or NULL. */
static const PyTypeObject *
extension_base(Owners *owners, PyObject *object)
{
    const PyTypeObject *type = Py_TYPE(object);
    while (type != NULL && !is_extension_code(owners->libraries, (uintptr_t)type->tp_dealloc)) {
        type = type->tp_base;
    }
    return type;
}

/* The ledger does not know a class that is newer than its last listing, as the subject may be. */
static PyObject *
dying_instance_of_subject(const Owners *owners, const Block *block)
{
    PyObject *subject = owners->subject;
    if (ledger_block_of(owners->ledger, (uintptr_t)subject) == NULL || !PyType_Check(subject)) {
        return NULL;
    }
    size_t offset = type_preheader_size((PyTypeObject *)subject);
    PyObject *object = (PyObject *)(block->start + offset);
    bool is_instance = offset + sizeof *object <= block->size &&
                       (PyObject *)Py_TYPE(object) == subject && Py_REFCNT(object) == 0;
    return is_instance ? object : NULL;
}

/* Its object is NULL if the block holds no instance of an extension's type. */
static Instance
instance_in(Owners *owners, const Block *block)
{
    PyObject *object = block ? ledger_object_in(owners->ledger, block) : NULL;
    if (block != NULL && object == NULL) {
        object = dying_instance_of_subject(owners, block);
    }
    const PyTypeObject *base = object ? extension_base(owners, object) : NULL;
    if (base == NULL) {
        return (Instance){0};
    }
    size_t room = (size_t)(block->start + block->size - (char *)object);
    return (Instance){object, SMALLER((size_t)base->tp_basicsize, room)};
}

static int64_t
count_fields(const Owners *owners, Instance instance)
{
    int64_t count = 0;
    PyObject *const *words = (PyObject *const *)instance.object;
    for (size_t word = sizeof(PyObject) / sizeof *words; word < instance.size / sizeof *words;
         word++) {
        count += words[word] == owners->subject;
    }
    return count;
}

static void
add_instance(Owners *owners, Instance instance)
{
    if (instance.object != NULL && owners->instances.count < MOST_INSTANCES) {
        ARRAY_PUSH(owners->arena, &owners->instances, instance);
    }
}

void
owners_add_old(Owners *owners, PyObject *object)
{
    const PyTypeObject *base = extension_base(owners, object);
    /* A type with an allocator of its own may make instances smaller than it says. */
    if (base != NULL && base->tp_itemsize == 0) {
        add_instance(owners, (Instance){object, (size_t)base->tp_basicsize});
    }
}

static Instance *
find_instance(const Owners *owners, const PyObject *object)
{
    for (size_t index = owners->instances.count; object != NULL && index-- > 0;) {
        if (owners->instances.items[index].object == object) {
            return &owners->instances.items[index];
        }
    }
    return NULL;
}

void
owners_note_birth(Owners *owners, const Block *block)
{
    ARRAY_PUSH(owners->arena, &owners->unexamined, block->start);
}

int64_t
owners_note_free(Owners *owners, const Block *block, destructor *deallocator)
{
    Instance dying = instance_in(owners, block);
    if (dying.object == NULL) {
        return 0;
    }
    Instance *known = find_instance(owners, dying.object);
    if (known != NULL) {
        owners->freed += known->held;
        *known = owners->instances.items[--owners->instances.count];
    }
    PyTypeObject *type = Py_TYPE(dying.object);
    *deallocator = extension_base(owners, dying.object)->tp_dealloc;
    return count_fields(owners, dying) +
           ((PyObject *)type == owners->subject && type->tp_flags & Py_TPFLAGS_HEAPTYPE);
}

int64_t
owners_count_stored(Owners *owners)
{
    ARRAY_EACH (start, &owners->unexamined) {
        Instance instance = instance_in(owners, ledger_block_at(owners->ledger, *start));
        if (find_instance(owners, instance.object) == NULL) {
            add_instance(owners, instance);
        }
    }
    owners->unexamined.count = 0;
    int64_t change = -owners->freed;
    owners->freed = 0;
    ARRAY_EACH (instance, &owners->instances) {
        int64_t held = Py_REFCNT(instance->object) > 0 ? count_fields(owners, *instance) : 0;
        change += held - instance->held;
        instance->held = held;
    }
    return change;
}

void
owners_choose_subject(Owners *owners, PyObject *subject)
{
    owners->subject = subject;
    owners_count_stored(owners);
}

/* An object goes with the return value if it is young and has no other owner. */
static int
visit_returned(PyObject *object, void *context)
{
    Owners *owners = context;
    if (object == owners->subject) {
        owners->found++;
    }
    else if (owners->returned_count < MOST_RETURNED_OBJECTS &&
             ledger_block_of(owners->ledger, (uintptr_t)object) && Py_REFCNT(object) == 1) {
        owners->returned[owners->returned_count++] = object;
    }
    return 0;
}

/* An instance's own fields are counted as stored, so here they are taken off again. */
static void
read_returned(Owners *owners, PyObject *object)
{
    int64_t before = owners->found;
    if (PyDict_CheckExact(object)) { /* whose tp_traverse leaves out keys that are strings */
        PyObject *key, *value;
        for (Py_ssize_t position = 0; PyDict_Next(object, &position, &key, &value);) {
            visit_returned(key, owners);
            visit_returned(value, owners);
        }
    }
    else if (PyObject_IS_GC(object) && Py_TYPE(object)->tp_traverse != NULL &&
             (PyObject_GC_IsTracked(object) || PyTuple_CheckExact(object))) {
        Py_TYPE(object)->tp_traverse(object, visit_returned, owners);
    }
    Instance instance = instance_in(owners, ledger_block_of(owners->ledger, (uintptr_t)object));
    int64_t in_fields = instance.object ? count_fields(owners, instance) : 0;
    bool is_of_subject = (PyObject *)Py_TYPE(object) == owners->subject &&
                         Py_TYPE(object)->tp_flags & Py_TPFLAGS_HEAPTYPE;
    owners->found = LARGER(owners->found - in_fields, before + is_of_subject);
}

int64_t
owners_count_returned(Owners *owners, uintptr_t value)
{
    owners->found = 0;
    owners->returned_count = 0;
    visit_returned((PyObject *)value, owners);
    for (size_t next = 0; next < owners->returned_count; next++) {
        read_returned(owners, owners->returned[next]);
    }
    return owners->found;
}
