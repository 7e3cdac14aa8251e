/* A heap at one moment, as flat columns.
 *
 * Object n is row n of the object columns. Its references are rows first_reference[n] up to
 * first_reference[n + 1] of the reference columns, so the two together are a Graph. A snapshot
 * holds no pointer into the heap that it describes, and does not change once it is built.
 *
 * Some rows are not objects but named roots: a thread, a running frame, the type cache. They hold
 * references like any object, have no address, size or count, and are alive by definition.
 *
 * To build one: add objects at any time; give each its references in the order of their rows,
 * closing each row, even one with none, with snapshot_end_references().
 *
 * The values of the enums here are part of the file format. */
#pragma once

#include "base/names.h"
#include "graph/graph.h"
#include "snapshot/label.h"

/* Which of the collector's lists holds an object: the low bits of its flags. */
typedef enum {
    UNTRACKED,
    GENERATION_0,
    GENERATION_1,
    GENERATION_2,
    FROZEN,
} Tracking;

enum {
    OBJECT_TRACKING_MASK = 0x07,
    OBJECT_IMMORTAL = 0x08,  /* a root whose count means nothing */
    OBJECT_ROOT = 0x10,      /* a named root, not an object */
    OBJECT_USER_CODE = 0x20, /* a module, class or frame of the program, not of a library */
    OBJECT_NAMESPACE = 0x40, /* a dict of attributes or globals, or a closure's tuple */
    OBJECT_OURS = 0x80,      /* refscope's own: it explains counts, and is left out of answers */
};

/* What analyses need to know about a type's instances, so that none compares type names. */
typedef enum {
    ROLE_INSTANCE,  /* of a class that says something about the program */
    ROLE_VALUE,     /* a string, a number or the like */
    ROLE_CONTAINER, /* a general-purpose one: list, dict, set, deque */
    ROLE_CARRIER,   /* cannot be made to let go of what it holds: tuple, bound method, partial */
    ROLE_MACHINERY, /* the interpreter's: code, descriptor, cell, iterator, traceback */
    ROLE_FUNCTION,
    ROLE_FRAME, /* has locals: a frame, generator or coroutine */
    ROLE_CLASS,
    ROLE_MODULE,
    ROLE_EXCEPTION,
    ROLE_COUNT,
} Role;

/* The type name of the root whose one reference leads to the dict of imported modules. */
#define MODULES_ROOT_NAME "sys.modules"

typedef struct {
    Name name; /* module.QualName, bare for builtins. For a named root, what kind of root it is */
    Role role;
    Node object; /* the class itself, or NO_NODE */
} Type;

/* What few objects have: the name of a module, class, function, thread or frame, and where the
 * code is. With `Facts.has_values`, the name of a string or number is its value. */
typedef struct {
    Node object;
    Name name;
    Name file;
    uint32_t line;
} Note;

enum {
    GENERATION_COUNT = 3,
};

/* About the process as a whole. Zero where unknown. */
typedef struct {
    uint64_t interpreter; /* a Name: "CPython 3.13.1" */
    uint64_t occasion;    /* a Name, if the moment needs explaining: "on SIGTERM" */
    uint64_t process_id;
    uint64_t resident_bytes;
    uint64_t peak_resident_bytes;
    uint64_t has_values;
    uint64_t collector_enabled;
    uint64_t counts[GENERATION_COUNT];
    uint64_t thresholds[GENERATION_COUNT];
} Facts;

typedef struct {
    Arena *arena;

    uint32_t object_count;
    uint64_t *addresses;
    uint32_t *type_indexes;
    uint64_t *sizes;
    uint32_t *refcounts;
    uint8_t *flags;
    Edge *first_reference;

    uint32_t reference_count;
    Node *targets;
    Label *labels;

    ARRAY(Type) types;
    ARRAY(Note) notes; /* by object, at most one each */
    Names names;
    Facts facts;

    uint32_t object_capacity, reference_capacity;
} Snapshot;

#define EACH_REFERENCE(edge, snapshot, object)                        \
    for (Edge edge = (snapshot)->first_reference[object],             \
              edge##_end = (snapshot)->first_reference[(object) + 1]; \
         (edge) < edge##_end; (edge)++)

/* The snapshot lives and dies with `arena`. */
Snapshot *snapshot_new(Arena *arena);

/* Make room for `count` rows in all. More rows than 32 bits can index is out of memory. */
void snapshot_reserve_objects(Snapshot *snapshot, uint64_t count);
void snapshot_reserve_references(Snapshot *snapshot, uint64_t count);

uint32_t snapshot_add_type(Snapshot *snapshot, const char *name, Role role);

/* The caller fills in the other columns, which start as zero. */
static inline Node
snapshot_add_object(Snapshot *snapshot, uint64_t address)
{
    if (snapshot->object_count == snapshot->object_capacity) {
        snapshot_reserve_objects(snapshot, (uint64_t)snapshot->object_count + 1);
    }
    snapshot->addresses[snapshot->object_count] = address;
    return snapshot->object_count++;
}

static inline void
snapshot_add_reference(Snapshot *snapshot, Node target, Label label)
{
    if (snapshot->reference_count == snapshot->reference_capacity) {
        snapshot_reserve_references(snapshot, (uint64_t)snapshot->reference_count + 1);
    }
    snapshot->targets[snapshot->reference_count] = target;
    snapshot->labels[snapshot->reference_count++] = label;
}

/* The references added since the last call are those of `object`. */
static inline void
snapshot_end_references(Snapshot *snapshot, Node object)
{
    snapshot->first_reference[object + 1] = snapshot->reference_count;
}

/* Notes must be added in the order of their objects. */
void snapshot_add_note(Snapshot *snapshot, Note note);

/* Every reference, of whatever strength. */
Graph snapshot_graph(const Snapshot *snapshot);

/* Returns NULL if the object has none. */
const Note *snapshot_note(const Snapshot *snapshot, Node object);

static inline const char *
snapshot_text(const Snapshot *snapshot, Name name)
{
    return names_text(&snapshot->names, name);
}

static inline const Type *
snapshot_type(const Snapshot *snapshot, Node object)
{
    return &snapshot->types.items[snapshot->type_indexes[object]];
}

static inline const char *
snapshot_type_name(const Snapshot *snapshot, Node object)
{
    return snapshot_text(snapshot, snapshot_type(snapshot, object)->name);
}

static inline Role
snapshot_role(const Snapshot *snapshot, Node object)
{
    return snapshot_type(snapshot, object)->role;
}

static inline Tracking
snapshot_tracking(const Snapshot *snapshot, Node object)
{
    return (Tracking)(snapshot->flags[object] & OBJECT_TRACKING_MASK);
}

/* Whether a row is one of the program's objects, and so belongs in an answer. */
static inline bool
snapshot_is_counted(const Snapshot *snapshot, Node object)
{
    return (snapshot->flags[object] & (OBJECT_ROOT | OBJECT_OURS)) == 0;
}
