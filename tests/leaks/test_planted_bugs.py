"""Each bug runs among correct calls that take, store and release the same object."""

import contextlib
import itertools
import mmap
import sys
from pathlib import Path

import pytest

from extensions import compile_extension, import_extension
from refscope import find_leaks, trace

SOURCE = Path(__file__).with_name("planted_c.c")


class Payload:
    pass


TARGET = Payload()
TURNS = itertools.count()


def get_target():
    return TARGET


def use_correctly(module, value):
    module.identity(value)
    module.pair(value)
    module.in_list(value)
    module.in_dict(value)
    module.hold_while_hashing(value)
    module.push(value)
    sys.planted_stack.pop()
    module.call_and_drop(lambda: value)
    module.description_length(value)
    box = module.Box()
    box.set(value)
    box.set(value)


def fail_now_and_then(module):
    with contextlib.suppress(ValueError):
        module.error_path([TARGET] if next(TURNS) % 5 else [TARGET, 2])


def overwrite(module, first, second):
    box = module.Box()
    box.set(first)
    box.overwrite(second)


def overwrite_new_object(module):
    box = module.Box()
    box.overwrite(Payload())
    box.overwrite(Payload())


# The operation, the finding's kind, type and rate, and the guilty function.
EVERYWHERE = {
    "missing decref": (
        lambda m: m.missing_decref(get_target), "leaked-reference", "Payload", 1, "missing_decref"
    ),
    "missing decref of a new object": (
        lambda m: m.missing_decref(Payload), "orphan", "Payload", 1, "missing_decref"
    ),
    "error path": (fail_now_and_then, "leaked-reference", "Payload", 0.2, "error_path"),
    "extra incref": (
        lambda m: m.extra_incref(TARGET), "leaked-reference", "Payload", 1, "extra_incref"
    ),
    "extra incref of a new object": (
        lambda m: m.extra_incref(Payload()), "orphan", "Payload", 1, "extra_incref"
    ),
    "extra decref": (
        lambda m: m.extra_decref([TARGET]), "over-released", "Payload", 1, "extra_decref"
    ),
    "stolen reference released": (
        lambda m: m.stolen_released(TARGET), "over-released", "Payload", 1, "stolen_released"
    ),
    "field overwritten": (
        lambda m: overwrite(m, TARGET, TARGET), "leaked-reference", "Payload", 1, "overwrite"
    ),
    "field overwritten with new objects": (
        overwrite_new_object, "orphan", "Payload", 1, "overwrite"
    ),
    "lost string": (
        lambda m: m.lose_description(TARGET), "orphan", "str", 1, "lose_description"
    ),
    "heap type not released": (lambda m: m.KeepsType(), "leaked-reference", "type", 1, "keep"),
}  # fmt: skip

ONLY_IN_C = {
    "borrowed reference stolen": (
        lambda m: m.borrowed_stolen(TARGET), "over-released", "Payload", 1, "borrowed_stolen"
    ),
    "field not released": (
        lambda m: m.KeepsItem().set(TARGET), "leaked-reference", "Payload", 1, "keeping_item"
    ),
    "new field not released": (
        lambda m: m.KeepsItem().set(Payload()), "orphan", "Payload", 1, "keeping_item"
    ),
    "new subclass not released": (
        lambda m: type("Subclass", (m.KeepsType,), {})(), "orphan", "type", 1, "keeping_type"
    ),
    "lost tuple": (lambda m: m.lose_tuple(TARGET), "orphan", "tuple", 1, "lose_tuple"),
    "lost float": (lambda m: m.lose_float(None), "orphan", "float", 1, "lose_float"),
    "lost large bytes": (lambda m: m.lose_bytes(5000), "orphan", "bytes", 1, "lose_bytes"),
}  # fmt: skip

ON_EVERY_INTERPRETER = {
    "error path",
    "stolen reference released",
    "heap type not released",
    "new subclass not released",
    "lost string",
    "lost float",
}


@pytest.fixture(autouse=True)
def _stack(monkeypatch):
    monkeypatch.setattr(sys, "planted_stack", [], raising=False)


def guilty_line(function):
    lines = SOURCE.read_text().splitlines()
    marked = (number for number, line in enumerate(lines, 1) if f"guilty {function} " in line)
    return next(marked, None)


def check_bug(module, bug):
    operation, kind, type_name, rate, function = bug

    def among_correct_calls():
        use_correctly(module, TARGET)
        operation(module)
        use_correctly(module, TARGET)

    leaks = find_leaks(among_correct_calls)
    assert leaks.failed
    [finding] = leaks.findings
    assert finding.kind == kind, leaks
    assert finding.type.endswith(type_name), leaks
    assert finding.per_call == pytest.approx(rate, rel=0.05), leaks
    assert function in finding.sites[0].function.lower(), leaks
    return finding


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in ON_EVERY_INTERPRETER else pytest.mark.once)
        for name in EVERYWHERE | ONLY_IN_C
    ],
)
def test_bug_in_c(planted_c, name):
    finding = check_bug(planted_c, (EVERYWHERE | ONLY_IN_C)[name])
    site = finding.sites[0]
    assert Path(site.file).name == SOURCE.name
    assert guilty_line(site.function) in (site.line, None)
    assert finding.missing is None
    assert not finding.ambiguous


@pytest.mark.once
@pytest.mark.parametrize("name", EVERYWHERE)
def test_bug_in_cython(planted_cython, name):
    check_bug(planted_cython, EVERYWHERE[name])


@pytest.mark.once
@pytest.mark.parametrize("name", EVERYWHERE)
def test_bug_in_pybind11(planted_pybind11, name):
    check_bug(planted_pybind11, EVERYWHERE[name])


def test_correct_code_is_clean(planted_c):
    assert not find_leaks(lambda: use_correctly(planted_c, TARGET)).findings
    assert not find_leaks(lambda: use_correctly(planted_c, Payload())).findings


@pytest.mark.once
def test_two_acquisitions_and_one_release_are_all_shown(planted_c):
    leaks = find_leaks(lambda: planted_c.two_taken([TARGET]))
    [finding] = leaks.findings
    first = guilty_line("two_taken")
    shown = [(suspect.deed, suspect.sites[0].line) for suspect in finding.suspects]
    assert shown == [("took", first), ("took", first + 1), ("balanced", first + 3)]
    assert finding.ambiguous
    assert "any one of these" in str(leaks)


@pytest.mark.once
def test_two_bugs_on_one_object_are_both_named(planted_c):
    leaks = find_leaks(
        lambda: (planted_c.extra_incref(TARGET), planted_c.missing_decref(get_target))
    )
    [finding] = leaks.findings
    assert {site.function for site in finding.sites} == {"extra_incref", "missing_decref"}
    assert (finding.per_call, finding.ambiguous) == (2, False)


@pytest.mark.once
def test_a_line_that_leaks_several_objects_is_shown_once(planted_c):
    def operation():
        planted_c.extra_incref(Payload()), planted_c.extra_incref(next(iter(Payload, None)))

    assert str(find_leaks(operation)).count(" extra_incref planted_c.c") == 1


def test_returning_a_borrowed_reference_gives_the_python_line_and_is_survived(planted_c):
    victim = Payload()

    def operation():
        return planted_c.borrowed_returned(victim)

    before = sys.getrefcount(victim)
    [finding] = find_leaks(operation).findings
    assert sys.getrefcount(victim) == before
    assert finding.kind == "over-released"
    assert (finding.file, finding.line) == (__file__, operation.__code__.co_firstlineno + 1)


def test_none_is_checked_only_where_it_is_mortal(planted_c):
    leaks = find_leaks(lambda: planted_c.none_returned(0))
    if sys.version_info < (3, 12):
        [finding] = leaks.findings
        assert (finding.kind, finding.type, finding.path) == ("over-released", "NoneType", "None")
    else:
        assert not leaks.findings
        assert "immortal objects" in str(leaks)


@pytest.mark.once
def test_a_leak_spread_over_many_objects_is_one_finding(planted_c):
    pool = [Payload() for _ in range(5000)]
    [finding] = find_leaks(lambda: planted_c.extra_incref(pool[next(TURNS) % len(pool)])).findings
    assert (finding.kind, finding.per_call) == ("leaked-reference", 1)
    assert finding.sites[0].function == "extra_incref"


@pytest.fixture(params=["planted_c", pytest.param("planted_pybind11", marks=pytest.mark.once)])
def box_type(request):
    """Its instances report no references."""
    return request.getfixturevalue(request.param).Box


def test_a_cycle_through_a_type_with_no_traversal_always_fails(box_type):
    def operation():
        payload = Payload()
        payload.box = box_type()
        payload.box.set(payload)

    [finding] = find_leaks(operation).findings
    assert (finding.kind, finding.fails, finding.file) == ("cycle", True, __file__)
    assert "Box" in finding.path


def test_what_a_retained_instance_hides_is_no_further_finding(box_type):
    boxes = []

    def operation():
        for item in (TARGET, Payload()):
            boxes.append(box_type())
            boxes[-1].set(item)

    assert [finding.kind for finding in find_leaks(operation).findings] == ["retained"]


@pytest.mark.parametrize(
    ("function", "size"), [("lose_malloc", 1000), ("lose_pymem", 64), ("lose_mapping", 16384)]
)
def test_native_growth(planted_c, function, size):
    lose = getattr(planted_c, function)
    leaks = find_leaks(lambda: lose(size))
    [finding] = leaks.findings
    assert finding.kind == "native-growth"
    assert finding.per_call == pytest.approx(size, rel=0.3)
    assert "allocation profiler" in str(leaks)


@pytest.mark.once
@pytest.mark.parametrize(("step", "is_leak"), [(4096, False), (32768, True)])
def test_touching_reserved_memory_is_growth_only_when_there_is_much(step, is_leak):
    filling = bytes(step)
    with mmap.mmap(-1, 3000 * step, mmap.MAP_PRIVATE) as reserve:
        assert find_leaks(lambda: reserve.write(filling)).failed == is_leak


@pytest.mark.once
def test_without_watchpoints_it_classifies_and_says_why_the_line_is_missing(planted_c):
    bystanders = [Payload() for _ in range(4)]
    with trace(*bystanders, limit=0):
        leaks = find_leaks(lambda: (planted_c.extra_incref(TARGET), planted_c.lose_tuple(None)))
    orphan, reference = leaks.findings
    assert (orphan.kind, orphan.sites[0].function) == ("orphan", "lose_tuple")
    assert (reference.kind, reference.sites) == ("leaked-reference", [])
    assert "all are in use" in reference.missing
    assert reference.missing in str(leaks)


@pytest.mark.once
def test_a_stripped_extension_gives_the_library_and_the_call(tmp_path):
    module = import_extension(compile_extension(SOURCE, tmp_path, flags=("-O2", "-s")))
    [finding] = find_leaks(lambda: module.missing_decref(get_target)).findings
    assert (finding.sites[0].library, finding.sites[0].line) == (module.__file__, None)
    assert "-g" in finding.missing
