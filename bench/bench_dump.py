"""The pause that refscope.dump causes, beside a bare os.fork() of the same process."""

import os
import statistics
import tempfile
import time

import refscope
from measure import Row, in_fresh_python

REPEATS = 11


def time_fork():
    start = time.perf_counter()
    child = os.fork()
    if child == 0:
        os._exit(0)
    pause = time.perf_counter() - start
    os.waitpid(child, 0)
    return pause


def time_dump(path):
    start = time.perf_counter()
    running = refscope.dump(path)
    pause = time.perf_counter() - start
    running.wait()
    return pause, time.perf_counter() - start


def measure_here():
    """Medians of the fork, the pause and the whole dump. They take turns, for fairness."""
    with tempfile.TemporaryDirectory() as folder:
        rounds = [(time_fork(), *time_dump(f"{folder}/heap")) for _ in range(REPEATS)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def rows(sizes):
    for size in sizes:
        for heap in ("records", "instances"):
            fork, pause, whole = in_fresh_python(f"""
                import bench_dump, heaps
                heap = heaps.{heap}({size})
                print(bench_dump.measure_here())
            """)
            remark = f"the file is whole after {whole:.2f} s"
            yield Row("pause of dump", f"{heap}, {size:,}", pause, "os.fork", fork, remark)
