"""Leaks that Python code can make, and what a check does to the process around it."""

import gc
import itertools
import random
import sys
import threading
import tracemalloc
import types
import weakref

import pytest

import refscope
from refscope import find_leaks
from support import python

KEPT = []
TURNS = itertools.count(1000)


class Session:
    def close(self):
        pass


@pytest.fixture(autouse=True)
def _empty():
    yield
    KEPT.clear()


def only_finding(function, **options):
    leaks = find_leaks(function, **options)
    assert len(leaks.findings) == 1, leaks
    return leaks.findings[0]


def test_a_pile_is_one_finding_under_its_most_telling_type():
    def operation():
        session = Session()
        session.rows = [str(next(TURNS)), {}]
        KEPT.append(session.close)

    finding = only_finding(operation)
    assert (finding.kind, finding.type) == ("retained", f"{__name__}.Session")
    assert (finding.path, finding.per_call) == (f"{__name__}.KEPT[*].__self__", 1)
    assert (finding.file, finding.line) == (__file__, operation.__code__.co_firstlineno + 1)


@pytest.mark.once
def test_a_registry_of_weak_references_is_a_consequence():
    registry = weakref.WeakSet()

    def operation():
        KEPT.append(Session())
        registry.add(KEPT[-1])

    assert only_finding(operation).path.endswith("KEPT[*]")


@pytest.mark.once
def test_two_holders_are_two_findings():
    table = {}
    leaks = find_leaks(
        lambda: (KEPT.extend([Session(), Session()]), table.update({next(TURNS): 0}))
    )
    found = [(finding.type.rpartition(".")[2], finding.per_call) for finding in leaks.findings]
    assert found == [("Session", 2), ("int", 1)]


@pytest.mark.once
@pytest.mark.parametrize(
    ("start", "grow", "type_name"),
    [
        (list, lambda value: value.append(Session) or value, "list"),
        (tuple, lambda value: (*value, Session), "tuple"),
        (str, lambda value: value + "more", "str"),
        (bytearray, lambda value: value.extend(b"more") or value, "bytearray"),
    ],
)
def test_one_object_that_grows(start, grow, type_name):
    holder = Session()
    holder.value = start()
    KEPT.append(holder)
    finding = only_finding(lambda: setattr(holder, "value", grow(holder.value)))
    assert (finding.kind, finding.type) == ("retained", type_name)
    assert finding.path.endswith(".value")


@pytest.mark.once
def test_a_chain_that_grows():
    KEPT.append(None)

    def operation():
        link = Session()
        link.previous, KEPT[0] = KEPT[0], link

    assert only_finding(operation).per_call == 1


@pytest.mark.once
def test_a_rare_leak_needs_larger_batches():
    def operation():
        if next(TURNS) % 1000 == 0:
            KEPT.append(Session())

    assert only_finding(operation, calls=2000).per_call == pytest.approx(0.001, abs=0.0005)


@pytest.mark.once
def test_a_large_cache_needs_a_longer_warm_up():
    table = {}

    def operation():
        table.setdefault(next(TURNS) % 9000, Session())

    assert find_leaks(operation).failed
    assert not find_leaks(operation, warmup=9000).findings


@pytest.mark.once
def test_ignored_modules():
    assert not find_leaks(lambda: KEPT.append(Session()), ignore=__name__).findings
    assert find_leaks(lambda: KEPT.append(Session()), ignore=__name__[:-1]).findings


@pytest.mark.once
@pytest.mark.parametrize("seed", range(4))
def test_a_cache_neither_hides_nor_fakes_a_leak_of_the_same_type(seed):
    chance = random.Random(seed)
    limit, period, table = chance.randrange(2, 300), chance.choice([1, 3, 7, 20]), {}

    def use_cache():
        if len(table) >= limit:
            del table[chance.choice(list(table)) if seed % 2 else next(iter(table))]
        table[next(TURNS)] = [Session()]

    def leak_too():
        use_cache()
        if next(calls) % period == 0:
            KEPT.append([Session()])

    calls = itertools.count()
    assert not find_leaks(use_cache).findings
    finding = only_finding(leak_too, calls=120)
    assert "KEPT" in finding.path
    assert finding.per_call == pytest.approx(1 / period, rel=0.1)


def make_cycle():
    try:
        raise ValueError
    except ValueError as error:
        saved = error  # noqa: F841


def test_a_collectable_cycle_is_listed_last_and_fails_only_on_request():
    leaks = find_leaks(lambda: (make_cycle(), KEPT.append(Session())))
    assert [(each.kind, each.fails) for each in leaks.findings] == [
        ("retained", True),
        ("cycle", False),
    ]
    cycle = leaks.findings[-1]
    assert cycle.path.endswith("make_cycle() local saved")
    assert (cycle.file, cycle.per_call) == (__file__, 1)
    assert not find_leaks(make_cycle).failed
    assert find_leaks(make_cycle, fail_on="cycle").failed


def test_counts_and_the_collector_are_as_they_were():
    shared, replaced = Session(), [Session()]
    dropped = weakref.ref(replaced[0])
    count = sys.getrefcount(shared)
    gc.disable()
    try:
        assert not find_leaks(lambda: replaced.__setitem__(0, [shared][:0])).findings
        assert not gc.isenabled()
    finally:
        gc.enable()
    assert sys.getrefcount(shared) == count
    assert dropped() is None


def test_an_exception_is_passed_on_with_the_number_of_its_call():
    shared, calls = Session(), itertools.count(1)
    count = sys.getrefcount(shared)
    with pytest.raises(ZeroDivisionError) as caught:
        find_leaks(lambda: 1 / (next(calls) - 7), calls=10)
    assert caught.value.__notes__ == ["refscope.find_leaks() stopped at call 7"]
    assert sys.getrefcount(shared) == count


@pytest.mark.once
def test_a_leak_in_another_thread():
    def operation():
        thread = threading.Thread(target=lambda: KEPT.append(Session()))
        thread.start()
        thread.join()

    assert only_finding(operation).type.endswith("Session")


@pytest.mark.once
def test_bad_arguments():
    with pytest.raises(TypeError, match="needs a function"):
        find_leaks("text")
    with pytest.raises(ValueError, match="fail_on"):
        find_leaks(list, fail_on="orphan")
    with pytest.raises(ValueError, match="calls"):
        find_leaks(list, calls=-1)
    with pytest.raises(refscope.Error, match="already running"):
        find_leaks(lambda: find_leaks(list))


def test_losing_the_allocator_hook_is_refused():
    def restart_tracing():
        tracemalloc.stop()
        tracemalloc.start()

    try:
        with pytest.raises(refscope.Error, match="replaced the object allocator"):
            find_leaks(restart_tracing)
    finally:
        tracemalloc.stop()
    assert find_leaks(lambda: KEPT.append(Session())).failed


@pytest.mark.once
def test_a_library_container_keeps_things_on_behalf_of_its_module(monkeypatch):
    module = types.ModuleType("hoarder")
    module.table = weakref.WeakKeyDictionary()
    monkeypatch.setitem(sys.modules, "hoarder", module)

    def operation():
        key = Session()
        module.table[key] = [key]

    assert find_leaks(operation).failed
    assert not find_leaks(operation, ignore=["hoarder"]).failed


@pytest.mark.once
def test_a_rising_peak_that_is_freed_each_time_is_no_native_growth():
    source = """
        import itertools, refscope
        sizes = itertools.count(1000, 300)
        print(refscope.find_leaks(lambda: [object() for _ in range(next(sizes))], calls=8).failed)
    """
    assert python(source) == "False\n"
