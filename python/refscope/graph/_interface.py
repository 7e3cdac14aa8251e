"""What every graph can do, given its vertices and edges."""

from __future__ import annotations

import abc
import collections
import itertools
from collections.abc import (
    Callable,
    Collection,
    Hashable,
    Iterable,
    Iterator,
    MutableMapping,
    MutableSet,
)
from typing import Any, Self, TypeVar

from refscope import _native

Class = TypeVar("Class", bound=Hashable)


class IDirectedGraph(Collection[Any]):
    """A directed graph, with loops and parallel edges, that is a collection of its vertices.

    A subclass supplies the seven abstract members. An edge runs from its tail to its head.
    """

    @property
    @abc.abstractmethod
    def vertices(self) -> Collection[Any]: ...

    @property
    @abc.abstractmethod
    def edges(self) -> Collection[Any]: ...

    @abc.abstractmethod
    def head(self, edge: Any) -> Any: ...

    @abc.abstractmethod
    def tail(self, edge: Any) -> Any: ...

    @abc.abstractmethod
    def out_edges(self, vertex: Any) -> Iterable[Any]: ...

    @abc.abstractmethod
    def in_edges(self, vertex: Any) -> Iterable[Any]: ...

    @abc.abstractmethod
    def full_subgraph(self, vertices: Iterable[Any]) -> Self:
        """These vertices, with every edge that joins two of them."""

    @classmethod
    def vertex_set(cls) -> MutableSet[Any]:
        """A new set that tells vertices apart as this kind of graph does."""
        return set()

    @classmethod
    def vertex_dict(cls) -> MutableMapping[Any, Any]:
        """A new mapping that tells vertices apart as this kind of graph does."""
        return {}

    @classmethod
    def vertex_equal(cls, vertex1: Any, vertex2: Any) -> bool:
        return bool(vertex1 == vertex2)

    def __len__(self) -> int:
        return len(self.vertices)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.vertices)

    def __contains__(self, vertex: object) -> bool:
        return vertex in self.vertices

    def __repr__(self) -> str:
        name = f"{type(self).__module__}.{type(self).__name__}"
        return f"<{name} object of size {len(self)} at {id(self):#x}>"

    def __sub__(self, other: IDirectedGraph) -> Self:
        return self.full_subgraph(itertools.filterfalse(other.__contains__, self))

    def __and__(self, other: IDirectedGraph) -> Self:
        return self.full_subgraph(filter(other.__contains__, self))

    def children(self, vertex: Any) -> list[Any]:
        """What `vertex` refers to, once for each edge."""
        return [self.head(edge) for edge in self.out_edges(vertex)]

    def parents(self, vertex: Any) -> list[Any]:
        """What refers to `vertex`, once for each edge."""
        return [self.tail(edge) for edge in self.in_edges(vertex)]

    def references(self) -> list[tuple[Any, Any]]:
        """Each edge, as its tail and its head."""
        return [(tail, head) for tail in self for head in self.children(tail)]

    def count_by(self, classifier: Callable[[Any], Class]) -> collections.Counter[Class]:
        return collections.Counter(map(classifier, self))

    def find_by(self, predicate: Callable[[Any], object]) -> list[Any]:
        return list(filter(predicate, self))

    def descendants(self, start: Any, generations: int | None = None) -> Self:
        """`start` and what it reaches, by at most `generations` edges if that is given."""
        return self._around(start, generations, backward=False)

    def ancestors(self, start: Any, generations: int | None = None) -> Self:
        """`start` and what reaches it, by at most `generations` edges if that is given."""
        return self._around(start, generations, backward=True)

    def shortest_path(self, start: Any, end: Any) -> Self:
        """The vertices along one shortest path. Raises ValueError if there is none."""
        if start not in self:
            raise KeyError(start)
        for path in self._ask(_native.Graph._paths, start, end) if end in self else ():
            return path
        raise ValueError("there is no path between these vertices")

    def shortest_cycle(self, start: Any) -> Self:
        """The vertices along one shortest cycle through `start`, or else ValueError."""
        for cycle in self._ask(_native.Graph._cycles, start):
            return cycle
        raise ValueError("there is no cycle through this vertex")

    def strongly_connected_components(self) -> list[Self]:
        """The largest subgraphs whose vertices reach each other, each after those it reaches."""
        return self._ask(lambda graph: graph._components(False))

    def source_components(self) -> list[Self]:
        """The strongly connected components that no edge enters. They reach all the others."""
        return self._ask(lambda graph: graph._components(True))

    def _around(self, start: Any, generations: int | None, backward: bool) -> Self:
        limit = -1 if generations is None or generations >= len(self) else int(generations)
        return self._ask(lambda graph, it: graph._neighbourhood(it, limit, backward), start)[0]

    def _ask(self, question: Callable[..., list[Any]], *vertices: Any) -> list[Self]:
        """Calls `question` with a C graph like this one and its own names for `vertices`."""
        mirror, stand_ins = self._mirror()
        answers = question(mirror, *(stand_ins[vertex] for vertex in vertices))
        return [self.full_subgraph([vertex for (vertex,) in answer]) for answer in answers]

    def _mirror(self) -> tuple[_native.Graph, MutableMapping[Any, Any]]:
        """A C graph with a list in place of each vertex, and the list for each.

        The lists hold each other only while the graph is made, so they leave no cycles behind.
        Afterwards each holds its vertex.
        """
        stand_ins = self.vertex_dict()
        for vertex in self:
            stand_ins[vertex] = []
        for vertex, stand_in in stand_ins.items():
            # The collector visits a list from its end.
            stand_in.extend(stand_ins[child] for child in reversed(self.children(vertex)))
        mirror = _native.Graph(stand_ins.values())
        for vertex, stand_in in stand_ins.items():
            stand_in[:] = [vertex]
        return mirror, stand_ins
