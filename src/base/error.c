#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void
error_set(Error *error, ErrorKind kind, const char *format, ...)
{
    error->kind = kind;
    error->system_code = 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void
error_set_from_errno(Error *error, const char *format, ...)
{
    error->kind = ERROR_SYSTEM;
    error->system_code = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    size_t length = strlen(error->message);
    snprintf(error->message + length, sizeof error->message - length, ": %s",
             strerror(error->system_code));
}
