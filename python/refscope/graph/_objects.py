from __future__ import annotations

import collections
import gc
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Set
from typing import Any, Self

from refscope import _native
from refscope.graph import _annotations
from refscope.graph._annotated import AnnotatedGraph, FileName, is_small
from refscope.graph._identity import IdentityDict, IdentitySet
from refscope.graph._interface import IDirectedGraph


class ObjectGraph(_native.Graph, IDirectedGraph):
    """`ObjectGraph(objects)` is those objects and the references that are among them now.

    The graph keeps its objects alive and tells them apart by identity. Its edges are integers,
    which keep their meaning in its subgraphs. Later changes to the objects do not change it.
    """

    @property
    def vertices(self) -> Set[Any]:
        return _Vertices(self)

    @property
    def edges(self) -> Set[int]:
        return _Edges(self)

    def head(self, edge: int) -> Any:
        return self._ends(edge)[1]

    def tail(self, edge: int) -> Any:
        return self._ends(edge)[0]

    def out_edges(self, vertex: Any) -> list[int]:
        return self._out_edges(vertex)

    def in_edges(self, vertex: Any) -> list[int]:
        return self._in_edges(vertex)

    def children(self, vertex: Any) -> list[Any]:
        return self._children(vertex)

    def parents(self, vertex: Any) -> list[Any]:
        return self._parents(vertex)

    def full_subgraph(self, objects: Iterable[Any]) -> Self:
        return self._select(objects)[0]

    @classmethod
    def vertex_set(cls) -> IdentitySet:
        return IdentitySet()

    @classmethod
    def vertex_dict(cls) -> IdentityDict:
        return IdentityDict()

    @classmethod
    def vertex_equal(cls, vertex1: Any, vertex2: Any) -> bool:
        return vertex1 is vertex2

    def count_by_typename(self) -> collections.Counter[str]:
        """How many objects there are for each `type(obj).__name__`."""
        return collections.Counter(map(operator.attrgetter("__name__"), map(type, self)))

    def find_by_typename(self, typename: str) -> list[Any]:
        """The objects whose `type(obj).__name__` is `typename`."""
        return [obj for obj in self if type(obj).__name__ == typename]

    def owned_objects(self) -> list[Any]:
        """The graph's own objects that a later snapshot would hold: little but the graph itself."""
        return list(filter(gc.is_tracked, [self, vars(self)]))

    def annotated(self) -> AnnotatedGraph:
        """The same shape with descriptions in place of the objects, so it keeps none alive."""
        return _annotations.annotate(self)

    def to_dot(self) -> str:
        return self.annotated().to_dot()

    def to_json(self) -> str:
        return self.annotated().to_json()

    def export_json(self, filename: FileName) -> None:
        self.annotated().export_json(filename)

    def export_image(
        self,
        filename: FileName = "refcycle.png",
        format: str | None = None,
        dot_executable: FileName = "dot",
    ) -> None:
        """See `AnnotatedGraph.export_image`."""
        self.annotated().export_image(filename, format, dot_executable)

    def _repr_svg_(self) -> str | None:
        return self.annotated()._repr_svg_() if is_small(self) else None

    def _ask(self, question: Callable[..., list[Any]], *vertices: Any) -> list[Self]:
        return question(self, *vertices)


class _Vertices(Set[Any]):
    def __init__(self, graph: ObjectGraph) -> None:
        self._graph = graph

    @classmethod
    def _from_iterable(cls, members: Iterable[Any]) -> IdentitySet:
        return IdentitySet(members)

    def __contains__(self, vertex: object) -> bool:
        return vertex in self._graph

    def __iter__(self) -> Iterator[Any]:
        return iter(self._graph)

    def __len__(self) -> int:
        return len(self._graph)


class _Edges(Set[int]):
    def __init__(self, graph: ObjectGraph) -> None:
        self._graph = graph

    @classmethod
    def _from_iterable(cls, members: Iterable[Any]) -> set[Any]:
        return set(members)

    def __contains__(self, edge: object) -> bool:
        try:
            self._graph._ends(edge)
        except KeyError:
            return False
        return True

    def __iter__(self) -> Iterator[int]:
        return itertools.chain.from_iterable(map(self._graph._out_edges, self._graph))

    def __len__(self) -> int:
        return sum(map(len, map(self._graph._out_edges, self._graph)))

    def __repr__(self) -> str:
        return repr(set(self))
