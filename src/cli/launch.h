/* Starting a user's program under CPython's own launcher, with a hook installed first.
 *
 * The program must see what it would see under plain python: the same counts, argv, __main__,
 * process id, signals and exit status. So this process *becomes* Python, with the operands as its
 * arguments. On the way, python/refscope/_launch/ arranges for a sitecustomize to call
 * `refscope._native.HOOK(settings)`, and then to remove every trace of itself. */
#pragma once

#include "cli/command.h"

#define PYTHON_OPTION \
    {"python", 0, "PATH", "the interpreter to use, which must have refscope installed"}

/* One entry of the dict of strings that the hook receives. Left out if `value` is NULL. */
typedef struct {
    const char *name, *value;
} Setting;

/* The interpreter given by --python, or else the one installed beside this executable. */
const char *launch_interpreter(const Invocation *invocation);

/* With no operands, Python starts its prompt. `settings` ends with a NULL name. If the hook raises,
 * its message is printed as one line and the status is 2. Returns only on failure. */
bool launch_program(const Invocation *invocation, const char *hook, const Setting *settings,
                    Error *error);

/* Becomes Python running `main(arguments)` of one of refscope's own modules. `arguments` ends with
 * NULL. Returns only on failure. */
bool launch_module(const Invocation *invocation, const char *module, const char *const *arguments,
                   Error *error);
