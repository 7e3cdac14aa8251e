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
    Place place; /* its native half; `stack` is filled in when it is first needed */
    size_t frame_count;
    NativeFrame frames[MOST_FRAMES];
} Memo;

/* The Python half of a place, before the log has it. */
typedef struct {
    const char *instruction; /* NULL if the thread is running no Python code */
    Text file, function;
    int line;
    bool is_exiting;
} Position;

struct Locator {
    TraceLog *log;
    struct {
        uintptr_t instruction, stack;
    } keys[MEMO_COUNT];
    Memo memos[MEMO_COUNT];
    size_t next_memo;
    Memo marked_stack;
    Position marked_position;
};

/* Functions whose presence on the stack tells the phase. They are known by address, since a
 * stripped interpreter has no names for its static ones. Some are there in case an inner one was
 * inlined, or split by the optimiser. */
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
    {NULL, "PyRun_AnyFileExFlags", PHASE_COMPILING},
    {NULL, "Py_RunMain", PHASE_COMPILING},
    {NULL, "Py_BytesMain", PHASE_COMPILING},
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

static Memo *
recall(Locator *locator, uintptr_t instruction, uintptr_t stack)
{
    for (size_t index = 0; index < MEMO_COUNT; index++) {
        Memo *memo = &locator->memos[index];
        if (locator->keys[index].instruction == instruction &&
            locator->keys[index].stack == stack &&
            unwind_is_current(memo->frames, memo->frame_count)) {
            return memo;
        }
    }
    return NULL;
}

/* Not inlined, so that its own frame's address stands for the stack pointer in a hook. */
__attribute__((noinline)) static Memo *
native_stack(Locator *locator, Origin origin, PyThreadState *thread)
{
    uintptr_t instruction = origin.registers ? registers_instruction_pointer(origin.registers)
                                             : (uintptr_t)origin.return_address;
    uintptr_t stack = origin.registers ? registers_stack_pointer(origin.registers)
                                       : (uintptr_t)__builtin_frame_address(0);
    Memo *known = recall(locator, instruction, stack);
    if (known != NULL) {
        return known;
    }
    size_t index = locator->next_memo++ % MEMO_COUNT;
    Memo *memo = &locator->memos[index];
    memo->frame_count = unwind_from(instruction, memo->frames, MOST_FRAMES);
    memo->place = (Place){0};
    find_phase(memo, thread);
    locator->keys[index].instruction = instruction;
    locator->keys[index].stack = stack;
    return memo;
}

static void
read_position(Position *position, PyThreadState *thread, const PyObject *loaded)
{
    Frame *frame = thread ? thread_running_frame(thread) : NULL;
    position->instruction = NULL;
    position->is_exiting = frame == NULL && interpreter_is_finalizing();
    if (frame != NULL) {
        PyCodeObject *code = frame_code(frame);
        int index = frame_running_instruction(frame, loaded);
        position->instruction = instruction_forms[*code_unit(code, index)].name;
        position->line = PyCode_Addr2Line(code, index * (int)sizeof(_Py_CODEUNIT));
        text_of_string(&position->file, code->co_filename);
        text_of_string(&position->function, code->co_qualname);
    }
}

static uint32_t
enter_in_log(TraceLog *log, Memo *memo, const Position *position)
{
    if (trace_log_is_full(log)) {
        return UNKNOWN_PLACE;
    }
    if (memo->place.stack == NO_CALL) {
        memo->place.stack = trace_log_stack(log, memo->frames, memo->frame_count);
    }
    Place place = memo->place;
    if (position->instruction != NULL) {
        place.file = trace_log_name(log, position->file.text);
        place.function = trace_log_name(log, position->function.text);
        place.instruction = trace_log_name(log, position->instruction);
        place.line = (uint32_t)LARGER(position->line, 0);
    }
    place.phase = position->is_exiting ? PHASE_EXITING : place.phase;
    return trace_log_place(log, &place);
}

Location
locate(Locator *locator, Origin origin)
{
    PyThreadState *thread = PyGILState_GetThisThreadState();
    Memo *memo = native_stack(locator, origin, thread);
    Position position;
    read_position(&position, thread, origin.loaded);
    return (Location){enter_in_log(locator->log, memo, &position), memo->frames, memo->frame_count};
}

Phase
locator_phase(Locator *locator, Origin origin)
{
    return native_stack(locator, origin, PyGILState_GetThisThreadState())->place.phase;
}

void
locator_mark(Locator *locator, Origin origin)
{
    PyThreadState *thread = PyGILState_GetThisThreadState();
    const Memo *memo = native_stack(locator, origin, thread);
    memcpy(&locator->marked_stack, memo,
           offsetof(Memo, frames) + memo->frame_count * sizeof(NativeFrame));
    read_position(&locator->marked_position, thread, origin.loaded);
}

Location
locate_mark(Locator *locator)
{
    Memo *memo = &locator->marked_stack;
    uint32_t place = enter_in_log(locator->log, memo, &locator->marked_position);
    return (Location){place, memo->frames, memo->frame_count};
}

#endif
