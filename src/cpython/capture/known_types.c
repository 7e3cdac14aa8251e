/* The table of types that refscope knows more about than tp_traverse and tp_members tell.
 *
 * To teach it another, add a row: fields for pointers at fixed places, a Reader for the rest. */
#include "cpython/capture/walk.h"

#include "cpython/module.h"

/* The nth word after the header, of a struct that no header declares. */
#define WORD(position) (sizeof(PyObject) + (position) * sizeof(void *))
#define FIELDS(...) ((const KnownField[]){__VA_ARGS__, {0}})

static const KnownField function_fields[] = {
    {offsetof(PyFunctionObject, func_code), LABEL_ATTRIBUTE, "__code__"},
    {offsetof(PyFunctionObject, func_defaults), LABEL_ATTRIBUTE, "__defaults__"},
    {offsetof(PyFunctionObject, func_kwdefaults), LABEL_ATTRIBUTE, "__kwdefaults__"},
    {offsetof(PyFunctionObject, func_annotations), LABEL_ATTRIBUTE, "__annotations__"},
    {offsetof(PyFunctionObject, func_name), LABEL_ATTRIBUTE, "__name__"},
    {offsetof(PyFunctionObject, func_qualname), LABEL_ATTRIBUTE, "__qualname__"},
    {offsetof(PyFunctionObject, func_doc), LABEL_ATTRIBUTE, "__doc__"},
    {offsetof(PyFunctionObject, func_module), LABEL_ATTRIBUTE, "__module__"},
    {offsetof(PyFunctionObject, func_globals), LABEL_CONTEXT, "__globals__"},
    {offsetof(PyFunctionObject, func_builtins), LABEL_CONTEXT, "__builtins__"},
    {0},
};

static const KnownField code_fields[] = {
    {offsetof(PyCodeObject, co_localsplusnames), LABEL_ATTRIBUTE, "co_varnames"},
    {offsetof(PyCodeObject, co_localspluskinds), LABEL_INTERNAL, "variable kinds"},
    {0},
};

static const KnownField exception_fields[] = {
    {offsetof(PyBaseExceptionObject, args), LABEL_ATTRIBUTE, "args"},
    {offsetof(PyBaseExceptionObject, traceback), LABEL_ATTRIBUTE, "__traceback__"},
    {offsetof(PyBaseExceptionObject, context), LABEL_ATTRIBUTE, "__context__"},
    {offsetof(PyBaseExceptionObject, cause), LABEL_ATTRIBUTE, "__cause__"},
    {0},
};

static const KnownField descriptor_fields[] = {
    {offsetof(PyDescrObject, d_type), LABEL_CONTEXT, "__objclass__"},
    {offsetof(PyDescrObject, d_qualname), LABEL_ATTRIBUTE, "__qualname__"},
    {0},
};

static const KnownField generator_fields[] = {
    {offsetof(PyGenObject, gi_name), LABEL_ATTRIBUTE, "__name__"},
    {offsetof(PyGenObject, gi_qualname), LABEL_ATTRIBUTE, "__qualname__"},
    {offsetof(PyGenObject, gi_exc_state.exc_value), LABEL_INTERNAL, "handled exception"},
    {0},
};

static const KnownField future_fields[] = {
    {WORD(0), LABEL_CONTEXT, "_loop"},        {WORD(1), LABEL_INTERNAL, "callback"},
    {WORD(3), LABEL_ATTRIBUTE, "_callbacks"}, {WORD(4), LABEL_ATTRIBUTE, "_exception"},
    {WORD(6), LABEL_ATTRIBUTE, "_result"},    {0},
};

static const KnownType known_types[] = {
    {"str", ROLE_VALUE, read_str},
    {"int", ROLE_VALUE, read_int},
    {"float", ROLE_VALUE, read_float},
    {"bytes", ROLE_VALUE, read_items_size},
    {"bytearray", ROLE_VALUE, read_bytearray},
    {"complex", ROLE_VALUE},
    {"range", ROLE_VALUE, .fields = FIELDS({WORD(3), LABEL_INTERNAL, "length"})},
    {"bool", ROLE_VALUE, .traits = KNOWN_SINGLETON},
    {"NoneType", ROLE_VALUE, .traits = KNOWN_SINGLETON},
    {"ellipsis", ROLE_VALUE, .traits = KNOWN_SINGLETON},
    {"NotImplementedType", ROLE_VALUE, .traits = KNOWN_SINGLETON},
    {"object", ROLE_INSTANCE},

    {"list", ROLE_CONTAINER, read_list, KNOWN_COMPLETE},
    {"dict", ROLE_CONTAINER, read_dict, KNOWN_COMPLETE},
    {"set", ROLE_CONTAINER, read_set, KNOWN_COMPLETE},
    {"tuple", ROLE_CARRIER, read_tuple, KNOWN_COMPLETE},
    {"frozenset", ROLE_CARRIER, read_set, KNOWN_COMPLETE},
    {"frozendict", ROLE_CARRIER, read_dict, KNOWN_COMPLETE},
    {"collections.defaultdict", ROLE_CONTAINER},
    {"collections.OrderedDict", ROLE_CONTAINER, .traits = KNOWN_KEEPS_KEYS},
    {"collections.deque", ROLE_CONTAINER, .traits = KNOWN_SEQUENCE},

    {"module", ROLE_MODULE, read_module,
     .fields = FIELDS({offsetof(PyModuleObject, md_name), LABEL_ATTRIBUTE, "__name__"})},
    {"type", ROLE_CLASS, read_class, KNOWN_NO_MEMBERS},
    {"function", ROLE_FUNCTION, read_function, KNOWN_NO_MEMBERS, function_fields},
    {"code", ROLE_MACHINERY, read_code, .fields = code_fields},
    {"cell", ROLE_CARRIER, NULL, KNOWN_COMPLETE,
     FIELDS({offsetof(PyCellObject, ob_ref), LABEL_IMPLIED, "cell_contents"})},
    {"method", ROLE_CARRIER, NULL, KNOWN_COMPLETE},
    {"builtin_function_or_method", ROLE_CARRIER,
     .fields = FIELDS({offsetof(PyCFunctionObject, m_self), LABEL_ATTRIBUTE, "__self__"})},
    {"builtin_method", ROLE_CARRIER},
    {"method_descriptor", ROLE_MACHINERY, .fields = descriptor_fields},
    {"classmethod_descriptor", ROLE_MACHINERY, .fields = descriptor_fields},
    {"getset_descriptor", ROLE_MACHINERY, .fields = descriptor_fields},
    {"member_descriptor", ROLE_MACHINERY, .fields = descriptor_fields},
    {"wrapper_descriptor", ROLE_MACHINERY, .fields = descriptor_fields},

    {"frame", ROLE_FRAME, read_frame_object,
     .fields = FIELDS({offsetof(PyFrameObject, f_back), LABEL_ATTRIBUTE, "f_back"})},
    {"generator", ROLE_FRAME, read_generator, .fields = generator_fields},
    {"coroutine", ROLE_FRAME, read_generator, .fields = generator_fields},
    {"async_generator", ROLE_FRAME, read_generator, .fields = generator_fields},
    {"BaseException", ROLE_EXCEPTION, .fields = exception_fields},
    {"traceback", ROLE_MACHINERY, NULL, KNOWN_COMPLETE,
     FIELDS({offsetof(PyTracebackObject, tb_next), LABEL_ATTRIBUTE, "tb_next"})},

    {"weakref.ReferenceType", ROLE_MACHINERY, read_weak_reference, KNOWN_COMPLETE},
    {"weakref.ProxyType", ROLE_MACHINERY, read_weak_reference},
    {"weakref.CallableProxyType", ROLE_MACHINERY, read_weak_reference},
    {"functools.partial", ROLE_CARRIER},
    {"functools._lru_cache_wrapper", ROLE_MACHINERY, read_lru_cache},
    {"functools._lru_list_elem", ROLE_MACHINERY, read_lru_link},
    {"_asyncio.Future", ROLE_INSTANCE, .fields = future_fields},
    {"_asyncio.TaskStepMethWrapper", ROLE_MACHINERY},
    {"_thread._local", ROLE_INSTANCE, read_thread_local},
    {"_contextvars.Context", ROLE_INSTANCE,
     .fields = FIELDS({WORD(1), LABEL_IMPLIED, "variables"})},
    {"hamt", ROLE_MACHINERY, .traits = KNOWN_TRANSPARENT},
    {"hamt_array_node", ROLE_MACHINERY, .traits = KNOWN_TRANSPARENT},
    {"hamt_bitmap_node", ROLE_MACHINERY, read_context_node, KNOWN_TRANSPARENT},
    {"datetime.datetime", ROLE_VALUE, read_datetime},
    {"datetime.time", ROLE_VALUE, read_time},
    {"datetime.timezone", ROLE_VALUE,
     .fields = FIELDS({WORD(0), LABEL_INTERNAL, "offset"}, {WORD(1), LABEL_INTERNAL, "name"})},
    {"_io.BytesIO", ROLE_INSTANCE, read_bytes_io},
    {"_io.StringIO", ROLE_INSTANCE, read_string_io},
    {"_ctypes._CData", ROLE_INSTANCE, read_c_data},
    {"numpy.ndarray", ROLE_INSTANCE, read_numpy_array},
};

/* CPython exports neither function that marks a class written in Python, but our exception is one.
 */
static const PyTypeObject *
sample_python_class(void)
{
    return (const PyTypeObject *)error_class();
}

traverseproc
python_class_traverse(void)
{
    return sample_python_class()->tp_traverse;
}

const KnownType *
known_type(const PyTypeObject *type)
{
    if (type->tp_dealloc == sample_python_class()->tp_dealloc) {
        return NULL; /* anyone can call a class "list" */
    }
    for (size_t index = 0; index < LENGTH_OF(known_types); index++) {
        if (type->tp_name[0] == known_types[index].name[0] &&
            strcmp(type->tp_name, known_types[index].name) == 0) {
            return &known_types[index];
        }
    }
    return NULL;
}
