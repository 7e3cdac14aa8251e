#include "cli/launch.h"

#include "base/array.h"
#include "platform/process.h"

typedef ARRAY(const char *) Words;

/* Python source, run by whatever interpreter the user names, so written for old ones too. */

/* Drops the current directory, lest a file there stand in for refscope or the standard library. */
#define START_MODULE                                                                           \
    "import sys\n"                                                                             \
    "if sys.path[:1] == ['']: del sys.path[0]\n"                                               \
    "try: module = __import__(sys.argv[1], fromlist=['main'])\n"                               \
    "except ImportError as error:\n"                                                           \
    "    sys.stderr.write('refscope: %s cannot import refscope (%s); install it there, or '\n" \
    "                     'name another interpreter with --python\\n' % (sys.executable, "     \
    "error))\n"                                                                                \
    "    sys.exit(2)\n"                                                                        \
    "sys.exit(module.main(sys.argv[2:]))\n"

/* For a Python that only finds refscope and then starts the real one. Under -S, this sets up the
 * path but keeps the user's sitecustomize from running twice, and refscope's API from loading. */
#define START_QUIETLY                                                     \
    "import sys, site, _frozen_importlib as bootstrap\n"                  \
    "sys.modules['sitecustomize'] = sys.modules['usercustomize'] = sys\n" \
    "if sys.path[:1] == ['']: del sys.path[0]\n"                          \
    "site.main()\n"                                                       \
    "package = bootstrap._find_spec('refscope', None)\n"                  \
    "if package: sys.modules['refscope'] = bootstrap.module_from_spec(package)\n"

const char *
launch_interpreter(const Invocation *invocation)
{
    const char *python = option_text(invocation, "python");
    if (python == NULL) {
        python = process_find_beside(invocation->arena, "python3");
    }
    return python ? python : "python3"; /* pip install --user puts no Python beside us */
}

static bool
become_python(const Invocation *invocation, const char *flags, const char *source,
              const char *module, const char *const *arguments, Error *error)
{
    Words words = {0};
    const char *const start[] = {launch_interpreter(invocation), flags, source, module};
    for (size_t index = 0; index < LENGTH_OF(start); index++) {
        ARRAY_PUSH(invocation->arena, &words, start[index]);
    }
    do {
        ARRAY_PUSH(invocation->arena, &words, *arguments);
    } while (*arguments++ != NULL);
    return process_replace(words.items, error);
}

bool
launch_module(const Invocation *invocation, const char *module, const char *const *arguments,
              Error *error)
{
    return become_python(invocation, "-c", START_MODULE, module, arguments, error);
}

bool
launch_program(const Invocation *invocation, const char *hook, const Setting *settings,
               Error *error)
{
    Words words = {0};
    ARRAY_PUSH(invocation->arena, &words, hook);
    for (; settings->name != NULL; settings++) {
        if (settings->value != NULL) {
            Output word = {.arena = invocation->arena};
            output_format(&word, "%s=%s", settings->name, settings->value);
            ARRAY_PUSH(invocation->arena, &words, output_collected(&word));
        }
    }
    ARRAY_PUSH(invocation->arena, &words, "--");
    for (int index = 0; index <= invocation->operand_count; index++) {
        ARRAY_PUSH(invocation->arena, &words, invocation->operands[index]);
    }
    return become_python(invocation, "-Sc", START_QUIETLY START_MODULE, "refscope._launch",
                         words.items, error);
}
