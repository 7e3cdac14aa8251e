"""Capture against the interpreter itself: every reference, every count, and no side effect."""

import array
import collections
import contextvars
import ctypes
import datetime
import functools
import io
import json
import types
import weakref
from pathlib import Path

import numpy
import pytest

import refscope
from extensions import compile_extension, import_extension
from support import ROOT, python

MODULES = """
    abc argparse array ast asyncio bisect calendar collections concurrent.futures configparser
    contextvars copy csv ctypes dataclasses datetime decimal difflib email.message enum
    fractions functools gzip hashlib heapq html.parser http.client inspect io ipaddress json
    logging pathlib pickle queue random re select shutil socket sqlite3 statistics string struct
    subprocess tempfile threading typing unittest urllib.request uuid weakref
    xml.etree.ElementTree zipfile zlib
""".split()  # noqa: SIM905


class Plain:
    pass


class Slotted:
    __slots__ = ("__weakref__", "first", "second")


def labels_from(snapshot, obj):
    return {(each.label, each.type) for each in snapshot.referents(obj)}


def test_audit_explains_nearly_every_count():
    audit = json.loads(
        python(f"""
        import {", ".join(MODULES)}, refscope
        import os, time
        kept = [os.stat("."), time.localtime(), sqlite3.connect(":memory:"), decimal.Decimal(1),
                re.match("a", "a"), uuid.uuid4(), pathlib.Path(), zlib.compressobj(), io.StringIO()]
        audit = refscope.snapshot().audit()
        rows = [(row.type, row.count, row.references) for row in audit.mismatches]
        print(json.dumps([audit.objects, rows]))
    """)
    )
    objects, mismatches = audit
    assert [row for row in mismatches if row[2] < 0] == []
    assert sum(row[1] for row in mismatches) < 0.005 * objects, mismatches


def test_planted_incref_is_exactly_one():
    class Planted:
        pass

    planted = Planted()

    def mismatches():
        rows = refscope.snapshot().audit().mismatches
        return [(row.count, row.references) for row in rows if row.type.endswith(".Planted")]

    assert mismatches() == []
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(planted))
    assert mismatches() == [(1, 1)]
    holders = [planted, planted]
    for _ in range(2):
        ctypes.pythonapi.Py_DecRef(ctypes.py_object(planted))
    found = mismatches()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(holders[0]))
    assert found == [(1, -1)]


def test_references_include_all_that_the_collector_reports():
    assert (
        python(f"""
        import {", ".join(MODULES)}, gc, refscope
        gc.disable()
        cached = functools.lru_cache(8)(lambda value: [value])
        cached(1.5), cached((2.5,))
        suspended = (lambda held: (yield held, (yield held)))([])
        next(suspended)
        objects = gc.get_objects()
        snapshot = refscope.snapshot()
        expected = [[hex(id(each)) for each in gc.get_referents(obj)] for obj in objects]
        missed = [
            type(obj) for obj, referents in zip(objects, expected)
            if obj is not globals()
            and not set(referents) <= {{each.address for each in snapshot.referents(obj)}}
        ]
        print(len(objects) > 20_000, missed)
    """)
        == "True []\n"
    )


def holder_makers(item):
    """Ways to make an object that holds `item`, often where tp_traverse does not tell."""

    def suspended(local):
        yield [local, (yield)]

    def with_attribute(holder):
        holder.first = item
        return holder

    def with_dict(holder):
        vars(with_attribute(holder))
        return holder

    def cached(size):
        wrapper = functools.lru_cache(size)(lambda value: value)
        wrapper(item)
        return wrapper

    def started(generator):
        next(generator)
        return generator

    def raised(local):
        try:
            raise ValueError(local)
        except ValueError as error:
            return error

    def in_array():
        values = numpy.empty((2, 3), dtype=object)
        values[1, 2] = item
        return values.T

    def in_context():
        context = contextvars.Context()
        context.run(contextvars.ContextVar("variable").set, item)
        return context

    return {
        "attribute": lambda: with_attribute(Plain()),
        "__dict__": lambda: with_dict(Plain()),
        "slot": lambda: with_attribute(Slotted()),
        "list subclass": lambda: with_dict(type("Sub", (list,), {})([item])),
        "tuple subclass": lambda: with_attribute(type("Sub", (tuple,), {})([item])),
        "int subclass": lambda: with_attribute(type("Sub", (int,), {})(10**30)),
        "class": lambda: type("Class", (), {"first": item}),
        "deque": lambda: collections.deque([item, item]),
        "OrderedDict": lambda: collections.OrderedDict({item: item}),
        "defaultdict": lambda: collections.defaultdict(list, {item: item}),
        "set": lambda: {item},
        "partial": lambda: functools.partial(print, item, end=item),
        "lru_cache": lambda: cached(None),
        "bounded lru_cache": lambda: cached(4),
        "generator": lambda: started(suspended(item)),
        "exception": lambda: raised(item),
        "code": lambda: (lambda: 0).__code__.replace(co_consts=(item,)),
        "object array": in_array,
        "context": in_context,
        "datetime": lambda: datetime.datetime(2020, 1, 1, tzinfo=item),
        "time": lambda: datetime.time(tzinfo=item),
        "weak keys": lambda: weakref.WeakKeyDictionary({Plain: item}),
    }


class Zone(datetime.tzinfo):
    pass


def test_every_count_is_explained_in_every_kind_of_holder():
    items = {kind: Zone() for kind in holder_makers(None)}
    holders = [holder_makers(item)[kind]() for kind, item in items.items()]
    snapshot = refscope.snapshot()
    counts = {kind: snapshot.refs(item) for kind, item in items.items()}
    assert [kind for kind, refs in counts.items() if refs.unexplained or refs.refcount < 2] == []
    assert [holder for holder in holders if snapshot.refs(holder).unexplained] == []


def test_labels():
    plain, slotted, free = Plain(), Slotted(), 1.5
    plain.first = slotted.second = []
    mapping, closure = {(): 2.5}, lambda: free
    weak = weakref.ref(plain)
    snapshot = refscope.snapshot()
    assert labels_from(snapshot, plain) == {(".first", "list"), (".__class__", "type")}
    assert labels_from(snapshot, slotted) == {(".second", "list"), (".__class__", "type")}
    assert labels_from(snapshot, mapping) == {("key", "tuple"), ("[*]", "float")}
    assert labels_from(snapshot, closure.__closure__) == {("closure free", "cell")}
    assert (".Plain", "type") in labels_from(snapshot, globals())
    assert [each.strength for each in snapshot.referents(weak)] == ["weak"]
    assert ("local plain", "owned") in {
        (each.label, each.strength) for each in snapshot.referrers(plain)
    }


def test_untracked_and_frozen_holders_and_generations():
    assert python("""
        import gc, refscope
        gc.disable()
        item = float("1.5")
        frozen, untracked = [item], tuple([item])
        gc.collect()
        gc.freeze()
        old = []
        gc.collect(1)
        middle = []
        gc.collect(0)
        young = []
        gc.set_threshold(123, 4, 5)
        snapshot = refscope.snapshot()
        freeze_count = gc.get_freeze_count()
        print(sorted(each.type for each in snapshot.referrers(item)))
        for obj in young, middle, old, frozen, untracked:
            refs = snapshot.refs(obj)
            print(refs.generation, refs.tracked, refs.frozen)
        collector = snapshot.report().collector
        print(collector.enabled, collector.thresholds, collector.frozen == freeze_count)
    """).splitlines() == [
        "['dict', 'list', 'tuple']",
        "0 True False",
        "1 True False",
        "2 True False",
        "None True True",
        "None False False",
        "False [123, 4, 5] True",
    ]


def test_capture_runs_no_python_and_changes_nothing():
    assert (
        python("""
        import gc, sys, refscope
        from refscope import _native
        calls = []
        def spy(*arguments):
            calls.append(arguments)
            raise RuntimeError
        names = "__sizeof__ __repr__ __str__ __getattr__ __getattribute__ __len__ __eq__ __iter__"
        methods = dict.fromkeys(names.split(), spy)
        Meta = type("Meta", (type,), {**methods, "__module__": property(spy)})
        spies = [Meta("Spy", (base,), dict(methods))() for base in (object, dict, list, str, int)]
        class Plain: pass
        plain = Plain()
        plain.text = "é" * 50
        generator = (x for x in [1])
        garbage = []; garbage.append(garbage); del garbage
        gc.disable()
        objects = gc.get_objects()
        objects += gc.get_referents(*objects)
        def state():
            counts = bytes(count % 251 for count in map(sys.getrefcount, objects) if count < 200)
            return hash(counts), len(gc.get_objects()), sys.getsizeof(plain.text), gc.get_stats()
        states = []
        capture = _native.capture
        for looks in "no", "no", "no", "yes":
            len(looks) == 3 and capture(True) and None
            looks = None
            states.append(repr(state()))
        print(calls, states[-1] == states[-2], dict in map(type, gc.get_referents(plain)))
    """)
        == "[] True False\n"
    )


def test_refscope_stays_out_of_its_answers():
    assert (
        python("""
        import refscope
        first = refscope.snapshot()
        results = [first.top(), first.report(), first.cycles()]
        second = refscope.snapshot()
        print([row.type for row in second.top().types if "refscope" in row.type])
        growth = second.diff(first).growth
        print([row.path for row in growth if row.bytes > 1000 and "results" in row.path])
    """)
        == "[]\n[]\n"
    )


@pytest.mark.parametrize("name", ["records", "instances", "ast_forest", "chain", "garbage"])
def test_sizes_agree_with_tracemalloc(name):
    measured, total, retained = json.loads(
        python(
            f"""
        import gc, json, tracemalloc, heaps, refscope
        heaps.BUILDERS["{name}"](10)
        gc.collect()
        before = refscope.snapshot()
        tracemalloc.start()
        root = [heaps.BUILDERS["{name}"](60_000)]
        measured = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        after = refscope.snapshot()
        retained = after.why(root).retained + after.report().garbage_bytes
        print(json.dumps([measured, after.diff(before).bytes, retained]))
    """,
            cwd=ROOT / "bench",
        )
    )
    assert total == pytest.approx(measured, rel=0.1)
    assert retained == pytest.approx(measured, rel=0.1)


def test_buffers_are_counted_once():
    text, data = io.StringIO(), io.BytesIO()
    for _ in range(1000):
        text.write(str(_).ljust(1000))
        data.write(bytes(1000))
    base = numpy.zeros(125_000)
    megabytes = [
        text,
        data,
        bytearray(10**6),
        array.array("b", bytes(10**6)),
        "é" * 10**6 + str(len(base)),
        collections.deque([None] * 125_000),
        memoryview(bytes(10**6)),
        ctypes.create_string_buffer(10**6),
        [base, base[1:], base[::2]],
        1 << 7_500_000 + len(base.shape),
    ]
    del text, data, base
    snapshot = refscope.snapshot()
    for held in megabytes:
        assert 10**6 <= snapshot.why(hex(id(held))).retained < 1.3 * 10**6, type(held)


def test_extension_type(tmp_path):
    sized = import_extension(compile_extension(Path(__file__).with_name("sized.c"), tmp_path))
    calls, hidden = [], []
    honest = sized.Sized(5000, Plain(), hidden)
    wrong = sized.Sized(-1, None, None)
    nosy = sized.Sized(0, lambda: calls.append(1), None)
    snapshot = refscope.snapshot()
    assert snapshot.refs(honest).bytes == 5000
    assert snapshot.refs(wrong).bytes == snapshot.refs(nosy).bytes == sized.Sized.__basicsize__
    assert calls == []
    assert labels_from(snapshot, honest) == {(".member", f"{__name__}.Plain")}
    assert "held from C" in [holder.path for holder in snapshot.why(hidden).holders]


def test_secrets_stay_out_of_the_file(tmp_path):
    python(
        """
        import collections, dataclasses, sys, types, refscope
        secret = lambda kind: "".join(["hunter", "2_", kind])
        class Row: pass
        row, updated = Row(), Row()
        setattr(row, secret("setattr"), 1)
        setattr(Row, secret("class"), [])
        vars(updated).update({secret("update"): 1})
        globals()[secret("global")] = 1
        kept = [secret("text"), secret("bytes").encode(), {secret("key"): 1}, "hunter2_literal",
                {sys.intern(secret("interned")): 1},
                types.SimpleNamespace(**{secret("keyword"): 1}),
                ValueError(secret("argument")), 7 ** 20 + len(sys.argv)]
        kept += [collections.namedtuple("Pair", [secret("field")])(1.5),
                 dataclasses.make_dataclass("Record", [(secret("column"), float, 2.5)])(),
                 type("Slots", (), {"__slots__": [secret("slot")]})()]
        refscope.snapshot().save("default")
        refscope.snapshot(values=True).save("values")
    """,
        cwd=tmp_path,
    )
    default, values = (tmp_path / "default").read_bytes(), (tmp_path / "values").read_bytes()
    number = str(7**20 + 1).encode()
    assert b"hunter2" not in default
    assert number not in default
    assert number in values
    for kind in ("text", "key", "keyword", "setattr", "global"):
        assert b"hunter2_" + kind.encode() in values


def test_a_global_is_named_only_if_its_module_declares_it(tmp_path):
    (tmp_path / "job.py").write_text("import os\nleftover_größe = [[]]\nunused_limit = 1000\n")
    python(
        """
        import os, sys, types, refscope
        sys.path.insert(0, "")
        import job
        made, piped = types.ModuleType("made"), types.ModuleType("piped")
        os.mkfifo("pipe")
        piped.__file__ = "pipe"
        for module in job, os, sys, made, piped:
            setattr(module, "".join(["hunter", "2_list"]), [])
            setattr(module, "".join(["hunter", "2_number"]), 1.5)
        setattr(sys, "last_" + "traceback".lower(), [])
        refscope.snapshot().save("default")
    """,
        cwd=tmp_path,
    )
    default = (tmp_path / "default").read_bytes()
    assert b"hunter2" not in default
    for name in ("leftover_größe", "unused_limit", "last_traceback"):
        assert name.encode() in default


def test_hostile_names_stay_text():
    hostile = type("a\n\x1b[31m\u202eb", (), {"__module__": "m\udc80\0"})()
    impostor = type("list", (), {"__module__": 5})()
    module = types.ModuleType("nameless")
    del module.__name__
    snapshot = refscope.snapshot()
    assert snapshot.why(hostile).type == "m\\udc80\\x00.a\n\x1b[31m\u202eb"
    assert "m\\udc80\\x00.a\\n\\x1b[31m\\u202eb at" in str(snapshot.why(hostile))
    assert str(snapshot.top(limit=0)).replace("\n", "").isprintable()
    assert labels_from(snapshot, impostor) == {(".__class__", "type")}
    assert snapshot.refs(module).type == "module"


def test_threads_allocating_meanwhile():
    assert (
        python("""
        import sys, threading, refscope
        sys.setswitchinterval(1e-5)
        def rows(count):
            for number in range(count):
                yield {str(number): [number, (number, lambda: number)]}
        def churn():
            while running:
                sorted(rows(200), key=str)
                thread = threading.Thread(target=list)
                thread.start()
                thread.join()
        running = True
        threads = [threading.Thread(target=churn) for _ in range(4)]
        for thread in threads:
            thread.start()
        audits = [refscope.snapshot().audit() for _ in range(15)]
        deficits = [row for audit in audits for row in audit.mismatches if row.references < 0]
        running = False
        print(deficits)
    """)
        == "[]\n"
    )


def test_capture_inside_finalizers_and_sorts():
    assert (
        python("""
        import gc, weakref, refscope
        def look(*_):
            refscope.snapshot().report()
            looks.append(1)
            return 0
        class Dying:
            __del__ = look
        looks = []
        nested = [[Dying(), {1: Dying()}, (Dying(),)]]
        del nested
        cyclic = Dying(); cyclic.me = cyclic
        watcher = weakref.ref(cyclic, look)
        del cyclic
        gc.collect()
        def returns():
            local = Dying()
        returns()
        [[], []].sort(key=look)
        tuple(map(look, range(2)))
        print(len(looks))
    """)
        == "10\n"
    )


def test_running_out_of_memory_is_an_exception():
    assert (
        python("""
        import gc, resource, refscope
        kept = [[number] for number in range(200_000)]
        outcomes = set()
        for megabytes in range(1, 120, 7):
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 2**20, -1))
            try:
                refscope.snapshot().report()
                outcomes.add("done")
            except MemoryError:
                outcomes.add("refused")
            resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        print(sorted(outcomes), gc.isenabled())
    """)
        == "['done', 'refused'] True\n"
    )


@pytest.mark.once
def test_ten_million_deep_and_fifty_million_wide():
    assert python("""
        import gc, os, refscope
        gc.disable()
        class Link:
            __slots__ = ("next",)
        class End: pass
        head = End()
        for _ in range(10_000_000):
            link = Link()
            link.next, head = head, link
        del link
        wide = [None] * 50_000_000
        wide[-1] = End()
        snapshot = refscope.snapshot()
        print(sorted(holder.path for holder in snapshot.why(End).holders))
        print(snapshot.why(head).retained // 10_000_000, flush=True)
        os._exit(0)
    """).splitlines() == ["['__main__.head.next … .next', '__main__.wide[49999999]']", "40"]
