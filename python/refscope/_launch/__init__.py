"""The middle step of the launcher: knows where refscope is installed, and becomes Python again.

src/cli/launch.h describes the whole. The last step is site/sitecustomize.py.
"""

import os
import sys

from refscope import _native

# Python would skip the sitecustomize, and run the program with no hook.
_OPTIONS_WITHOUT_SITE = frozenset("EIS")


def _skips_site(python_arguments: list[str]) -> bool:
    for word in python_arguments:
        if not word.startswith("-") or word[1:2] in ("c", "m"):
            break
        if word[1:2] not in ("-", "W", "X") and _OPTIONS_WITHOUT_SITE & set(word):
            return True
    return False


def main(arguments: list[str]) -> int:
    """Takes HOOK [NAME=VALUE...] -- [PYTHON'S ARGUMENTS...]."""
    divider = arguments.index("--")
    hook, *settings = arguments[:divider]
    python_arguments = arguments[divider + 1 :]
    if _skips_site(python_arguments):
        print("refscope: cannot hook a Python started with -E, -I or -S", file=sys.stderr)
        return 2

    user_path = os.environ.get("PYTHONPATH")
    request = [_native.__file__, hook, "" if user_path is None else f"={user_path}", *settings]
    os.environ["REFSCOPE_LAUNCH"] = ",".join(os.fsencode(word).hex() for word in request)
    site = os.path.join(os.path.dirname(__file__), "site")
    os.environ["PYTHONPATH"] = site + os.pathsep + user_path if user_path else site
    os.execv(sys.executable, [sys.executable, *python_arguments])
