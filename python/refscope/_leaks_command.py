"""The Python half of `refscope leaks`, started by src/cli/leaks.c.

The check runs in a child, so that there is someone left to say how it crashed or where it hung.
"""

from __future__ import annotations

import atexit
import contextlib
import dataclasses
import faulthandler
import importlib.util
import json
import mmap
import os
import re
import signal
import sys
import tempfile
import time
import types
from collections.abc import Callable
from typing import NoReturn

from refscope._leaks import Check
from refscope._native import Error

_CLEAN, _LEAKS, _FAILED = range(3)
_STACK_REQUEST = signal.SIGRTMAX - 1
_AWAITED_SIGNALS = {signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
_POLL_SECONDS = 0.05
_SECONDS_TO_EXIT = 2.0
_STATEMENT, _SETUP = "<statement>", "<setup>"


def _nameless_file() -> int:
    descriptor, path = tempfile.mkstemp(prefix="refscope-")
    os.unlink(path)
    return descriptor


class _Mailbox:
    """What the child leaves for its parent. `progress` is 0 during the setup."""

    def __init__(self) -> None:
        self.progress = memoryview(mmap.mmap(-1, 8)).cast("q")
        self.answer, self.stack = _nameless_file(), _nameless_file()

    def moment(self) -> str:
        call = self.progress[0]
        if call == 0:
            return "before the first call"
        return f"in call {call:,}" if call > 0 else f"after call {-call:,}"


def _read(descriptor: int) -> str:
    return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")


# ---- The child ----


def _load_function(path: str, name: str) -> Callable[[], object]:
    if not os.path.isfile(path):
        raise Error(f"there is no file {path}")
    stem = os.path.basename(path).removesuffix(".py")
    module_name = f"{stem}_" if stem in sys.modules else stem
    specification = importlib.util.spec_from_file_location(module_name, path)
    assert specification is not None
    assert specification.loader is not None
    module = sys.modules[module_name] = importlib.util.module_from_spec(specification)
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    specification.loader.exec_module(module)
    function: Callable[[], object] | None = getattr(module, name, None)
    if not callable(function):
        raise Error(f"{path} has no function {name}")
    return function


def _prepare(target: str, setup: str) -> Callable[[], object]:
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    sys.path.insert(0, os.getcwd())
    named = re.fullmatch(r"(.+\.py):(\w+)", target)
    sys.argv = [named[1] if named else "-c"]
    if re.fullmatch(r"[\w./-]+\.py", target) and os.path.isfile(target):
        raise Error(f"name the function to repeat, as in {target}:FUNCTION")
    exec(compile(setup, _SETUP, "exec", dont_inherit=True), vars(main))
    if named:
        return _load_function(*named.groups())
    return types.FunctionType(compile(target, _STATEMENT, "exec", dont_inherit=True), vars(main))


def _describe_exception(error: BaseException, mailbox: _Mailbox) -> str:
    place, traceback = "", error.__traceback__
    while traceback is not None:
        code = traceback.tb_frame.f_code
        if os.path.dirname(code.co_filename) != os.path.dirname(__file__):
            place = f", at {code.co_filename}:{traceback.tb_lineno}"
        traceback = traceback.tb_next
    if isinstance(error, Error) and not place:
        return str(error)
    call = abs(mailbox.progress[0])
    culprit = f"call {call:,} of the operation" if call else "setting up"
    return f"{culprit} raised {type(error).__name__}{place}" + (f": {error}" if str(error) else "")


def _be_child(check: Check, target: str, setup: str, mailbox: _Mailbox) -> NoReturn:
    """The operation's own output is dropped: it would be repeated, and mixed with the answer."""
    process = os.getpid()
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    faulthandler.enable(mailbox.stack, all_threads=False)
    faulthandler.register(_STACK_REQUEST, mailbox.stack, all_threads=False)
    try:
        text, as_json = check.run(_prepare(target, setup), mailbox.progress)
        answer = {"text": text, "json": as_json}
    except BaseException as error:
        answer = {"error": _describe_exception(error, mailbox)}
    if os.getpid() == process:
        os.write(mailbox.answer, json.dumps(answer).encode())
        atexit._run_exitfuncs()
    os._exit(0)  # finalising would wait for threads, and free objects whose counts may be wrong


# ---- The parent ----


def _innermost_line(mailbox: _Mailbox) -> str:
    frame = re.search(r'File "(.*)", line (\d+) in', _read(mailbox.stack))
    if frame is None or os.path.dirname(frame[1]) == os.path.dirname(__file__):
        return ""
    return f", at {frame[1]}:{frame[2]}"


def _end(child: int) -> None:
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)


def _wait(child: int, mailbox: _Mailbox, timeout: float) -> int | None:
    """Returns the exit code, or None if the child has stopped making progress."""
    state, since = None, time.monotonic()
    while True:
        received = signal.sigtimedwait(_AWAITED_SIGNALS, _POLL_SECONDS)
        if received is not None and received.si_signo != signal.SIGCHLD:
            _end(child)
            raise SystemExit(128 + received.si_signo)
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        call, has_answered = mailbox.progress[0], os.fstat(mailbox.answer).st_size > 0
        if state != (call, has_answered):
            state, since = (call, has_answered), time.monotonic()
        # A short timeout is meant for the calls, not for the imports or refscope's own work.
        patience = _SECONDS_TO_EXIT if has_answered else timeout if call > 0 else max(timeout, 10)
        if time.monotonic() - since > patience:
            return None


def _describe_death(code: int, mailbox: _Mailbox) -> str:
    where = mailbox.moment() + _innermost_line(mailbox)
    if code >= 0:
        return f"the operation exited with status {code} {where}"
    name = f"signal {-code}"
    with contextlib.suppress(ValueError):
        name = signal.Signals(-code).name
    hint = "; if it frees a new object too soon, PYTHONMALLOC=debug may stop it nearer the fault"
    return f"the operation crashed with {name} {where}" + (hint if name == "SIGSEGV" else "")


def _supervise(child: int, mailbox: _Mailbox, timeout: float) -> dict[str, str]:
    code = _wait(child, mailbox, timeout)
    if code is None:
        os.kill(child, _STACK_REQUEST)
        time.sleep(4 * _POLL_SECONDS)
        _end(child)
    if posted := _read(mailbox.answer):
        answer: dict[str, str] = json.loads(posted)
        return answer
    if code is not None:
        return {"error": _describe_death(code, mailbox)}
    where = mailbox.moment() + _innermost_line(mailbox)
    return {
        "error": f"the operation hung {where}; if it needs longer, raise --timeout ({timeout:g} s)"
    }


def _as_one_line(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def main(arguments: list[str]) -> int:
    target, setup, warmup, calls, timeout, fail_on, ignore, pad, style = arguments
    modules = tuple(filter(None, ignore.split(",")))
    check = Check(int(warmup), int(calls), fail_on or None, modules, bool(pad))
    mailbox = _Mailbox()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED_SIGNALS)
    child = os.fork()
    if child == 0:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        _be_child(dataclasses.replace(check, colour=style == "colour"), target, setup, mailbox)
    answer = _supervise(child, mailbox, float(timeout))
    if "error" in answer:
        print(f"refscope: {_as_one_line(answer['error'])}", file=sys.stderr)
        return _FAILED
    sys.stdout.buffer.write(answer["json" if style == "json" else "text"].encode())
    return _LEAKS if json.loads(answer["json"])["failed"] else _CLEAN
