"""Capture, saving and every question about a snapshot, beside guppy3, refcycle and gc.

Each measurement builds its heap in a fresh process.
"""

import gc
import json
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import heaps
from measure import REFSCOPE, Row, best_time, in_fresh_python, time_command

# refcycle needs 20 s and 1.6 GB for a million objects, and guppy3 slows down too.
LARGEST_FOR_PEERS = 1_000_000
TARGETS = {
    "records": "dict",
    "instances": "Node",
    "ast_forest": "Name",
    "chain": "Link",
    "garbage": "Link",
    "libraries": "Symbol",
}


def libraries(_size):
    """A heap that nobody designed: large libraries, and some of their results."""
    import pandas
    import sympy

    x, y = sympy.symbols("x y")
    frame = pandas.DataFrame(
        {"key": [f"k{n % 5000}" for n in range(100_000)], "value": range(100_000)}
    )
    return frame, dict(list(frame.groupby("key"))), sympy.expand((x + y + 1) ** 25)


def build(name, size):
    gc.disable()
    return {**heaps.BUILDERS, "libraries": libraries}[name](size)


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def capture_memory():
    """The most that one capture adds to the resident size."""
    import refscope

    before = resident()
    Path("/proc/self/clear_refs").write_text("5")  # resets this process's own peak
    refscope.snapshot()
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 - before


def time_refscope(name, size, path):
    import refscope

    root = [build(name, size)]
    figures = {
        "memory": capture_memory(),
        "census": best_time(lambda: str(refscope.snapshot().census()), 5),
        "retained": best_time(lambda: str(refscope.snapshot().top())),
        "save": best_time(lambda: refscope.snapshot().save(path)),
        "why": best_time(lambda: refscope.why(root[0]), 2),
    }
    snapshot = refscope.snapshot()
    census = snapshot.census()
    figures["referrers"] = best_time(lambda: snapshot.referrers(root[0]), 1000)
    figures["gc"] = best_time(lambda: gc.get_referrers(root[0]))
    for question in ("report", "top", "cycles", "audit"):
        figures[question + "()"] = best_time(
            lambda ask=question: getattr(refscope.load(path), ask)(), 1
        )
    return {**figures, "objects": census.objects, "references": census.references}


def time_guppy(name, size):
    from guppy import hpy

    root = [build(name, size)]
    return {
        "objects": hpy().heap().count,
        "census": best_time(lambda: str(hpy().heap())),
        "retained": best_time(lambda: hpy().iso(root).domisize),
    }


def time_refcycle(name, size, path):
    import refcycle

    root = [build(name, size)]
    start = time.perf_counter()
    graph = refcycle.snapshot()
    graph.export_json(path)
    return {"save": time.perf_counter() - start, "objects": len(graph) - len(root)}


def measure(function, *arguments):
    # Leaves by _exit, as tearing down ten million objects takes longer than measuring them.
    call = f"{function.__name__}(*{arguments!r})"
    return in_fresh_python(f"from bench_heap import *; print_and_leave({call})")


def print_and_leave(figures):
    print(json.dumps(figures), flush=True)
    os._exit(0)


def beside(job, case, ours, key, peer_name, peer):
    if peer is None:
        return Row(job, case, ours[key])
    seen = peer["objects"] / ours["objects"]
    return Row(
        job,
        case,
        ours[key],
        peer_name,
        peer[key],
        f"peer sees {seen:.0%} of the objects" if seen < 0.8 else "",
    )


def rows_for(name, size, folder):
    path = f"{folder}/heap.snapshot"
    ours = measure(time_refscope, name, size, path)
    case = f"{name}, {ours['objects']:,}"
    with_peers = size <= LARGEST_FOR_PEERS
    guppy = measure(time_guppy, name, size) if with_peers else None
    refcycle = measure(time_refcycle, name, size, f"{folder}/heap.json") if with_peers else None

    def share(used, per_object, per_reference):
        return f"{used / (per_object * ours['objects'] + per_reference * ours['references']):.0%}"

    census = beside("capture + census", case, ours, "census", "guppy3", guppy)
    census.remark = "; ".join(
        filter(None, [census.remark, f"memory {share(ours['memory'], 48, 12)} of bound"])
    )
    yield census
    yield beside("capture + all retained sizes", case, ours, "retained", "guppy3", guppy)
    save = beside("capture + save", case, ours, "save", "refcycle", refcycle)
    save.remark = "; ".join(
        filter(None, [save.remark, f"file {share(os.path.getsize(path), 24, 8)} of bound"])
    )
    yield save
    yield Row("referrers, indexed", case, ours["referrers"], "gc", ours["gc"])
    yield Row("refscope.why(obj)", case, ours["why"])
    for question in ("report", "top", "cycles", "audit"):
        yield Row(f"load().{question}()", case, ours[question + "()"])
    for command, *rest in (
        ["report"],
        ["top"],
        ["why", TARGETS[name]],
        ["cycles"],
        ["audit"],
        ["diff", path],
    ):
        yield Row(
            f"refscope {command}", case, time_command([REFSCOPE, command, path, *rest], repeats=2)
        )


def rows(sizes):
    with tempfile.TemporaryDirectory() as folder:
        plain = time_command([sys.executable, "-c", "pass"], repeats=10)
        ours = time_command([REFSCOPE, "run", "-o", f"{folder}/s", "-c", "pass"], repeats=10)
        yield Row("refscope run", "an empty program", ours, "plain python", plain)
        yield from rows_for("libraries", 0, folder)
        for size in sizes:
            for name in heaps.BUILDERS:
                yield from rows_for(name, size, folder)
