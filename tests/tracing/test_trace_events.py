"""What refscope.trace records, checked against the interpreter's own account."""

import ctypes
import dis
import gc
import random
import sys
import threading
import weakref
from pathlib import Path

import pytest

import refscope
from extensions import compile_extension, import_extension
from refscope._native import Error

SOURCE = Path(__file__).with_name("counts.c")
KEPT_LINE = 1 + next(
    index for index, line in enumerate(SOURCE.read_text().split("\n")) if "the kept" in line
)


class Thing:
    __slots__ = ("__weakref__", "itself")  # so that every instance has the same size


def count_of(box):
    return sys.getrefcount(box[0]) - 1


def assert_continuous(trace):
    count = trace.objects[0].first_refcount
    for event in trace.events:
        count += event.delta
        assert event.refcount == count


def test_it_holds_no_reference_and_lets_go_at_death():
    box = [Thing()]
    address, alive = id(box[0]), weakref.ref(box[0])
    with refscope.trace(box[0]) as trace:
        assert count_of(box) == 1
        box.clear()
        successors = [Thing() for _ in range(1000)]
    assert alive() is None
    assert address in map(id, successors)
    assert [event.freed for event in trace.events] == [False] * (len(trace.events) - 1) + [True]
    assert (trace.events[-1].refcount, trace.objects[0].fate) == (0, "freed")


def test_positions_are_those_of_dis():
    def work(box, kept):
        first = box[0]
        kept.append(first)
        second = first
        kept += [second] * 10
        kept.clear()

    box = [Thing()]
    for _ in range(100):  # so that the instructions are specialised
        work(box, [])
    with refscope.trace(box[0]) as trace:
        work(box, [])
    listed = {(each.positions.lineno, each.opname) for each in dis.get_instructions(work)}
    inside = [event for event in trace.events if event.function == work.__qualname__]
    assert {(event.line, event.instruction) for event in inside} <= listed
    first_line = work.__code__.co_firstlineno
    assert {event.line - first_line for event in inside if event.delta > 0} == {1, 2, 3, 4}
    assert [event.line - first_line for event in inside if event.delta == 10] == [4]
    assert {(event.file, event.phase, event.thread) for event in trace.events} == {
        (__file__, "running", threading.get_native_id())
    }
    outside = {event.instruction for event in trace.events if event not in inside}
    assert outside <= set(dis.opmap) - {"CACHE"}


@pytest.mark.parametrize("seed", range(3))
def test_random_programs_agree_with_getrefcount(seed):
    def suspended(item):
        yield item

    def failing(item, depth):
        if depth == 0:
            raise ValueError(item)
        failing(item, depth - 1)

    def caught(item):
        try:
            failing(item, 5)
        except ValueError as error:
            return error

    def compiled(item):
        return eval(compile("lambda: item", f"<{id(item)}é>", "eval"), {"item": item})

    makers = [suspended, caught, compiled, lambda item: {item: (item,)}, lambda item: [item] * 3]
    choices = random.Random(seed)
    box, held = [Thing()], []
    with refscope.trace(box[0]) as trace:
        for _ in range(60):
            held.append(choices.choice(makers)(box[0]))
            if choices.random() < 0.4:
                del held[choices.randrange(len(held))]
            assert count_of(box) == trace.objects[0].refcount
    assert_continuous(trace)
    assert trace.events[-1].refcount == count_of(box)


def test_finalizers_and_resurrection():
    class Phoenix:
        def __del__(self):
            box.append(self)

    box = [Phoenix()]
    with refscope.trace(box[0]) as trace:
        box.clear()
        assert trace.objects[0].fate == "alive"
        box.clear()
        successors = [Thing() for _ in range(100)]
    assert successors
    assert [event.kind for event in trace.events].count("finalize") == 1
    assert [event.freed for event in trace.events if event.refcount == 0] == [False, True]
    assert_continuous(trace)


def finished_generator():
    generator = (item for item in ())
    list(generator)
    return generator


@pytest.mark.parametrize(
    "make",
    [
        lambda: random.random(),
        lambda: random.getrandbits(20) + 5000,
        lambda: (random.random(), 1),
        lambda: [1],
        lambda: {1: 2},
        lambda: str(random.random()),
        lambda: random.randbytes(200_000),
        lambda: (item for item in "abc"),
        finished_generator,
    ],
)
def test_the_next_occupant_is_not_traced(make):
    box = [make()]
    with refscope.trace(box[0]) as trace:
        box.clear()
        count = len(trace.events)
        for _ in range(20):
            box.append(make())
    assert len(trace.events) == count
    assert trace.events[-1].freed


def test_death_by_the_collector():
    box = [Thing()]
    box[0].itself = box[0]
    with refscope.trace(box[0]) as trace:
        box.clear()
        assert trace.objects[0].fate == "alive"
        gc.collect(0), gc.collect()
    assert trace.objects[0].fate == "freed"


def test_a_string_that_grows_in_place_is_followed():
    def grow(box):
        text = box.pop()
        for _ in range(50):
            text += "x" * 100
        box.append(text)

    for _ in range(20):  # only specialised code resizes in place
        grow([str(random.random())])
    box = [str(random.random())]
    address = id(box[0])
    with refscope.trace(box[0]) as trace:
        grow(box)
        box *= 3
    assert int(trace.objects[0].address, 16) == id(box[0]) != address
    assert (trace.objects[0].fate, trace.objects[0].refcount) == ("alive", 3)


def test_an_extensions_own_line_even_if_loaded_later(counts, tmp_path):
    box = [Thing()]
    for load in (lambda: counts, lambda: compile_extension(SOURCE, tmp_path, name="later")):
        path = load()
        module = import_extension(path)
        with refscope.trace(box[0]) as trace:
            module.keep(box[0])
        sites = [site for event in trace.events for site in event.native[:2]]
        (site,) = [site for site in sites if site.function == "keep"]
        assert (site.library, site.file, site.line) == (str(path), str(SOURCE), KEPT_LINE)
        assert f"  keep counts.c:{KEPT_LINE}" in str(trace)


@pytest.mark.once
def test_a_stripped_extension_gives_its_library_and_offset(tmp_path):
    path = compile_extension(SOURCE, tmp_path, name="bare", flags=["-O2", "-s"])
    module, box = import_extension(path), [Thing()]
    with refscope.trace(box[0]) as trace:
        module.keep(box[0])
    (site,) = [event.native[0] for event in trace.events if event.native[0].library == str(path)]
    assert (site.function, site.file, site.line) == (None, None, None)
    assert f"{path.name}+{site.offset:#x}" in str(trace)


@pytest.mark.once
def test_cpp_names_are_readable(tmp_path):
    source = tmp_path / "shop.cpp"
    source.write_text(
        "#include <Python.h>\n#include <string>\n"
        "namespace shop { __attribute__((noinline)) void hold(PyObject *o) { Py_INCREF(o); } }\n"
        'extern "C" void hold(PyObject *o) { std::to_string(o->ob_refcnt).at(0); shop::hold(o); }\n'
    )
    library, box = ctypes.PyDLL(compile_extension(source, tmp_path)), [Thing()]
    with refscope.trace(box[0]) as trace:
        library.hold(ctypes.c_void_p(id(box[0])))
    assert "  shop::hold(_object*) shop.cpp:3" in str(trace)


def test_the_summary_folds_what_balances_and_includes_dropped_events(counts):
    module, box = import_extension(counts), [Thing()]
    address = id(box[0])

    def work():
        for index in range(300):
            module.pairs(address, 2)
            if index % 100 == 99:
                module.keep(box[0])

    with refscope.trace(box[0], limit=50) as trace:
        work()
    assert len(trace.events) == 50
    assert trace.dropped >= 1200 + 3 - 50
    summary = str(trace.summary())
    lines = [line.split(maxsplit=1) for line in summary.splitlines() if line]
    assert ["+3", f"{__name__}.Thing#1"] in lines
    assert ["+3", f"line {work.__code__.co_firstlineno + 4}"] in lines
    assert ["+3", f"keep (counts.c) > line {KEPT_LINE}"] in lines
    assert ["0", "1 balanced, folded: 600 taken and released"] in lines
    assert "make_pairs" not in summary
    assert f"{trace.dropped:,} events dropped" in summary


@pytest.mark.skipif(sys.version_info < (3, 12), reason="3.11 has no immortal objects")
def test_immortal_objects():
    with pytest.raises(Error, match="NoneType is immortal"):
        refscope.trace(None)
    name = f"name_{random.getrandbits(60)}"
    with refscope.trace(name) as trace:
        (lambda: 0).__code__.replace(co_names=(name,))
    assert (trace.objects[0].fate == "immortal") == (sys.getrefcount(name) > 1 << 30)


def test_misuse():
    thing = Thing()
    with pytest.raises(Error, match="freed before the trace began"), refscope.trace(Thing()):
        pass
    with pytest.raises(Error, match="given twice"):
        refscope.trace(thing, thing)
    with pytest.raises(TypeError, match="at least one"):
        refscope.trace()
    with pytest.raises(ValueError, match="negative"):
        refscope.trace(thing, limit=-1)
    with refscope.trace(thing) as trace, pytest.raises(Error, match="entered once"), trace:
        pass


@pytest.mark.once
def test_names_stay_text():
    hostile = type("<b>\x1b[31m\n", (), {})
    box = [hostile()]
    code = compile("box.clear()", "\x1b]0;x\x07\udc80", "exec")
    with refscope.trace(box[0]) as trace:
        exec(code)
    assert "\x1b" not in str(trace) + str(trace.summary())
    assert len(str(trace).splitlines()) == len(trace.events) + 2
    assert "<b>" not in trace._repr_html_()
