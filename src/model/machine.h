/* What the parts of the interpreter share: the stack of values, errors, and built-in functions.
 *
 * Every value on the stack is pinned, and none is freed. An operation checks all that can go wrong
 * first, then commits, then changes the heap. */
#pragma once

#include "model/compiler.h"
#include "model/dict.h"
#include "model/heap.h"
#include "model/model.h"

typedef struct Builtin Builtin;

typedef enum {
    HOLD_SEEN,     /* only looked at: to keep it takes an incref */
    HOLD_OWNED,    /* a reference of the statement's own, which it must pass on or decref */
    HOLD_BORROWED, /* as seen, but a name that is bound to it takes no reference */
} Hold;

typedef struct {
    Object *object;
    Hold hold;
    bool is_answer;        /* printed if it is all that a statement comes to */
    const Builtin *method; /* about to be called, with `object` as its receiver */
} Value;

/* An immortal that a program starts with: a constant, a module or a function. */
typedef struct {
    Object object;
    Name name;
    const Builtin *builtin; /* of a function */
} Predefined;

struct Model {
    ModelHeap heap;
    Compiler compiler;
    ARRAY(Value) stack;
    ObjectArray results;

    Object *none, *booleans[2];
    ARRAY(Predefined *) predefined;
    Map predefined_by_name; /* from (the owner's Name, a Name) to a position in `predefined` */
    Name list_type, dict_type;
    Map attribute_ranks; /* from (a Kind, a Name) */
};

typedef struct {
    Model *model;
    const Builtin *builtin;
    Object *receiver; /* of a method */
    Value *arguments;
    size_t count;
    Value result; /* None, if it is left empty */
} Call;

struct Builtin {
    const char *name; /* with its module or type: "gc.collect", "list.append" */
    bool (*run)(Call *call);
    size_t least_arguments, most_arguments;
    bool answers;        /* its result is printed when the call is a statement */
    const char *keyword; /* of its one argument, or NULL */
};

#define ANY_COUNT SIZE_MAX

/* Each table ends with a NULL name. */
extern const Builtin gc_builtins[], c_api_builtins[];

static inline Value
value_of(Object *object, Hold hold)
{
    return (Value){heap_pin(object), hold};
}

/* These report an error and return false. */
bool machine_raise(Model *model, const char *type, const char *format, ...) PRINTF_LIKE(3);
bool machine_raise_key_error(Model *model, const Object *key);

/* Fails with a use after free if it is not. */
bool machine_check_alive(Model *model, const Object *object);

/* Returns an owned value for a new object. `ghost` must own what it contains by now. */
Value machine_create(Model *model, Object *ghost);

/* If the value is a ghost, makes it a real object, which the value then owns. */
Object *machine_admit(Model *model, Value *value);

/* Makes the value an owned reference, if it is not one yet. */
void machine_own(Model *model, Value *value);

/* Increfs the value for a container that is about to store it. */
Object *machine_share(Model *model, Value *value);

/* Gives a container the value's own reference, whether or not the value has one to give. */
Object *machine_give(Model *model, Value *value);

/* Runs a statement that has been compiled. */
void machine_run(Model *model, const Statement *statement);

/* In builtins.c */

void builtins_install(Model *model);

/* `owner` is the Name of a module or type, or NO_NAME. Returns NULL if there is no such thing. */
Predefined *builtins_find(const Model *model, Name owner, Name name);
bool builtins_call(Call *call, Name keyword);

/* In access.c. A result is only seen, and not yet pinned; NULL follows an error. */

/* An int or bool as a C integer, which saturates. */
bool access_integer(Model *model, const Object *object, int64_t *integer);
bool access_key(Model *model, Object *object, DictKey *key);

/* Counts a negative index from the end. Returns whether it is in range. */
bool access_wrap_index(const Object *sequence, int64_t *index);

/* The number of items, or of a string's characters. */
size_t access_length(const Object *object);

Object *access_load_item(Model *model, Object *container, Object *key);
bool access_store_item(Model *model, Object *container, Value *key, Value *value);
bool access_delete_item(Model *model, Object *container, Object *key);

/* How a container comes by its reference: machine_share() or machine_give(). */
typedef Object *(*Acquire)(Model *model, Value *value);

/* These put a value in a slot, and release anything that was there. */
void access_replace(Model *model, Object **slot, Value *value, Acquire acquire);
void access_store_entry(Model *model, Object *dict, const DictKey *hashed, Value *key, Value *value,
                        Acquire acquire);

/* Finds a method of a list or dict. */
const Builtin *access_method(const Model *model, const Object *receiver, Name name);
Object *access_load_attribute(Model *model, Object *owner, Name name);
bool access_store_attribute(Model *model, Object *owner, Name name, Value *value);
bool access_delete_attribute(Model *model, Object *owner, Name name);
