/* The state of one capture, and the parts that share it.
 *
 * The snapshot's own rows are the work queue. An object gets a row when it is first pointed at,
 * and is read when `next_unread` reaches that row; reading it may add more. So the walk needs no
 * stack, and an object's references are written in one run.
 *
 * An object is read according to the Layout of its type, in three steps:
 *   1. a Reader for the contents of its built-in base, such as a list's items;
 *   2. its fields, attributes and class, which gives each a name;
 *   3. tp_traverse, unless those are known to be all. What it reports beyond them is kept as
 *      opaque, so a type that refscope has never heard of still loses no reference. */
#pragma once

#include "cpython/capture/capture.h"
#include "cpython/compat.h"
#include "cpython/referents.h"
#include "cpython/text.h"

#include "base/address_table.h"

typedef struct Walk Walk;

/* Emits references, and returns the bytes that the object owns beyond its type's basic size. */
typedef size_t Reader(Walk *walk, PyObject *object);

/* A PyObject * at a fixed place in every instance. */
typedef struct {
    size_t offset;
    Label label;
    bool may_be_borrowed; /* a member of a C type that refscope does not know */
} Field;

typedef struct {
    PyTypeObject *type;
    uint32_t type_index;
    uint8_t flags; /* that every instance has */
    bool is_leaf;  /* step 1 is all that there is */
    size_t fixed_size;
    Reader *read;
    ARRAY(Field) fields;
    Label *value_labels;     /* of the class's shared keys, in their order */
    traverseproc traverse;   /* NULL if step 3 is not needed */
    LabelKind traversed_as;  /* LABEL_OPAQUE, unless the type is known better */
    PyCFunction size_method; /* an extension's __sizeof__, or NULL */
} Layout;

/* Labels that every capture uses. */
typedef struct {
    Label class_of, dict_of, closure, lru_cache, referent, time_zone, buffer;
    Label code, function, locals, frame, stack; /* of a frame */
} CommonLabels;

enum {
    RECENT_LAYOUT_COUNT = 256,
    RECENT_NAME_COUNT = 2048,
};

typedef struct {
    PyObject *string;
    Name name;
} RecentName;

struct Walk {
    Snapshot *snapshot;
    Arena *scratch;
    const CaptureOptions *options;
    PyInterpreterState *interpreter;
    AddressTable rows;
    Node next_unread; /* also the row being read */
    CommonLabels labels;

    ARRAY(Layout *) layouts;
    Map layout_by_type;
    Layout *recent_layouts[RECENT_LAYOUT_COUNT];

    RecentName *recent_names;
    Map names_in_code; /* by the hash of a str */
    Map user_modules;  /* by Name */
    Map seen;          /* by address: code objects whose names are known, and shared keys */
    ARRAY(PyDictKeysObject *) shared_keys;
    ARRAY(PyCodeObject *) unlearned_code;

    Referents visited; /* by the last tp_traverse */
    uint32_t *tallies; /* per row; all zero between uses */
    size_t tally_count;
    Nodes ours;
    char *source_text; /* of the module whose globals are being named */
    int *depths;       /* per instruction of the frame being read */
};

static inline PyObject *
walk_object(const Walk *walk, Node row)
{
    return (PyObject *)(uintptr_t)walk->snapshot->addresses[row];
}

static inline Node
walk_row(Walk *walk, const void *object)
{
    Snapshot *snapshot = walk->snapshot;
    uint32_t *slot = address_table_slot(&walk->rows, snapshot->addresses, (uintptr_t)object);
    if (*slot == 0) {
        *slot = snapshot_add_object(snapshot, (uintptr_t)object) + 1;
    }
    return *slot - 1;
}

/* Records a reference from the row being read. `target` may be NULL. */
static inline void
emit(Walk *walk, const void *target, Label label)
{
    if (target != NULL) {
        snapshot_add_reference(walk->snapshot, walk_row(walk, target), label);
    }
}

static inline void
emit_slot(Walk *walk, Slot slot, Label label)
{
    emit(walk, slot.object, slot.owned ? label : label_with_strength(label, STRENGTH_BORROWED));
}

static inline Label
named_label(Walk *walk, LabelKind kind, const char *name)
{
    return label_new(kind, names_add_text(&walk->snapshot->names, name));
}

/* walk.c */
void walk_read_queue(Walk *walk);
void walk_add_flags(Walk *walk, uint8_t flags); /* to the row being read */
uint32_t *walk_tallies(Walk *walk);             /* covers every row so far */

/* layout.c */
Layout *layout_find(Walk *walk, PyTypeObject *type);

/* known_types.c */
typedef struct {
    size_t offset;
    LabelKind kind;
    const char *name;
} KnownField;

typedef enum {
    KNOWN_COMPLETE = 1,     /* the reader and fields cover all that tp_traverse reports */
    KNOWN_SEQUENCE = 2,     /* tp_traverse reports its items in order */
    KNOWN_SINGLETON = 4,    /* never freed, even on 3.11 */
    KNOWN_NO_MEMBERS = 8,   /* tp_members lists pointers that the reader covers */
    KNOWN_KEEPS_KEYS = 16,  /* tp_traverse adds a second reference to each key */
    KNOWN_TRANSPARENT = 32, /* what tp_traverse reports needs no mention in a path */
} KnownTraits;

typedef struct {
    const char *name; /* tp_name */
    Role role;
    Reader *read;
    unsigned traits;
    const KnownField *fields; /* ends with a NULL name */
} KnownType;

/* NULL for a type that refscope does not know, and for any class written in Python. */
const KnownType *known_type(const PyTypeObject *type);
traverseproc python_class_traverse(void);

/* read_values.c */
Reader read_str, read_bytearray, read_int, read_float, read_items_size;

/* read_containers.c */
Reader read_list, read_tuple, read_set, read_dict, read_weak_reference;
void emit_items(Walk *walk, PyObject *const *items, size_t count);
size_t dict_keys_size(const PyDictKeysObject *keys);
void remember_shared_keys(Walk *walk, PyDictKeysObject *keys);

/* read_code.c */
Reader read_module, read_class, read_function, read_code, read_generator, read_frame_object;
void read_frame(Walk *walk, Frame *frame);
uint8_t flags_of_frame(Walk *walk, const Frame *frame);

/* read_stack.c */
void read_unrecorded_stack(Walk *walk, Frame *frame);

/* read_library.c */
Reader read_lru_cache, read_lru_link, read_datetime, read_time, read_bytes_io, read_string_io,
    read_thread_local, read_context_node, read_c_data, read_numpy_array;

/* namespaces.c */
void emit_namespace(Walk *walk, PyObject *container, Label label);
void name_entries(Walk *walk, Node container, Node owner);

/* globals.c */
typedef struct {
    Node module; /* the rest starts as zero */
    bool was_read, is_interactive;
    size_t length, position, misses; /* in the walk's `source_text` */
} ModuleSource;

bool is_declared_global(Walk *walk, ModuleSource *source, PyObject *name, PyObject *value);

/* naming.c */
Name name_of_string(Walk *walk, PyObject *string);
Name name_of_value(Walk *walk, PyObject *value); /* only if values were asked for */
void learn_names_in_code(Walk *walk, PyObject *function);
bool is_name_in_code(const Walk *walk, PyObject *string);
Name name_if_in_code(Walk *walk, PyObject *string);
void learn_user_modules(Walk *walk);
uint8_t flags_of_module(Walk *walk, PyObject *module_name);
bool is_our_name(const char *dotted_name);

/* roots.c */
void read_roots(Walk *walk);

/* ours.c */
void mark_what_only_we_hold(Walk *walk);
