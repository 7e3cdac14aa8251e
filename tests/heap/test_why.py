"""`why`, `cycles` and `diff` on live heaps, checked by doing what they say."""

import collections
import contextlib
import contextvars
import functools
import gc
import operator
import random
import re
import sys
import threading
import types
import weakref

import numpy
import pytest

import refscope


class Target:
    def method(self):
        pass


class Box:
    pass


@pytest.fixture
def app(monkeypatch):
    """An empty module of the user's, with no collection to disturb it."""
    module = types.ModuleType("app")
    module.__file__ = "/srv/app.py"
    monkeypatch.setitem(sys.modules, "app", module)
    gc.collect()
    gc.disable()
    yield module
    gc.enable()
    vars(module).clear()


def paths(target, **options):
    return sorted(holder.path for holder in refscope.snapshot(**options).why(target).holders)


def build_random_heap(app, generator):
    """Containers that hold each other at random, and some the target. Returns it weakly."""
    target = Target()
    nodes = [
        generator.choice([list, Box, collections.deque])() for _ in range(generator.randint(2, 7))
    ]
    app.first, app.second = nodes[:2]
    carriers = [
        target,
        target.method,
        (1.5, target),
        functools.partial(print, target),
        (generator.choice(nodes), 2.5),
    ]
    for _ in range(generator.randint(3, 16)):
        node = generator.choice([*nodes, target])
        item = generator.choice([*nodes, *carriers, weakref.ref(target)])
        if isinstance(node, Box | Target):
            node.left, node.right = item, getattr(node, "left", None)
        else:
            node.append(item)
    return weakref.ref(target)


def follow(place, name, index):
    """The (key, object) pairs that one step of a path leads to."""
    if name:
        return [(name, getattr(place, name))] if hasattr(place, name) else []
    items = enumerate(place) if isinstance(place, list | tuple | collections.deque) else []
    return [(key, item) for key, item in items if index in ("*", str(key))]


def find_cuts(app, path):
    """Follows a path as Python. Gives, for each way to the target, its last changeable step."""
    ways = [(app, None)]
    for name, index in re.findall(r"\.(\w+)|\[(\w+|\*)\]", path):
        ways = [
            (
                item,
                last
                if isinstance(place, tuple | functools.partial | types.MethodType)
                else (place, key),
            )
            for place, last in ways
            if not isinstance(place, Target)
            for key, item in follow(place, name, index)
        ]
    return [last for end, last in ways if isinstance(end, Target)]


def cut(app, holder_paths):
    for place, key in [each for path in holder_paths for each in find_cuts(app, path)]:
        (setattr if isinstance(key, str) else operator.setitem)(place, key, None)


@pytest.mark.parametrize("seed", range(25))
def test_cutting_all_holders_frees_and_leaving_one_does_not(app, seed):
    gc.freeze()  # so that each collection below has little to look at
    try:
        build_random_heap(app, random.Random(seed))
        holders = paths(Target)
        for spared in [None, *holders]:
            alive = build_random_heap(app, random.Random(seed))
            cut(app, [path for path in holders if path != spared])
            gc.collect()
            assert (alive() is not None) == (spared is not None), (holders, spared)
    finally:
        gc.unfreeze()


def test_paths_read_as_python(app):
    def make_handler(captured):
        return lambda: captured

    def produce(pending):
        yield pending

    app.rows = [None, {"key": Target()}]
    app.handler = make_handler(Target())
    app.stream = produce(Target())
    app.task = functools.partial(print, end=Target())
    app.queue = collections.deque([1, Target()])
    app.members = {Target()}
    app.table = numpy.array([None, Target()])[1:]
    app.notes = weakref.WeakKeyDictionary({Box: Target()})
    here = "test_paths_read_as_python.<locals>"
    assert paths(Target) == [
        f"app.handler → {here}.make_handler.<locals>.<lambda>() closure captured",
        "app.members member",
        "app.notes.data[*]",
        "app.queue[1]",
        "app.rows[1][*]",
        f"app.stream → {here}.produce() local pending",
        "app.table.base[1]",
        "app.task.keywords[*]",
    ]
    assert "app.rows[1]['key']" in paths(Target, values=True)


@pytest.mark.parametrize("base", [threading.local, type("Subclass", (threading.local,), {})])
def test_attribute_of_a_thread_local(app, base):
    app.LOCAL = base()
    app.LOCAL.pending = [Target(), Target()]
    assert paths(Target) == [f"app.LOCAL → {base.__name__} → threads[*].pending[*]"]


@pytest.mark.parametrize("others", [0, 100])
def test_context_variable(app, others):
    app.CONTEXT = contextvars.Context()
    for number in range(others):
        app.CONTEXT.run(contextvars.ContextVar(f"other{number}").set, number)
    app.CONTEXT.run(contextvars.ContextVar("request").set, Target())
    app.CONTEXT.run(contextvars.ContextVar(f"secret{others}").set, [Target()])
    assert paths(Target) == ["app.CONTEXT → variable request", "app.CONTEXT → variable[0]"]


def test_stack_of_a_frame_that_is_inside_c(app):
    def work():
        try:
            raise KeyError
        except KeyError:
            with contextlib.nullcontext():
                for _ in [Target()]:
                    del _
                    [
                        Target() if number < 3 else ready.release() or gate.acquire()
                        for number in range(4)
                    ]

    ready, gate = threading.Lock(), threading.Lock()
    ready.acquire()
    gate.acquire()
    thread = threading.Thread(target=work)
    thread.start()
    ready.acquire()
    snapshot = refscope.snapshot()
    gate.release()
    thread.join()
    holders = snapshot.why(Target).holders
    assert [holder.count for holder in holders] == [3, 1]
    assert all("work" in holder.path and "() → stack" in holder.path for holder in holders), holders


def test_weak_references_hold_nothing(app):
    app.owner = [[[Target()]]]
    app.weak = weakref.WeakValueDictionary(key=app.owner[0][0][0])
    assert paths(Target) == ["app.owner[0][0][0]"]


def test_one_bound_method_in_two_lists_has_two_holders(app):
    app.first = [Target().method]
    app.second = app.first[:]
    assert paths(Target) == ["app.first[0].__self__", "app.second[0].__self__"]


def test_linked_structure_is_one_holder(app):
    app.head = None
    for _ in range(500):
        link = Box()
        link.next, link.payload, app.head = app.head, Target(), link
    del link
    why = refscope.snapshot().why(Target)
    assert [(holder.path, holder.count) for holder in why.holders] == [
        ("app.head.next … .payload", 499),
        ("app.head.payload", 1),
    ]


def test_retained_counts_what_is_held_only_jointly(app):
    app.pair = [Target(), Target()]
    app.pair[0].left = app.pair[1].left = bytearray(10**6)
    snapshot = refscope.snapshot()
    assert snapshot.why(app.pair[0]).retained < 1000
    assert snapshot.why(Target).retained > 10**6


def test_why_of_one_object_leaves_out_its_own_call(app):
    app.text = "".join(["some ", "text"])
    assert [holder.path for holder in refscope.why(app.text).holders] == ["app.text"]
    why = refscope.why([])
    assert (why.holders, why.garbage) == ([], 0)


def test_class_without_instances_and_newer_object(app):
    snapshot = refscope.snapshot()
    assert snapshot.why(Target).objects == 0
    with pytest.raises(refscope.Error, match="not in the snapshot"):
        snapshot.why(Target())


def test_cycles_are_grouped_and_match_the_collector(app):
    class Parent:
        __slots__ = ("children",)

    class Child:
        __slots__ = ("parent", "payload")

    def make():
        parent, child = Parent(), Child()
        parent.children, child.parent, child.payload = [child], parent, bytearray(10_000)
        return parent

    app.kept = [make() for _ in range(3)]
    for _ in range(5):
        make()
    groups = [
        group
        for group in refscope.snapshot().cycles().cycles
        if group.path.startswith(("Parent", "Child"))
    ]
    assert [(group.garbage, group.count, group.objects) for group in groups] == [
        (True, 5, 15),
        (False, 3, 9),
    ]
    assert groups[0].path in ("Parent.children[0].parent", "Child.parent.children[0]")
    assert 50_000 < groups[0].retained < 55_000
    assert 30_000 < groups[1].retained < 33_000
    assert gc.collect() == 15


def test_cycle_that_the_collector_cannot_see(app):
    values = numpy.empty(1, dtype=object)
    values[0] = Target()
    values[0].left = values
    alive = weakref.ref(values[0])
    del values
    gc.collect()
    [group] = [
        group for group in refscope.snapshot().cycles().cycles if group.path == "Target.left[0]"
    ]
    assert (group.garbage, group.collectable) == (True, False)
    del alive().left


def test_diff_sees_growth_at_reused_addresses(app):
    app.old, app.new = [Target() for _ in range(5000)], []
    addresses = set(map(id, app.old))
    before = refscope.snapshot()
    app.old.clear()
    app.new.extend(Target() for _ in range(5000))
    diff = refscope.snapshot().diff(before)
    assert addresses & set(map(id, app.new))
    first = diff.growth[0]
    assert (first.type, first.count, first.path) == (f"{__name__}.Target", 5000, "app.new[*]")
    assert first.type not in [change.type for change in diff.types if change.count]


def test_diff_sees_one_object_grow(app):
    app.log = bytearray()
    before = refscope.snapshot()
    app.log += bytes(10**6)
    first = refscope.snapshot().diff(before).growth[0]
    assert first.path.startswith("app.log")
    assert first.bytes == pytest.approx(10**6, rel=0.01)


def test_diff_names_the_cycle_that_garbage_grows_in(app):
    def fail():
        buffer = bytearray(10_000)
        try:
            raise KeyError(len(buffer))
        except KeyError as error:
            kept = error  # noqa: F841

    before = refscope.snapshot()
    for _ in range(50):
        fail()
    first = refscope.snapshot().diff(before).growth[0]
    assert (first.type, first.count, first.path) == ("KeyError", 50, "garbage → KeyError")
    assert first.bytes > 500_000


def test_different_generators_are_different_holders(app):
    def read(item):
        yield item

    def write(item):
        yield item

    app.jobs = [job(Target()) for job in (read, write, read, write)]
    assert [path.rpartition(".")[2] for path in paths(Target)] == [
        "read() local item",
        "write() local item",
    ]


def test_tangle_of_many_classes_stays_readable(app):
    generator = random.Random(1)
    classes = [type(f"Class{number}", (), {}) for number in range(100)]
    nodes = [generator.choice(classes)() for _ in range(20_000)]
    for node in nodes:
        node.left, node.right = generator.sample(nodes, 2)
        node.item = Target()
        node.item.payload = bytes(generator.randint(3000, 4000))
    app.tangle = [nodes[0]]
    del nodes, node
    snapshot = refscope.snapshot()
    why = snapshot.why(Target)
    assert len(why.holders) < 30
    assert sum(holder.count for holder in why.holders) == why.objects - why.garbage
    first = next(
        entry
        for entry in snapshot.report().entries
        if entry.holders[0].path.startswith("app.tangle")
    )
    assert first.retained > 40_000_000


def test_carrier_hides_no_other_holder(app):
    def make(default):
        cache = [Target(), Target()]
        return lambda: (default, cache)

    app.handler = make(Target())
    app.mixed = (Target(), [Target()])
    app.many = (1, Target(), Target())
    found = {
        holder.path.rpartition("() ")[2]: holder.count
        for holder in refscope.snapshot().why(Target).holders
    }
    assert found == {
        "closure default": 1,
        "closure cache[*]": 2,
        "app.mixed[0]": 1,
        "app.mixed[1][0]": 1,
        "app.many[*]": 2,
    }


def test_class_means_its_own_instances_and_not_its_namesakes(app):
    app.first, app.second = (type("Twin", (), {}) for _ in range(2))
    app.kept = [app.first(), app.first(), app.second()]
    snapshot = refscope.snapshot()
    assert [snapshot.why(target).objects for target in (app.first, app.second, "Twin")] == [2, 1, 3]


def test_report_counts_the_item_that_a_loop_left_behind(app):
    app.rows = [[bytes(10_000_000 + number)] for number in range(10)]
    app.row = app.rows[-1]
    entries = [
        entry
        for entry in refscope.snapshot().report().entries
        if any(holder.path.startswith("app.") for holder in entry.holders)
    ]
    assert [(entry.type, entry.count) for entry in entries] == [("list", 10)]


def test_diff_does_not_take_old_data_with_a_new_path_for_growth(app):
    app.deep = [[[[bytearray(10_000_000)]]]]
    before = refscope.snapshot()
    app.alias = app.deep[0][0]
    app.leak = [Target() for _ in range(2000)]
    for each in app.leak:
        each.left = app.deep[0][0][0][0]
    del each
    first = refscope.snapshot().diff(before).growth[0]
    assert (first.path, first.count) == ("app.leak[*]", 2000)
    assert first.bytes < 1_000_000
