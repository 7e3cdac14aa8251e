"""Watching the reference counts of live objects."""

from __future__ import annotations

import dataclasses
import functools
import json
import operator
import struct
from typing import Any, Literal, Self

from refscope import _native
from refscope._results import Result, build

# A TraceEvent, and the values of its EventKind: see src/events/trace_log.h.
_RECORD = struct.Struct("qiIIHB?")
_KINDS = ("new", "incref", "decref", "freed", "finalize")
_POSITION = operator.itemgetter("file", "line", "function", "instruction", "phase")


@dataclasses.dataclass(frozen=True, slots=True)
class Site:
    """A place in native code. What the binary does not tell is None."""

    library: str | None
    offset: int
    function: str | None
    file: str | None
    line: int | None


@dataclasses.dataclass(frozen=True, slots=True)
class TracedObject:
    id: int
    type: str
    address: str
    first_refcount: int
    refcount: int
    fate: Literal["alive", "freed", "immortal"]


class _Place:
    """What the events at one place share. Native names are slow to find, so they wait for a use."""

    def __init__(self, tracer: _native.Tracer, index: int) -> None:
        self._tracer, self._index = tracer, index
        found = json.loads(tracer.place(index, False))
        self.position: tuple[str | None, int | None, str | None, str | None, str] = _POSITION(found)

    @functools.cached_property
    def native(self) -> list[Site]:
        sites: list[Site] = build(Site, json.loads(self._tracer.place(self._index, True))["native"])
        return sites


@dataclasses.dataclass(slots=True)
class Event:
    """One change to a count. The Python position is None where a thread ran no Python code."""

    kind: str
    id: int  # which object: 1 for the first that was given
    refcount: int
    delta: int
    freed: bool
    thread: int  # as threading.get_native_id() gives it
    file: str | None
    line: int | None
    function: str | None
    instruction: str | None
    phase: str
    _place: _Place = dataclasses.field(repr=False, compare=False)

    @property
    def native(self) -> list[Site]:
        """The native stack, innermost first, with a site for each inlined call."""
        return self._place.native


class Trace:
    """Records inside its `with` block, and can be read during it or afterwards."""

    def __init__(self, tracer: _native.Tracer) -> None:
        self._tracer = tracer
        self._entered = self._ended = False
        self._final_events: list[Event] | None = None

    def __enter__(self) -> Self:
        if self._entered:
            raise _native.Error("a trace can be entered once; call refscope.trace() again")
        self._entered = True
        self._tracer.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._tracer.stop()
        self._ended = True

    @property
    def events(self) -> list[Event]:
        """The changes in the order in which they happened."""
        if self._final_events is not None:
            return self._final_events
        place_at = functools.cache(functools.partial(_Place, self._tracer))
        events = []
        records = _RECORD.iter_unpack(self._tracer.events())
        for refcount, delta, place_index, thread, subject, kind, freed in records:
            place = place_at(place_index)
            change = (_KINDS[kind], subject + 1, refcount, delta, freed, thread)
            events.append(Event(*change, *place.position, place))
        if self._ended:
            self._final_events = events
        return events

    def _total(self, key: str) -> Any:
        return json.loads(self._tracer.totals())[key]

    @property
    def objects(self) -> list[TracedObject]:
        """How each object began and ended, in the order in which they were given."""
        objects: list[TracedObject] = build(TracedObject, self._total("objects"))
        return objects

    @property
    def dropped(self) -> int:
        """How many events came after the limit. The summary includes them."""
        return int(self._total("dropped"))

    @property
    def missed(self) -> int:
        """How many writes were in threads that had signals blocked. Known once the block ends."""
        return int(self._total("missed"))

    @property
    def unplaced(self) -> int:
        """How many events have no position or stack, because the table of places was full."""
        return int(self._total("unplaced"))

    @property
    def lost_signal(self) -> bool:
        """Whether native code took over the watchpoints' signal. Known once the block ends."""
        return bool(self._total("lost_signal"))

    @property
    def method(self) -> str:
        """How the watchpoints were set: "perf_event_open" or "ptrace"."""
        return str(self._total("method"))

    def text(self, *, native: bool = False) -> str:
        """What `refscope trace` would print."""
        return self._tracer.text(native, False)

    def summary(self) -> Result:
        """The net changes by call site, with balanced branches folded away."""
        return Result(self._tracer.text(False, True).lstrip("\n"))

    def __repr__(self) -> str:
        return self.text().rstrip("\n")

    def _repr_html_(self) -> str:
        return Result(self.text())._repr_html_()


def trace(*objects: object, limit: int = 1_000_000) -> Trace:
    """Records every change to the counts of up to four objects, in all threads.

    Use it as `with refscope.trace(obj) as trace:`. It holds no reference to the objects. Events
    after the first `limit` are counted and summed, but not kept.
    """
    if not objects:
        raise TypeError("trace() needs at least one object")
    if limit < 0:
        raise ValueError("limit must not be negative")
    return Trace(_native.Tracer(objects, limit))
