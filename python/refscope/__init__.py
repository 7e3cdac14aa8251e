"""Explains CPython's reference counts: why an object is alive, and who took a reference."""

from refscope._answers import (
    Audit,
    Census,
    Collector,
    Cycle,
    Cycles,
    Diff,
    Entry,
    Growth,
    Holder,
    Mismatch,
    Reference,
    Refs,
    Report,
    Top,
    TypeCount,
    TypeTotal,
    Why,
)
from refscope._dump import Dump, dump, dump_on_signal
from refscope._leaks import Finding, Leaks, Suspect, find_leaks
from refscope._native import Error
from refscope._snapshot import Snapshot, load, snapshot, why
from refscope._tracing import Site, Trace, trace

__all__ = [
    "Audit",
    "Census",
    "Collector",
    "Cycle",
    "Cycles",
    "Diff",
    "Dump",
    "Entry",
    "Error",
    "Finding",
    "Growth",
    "Holder",
    "Leaks",
    "Mismatch",
    "Reference",
    "Refs",
    "Report",
    "Site",
    "Snapshot",
    "Suspect",
    "Top",
    "Trace",
    "TypeCount",
    "TypeTotal",
    "Why",
    "dump",
    "dump_on_signal",
    "find_leaks",
    "load",
    "snapshot",
    "trace",
    "why",
]
