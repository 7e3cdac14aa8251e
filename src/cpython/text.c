#include "cpython/text.h"

#include "base/utf8.h"

#define ELLIPSIS "\xe2\x80\xa6"

void
text_clear(Text *text)
{
    text->length = 0;
    text->text[0] = '\0';
}

/* Room for the ellipsis is always kept, until it is used. */
static bool
append_bytes(Text *text, const char *bytes, size_t length)
{
    const size_t limit = sizeof text->text - sizeof ELLIPSIS;
    if (text->length > limit) {
        return false;
    }
    bool fits = text->length + length <= limit;
    if (!fits) {
        bytes = ELLIPSIS;
        length = strlen(ELLIPSIS);
    }
    memcpy(text->text + text->length, bytes, length);
    text->length += length;
    text->text[text->length] = '\0';
    return fits;
}

void
text_append(Text *text, const char *addition)
{
    append_bytes(text, addition, strlen(addition));
}

static bool
append_character(Text *text, Py_UCS4 character)
{
    static const char digits[] = "0123456789abcdef";
    if (character == 0) {
        return append_bytes(text, "\\x00", 4);
    }
    if (Py_UNICODE_IS_SURROGATE(character)) {
        char escape[] = "\\udxxx";
        for (int place = 0; place < 3; place++) {
            escape[5 - place] = digits[character >> 4 * place & 0xF];
        }
        return append_bytes(text, escape, sizeof escape - 1);
    }
    char bytes[UTF8_LONGEST];
    return append_bytes(text, bytes, utf8_encode(character, bytes));
}

void
text_append_string(Text *text, PyObject *string, size_t most_characters)
{
    if (string == NULL || !PyUnicode_Check(string)) {
        return;
    }
    size_t length = (size_t)PyUnicode_GET_LENGTH(string);
    size_t shown = Py_MIN(length, most_characters);
    bool is_plain = PyUnicode_IS_ASCII(string) && text->length + shown < sizeof text->text / 2 &&
                    memchr(PyUnicode_DATA(string), '\0', shown) == NULL;
    if (is_plain) {
        append_bytes(text, PyUnicode_DATA(string), shown);
    }
    for (size_t index = 0; !is_plain && index < shown; index++) {
        if (!append_character(text, PyUnicode_READ_CHAR(string, (Py_ssize_t)index))) {
            return;
        }
    }
    if (shown < length) {
        text_append(text, ELLIPSIS);
    }
}

const char *
text_of_string(Text *text, PyObject *string)
{
    text_clear(text);
    text_append_string(text, string, SIZE_MAX);
    return text->text;
}

PyObject *
dict_scan_for(PyObject *dict, const char *key)
{
    size_t length = strlen(key);
    Py_ssize_t position = 0;
    PyObject *found, *value;
    while (dict != NULL && PyDict_Next(dict, &position, &found, &value)) {
        if (PyUnicode_Check(found) && (size_t)PyUnicode_GET_LENGTH(found) == length &&
            PyUnicode_IS_ASCII(found) && memcmp(PyUnicode_DATA(found), key, length) == 0) {
            return value;
        }
    }
    return NULL;
}

const char *
text_of_type(Text *text, PyTypeObject *type)
{
    text_clear(text);
    if (!(type->tp_flags & Py_TPFLAGS_HEAPTYPE)) {
        text_append(text, type->tp_name);
        return text->text;
    }
    if (strcmp(text_of_string(text, dict_scan_for(type->tp_dict, "__module__")), "builtins") == 0) {
        text_clear(text);
    }
    text_append(text, text->length > 0 ? "." : "");
    text_append_string(text, ((PyHeapTypeObject *)type)->ht_qualname, SIZE_MAX);
    return text->text;
}
