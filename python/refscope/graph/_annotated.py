"""A graph of descriptions, and the files that it can become."""

from __future__ import annotations

import collections
import dataclasses
import functools
import json
import os
from collections.abc import Collection, Iterable, MutableMapping
from typing import Any, Self

from refscope import _native
from refscope._drawing import svg_element
from refscope.graph._interface import IDirectedGraph

FileName = str | bytes | os.PathLike[str]

# refcycle's files put these two characters between a vertex's kind and its name.
LINE_BREAK = "\\n"
_KINDS_WITH_NAMES = {"frame", "function", "instancemethod", "module", "object", "type"}

# Past these, a notebook would wait long for a picture that nobody can read.
_MOST_VERTICES_DRAWN = 100
_MOST_EDGES_DRAWN = 300

_DOT_STYLE = """\
    graph [fontname="sans-serif"];
    node [shape=box, style="rounded,filled", fillcolor="#eef2f7", color="#8896a8",
          fontname="sans-serif", fontsize=11];
    edge [color="#66758a", fontname="monospace", fontsize=10];"""


@dataclasses.dataclass(unsafe_hash=True, slots=True)
class AnnotatedVertex:
    id: int
    annotation: str = dataclasses.field(compare=False)


@dataclasses.dataclass(unsafe_hash=True, slots=True)
class AnnotatedEdge:
    """`head` and `tail` are the ids of vertices."""

    id: int
    annotation: str | None = dataclasses.field(compare=False)
    head: int = dataclasses.field(compare=False)
    tail: int = dataclasses.field(compare=False)


class AnnotatedGraph(IDirectedGraph):
    """A graph of `AnnotatedVertex` and `AnnotatedEdge`, each known by its id."""

    def __init__(self, vertices: Iterable[AnnotatedVertex], edges: Iterable[AnnotatedEdge]) -> None:
        self._vertices = dict.fromkeys(vertices)
        self._edges = dict.fromkeys(edges)
        self._by_id = {vertex.id: vertex for vertex in self._vertices}
        self._leaving = collections.defaultdict(list)
        self._entering = collections.defaultdict(list)
        for edge in self._edges:
            self._leaving[edge.tail].append(edge)
            self._entering[edge.head].append(edge)

    @property
    def vertices(self) -> Collection[AnnotatedVertex]:
        return self._vertices.keys()

    @property
    def edges(self) -> Collection[AnnotatedEdge]:
        return self._edges.keys()

    def head(self, edge: AnnotatedEdge) -> AnnotatedVertex:
        return self._by_id[edge.head]

    def tail(self, edge: AnnotatedEdge) -> AnnotatedVertex:
        return self._by_id[edge.tail]

    def out_edges(self, vertex: AnnotatedVertex) -> list[AnnotatedEdge]:
        return list(self._leaving.get(vertex.id, ()))

    def in_edges(self, vertex: AnnotatedVertex) -> list[AnnotatedEdge]:
        return list(self._entering.get(vertex.id, ()))

    def full_subgraph(self, vertices: Iterable[AnnotatedVertex]) -> Self:
        kept = {vertex.id: vertex for vertex in vertices}
        leaving = (edge for vertex in kept.values() for edge in self.out_edges(vertex))
        return type(self)(kept.values(), (edge for edge in leaving if edge.head in kept))

    def to_json(self) -> str:
        vertices = [{"id": vertex.id, "annotation": vertex.annotation} for vertex in self._vertices]
        edges = [
            {"id": edge.id, "annotation": edge.annotation, "head": edge.head, "tail": edge.tail}
            for edge in self._edges
        ]
        # With no "<" in it, the text is safe inside a page's script element as well.
        return json.dumps({"vertices": vertices, "edges": edges}).replace("<", "\\u003c")

    @classmethod
    def from_json(cls, json_graph: str | bytes) -> Self:
        """Reads what `to_json` or refcycle wrote. Raises ValueError for anything else."""
        try:
            data = json.loads(json_graph)
            graph = cls(
                [AnnotatedVertex(item["id"], item["annotation"]) for item in data["vertices"]],
                [
                    AnnotatedEdge(item["id"], item["annotation"], item["head"], item["tail"])
                    for item in data["edges"]
                ],
            )
        except (KeyError, TypeError, RecursionError) as error:
            raise ValueError(f"this JSON is not an object graph: {error!r}") from None
        ends = [end for edge in graph._edges for end in (edge.head, edge.tail)]
        if not all(
            type(number) is int and number in graph._by_id for number in [*graph._by_id, *ends]
        ):
            raise ValueError("this JSON is not an object graph: an id is not a vertex's integer")
        return graph

    def export_json(self, filename: FileName) -> None:
        _native.save_file(os.fsencode(filename), self.to_json().encode())

    @classmethod
    def import_json(cls, filename: FileName) -> Self:
        with open(filename, "rb") as file:
            return cls.from_json(file.read())

    def to_dot(self) -> str:
        """The graph in Graphviz's language. Every annotation stays text, whatever it holds."""
        lines = {vertex: _lines(str(vertex.annotation)) for vertex in self._vertices}
        escaped = _escape(
            {line for label in lines.values() for line in label}
            | {str(edge.annotation) for edge in self._edges}
        )
        statements = ["digraph G {", _DOT_STYLE]
        for edge in self._edges:
            label = f' [label="{escaped[str(edge.annotation)]}"]' if edge.annotation else ""
            statements.append(f"    {edge.tail:d} -> {edge.head:d}{label};")
        for vertex, texts in lines.items():
            label = LINE_BREAK.join(escaped[text] for text in texts)
            statements.append(f'    {vertex.id:d} [label="{label}"];')
        return "\n".join([*statements, "}\n"])

    def export_image(
        self,
        filename: FileName = "refcycle.png",
        format: str | None = None,
        dot_executable: FileName = "dot",
    ) -> None:
        """Draws the graph with Graphviz, in `format` or else that of the file's suffix, or PNG.

        A `.dot` file is written directly, and needs no Graphviz.
        """
        suffix = os.path.splitext(os.fsdecode(filename))[1][1:].lower()
        if format is None and suffix == "dot":
            content = self.to_dot().encode()
        else:
            program = os.fsencode(dot_executable)
            content = _native.run_graphviz(self.to_dot(), format or suffix or "png", program)
        _native.save_file(os.fsencode(filename), content)

    def _repr_svg_(self) -> str | None:
        """For Jupyter, which shows the plain repr if this returns None."""
        return svg_element(self.to_dot()) if is_small(self) else None

    def _mirror(self) -> tuple[_native.Graph, MutableMapping[Any, Any]]:
        return self._kept_mirror

    @functools.cached_property
    def _kept_mirror(self) -> tuple[_native.Graph, MutableMapping[Any, Any]]:
        return super()._mirror()


def is_small(graph: IDirectedGraph) -> bool:
    return 0 < len(graph) <= _MOST_VERTICES_DRAWN and len(graph.edges) <= _MOST_EDGES_DRAWN


def _lines(annotation: str) -> list[str]:
    kind, separator, name = annotation.partition(LINE_BREAK)
    return [kind, name] if separator and kind in _KINDS_WITH_NAMES else [annotation]


def _escape(texts: set[str]) -> dict[str, str]:
    packed = "".join(text.replace("\0", "\\x00") + "\0" for text in texts)
    escaped = _native.escape_for_dot(packed.encode(errors="backslashreplace"))
    return dict(zip(texts, escaped.split("\0"), strict=False))
