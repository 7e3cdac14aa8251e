"""Snapshots of a running service, taken by a copy of its process."""

from __future__ import annotations

import os
import signal
import time

from refscope import _native

# A signal that another thread takes does not interrupt a wait, so Ctrl-C is looked for this often.
_LONGEST_NAP = 0.1


class Dump:
    """A snapshot on its way to `path`. If it fails and nobody waits, the reason is printed."""

    __slots__ = ("_running", "path")

    def __init__(self, running: _native.RunningDump, path: str) -> None:
        """Use `refscope.dump()`."""
        self._running = running
        self.path = path

    @property
    def pid(self) -> int:
        """The process that does the work."""
        return self._running.process_id()

    def done(self) -> bool:
        """Whether `wait` would return or raise at once."""
        return self._running.wait_for(0)

    def wait(self, timeout: float | None = None) -> str:
        """Returns the path once the file is whole. Raises OSError or refscope.Error if it failed.

        After `timeout` seconds it raises TimeoutError, and the dump goes on.
        """
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while not self._running.wait_for(max(0, min(_LONGEST_NAP, deadline - time.monotonic()))):
            if time.monotonic() >= deadline:
                raise TimeoutError(f"the dump to {self.path} is still running")
        self._running.check()
        return self.path

    def __repr__(self) -> str:
        return f"<refscope.Dump to {self.path!r}, {'done' if self.done() else 'running'}>"


def dump(path: str | os.PathLike[str], *, values: bool = False) -> Dump:
    """Saves a snapshot of this moment, pausing the program only for a fork.

    Raises refscope.Error if another dump is running, or if memory is too short for one.
    """
    return Dump(_native.dump(os.fsencode(path), values), os.fsdecode(path))


class _Handler:
    def __init__(self, folder: bytes, values: bool) -> None:
        self._folder = folder
        self._values = values

    def __call__(self, number: int, frame: object) -> None:
        _native.dump_into_folder(self._folder, self._values)


def dump_on_signal(
    folder: str | os.PathLike[str] = ".", *, signum: int | None = None, values: bool = False
) -> int:
    """Dumps to a new file in `folder` whenever this process, or one forked from it, gets a signal.

    The signal is SIGRTMIN+7 unless `signum` is given; its number is returned. Call this from the
    main thread. Each dump's path, or the reason why there is none, is printed on standard error.
    """
    signum = signal.SIGRTMIN + 7 if signum is None else signum
    present = signal.getsignal(signum)
    if present not in (signal.SIG_DFL, signal.SIG_IGN) and not isinstance(present, _Handler):
        raise _native.Error(f"signal {signum} has a handler already; choose another with signum=")
    absolute = os.fsencode(os.path.abspath(folder))
    _native.check_dump_folder(absolute)
    signal.signal(signum, _Handler(absolute, bool(values)))
    return int(signum)
