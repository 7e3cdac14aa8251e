"""Snapshots of the heap, and the questions that they answer."""

from __future__ import annotations

import os

from refscope import _native
from refscope._answers import Audit, Census, Cycles, Diff, Reference, Refs, Report, Top, Why


def _limit(limit: int | None) -> int:
    """The core takes 0 for the usual length, and -1 for no limit."""
    if limit is not None and limit < 0:
        raise ValueError("limit cannot be negative")
    return 0 if limit is None else limit or -1


class Snapshot:
    """The heap at one moment. It keeps no object alive.

    Results hold whole lists and print the first few rows. `limit` cuts both to that many rows, and
    0 prints all.
    """

    __slots__ = ("_heap",)

    def __init__(self, heap: _native.Heap) -> None:
        """Use `refscope.snapshot()` or `refscope.load()`."""
        self._heap = heap

    def report(self, *, limit: int | None = None) -> Report:
        """What holds the memory, what is garbage, and what is unaccounted for."""
        return Report._from_answer(*self._heap.ask("report", _limit(limit)))

    def census(self, *, limit: int | None = None) -> Census:
        """Objects and bytes by type. Faster than `top`, as it follows no references."""
        return Census._from_answer(*self._heap.ask("census", _limit(limit)))

    def top(self, *, limit: int | None = None) -> Top:
        """Objects and bytes by type, with what each type retains."""
        return Top._from_answer(*self._heap.ask("top", _limit(limit)))

    def why(self, target: object, *, limit: int | None = None) -> Why:
        """What keeps `target` alive.

        A class, or a string with its name, means all its instances. A string that starts with "0x"
        is an address. Anything else means that one object.
        """
        if issubclass(type(target), type):
            name = self._class_target(target)
        else:
            name = target if type(target) is str else hex(self._heap.address_of(target))
        return Why._from_answer(*self._heap.ask("why", _limit(limit), name))

    def cycles(self, *, limit: int | None = None) -> Cycles:
        """Reference cycles, garbage and live, grouped by shape."""
        return Cycles._from_answer(*self._heap.ask("cycles", _limit(limit)))

    def audit(self, *, limit: int | None = None) -> Audit:
        """The counts that differ from the references found."""
        return Audit._from_answer(*self._heap.ask("audit", _limit(limit)))

    def diff(self, older: Snapshot, *, limit: int | None = None) -> Diff:
        """What has grown since `older`, and under which holder."""
        return Diff._from_answer(*self._heap.ask("diff", _limit(limit), "", older._heap))

    def refs(self, obj: object, *, limit: int | None = None) -> Refs:
        """One object's count, generation and references. `obj` may be a "0x" address."""
        return Refs._from_answer(*self._heap.ask("refs", _limit(limit), hex(self._address(obj))))

    def referrers(self, obj: object) -> list[Reference]:
        """Every reference to `obj`, also from untracked and frozen objects and from frames."""
        return self._references(obj, incoming=True)

    def referents(self, obj: object) -> list[Reference]:
        """Every reference from `obj`."""
        return self._references(obj, incoming=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file that only its owner can read, whole or not at all."""
        self._heap.save(path)

    def __repr__(self) -> str:
        return f"<refscope.Snapshot of {self.census(limit=1).objects:,} objects>"

    def __str__(self) -> str:
        return str(self.report())

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()

    def _class_target(self, cls: object) -> str:
        """That very class, or else its namesakes, as in a snapshot of another process."""
        try:
            return f"type:{self._heap.address_of(cls):#x}"
        except _native.Error:
            return _native.type_name(cls)

    def _address(self, obj: object) -> int:
        if type(obj) is str and obj.startswith("0x"):
            return int(obj, 16)
        return self._heap.address_of(obj)

    def _references(self, obj: object, *, incoming: bool) -> list[Reference]:
        rows = self._heap.references(self._address(obj), incoming)
        return [Reference(hex(row[0]), *row[1:]) for row in rows]


def snapshot(*, values: bool = False) -> Snapshot:
    """Captures the heap. Strings, numbers and dict keys are recorded only if `values` is true."""
    return Snapshot(_native.capture(bool(values)))


def load(path: str | os.PathLike[str]) -> Snapshot:
    """Reads a snapshot that was saved by any process."""
    return Snapshot(_native.load(path))


def why(obj: object, *, values: bool = False, limit: int | None = None) -> Why:
    """What keeps this very object alive, even if it is a class or a string."""
    heap = _native.capture(bool(values))
    return Why._from_answer(*heap.ask("why", _limit(limit), hex(heap.address_of(obj))))
