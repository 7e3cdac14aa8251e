"""The typed results of questions about a snapshot. Sizes are bytes.

`omitted` is how many rows a `limit` left out.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from refscope._results import Result

Strength = Literal["owned", "borrowed", "weak"]


@dataclass(frozen=True)
class TypeCount:
    type: str
    count: int
    bytes: int


@dataclass(frozen=True)
class TypeTotal(TypeCount):
    retained: int
    """A lower bound on what would be freed with all of them."""


@dataclass(frozen=True, repr=False)
class Census(Result):
    objects: int
    references: int
    bytes: int
    types: list[TypeCount]
    omitted: int


@dataclass(frozen=True, repr=False)
class Top(Result):
    objects: int
    references: int
    bytes: int
    types: list[TypeTotal]
    omitted: int


@dataclass(frozen=True)
class _Located:
    path: str
    file: str | None
    """With `line`, the place of the last frame or closure on the path."""
    line: int | None


@dataclass(frozen=True)
class Holder(_Located):
    count: int


@dataclass(frozen=True, repr=False)
class Why(Result):
    type: str
    objects: int
    garbage: int
    """How many of the objects are already unreachable."""
    bytes: int
    retained: int
    holders: list[Holder]
    omitted: int


@dataclass(frozen=True)
class Cycle(_Located):
    """All the cycles whose shortest loop reads as `path`."""

    count: int
    objects: int
    retained: int
    garbage: bool
    collectable: bool
    holds: str | None
    """The type with the most bytes among what hangs from garbage cycles."""


@dataclass(frozen=True, repr=False)
class Cycles(Result):
    cycles: list[Cycle]
    omitted: int


@dataclass(frozen=True)
class Mismatch:
    type: str
    count: int
    references: int
    """Positive if held from C; negative for a deficit."""
    address: str
    """Of the object that is furthest off."""


@dataclass(frozen=True, repr=False)
class Audit(Result):
    objects: int
    mismatches: list[Mismatch]
    omitted: int


@dataclass(frozen=True)
class Growth(_Located, TypeCount):
    """`bytes` includes what the new objects lead to."""


@dataclass(frozen=True, repr=False)
class Diff(Result):
    objects: int
    bytes: int
    growth: list[Growth]
    types: list[TypeCount]
    omitted: int


@dataclass(frozen=True)
class Reference:
    """A reference, and the object at its other end. A named root has the address 0x0."""

    address: str
    type: str
    label: str
    strength: Strength


@dataclass(frozen=True, repr=False)
class Refs(Result):
    address: str
    type: str
    bytes: int
    refcount: int
    unexplained: int
    immortal: bool
    garbage: bool
    tracked: bool
    frozen: bool
    generation: int | None
    referrers: list[Reference]
    referents: list[Reference]
    omitted: int


@dataclass(frozen=True)
class Entry:
    type: str
    inside: str | None
    """The nearest of the user's classes on the path, unless `type` is one."""
    count: int
    retained: int
    holders: list[Holder]


@dataclass(frozen=True)
class Collector:
    enabled: bool
    counts: list[int]
    thresholds: list[int]
    frozen: int


@dataclass(frozen=True, repr=False)
class Report(Result):
    objects: int
    bytes: int
    resident: int
    peak_resident: int
    interpreter: str
    entries: list[Entry]
    omitted: int
    garbage_objects: int
    garbage_bytes: int
    cycles: list[Cycle]
    held_from_c: int
    deficits: int
    collector: Collector
