"""refscope.graph against the published refcycle, on seeded random heaps."""

import collections
import doctest
import functools
import inspect
import json
import random
import re
import sys
import types
import weakref

import pytest
import refcycle

from refscope import graph
from support import python


class Instance:
    def method(self):
        pass


class Slotted:
    __slots__ = ("__weakref__", "left", "right")


class Listing(list):
    pass


def closure_over(value):
    return lambda: value


def finished_frame(variable):
    return sys._getframe()


def wrappers(target):
    yield from [(target,), (target, 2.5), closure_over(target), ValueError(target)]
    yield from [functools.partial(print, target), types.MethodType(Instance.method, target)]


def link(generator, holder, target):
    if isinstance(holder, list | collections.deque):
        holder.append(target)
    elif isinstance(holder, dict):
        holder[generator.choice(["a", "b", 3, (1, "x"), None, b"k"])] = target
    elif isinstance(holder, Instance | Slotted):
        setattr(holder, generator.choice(["left", "right"]), target)
    elif isinstance(holder, set) and isinstance(target, Instance | Slotted):
        holder.add(target)


def random_heap(seed):
    """The sizes fall on both sides of the one at which a subgraph gets an index."""
    generator = random.Random(seed)
    kinds = [list, list, dict, set, collections.deque, Instance, Slotted, Listing]
    objects = [generator.choice(kinds)() for _ in range(generator.choice([1, 5, 20, 90]))]
    for target in generator.choices(objects, k=len(objects) // 3):
        objects.append(generator.choice([*wrappers(target), f"text {seed}", 10**20 + seed]))
    for _ in range(int(len(objects) * generator.choice([0.7, 2, 4]))):
        link(generator, generator.choice(objects), generator.choice(objects))
    return generator, objects


def ids(objects):
    return sorted(map(id, objects))


def shape(subgraph):
    edges = sorted((e, id(subgraph.tail(e)), id(subgraph.head(e))) for e in subgraph.edges)
    return ids(subgraph), edges


def outcome(method, *arguments):
    try:
        return method(*arguments)
    except (KeyError, ValueError) as error:
        return type(error)


@pytest.fixture(params=range(24))
def pairs(request):
    """Equal graphs of both kinds: a whole one, a subgraph, and a subgraph of that."""
    generator, objects = random_heap(request.param)
    found = [(graph.ObjectGraph(objects * 2), refcycle.ObjectGraph(objects * 2))]
    for _ in range(2):
        objects = generator.sample(objects, k=len(objects) * 3 // 4)
        found.append(tuple(each.full_subgraph(objects * 2) for each in found[-1]))
    return found


def test_every_public_name_has_the_same_parameters():
    def parameters(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    for name in refcycle.__all__:
        theirs, ours = getattr(refcycle, name), getattr(graph, name)
        if inspect.isfunction(theirs):
            assert parameters(ours) == parameters(theirs)
            continue
        for member in (member for member in dir(theirs) if not member.startswith("_")):
            if callable(getattr(theirs, member)):
                assert parameters(getattr(ours, member)) == parameters(getattr(theirs, member))
            else:
                assert hasattr(ours, member)


def test_vertices_and_edges(pairs):
    whole = pairs[0][1]
    for ours, theirs in pairs:
        assert list(map(id, ours)) == list(map(id, theirs))
        assert (len(ours), shape(ours)) == (len(theirs), shape(theirs))
        assert (ours.edges, len(ours.edges)) == (theirs.edges, len(theirs.edges))
        assert ours.vertices == theirs.vertices
        assert sorted(map(ids, ours.references())) == sorted(map(ids, theirs.references()))
        for edge in [*whole.edges, -1, 10**30, "edge"]:
            assert (edge in ours.edges) == (edge in theirs.edges)
        for vertex in [*whole, []]:
            assert (vertex in ours) == (vertex in theirs) == (vertex in ours.vertices)
        for vertex in theirs:
            assert ours.out_edges(vertex) == theirs.out_edges(vertex)
            assert sorted(ours.in_edges(vertex)) == sorted(theirs.in_edges(vertex))
            assert list(map(id, ours.children(vertex))) == list(map(id, theirs.children(vertex)))
            assert ids(ours.parents(vertex)) == ids(theirs.parents(vertex))


def test_searches(pairs):
    for ours, theirs in pairs:
        some = list(theirs)[:6]
        for start in some:
            for generations in (None, 0, 1, 3, -1, 10**30):
                for name in ("ancestors", "descendants"):
                    found = getattr(ours, name)(start, generations)
                    assert ids(found) == ids(getattr(theirs, name)(start, generations))
            questions = [("shortest_path", start, end) for end in [*some, []]]
            for name, *arguments in [*questions, ("shortest_cycle", start)]:
                found = outcome(getattr(ours, name), *arguments)
                expected = outcome(getattr(theirs, name), *arguments)
                assert found is expected or shape(found) == shape(expected)


def test_components(pairs):
    for ours, theirs in pairs:
        found, expected = (each.strongly_connected_components() for each in (ours, theirs))
        assert sorted(map(shape, found)) == sorted(map(shape, expected))
        place = {id(vertex): index for index, part in enumerate(found) for vertex in part}
        assert all(place[id(tail)] >= place[id(head)] for tail, head in ours.references())
        found, expected = (each.source_components() for each in (ours, theirs))
        assert sorted(map(shape, found)) == sorted(map(shape, expected))


def test_operators_and_classifiers(pairs):
    for ours, theirs in pairs:
        for our_other, their_other in pairs:
            assert shape(ours - our_other) == shape(theirs - their_other)
            assert shape(ours & our_other) == shape(theirs & their_other)
        assert ours.count_by(type) == theirs.count_by(type)
        assert ours.count_by_typename() == theirs.count_by_typename()
        assert ids(ours.find_by(callable)) == ids(theirs.find_by(callable))
        assert ids(ours.find_by_typename("list")) == ids(theirs.find_by_typename("list"))


def test_strangers_raise_the_same():
    member, stranger = [], (1, 2)
    ours, theirs = graph.ObjectGraph([member]), refcycle.ObjectGraph([member])
    names = "children parents in_edges out_edges ancestors descendants shortest_cycle head tail"
    calls = [(name, stranger) for name in names.split()]
    calls += [("full_subgraph", [member, stranger]), ("shortest_path", stranger, member)]
    for name, *arguments in calls:
        for each in (ours, theirs):
            with pytest.raises(KeyError) as raised:
                getattr(each, name)(*arguments)
            assert raised.value.args == (stranger,)


def assert_says_all_that_refcycle_says(ours, theirs):
    """refscope also names references that refcycle leaves blank."""
    found, expected = json.loads(ours), json.loads(theirs)
    for key, fields in (("vertices", ("id", "annotation")), ("edges", ("id", "head", "tail"))):
        rows = [sorted([row[f] for f in fields] for row in data[key]) for data in (found, expected)]
        assert rows[0] == rows[1]
    labels = [
        {(edge["tail"], edge["head"], edge["annotation"]) for edge in data["edges"]}
        for data in (found, expected)
    ]
    assert {label for label in labels[1] if label[2]} <= labels[0]


def test_annotations_and_json_both_ways(pairs):
    for ours, theirs in pairs:
        written, expected = ours.to_json(), theirs.to_json()
        assert_says_all_that_refcycle_says(written, expected)
        assert_says_all_that_refcycle_says(
            refcycle.AnnotatedGraph.from_json(written).to_json(),
            graph.AnnotatedGraph.from_json(expected).to_json(),
        )
        arrows = [sorted(re.findall(r"\d+ -> \d+", each.to_dot())) for each in (ours, theirs)]
        assert arrows[0] == arrows[1]


def test_annotations_of_the_interpreters_own_objects():
    def function(positional=[], *, keyword=[]):  # noqa: B006
        return instance

    instance, variable = Instance(), []
    objects = [Instance, Instance.__mro__, instance, instance.method, Instance.method, sys]
    objects += [function, function.__closure__, *function.__closure__, function.__code__]
    objects += [function.__defaults__, function.__kwdefaults__, weakref.ref(instance, function)]
    objects += [weakref.ref(Instance()), finished_frame(variable), variable, frozenset([instance])]
    objects += [True, 1j, b"bytes", len, vars(instance), globals().copy(), sys._getframe()]
    ours, theirs = graph.ObjectGraph(objects), refcycle.ObjectGraph(objects)
    assert_says_all_that_refcycle_says(ours.to_json(), theirs.to_json())


def test_annotated_graphs(pairs):
    def numbers(vertices):
        return vertices if vertices is ValueError else sorted(each.id for each in vertices)

    text = pairs[0][1].to_json()
    ours, theirs = graph.AnnotatedGraph.from_json(text), refcycle.AnnotatedGraph.from_json(text)
    for name in ("strongly_connected_components", "source_components"):
        found, expected = (sorted(map(numbers, getattr(each, name)())) for each in (ours, theirs))
        assert found == expected
    both = zip(*(sorted(each, key=lambda v: v.id)[:5] for each in (ours, theirs)), strict=True)
    for our_start, their_start in both:
        for name in ("children", "parents", "in_edges", "out_edges", "ancestors", "descendants"):
            assert numbers(getattr(ours, name)(our_start)) == numbers(
                getattr(theirs, name)(their_start)
            )
        assert numbers(outcome(ours.shortest_cycle, our_start)) == numbers(
            outcome(theirs.shortest_cycle, their_start)
        )
        assert numbers((ours - ours.ancestors(our_start, 1)).edges) == numbers(
            (theirs - theirs.ancestors(their_start, 1)).edges
        )


def test_reachable_objects():
    nested = [{"key": (1.5, "text", [b"bytes"])}]
    nested.append(nested)
    ours, theirs = (each.objects_reachable_from(nested) for each in (graph, refcycle))
    assert ids(ours) == ids(theirs)
    assert sorted(map(ids, ours.references())) == sorted(map(ids, theirs.references()))


def test_the_example_in_refcycles_own_docstring():
    text = refcycle.ObjectGraph.__doc__.replace("from refcycle ", "from refscope.graph ")
    text = re.sub(r"<refcycle\S*(.* at )0x\w+>", r"<refscope.graph.ObjectGraph\1...>", text)
    example = doctest.DocTestParser().get_doctest(text, {}, "refcycle", None, 0)
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (results.failed, results.attempted > 8) == (0, True)


PROGRAM = """
import gc

def litter():
    class Peer: pass
    first, second = Peer(), Peer()
    first.other, second.other, second.load = second, first, [[]]

def census(graph):
    return sorted(graph.count_by_typename().items()), len(graph.edges)

print(census(refcycle.cycles_created_by(litter)), gc.isenabled())
gc.disable()
gc.collect()
gc.garbage.append("earlier")
litter()
found = refcycle.garbage()
print(census(found), gc.garbage, gc.get_debug())
print(sorted(map(census, found.strongly_connected_components())))
del found
gc.collect()
litter()
print(list(map(census, refcycle.key_cycles())))

gc.collect()
before = refcycle.snapshot()
grown = [[[]], {"key": []}]
after = refcycle.snapshot()
print(census(after - before - refcycle.ObjectGraph(before.owned_objects())))
print(before in after, after in after, census(after.ancestors(grown[0][0], generations=2)))
"""


def test_a_program_prints_the_same_with_either_import():
    expected = python("import refcycle" + PROGRAM)
    assert python("from refscope import graph as refcycle" + PROGRAM) == expected
