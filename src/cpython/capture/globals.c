/* Whether the name of a global is the program's, when no live code uses it.
 *
 * The code that ran a module's body is gone, and setattr(module, data, value) leaves a key that
 * looks just like the compiler's. What tells them apart is the module's source. */
#include "cpython/capture/walk.h"

#include "platform/file.h"

enum {
    LONGEST_SOURCE = 1 << 20, /* what lies beyond is not searched */
    MOST_MISSES = 1000,       /* each is a search of the whole source */
    LONGEST_SMALL_STRING = 1000,
};

/* sys.last_traceback and sys.__stdout__, say. */
static bool
is_built_into_interpreter(PyObject *name)
{
    Text word;
    text_of_string(&word, name);
    return (uintptr_t)name - (uintptr_t)&_PyRuntime < sizeof _PyRuntime ||
           (strncmp(word.text, "__", 2) == 0 && strcmp(word.text + word.length - 2, "__") == 0);
}

/* There is no source to ask. Of these modules, programs store their data only in two. */
static bool
is_extension(const Walk *walk, PyObject *module)
{
    PyObject *globals = ((PyModuleObject *)module)->md_dict;
    return PyModule_GetDef(module) != NULL && globals != walk->interpreter->sysdict &&
           globals != walk->interpreter->builtins;
}

static bool
is_small_constant(PyObject *value)
{
    return PyLong_Check(value) || PyFloat_Check(value) || value == Py_None ||
           (PyUnicode_Check(value) && PyUnicode_GET_LENGTH(value) <= LONGEST_SMALL_STRING);
}

static void
read_source(Walk *walk, ModuleSource *source)
{
    PyObject *globals = ((PyModuleObject *)walk_object(walk, source->module))->md_dict;
    Text path, name;
    text_of_string(&path, dict_scan_for(globals, "__file__"));
    text_of_string(&name, dict_scan_for(globals, "__name__"));
    source->was_read = true;
    source->is_interactive = path.length == 0 && strcmp(name.text, "__main__") == 0;
    if (walk->source_text == NULL) {
        walk->source_text = ALLOCATE(walk->scratch, char, LONGEST_SOURCE);
    }
    source->length = file_read_regular(path.text, walk->source_text, LONGEST_SOURCE);
}

/* Globals come in the order of their definitions, so each search starts where the last one ended.
 */
static bool
source_has(ModuleSource *source, const char *text, PyObject *name)
{
    if (source->misses == MOST_MISSES) {
        return false;
    }
    Text word;
    text_of_string(&word, name);
    const char *found =
        memmem(text + source->position, source->length - source->position, word.text, word.length);
    found = found ? found : memmem(text, source->length, word.text, word.length);
    source->position = found ? (size_t)(found - text) : source->position;
    source->misses += found == NULL;
    return found != NULL;
}

bool
is_declared_global(Walk *walk, ModuleSource *source, PyObject *name, PyObject *value)
{
    if (is_extension(walk, walk_object(walk, source->module)) || is_built_into_interpreter(name) ||
        PyModule_Check(value) || PyCFunction_Check(value)) {
        return true;
    }
    /* A library's unused constants are many, and not worth a file each. */
    if (is_small_constant(value) && !(walk->snapshot->flags[source->module] & OBJECT_USER_CODE)) {
        return false;
    }
    if (!source->was_read) {
        read_source(walk, source);
    }
    return source->is_interactive || source_has(source, walk->source_text, name);
}
