/* How a failure travels.
 *
 * A function that can fail takes an Error as its last argument and returns false or NULL once it
 * has filled it in. The message is one line that names the cause and, where there is one, the way
 * out. The command line prints it; the extension module raises it. Nothing here allocates. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_position) \
    __attribute__((format(printf, format_position, (format_position) + 1)))

typedef enum {
    ERROR_INPUT,       /* what the user gave is wrong: an option, a name, a file's contents */
    ERROR_UNSUPPORTED, /* this interpreter, CPU or host cannot give a right answer */
    ERROR_SYSTEM,      /* a system call failed, with `system_code` */
    ERROR_MEMORY,
} ErrorKind;

typedef struct {
    ErrorKind kind;
    int system_code;
    char message[1024];
} Error;

void error_set(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3);

/* Records errno, and appends its description to the message. */
void error_set_from_errno(Error *error, const char *format, ...) PRINTF_LIKE(2);

/* The same as expressions that are false, for `return FAIL(...)`. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_FROM_ERRNO(...) (error_set_from_errno(__VA_ARGS__), false)
