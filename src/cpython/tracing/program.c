/* `refscope trace`, inside the program: the hunt begins before the program is compiled, and the
 * trace is written however the process ends. At a normal exit that is after finalization, which is
 * when most globals die. */
#include "cpython/tracing/module_part.h"

#if KNOWN_INTERPRETER

#  include "cpython/module.h"
#  include "cpython/text.h"
#  include "cpython/tracing/hunt.h"
#  include "cpython/tracing/intercept.h"
#  include "cpython/tracing/transcript.h"
#  include "platform/crash.h"
#  include "platform/process.h"

static Recorder *recorder;
static Hunt *hunt;
static Transcript transcript;
static uint64_t traced_process; /* a forked child inherits all this, and writes nothing */

/* ---- Endings ---- */

static void
finish(void)
{
    if (process_id() == traced_process) {
        recorder_disarm(recorder);
        transcript_finish(&transcript, hunt_matches(hunt));
    }
}

/* The hunt reads types, which finalization is about to take apart. */
static PyObject *
end_hunt(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(unused))
{
    hunt_stop(hunt);
    Py_RETURN_NONE;
}

/* The trace goes on if the call fails, as execv() does for each wrong folder on the path. */
static PyObject *
write_before_leaving(PyObject *original, PyObject *arguments, PyObject *keywords)
{
    if (process_id() == traced_process) {
        hunt_settle(hunt);
        transcript_finish(&transcript, hunt_matches(hunt));
    }
    return PyObject_Call(original, arguments, keywords);
}

static bool
prepare_endings(void)
{
    static Interception ways_out[] = {
        {"os", "_exit", write_before_leaving},
        {"os", "execv", write_before_leaving},
        {"os", "execve", write_before_leaving},
    };
    for (size_t index = 0; index < LENGTH_OF(ways_out); index++) {
        if (!intercept(&ways_out[index])) {
            return false;
        }
    }
    static PyMethodDef at_exit = {"end_hunt", end_hunt, METH_NOARGS};
    return call_at_exit(&at_exit);
}

/* ---- The prompt ---- */

/* Python calls str() on sys.ps1 before each statement, which is the moment to show what the last
 * one did. The next may have the constant again. */
static PyObject *
prompt_text(PyObject *prompt)
{
    hunt_settle(hunt);
    transcript_catch_up(&transcript);
    hunt_resume(hunt);
    return PyUnicode_FromObject(prompt);
}

static bool
install_prompt(void)
{
    static PyType_Slot slots[] = {{Py_tp_str, prompt_text}, {0}};
    static PyType_Spec specification = {"refscope.Prompt", .flags = Py_TPFLAGS_DEFAULT,
                                        .slots = slots};
    PyObject *type = PyType_FromSpecWithBases(&specification, (PyObject *)&PyUnicode_Type);
    PyObject *prompt = type ? PyObject_CallFunction(type, "s", ">>> ") : NULL;
    bool installed = prompt != NULL && PySys_SetObject("ps1", prompt) == 0;
    Py_XDECREF(prompt);
    Py_XDECREF(type);
    return installed;
}

/* ---- Starting ---- */

static const char *
setting(PyObject *settings, const char *name)
{
    return hook_setting(transcript.log->arena, settings, name);
}

/* An expression that names nothing is as good as a literal, and needs no import of `ast`, which
 * would change what the program goes on to load. */
static PyObject *
evaluate_literal(const char *literal, Error *error)
{
    PyObject *code = Py_CompileString(literal, "--value", Py_eval_input);
    PyObject *globals = PyDict_New(), *value = NULL;
    if (code != NULL && globals != NULL &&
        PyTuple_GET_SIZE(((PyCodeObject *)code)->co_names) == 0) {
        value = PyEval_EvalCode(code, globals, globals);
    }
    Py_XDECREF(globals);
    Py_XDECREF(code);
    if (value == NULL) {
        PyErr_Clear();
        error_set(error, ERROR_INPUT,
                  "--value %s is not a Python literal; a string needs quotes of its own, as in "
                  "--value \"'text'\"",
                  literal);
    }
    return value;
}

static Quarry *
make_quarry(PyObject *settings, Error *error)
{
    Arena *arena = transcript.log->arena;
    const char *literal = setting(settings, "value"), *name = setting(settings, "type");
    Output wanted = {.arena = arena};
    output_text(&wanted, literal ? "object with the value " : "instance of a type named ");
    output_text(&wanted, literal ? literal : name);
    transcript.wanted = output_collected(&wanted);
    if (literal == NULL) {
        return quarry_with_type_name(arena, name);
    }
    PyObject *value = evaluate_literal(literal, error);
    Quarry *quarry = value ? quarry_with_value(arena, value, error) : NULL;
    Py_XDECREF(value);
    return quarry;
}

static uint64_t
wanted_match(PyObject *settings)
{
    const char *nth = setting(settings, "nth");
    if (nth != NULL) {
        return strtoull(nth, NULL, 10);
    }
    return setting(settings, "all") ? EVERY_MATCH : setting(settings, "value") ? UNTIL_ONE_RUNS : 1;
}

static bool
start_hunt(void *settings, Error *error)
{
    transcript.log->event_limit = strtoull(setting(settings, "limit"), NULL, 10);
    transcript.nth = wanted_match(settings);
    transcript.omits_drafts = setting(settings, "value") && !setting(settings, "nth");
    transcript.path = setting(settings, "output");
    transcript.json = setting(settings, "json") != NULL;
    transcript.style.native = setting(settings, "native") != NULL;
    transcript.style.summary_only = setting(settings, "summary") != NULL;
    Quarry *quarry = make_quarry(settings, error);
    hunt = quarry ? hunt_start(recorder, quarry, transcript.nth, error) : NULL;
    return hunt != NULL;
}

/* The launcher ends the process if this fails, so nothing is undone. */
PyObject *
trace_program(PyObject *Py_UNUSED(module), PyObject *settings)
{
    Error error;
    recorder = recorder_new(DEFAULT_EVENT_LIMIT, &error);
    if (recorder == NULL) {
        return raise_error(&error);
    }
    transcript.log = recorder_log(recorder);
    if (!prepare_endings() || (dict_scan_for(settings, "prompt") && !install_prompt())) {
        return NULL;
    }
    recorder_start(recorder);
    if (!arena_protect(start_hunt, settings, &error)) {
        return raise_error(&error);
    }
    traced_process = process_id();
    Py_AtExit(finish);
    crash_call_first(finish);
    Py_RETURN_NONE;
}

#endif
