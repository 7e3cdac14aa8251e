/* `refscope run`, from inside the program's process.
 *
 * One snapshot is kept: that of the first SIGINT or SIGTERM if there is one, as the program then
 * unwinds and frees the evidence; otherwise that of the main module's end. The report is worked
 * out at once and printed last of all, after any traceback. Only the process that was started does
 * any of this; a forked child does not. */
#pragma once

#include "cpython/python.h"

#include <stdbool.h>

/* session.c */

/* Captures and saves, and prepares the report. A failure becomes the report, and the program goes
 * on. `exception` is one in flight, or NULL; none may be set. */
void run_capture(const char *occasion, PyObject *exception);
void run_capture_on_signal(const char *occasion);

/* Prints it, once. Needs no interpreter. */
void run_print_report(void);

/* main_end.c */

/* Calls run_capture() when the code of __main__ returns or raises. */
void watch_main_module(void);

/* signals.c */

/* Returns false with an exception set. */
bool watch_signals(void);
