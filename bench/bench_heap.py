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

# refcycle needs gigabytes for a million objects. Past that, guppy3 is timed only once.
LARGEST_FOR_REFCYCLE = 1_000_000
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
            lambda ask=question: getattr(refscope.load(path), ask)(), 2
        )
    return {**figures, "objects": census.objects, "references": census.references}


def time_guppy(name, size):
    from guppy import hpy

    root = [build(name, size)]
    repeats = 3 if size <= LARGEST_FOR_REFCYCLE else 1
    return {
        "objects": hpy().heap().count,
        "census": best_time(lambda: str(hpy().heap()), repeats),
        "retained": best_time(lambda: hpy().iso(root).domisize, repeats),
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


def beside(job, case, ours, key, peer_name, peer, remark=""):
    if peer is None:
        return Row(job, case, ours[key], remark=remark)
    seen = peer["objects"] / ours["objects"]
    remarks = [remark, f"peer sees {seen:.0%} of the objects" if seen < 0.8 else ""]
    return Row(job, case, ours[key], peer_name, peer[key], "; ".join(filter(None, remarks)))


def share_of_bound(used, ours, per_object, per_reference):
    bound = per_object * ours["objects"] + per_reference * ours["references"]
    return f"{used / bound:.0%} of bound"


def command_rows(name, case, path):
    commands = {
        "report": [],
        "top": [],
        "why": [TARGETS[name]],
        "cycles": [],
        "audit": [],
        "diff": [path],
        "report --html": [f"{path}.html"],
        "export -o": [f"{path}.heapsnapshot"],
    }
    for command, arguments in commands.items():
        word, *options = command.split()
        seconds = time_command([REFSCOPE, word, path, *options, *arguments], repeats=2)
        yield Row(f"refscope {command}", case, seconds)


def rows_for(name, size, folder):
    path = f"{folder}/heap.snapshot"
    ours = measure(time_refscope, name, size, path)
    case = f"{name}, {ours['objects']:,}"
    guppy, refcycle = measure(time_guppy, name, size), None
    if size <= LARGEST_FOR_REFCYCLE:
        refcycle = measure(time_refcycle, name, size, f"{folder}/heap.json")
    memory = "memory " + share_of_bound(ours["memory"], ours, 48, 12)
    file = "file " + share_of_bound(os.path.getsize(path), ours, 24, 8)
    yield beside("capture + census", case, ours, "census", "guppy3", guppy, memory)
    yield beside("capture + all retained sizes", case, ours, "retained", "guppy3", guppy)
    yield beside("capture + save", case, ours, "save", "refcycle", refcycle, file)
    yield Row("referrers, indexed", case, ours["referrers"], "gc", ours["gc"])
    yield Row("refscope.why(obj)", case, ours["why"])
    for question in ("report", "top", "cycles", "audit"):
        yield Row(f"load().{question}()", case, ours[question + "()"])
    yield from command_rows(name, case, path)


def rows(sizes):
    with tempfile.TemporaryDirectory() as folder:
        plain = time_command([sys.executable, "-c", "pass"], repeats=10)
        ours = time_command([REFSCOPE, "run", "-o", f"{folder}/s", "-c", "pass"], repeats=10)
        yield Row("refscope run", "an empty program", ours, "plain python", plain)
        yield from rows_for("libraries", 0, folder)
        for size in sizes:
            for name in heaps.BUILDERS:
                yield from rows_for(name, size, folder)
