"""What refscope.graph promises beyond agreeing with refcycle."""

import doctest
import gc
import json
import os
import sys
import weakref
from xml.etree import ElementTree

import pytest

import refscope
from refscope import graph
from support import ROOT, need, python

HOSTILE_NAMES = ['</script>"\n', '</script>"\\n', "a\\", '"]; evil -> evil; //', "&lt;\x1b\u2028"]


class Thing:
    pass


def texts_in(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_a_graph_keeps_its_own_objects_alive_and_no_others():
    kept, dropped = Thing(), Thing()
    references = weakref.ref(kept), weakref.ref(dropped)
    whole = graph.ObjectGraph([kept, dropped])
    part = whole.full_subgraph([kept])
    del kept, dropped
    assert all(reference() for reference in references)
    del whole
    assert [reference() is not None for reference in references] == [True, False]
    newcomers = [Thing() for _ in range(100)]  # one takes the dead object's address
    assert not any(newcomer in part for newcomer in newcomers)
    del part
    assert references[0]() is None


def test_a_graph_in_a_cycle_is_collected():
    thing = Thing()
    thing.graph = graph.ObjectGraph([thing, *([] for _ in range(50))])
    thing.graph.parts = thing.graph.strongly_connected_components()
    reference = weakref.ref(thing.graph)
    del thing
    gc.collect()
    assert reference() is None


def test_questions_leave_counts_and_the_collector_as_they_were():
    ring = [Thing()]
    ring.append(ring)
    gc.collect()
    before = sys.getrefcount(ring), sys.getrefcount(graph.ObjectGraph)
    whole = graph.objects_reachable_from([ring[1:]]).ancestors(ring)
    whole.source_components(), whole.shortest_cycle(ring), whole.references(), whole.to_dot()
    whole.annotated().strongly_connected_components()
    with pytest.raises(KeyError):
        whole.full_subgraph([ring, object()])
    del whole
    assert (sys.getrefcount(ring), sys.getrefcount(graph.ObjectGraph)) == before
    assert gc.isenabled()


def test_edges_stay_as_they_were_when_the_graph_was_made():
    inner = []
    outer = [inner]
    whole = graph.ObjectGraph([outer, inner])
    outer.clear()
    assert whole.full_subgraph(whole).children(outer) == [inner]
    assert [edge.annotation for edge in whole.annotated().edges] == [None]


def test_a_deep_chain_and_graphs_nested_as_deep():
    python("""
        from refscope import graph
        tail = head = []
        for _ in range(200_000):
            head = [head]
        whole = graph.snapshot()
        assert len(whole.shortest_path(head, tail)) == 200_001
        assert len(whole.descendants(head).strongly_connected_components()) == 200_001
        nested = None
        for _ in range(20_000):
            nested = graph.ObjectGraph([nested])
        del nested
    """)


def test_running_out_of_memory_is_an_exception():
    python("""
        import resource
        from refscope import graph
        objects = [[] for _ in range(300_000)]
        whole = graph.ObjectGraph(objects)
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        limits = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (size + 3_000_000, limits[1]))
        for attempt in (lambda: graph.ObjectGraph(objects), whole.strongly_connected_components):
            try:
                attempt()
            except MemoryError:
                continue
            raise AssertionError(attempt)
        resource.setrlimit(resource.RLIMIT_AS, limits)
        assert len(whole.strongly_connected_components()) == 300_000
    """)


def test_annotating_runs_none_of_the_programs_code_and_makes_no_dict():
    def refuse(*arguments):
        raise AssertionError

    hooks = dict.fromkeys(["__repr__", "__getattribute__", "__iter__", "__len__"], refuse)
    meta = type("Meta", (type,), hooks)
    bases = [object, list, dict, set, str, int, tuple]
    objects = [meta("Touchy", (base,), hooks)() for base in bases]
    holder = type("Holder", (), {})()
    holder.table = {objects[0]: objects[1], 10**5000: objects[2]}
    referents = list(map(id, gc.get_referents(holder)))
    annotated = graph.ObjectGraph([holder, holder.table, *objects, type(objects[0])]).annotated()
    labels = {edge.annotation for edge in annotated.edges}
    assert {"table", f"value[<{__name__}.Touchy>]", "value[<int of 16610 bits>]"} <= labels
    assert list(map(id, gc.get_referents(holder))) == referents


def test_annotating_the_whole_heap_with_a_tuple_half_built():
    python("""
        from refscope import graph
        [annotated] = tuple(graph.snapshot().annotated() for _ in "1")
        named = [edge for edge in annotated.edges if edge.annotation]
        assert len(named) > 0.95 * len(annotated.edges) > 1000
    """)


def test_a_class_of_ones_own_gets_the_algorithms():
    class Divisors(graph.IDirectedGraph):
        def __init__(self, numbers):
            self.numbers = list(numbers)

        vertices = property(lambda self: self.numbers)
        edges = property(lambda self: [(a, b) for a in self for b in self if a > b and a % b == 0])

        def head(self, edge):
            return edge[1]

        def tail(self, edge):
            return edge[0]

        def out_edges(self, vertex):
            return (edge for edge in self.edges if edge[0] == vertex)

        def in_edges(self, vertex):
            return (edge for edge in self.edges if edge[1] == vertex)

        def full_subgraph(self, vertices):
            return Divisors(vertices)

    numbers = Divisors(range(2, 13))
    assert sorted(numbers.descendants(12)) == [2, 3, 4, 6, 12]
    assert sorted(numbers.shortest_path(12, 2)) == [2, 12]
    assert sorted(n for (n,) in numbers.source_components()) == [7, 8, 9, 10, 11, 12]


def test_sets_and_dicts_of_vertices_go_by_identity():
    first, second = [], []
    members, table = graph.ObjectGraph.vertex_set(), graph.ObjectGraph.vertex_dict()
    members.update([first, second, first])
    members.discard(second)
    table[first], table[second] = 1, 2
    del table[first]
    assert (len(members), first in members, second in members) == (1, True, False)
    assert (list(table.values()), table.get(first)) == ([2], None)
    assert not graph.ObjectGraph.vertex_equal(first, second)
    assert len(graph.ObjectGraph([first, second]).vertices - members) == 1


@pytest.mark.once
@pytest.mark.parametrize("name", HOSTILE_NAMES)
def test_a_hostile_name_stays_text(name, tmp_path):
    need("dot")
    hostile = type(name, (), {})
    whole = graph.ObjectGraph([hostile])
    whole.export_image(tmp_path / "graph.svg")
    shown = name.replace("\n", "\\n").replace("\x1b", "\\x1b").replace("\u2028", "\\u2028")
    assert texts_in((tmp_path / "graph.svg").read_text()) == ["type", shown]
    assert "</script>" not in whole.to_json()
    assert json.loads(whole.to_json())["vertices"][0]["annotation"] == "type\\n" + name


@pytest.mark.once
def test_files(tmp_path, monkeypatch):
    need("dot")
    monkeypatch.chdir(tmp_path)
    whole = graph.objects_reachable_from({"key": ["é" * 50_000, "\0\ud800"]})
    for arguments, start in [((), b"\x89PNG"), (("a.pdf",), b"%PDF"), (("a", "svg"), b"<?xml")]:
        whole.export_image(*arguments)
        assert (tmp_path / (arguments or ["refcycle.png"])[0]).read_bytes().startswith(start)
    with pytest.raises(refscope.Error, match="dot failed: Format"):
        whole.export_image("a.nonsense")
    whole.export_json("a.json")
    assert graph.AnnotatedGraph.import_json("a.json").to_json() == whole.to_json()
    assert sorted(os.listdir()) == ["a", "a.json", "a.pdf", "refcycle.png"]


def test_without_graphviz(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    whole = graph.ObjectGraph([[]])
    with pytest.raises(FileNotFoundError, match=r"install the graphviz package.*\.dot"):
        whole.export_image(tmp_path / "graph.png")
    whole.export_image(tmp_path / "graph.dot")
    assert (tmp_path / "graph.dot").read_text() == whole.to_dot()
    assert whole._repr_svg_() is None


@pytest.mark.once
def test_only_a_small_graph_draws_itself_in_jupyter():
    need("dot")
    inner = []
    assert sorted(texts_in(graph.objects_reachable_from([inner])._repr_svg_())) == [
        "item[0]",
        "list[0]",
        "list[1]",
    ]
    assert graph.snapshot()._repr_svg_() is None


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        "[" * 100_000,
        '{"vertices": [{"id": 1}], "edges": []}',
        '{"vertices": [{"id": "a -> b", "annotation": ""}], "edges": []}',
        '{"vertices": [], "edges": [{"id": 0, "annotation": null, "head": 1, "tail": 1}]}',
    ],
    ids=range(6),
)
def test_bad_json_is_a_value_error(text):
    with pytest.raises(ValueError, match=r"not an object graph|Expecting value"):
        graph.AnnotatedGraph.from_json(text)


def test_the_documented_examples():
    for results in doctest.testmod(graph), doctest.testfile(str(ROOT / "docs/graph.md"), False):
        assert (results.failed, results.attempted > 0) == (0, True)
