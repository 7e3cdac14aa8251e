#include "cpython/python.h"

#if KNOWN_INTERPRETER

#  include "cpython/text.h"
#  include "cpython/tracing/locator.h"
#  include "cpython/tracing/versions.h"

enum {
    MOST_FRAMES = 512,
    MEMO_COUNT = 64,
};

/* A recent native stack. Unwinding costs as much as the trap itself, and checking that a stack has
 * come round again costs next to nothing. */
typedef struct {
    Place place; /* its native half */
    size_t frame_count;
    NativeFrame frames[MOST_FRAMES];
} Memo;

struct Locator {
    TraceLog *log;
    struct {
        uintptr_t instruction, stack;
    } keys[MEMO_COUNT];
    Memo memos[MEMO_COUNT];
    size_t next_memo;
};

/* Functions whose presence on the stack tells the phase. They are known by address, since a
 * stripped interpreter has no names for its static ones. */
static struct {
    const char *module; /* NULL for a C function that the interpreter exports */
    const char *name;
    Phase phase;
    uintptr_t address;
} landmarks[] = {
    {NULL, NULL, PHASE_RUNNING}, /* the deallocator of code objects */
    {NULL, "PyEval_EvalCode", PHASE_RUNNING},
    {NULL, "PyErr_Display", PHASE_RUNNING},
    {NULL, "_PyAST_Compile", PHASE_COMPILING},
    {NULL, "_PyArena_Free", PHASE_COMPILING},
    {NULL, "Py_CompileStringObject", PHASE_COMPILING},
    {NULL, "PyRun_StringFlags", PHASE_COMPILING},
    {NULL, "PyRun_FileExFlags", PHASE_COMPILING},
    {NULL, "Py_RunMain", PHASE_COMPILING},
    {"builtins", "compile", PHASE_COMPILING},
    {NULL, "PyMarshal_ReadObjectFromString", PHASE_LOADING},
    {NULL, "PyMarshal_ReadLastObjectFromFile", PHASE_LOADING},
    {"marshal", "loads", PHASE_LOADING},
    {"marshal", "load", PHASE_LOADING},
    {NULL, "PyMarshal_WriteObjectToString", PHASE_SAVING},
    {"marshal", "dumps", PHASE_SAVING},
    {"marshal", "dump", PHASE_SAVING},
};

static bool
find_builtin(const char *module_name, const char *name, uintptr_t *address)
{
    PyObject *module = PyImport_ImportModule(module_name);
    if (module == NULL) {
        return false;
    }
    PyObject *function =
        PyModule_Check(module) ? dict_scan_for(PyModule_GetDict(module), name) : NULL;
    if (function != NULL && PyCFunction_Check(function)) {
        *address = (uintptr_t)PyCFunction_GET_FUNCTION(function);
    }
    Py_DECREF(module);
    return true;
}

bool
locator_prepare(void)
{
    if (landmarks[0].address != 0) {
        return true;
    }
    for (size_t index = 1; index < LENGTH_OF(landmarks); index++) {
        if (landmarks[index].module == NULL) {
            landmarks[index].address = symbols_find_function(landmarks[index].name);
        }
        else if (!find_builtin(landmarks[index].module, landmarks[index].name,
                               &landmarks[index].address)) {
            return false;
        }
    }
    landmarks[0].address = locator_interpreter_address();
    unwind_prepare();
    return true;
}

uintptr_t
locator_interpreter_address(void)
{
    return (uintptr_t)PyCode_Type.tp_dealloc;
}

Locator *
locator_new(TraceLog *log)
{
    Locator *locator = ALLOCATE(log->arena, Locator, 1);
    locator->log = log;
    return locator;
}

static Phase
landmark_phase(uintptr_t function)
{
    for (size_t index = 0; index < LENGTH_OF(landmarks); index++) {
        if (landmarks[index].address == function && function != 0) {
            return landmarks[index].phase;
        }
    }
    return PHASE_UNKNOWN;
}

/* The innermost landmark or evaluation loop decides. With neither, the thread is a native one, or
 * the stack was too deep to see to its end. */
static void
find_phase(Memo *memo, PyThreadState *thread)
{
    uintptr_t loop = thread ? (uintptr_t)thread_loop_variable(thread) : 0;
    bool loop_is_on_stack = loop > (uintptr_t)__builtin_frame_address(0);
    Place *place = &memo->place;
    while (place->phase == PHASE_UNKNOWN && place->own_frames < memo->frame_count) {
        const NativeFrame *frame = &memo->frames[place->own_frames++];
        bool is_loop = loop_is_on_stack && loop < frame->cfa;
        place->phase = is_loop ? PHASE_RUNNING : landmark_phase(frame->function);
    }
    if (place->phase == PHASE_UNKNOWN && memo->frame_count < MOST_FRAMES) {
        place->phase = PHASE_RUNNING;
    }
}

static const Memo *
recall(const Locator *locator, uintptr_t instruction, uintptr_t stack)
{
    for (size_t index = 0; index < MEMO_COUNT; index++) {
        const Memo *memo = &locator->memos[index];
        if (locator->keys[index].instruction == instruction &&
            locator->keys[index].stack == stack &&
            unwind_is_current(memo->frames, memo->frame_count)) {
            return memo;
        }
    }
    return NULL;
}

/* Not inlined, so that its own frame's address stands for the stack pointer in a hook. */
__attribute__((noinline)) static const Memo *
native_stack(Locator *locator, Origin origin, PyThreadState *thread)
{
    uintptr_t instruction = origin.registers ? registers_instruction_pointer(origin.registers)
                                             : (uintptr_t)origin.return_address;
    uintptr_t stack = origin.registers ? registers_stack_pointer(origin.registers)
                                       : (uintptr_t)__builtin_frame_address(0);
    const Memo *known = recall(locator, instruction, stack);
    if (known != NULL) {
        return known;
    }
    size_t index = locator->next_memo++ % MEMO_COUNT;
    Memo *memo = &locator->memos[index];
    locator->keys[index].instruction = 0; /* in case memory runs out */
    memo->frame_count = unwind_from(instruction, memo->frames, MOST_FRAMES);
    memo->place = (Place){0};
    find_phase(memo, thread);
    if (!trace_log_is_full(locator->log)) {
        memo->place.stack = trace_log_stack(locator->log, memo->frames, memo->frame_count);
    }
    locator->keys[index].instruction = instruction;
    locator->keys[index].stack = stack;
    return memo;
}

static void
add_python_position(TraceLog *log, Frame *frame, const PyObject *loaded, Place *place)
{
    PyCodeObject *code = frame_code(frame);
    int index = frame_running_instruction(frame, loaded);
    int line = PyCode_Addr2Line(code, index * (int)sizeof(_Py_CODEUNIT));
    Text text;
    place->file = trace_log_name(log, text_of_string(&text, code->co_filename));
    place->function = trace_log_name(log, text_of_string(&text, code->co_qualname));
    place->instruction = trace_log_name(log, instruction_forms[*code_unit(code, index)].name);
    place->line = (uint32_t)LARGER(line, 0);
}

Location
locate(Locator *locator, Origin origin)
{
    PyThreadState *thread = PyGILState_GetThisThreadState();
    const Memo *memo = native_stack(locator, origin, thread);
    Location location = {UNKNOWN_PLACE, memo->frames, memo->frame_count};
    if (trace_log_is_full(locator->log)) {
        return location;
    }
    Place place = memo->place;
    Frame *frame = thread ? thread_running_frame(thread) : NULL;
    if (frame != NULL) {
        add_python_position(locator->log, frame, origin.loaded, &place);
    }
    else if (interpreter_is_finalizing()) {
        place.phase = PHASE_EXITING;
    }
    location.place = trace_log_place(locator->log, &place);
    return location;
}

#endif
