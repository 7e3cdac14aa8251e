"""Repeating an operation to see whether it leaks, and whose fault that is."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from typing import Literal

from refscope import _native
from refscope._results import Result
from refscope._tracing import Site

Kind = Literal["retained", "cycle", "leaked-reference", "over-released", "orphan", "native-growth"]

_MOST_CALLS = 10_000_000


@dataclasses.dataclass(frozen=True, slots=True)
class Suspect:
    """A place in the program, and its part in a finding. The last three fields are Python's."""

    deed: Literal["took", "released", "lent", "forgot", "balanced", "created"]
    api: str | None  # the interpreter's function that was called there
    sites: list[Site]  # innermost first
    file: str | None
    line: int | None
    function: str | None


@dataclasses.dataclass(frozen=True, slots=True)
class Finding:
    """One leak. `sites` and the Python position sum up `suspects`, the likeliest first."""

    kind: Kind
    type: str | None
    per_call: float
    unit: Literal["object", "reference", "byte", "loop"]
    fails: bool
    path: str | None
    file: str | None
    line: int | None
    function: str | None
    sites: list[Site]
    suspects: list[Suspect]
    ambiguous: bool  # the suspects cannot all be guilty
    missing: str | None  # why the guilty native line is not known
    growth: list[int]  # in each batch


@dataclasses.dataclass(frozen=True, repr=False)
class Leaks(Result):
    failed: bool
    calls: int
    batches: list[int]
    findings: list[Finding]
    notes: list[str]


@dataclasses.dataclass(frozen=True)
class Check:
    """The settings of a check, as find_leaks() describes them."""

    warmup: int = 0
    calls: int = 0
    fail_on: str | None = None
    ignore: tuple[str, ...] = ()
    pad: bool = True
    lists_cycles: bool = True  # even if they would not fail
    colour: bool = False

    def __post_init__(self) -> None:
        if self.fail_on not in (None, "cycle"):
            raise ValueError(f"fail_on must be 'cycle' or None, not {self.fail_on!r}")
        for name, value in (("warmup", self.warmup), ("calls", self.calls)):
            if not 0 <= value <= _MOST_CALLS:
                raise ValueError(f"{name} must be from 0 to {_MOST_CALLS:,}, not {value!r}")

    def run(self, function: Callable[[], object], progress: memoryview) -> tuple[str, str]:
        """Returns text and JSON. `progress` is as in src/cpython/leaks/check.h."""
        return _native.find_leaks(
            function,
            self.warmup,
            self.calls,
            tuple(module.encode() for module in self.ignore),
            self.pad,
            self.lists_cycles or self.fail_on is not None,
            self.fail_on is not None,
            self.colour,
            progress,
        )


def new_progress() -> memoryview:
    return memoryview(bytearray(8)).cast("q")


def module_names(ignore: str | Iterable[str]) -> tuple[str, ...]:
    return (ignore,) if isinstance(ignore, str) else tuple(ignore)


def find_leaks(
    function: Callable[[], object],
    *,
    warmup: int = 0,
    calls: int = 0,
    fail_on: Literal["cycle"] | None = None,
    ignore: str | Iterable[str] = (),
    pad: bool = True,
) -> Leaks:
    """Calls `function` many times, and reports what grows steadily with the calls.

    `warmup` is the least number of calls before measuring, and `calls` the size of the first batch;
    left at 0, the clock decides. What the modules in `ignore` keep is not counted. Cycles that the
    collector frees set `failed` only with `fail_on="cycle"`.

    While the check runs, `pad` keeps every older object from being freed, so that the process
    survives an over-release. An exception from `function` ends the check and is passed on.
    """
    if not callable(function):
        raise TypeError(f"find_leaks() needs a function to call, not {type(function).__name__}")
    check = Check(warmup, calls, fail_on, module_names(ignore), pad)
    progress = new_progress()
    try:
        answer = check.run(function, progress)
    except Exception as error:
        if progress[0] != 0:
            error.add_note(f"refscope.find_leaks() stopped at call {abs(progress[0]):,}")
        raise
    return Leaks._from_answer(*answer)
