/* A JSON writer that places the commas.
 *
 * Each value takes its key, which is NULL at the top level and inside an array. The result is valid
 * whatever bytes a string holds, and is safe inside an HTML script element. */
#pragma once

#include "base/output.h"

/* Start with `(Json){.output = output}`. A newline follows the outermost value. */
typedef struct {
    Output *output;
    int depth;
    bool needs_comma;
} Json;

void json_begin_object(Json *json, const char *key);
void json_end_object(Json *json);
void json_begin_array(Json *json, const char *key);
void json_end_array(Json *json);

void json_string(Json *json, const char *key, const char *text); /* NULL is null */
void json_integer(Json *json, const char *key, int64_t value);
void json_number(Json *json, const char *key, double value);
void json_boolean(Json *json, const char *key, bool value);
void json_address(Json *json, const char *key, uint64_t address);
void json_null(Json *json, const char *key);
