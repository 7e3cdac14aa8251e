#include "cli/launch.h"

#include "base/array.h"
#include "platform/process.h"

typedef ARRAY(const char *) Words;

/* Run by whatever Python the user names, so it is written for old ones too. The current directory
 * is dropped from the path, lest a file there stand in for refscope or the standard library. */
static const char start_module[] =
    "import sys\n"
    "if sys.path[:1] == ['']: del sys.path[0]\n"
    "try: module = __import__(sys.argv[1], fromlist=['main'])\n"
    "except ImportError as error:\n"
    "    sys.stderr.write('refscope: %s cannot import refscope (%s); install it there, or name '\n"
    "                     'another interpreter with --python\\n' % (sys.executable, error))\n"
    "    sys.exit(2)\n"
    "sys.exit(module.main(sys.argv[2:]))\n";

const char *
launch_interpreter(const Invocation *invocation)
{
    const char *python = option_text(invocation, "python");
    if (python == NULL) {
        python = process_find_beside(invocation->arena, "python3");
    }
    return python ? python : "python3"; /* pip install --user puts no Python beside us */
}

bool
launch_module(const Invocation *invocation, const char *module, const char *const *arguments,
              Error *error)
{
    Words words = {0};
    const char *const start[] = {launch_interpreter(invocation), "-c", start_module, module};
    for (size_t index = 0; index < LENGTH_OF(start); index++) {
        ARRAY_PUSH(invocation->arena, &words, start[index]);
    }
    do {
        ARRAY_PUSH(invocation->arena, &words, *arguments);
    } while (*arguments++ != NULL);
    return process_replace(words.items, error);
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
    return launch_module(invocation, "refscope._launch", words.items, error);
}
