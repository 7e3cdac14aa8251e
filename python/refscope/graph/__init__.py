"""Graphs of live objects, with the interface of refcycle 0.3.

>>> from refscope import graph
>>> ring = []
>>> ring.append([ring])
>>> len(graph.snapshot().shortest_cycle(ring))
2
"""

from __future__ import annotations

import gc
from collections.abc import Callable

from refscope.graph._annotated import AnnotatedEdge, AnnotatedGraph, AnnotatedVertex
from refscope.graph._interface import IDirectedGraph
from refscope.graph._objects import ObjectGraph

__all__ = [
    "AnnotatedEdge",
    "AnnotatedGraph",
    "AnnotatedVertex",
    "IDirectedGraph",
    "ObjectGraph",
    "cycles_created_by",
    "garbage",
    "key_cycles",
    "objects_reachable_from",
    "snapshot",
]

# Graphs print, and are counted by refscope, under the names that users know them by.
for _class in (AnnotatedEdge, AnnotatedGraph, AnnotatedVertex, IDirectedGraph, ObjectGraph):
    _class.__module__ = __name__


def snapshot() -> ObjectGraph:
    """Everything that `gc.get_objects()` lists. That includes earlier graphs."""
    return ObjectGraph(gc.get_objects())


def objects_reachable_from(obj: object) -> ObjectGraph:
    """`obj`, its referents, their referents and so on, whether or not the collector tracks them."""
    return ObjectGraph._reachable_from([obj])


def garbage() -> ObjectGraph:
    """Runs a collection, and returns what it would have freed. The graph now keeps that alive."""
    flags, earlier = gc.get_debug(), len(gc.garbage)
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        gc.collect()
        return ObjectGraph(gc.garbage[earlier:])
    finally:
        gc.set_debug(flags)
        del gc.garbage[earlier:]


def key_cycles() -> list[ObjectGraph]:
    """The cycles in `garbage()` that no other garbage holds. Break these and the rest goes."""
    return garbage().source_components()


def cycles_created_by(callable: Callable[[], object]) -> ObjectGraph:
    """The garbage that one call leaves for the collector, counting its discarded result."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        gc.collect()
        callable()
        return garbage()
    finally:
        if was_enabled:
            gc.enable()
