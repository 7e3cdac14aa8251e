"""src/graph against networkx, on seeded random graphs."""

import ctypes
import itertools
import random
from array import array
from types import SimpleNamespace

import networkx
import pytest

from support import ROOT, run

pytestmark = pytest.mark.once

NO_NODE = 2**32 - 1


class Graph(ctypes.Structure):
    _fields_ = (
        ("node_count", ctypes.c_uint32),
        ("first_edge", ctypes.c_void_p),
        ("targets", ctypes.c_void_p),
    )


def address(numbers):
    return ctypes.c_void_p(numbers.buffer_info()[0])


def random_case(seed):
    """Sparse or dense; every other one has a spine, so that the depth-first tree is deep."""
    generator = random.Random(seed)
    count = generator.choice([1, 2, 5, 12, 30, 80])
    children = [[node + 1] if seed % 2 and node + 1 < count else [] for node in range(count)]
    reach = generator.choice([4, count])
    for _ in range(int(count * generator.choice([0.3, 1, 1.5, 4]))):
        source = generator.randrange(count)
        children[source].append((source + generator.randint(-reach, reach)) % count)
    roots = [0, *generator.choices(range(count), k=generator.choice([0, 0, 1, 3]))]
    return children, roots


def solve(library, children, roots):
    count = len(children)
    first_edge = array("I", itertools.accumulate(map(len, children), initial=0))
    targets = array("I", itertools.chain.from_iterable(children))
    starts = array("I", roots)
    names = ("component_of", "dominators", "parents", "edges")
    answers = {name: array("I", [0] * count) for name in names}
    answers["weights"] = array("Q", range(count))
    library.solve(
        ctypes.byref(Graph(count, address(first_edge), address(targets))),
        address(starts),
        ctypes.c_size_t(len(roots)),
        (ctypes.c_void_p * len(answers))(*map(address, answers.values())),
    )
    graph = networkx.DiGraph(dict(enumerate(children)))
    rooted = networkx.DiGraph({**dict(enumerate(children)), NO_NODE: roots})
    return SimpleNamespace(
        graph=graph, rooted=rooted, first_edge=first_edge, targets=targets, **answers
    )


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    path = tmp_path_factory.mktemp("graph") / "driver.so"
    sources = [ROOT / "tests/graph/algorithms_driver.c", *ROOT.glob("src/graph/*.c")]
    sources += [
        ROOT / "src" / name for name in ("base/arena.c", "base/error.c", "platform/pages.c")
    ]
    flags = ["-O1", "-shared", "-fPIC", "-D_GNU_SOURCE", "-I", ROOT / "src"]
    built = run("cc", *flags, *sources, "-o", path)
    assert built.returncode == 0, built.stderr
    library = ctypes.CDLL(str(path))
    return [solve(library, *random_case(seed)) for seed in range(800)]


def test_components_agree_and_edges_lead_to_lower_numbers(cases):
    for case in cases:
        members = {}
        for node, component in enumerate(case.component_of):
            members.setdefault(component, []).append(node)
        expected = networkx.strongly_connected_components(case.graph)
        assert sorted(members.values()) == sorted(map(sorted, expected))
        assert sorted(members) == list(range(len(members)))
        for source, target in case.graph.edges:
            assert case.component_of[source] >= case.component_of[target]


def test_dominators_agree(cases):
    for case in cases:
        expected = networkx.immediate_dominators(case.rooted, NO_NODE)
        assert list(case.dominators) == [expected.get(node, NO_NODE) for node in sorted(case.graph)]


def test_a_weight_is_what_removing_the_node_would_free(cases):
    for case in cases[:100]:
        alive = networkx.descendants(case.rooted, NO_NODE)
        for node in alive:
            without = networkx.restricted_view(case.rooted, [node], [])
            assert case.weights[node] == sum(alive - networkx.descendants(without, NO_NODE))


def test_parents_spell_shortest_paths(cases):
    for case in cases:
        distances = networkx.single_source_shortest_path_length(case.rooted, NO_NODE)
        for node, parent in enumerate(case.parents):
            if node in distances:
                assert distances[parent] == distances[node] - 1
            if parent != NO_NODE:
                assert case.first_edge[parent] <= case.edges[node] < case.first_edge[parent + 1]
                assert case.targets[case.edges[node]] == node
