"""What `refscope attach` needs of a Python: where the extension is, and sys.remote_exec.

It talks to src/cli/attach_request.c, a line at a time.
"""

import os
import sys

from refscope import _native


def _say(line: str) -> None:
    os.write(1, os.fsencode(f"\n{line}\n"))


def main(arguments: list[str]) -> int:
    _say(f"@extension {sys.hexversion} {_native.__file__}")
    request = sys.stdin.readline().split()
    if sys.version_info >= (3, 14) and request:
        process, script = int(request[0]), request[1]
        try:
            sys.remote_exec(process, script)
        except Exception as error:
            _say(f"@sent {error!r}")
            return 0
        try:
            _say("@sent ")
            sys.stdin.read()
        finally:  # the input ends even if the attacher is killed
            _native.withdraw_request(process, script)
    return 0
