/* Which text may enter a snapshot, and whose code is whose. */
#include "cpython/capture/walk.h"

enum {
    LONGEST_VALUE = 60,
};

Name
name_of_string(Walk *walk, PyObject *string)
{
    RecentName *recent = &walk->recent_names[((uintptr_t)string >> 4) % RECENT_NAME_COUNT];
    if (recent->string != string) {
        Text text;
        text_of_string(&text, string);
        *recent = (RecentName){string, names_add(&walk->snapshot->names, text.text, text.length)};
    }
    return recent->name;
}

static void
append_number(Text *text, PyObject *value)
{
    char digits[32] = "";
    if (PyFloat_CheckExact(value)) {
        snprintf(digits, sizeof digits, "%.15g", PyFloat_AS_DOUBLE(value));
    }
    else if (PyLong_CheckExact(value) && int_digit_count(value) <= 2) {
        snprintf(digits, sizeof digits, "%lld", PyLong_AsLongLong(value));
    }
    text_append(text, digits);
}

Name
name_of_value(Walk *walk, PyObject *value)
{
    Text text;
    text_clear(&text);
    if (PyUnicode_Check(value)) {
        text_append(&text, "'");
        text_append_string(&text, value, LONGEST_VALUE);
        text_append(&text, "'");
    }
    else {
        append_number(&text, value);
    }
    return names_add_text(&walk->snapshot->names, text.text);
}

/* Interned names and dict keys both have their hash already. */
static uint64_t
cached_hash(PyObject *string)
{
    return (uint64_t)((PyASCIIObject *)string)->hash;
}

static void
learn_names(Walk *walk, PyObject *names)
{
    for (Py_ssize_t index = 0; index < Py_SIZE(names); index++) {
        PyObject *name = PyTuple_GET_ITEM(names, index);
        if (PyUnicode_Check(name) && cached_hash(name) != (uint64_t)-1) {
            *map_slot(&walk->names_in_code, cached_hash(name)) = true;
        }
    }
}

static void
queue_code(Walk *walk, PyObject *candidate)
{
    if (PyCode_Check(candidate)) {
        uint32_t *seen = map_slot(&walk->seen, (uintptr_t)candidate);
        if (*seen == MAP_ABSENT) {
            *seen = true;
            ARRAY_PUSH(walk->scratch, &walk->unlearned_code, (PyCodeObject *)candidate);
        }
    }
}

/* namedtuple, dataclasses and attrs write functions around names that may be data. A program given
 * with -c comes from a string too, but its functions are all constants of its running module. */
static bool
is_generated(const PyCodeObject *code)
{
    if (PyUnicode_GET_LENGTH(code->co_filename) == 0 ||
        PyUnicode_READ_CHAR(code->co_filename, 0) != '<') {
        return false;
    }
    Text file, name;
    text_of_string(&file, code->co_filename);
    return (strcmp(file.text, "<string>") == 0 || strstr(file.text, " generated ") != NULL) &&
           strcmp(text_of_string(&name, code->co_name), "<module>") != 0;
}

void
learn_names_in_code(Walk *walk, PyObject *function)
{
    const PyCodeObject *code = (PyCodeObject *)PyFunction_GET_CODE(function);
    if (!is_generated(code)) {
        queue_code(walk, PyFunction_GET_CODE(function));
    }
    while (walk->unlearned_code.count > 0) {
        code = walk->unlearned_code.items[--walk->unlearned_code.count];
        learn_names(walk, code->co_names);
        learn_names(walk, code->co_localsplusnames);
        for (Py_ssize_t index = 0; index < Py_SIZE(code->co_consts); index++) {
            queue_code(walk, PyTuple_GET_ITEM(code->co_consts, index));
        }
    }
}

bool
is_name_in_code(const Walk *walk, PyObject *string)
{
    return PyUnicode_Check(string) && (walk->options->with_values ||
                                       map_get(&walk->names_in_code, cached_hash(string)) == true);
}

Name
name_if_in_code(Walk *walk, PyObject *string)
{
    return is_name_in_code(walk, string) ? name_of_string(walk, string) : NO_NAME;
}

static bool
is_user_file(const char *file, const Text *library_folder)
{
    return file[0] != '\0' && !strstr(file, "/site-packages/") &&
           !strstr(file, "/dist-packages/") &&
           (library_folder->length == 0 ||
            strncmp(file, library_folder->text, library_folder->length) != 0);
}

/* The user's modules are __main__ and those that lie outside the standard library and pip's
 * folders. */
void
learn_user_modules(Walk *walk)
{
    Text library_folder, file;
    text_of_string(&library_folder, dict_scan_for(walk->interpreter->sysdict, "_stdlib_dir"));
    PyObject *modules = IMPORT_FIELD(walk->interpreter, modules), *name, *module;
    for (Py_ssize_t position = 0; modules && PyDict_Next(modules, &position, &name, &module);) {
        if (PyModule_Check(module)) {
            text_of_string(&file, dict_scan_for(((PyModuleObject *)module)->md_dict, "__file__"));
            if (is_user_file(file.text, &library_folder)) {
                *map_slot(&walk->user_modules, name_of_string(walk, name)) = true;
            }
        }
    }
    *map_slot(&walk->user_modules, names_add_text(&walk->snapshot->names, "__main__")) = true;
}

bool
is_our_name(const char *dotted_name)
{
    size_t length = strlen("refscope");
    return strncmp(dotted_name, "refscope", length) == 0 &&
           (dotted_name[length] == '\0' || dotted_name[length] == '.');
}

uint8_t
flags_of_module(Walk *walk, PyObject *module_name)
{
    Name name = name_of_string(walk, module_name);
    if (is_our_name(snapshot_text(walk->snapshot, name))) {
        return OBJECT_OURS;
    }
    return map_get(&walk->user_modules, name) == true ? OBJECT_USER_CODE : 0;
}
