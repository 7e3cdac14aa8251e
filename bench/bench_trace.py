"""What a traced event costs, beside a bare trap and gdb, and what tracing costs other code."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import REFSCOPE, Row, in_fresh_python, time_command

REPEATS = 5

# Each turn of the loop takes a reference and releases it, 20 Python calls and some C deep.
WORKLOAD = """
import json, os, signal, time

box = [type("Thing", (), {})()]

def touch(events, depth=20):
    if depth > 0:
        return next(map(touch, [events], [depth - 1])) if depth % 4 else touch(events, depth - 1)
    start = time.perf_counter()
    for _ in range(events // 2):
        box[0]
    return (time.perf_counter() - start) / events
"""

TRACED = """
import refscope

os.environ["REFSCOPE_WATCH"] = {method!r}
with refscope.trace(box[0]) as trace:
    seconds = touch(20_000)
assert len(trace.events) == 20_000
print(seconds)
"""

DEBUGGED = """
with open("address.gdb", "w") as file:
    print(f"watch *(long *){id(box[0])}", file=file)
signal.raise_signal(signal.SIGUSR1)
print("seconds:", touch(100), flush=True)
os._exit(0)
"""

GDB_SCRIPT = """
handle SIGUSR1 stop nopass
run
source address.gdb
commands
  bt
  continue
end
continue
"""

UNRELATED = """
import refscope

def work():
    start = time.perf_counter()
    for number in range(100_000):
        {str(number): [number, (number, 0.5 * number)]}
    return time.perf_counter() - start

plain, traced = [], []
for _ in range(30):
    plain.append(work())
    with refscope.trace(box[0]):
        traced.append(work())
print(json.dumps([min(traced), min(plain)]))
"""


def event_time(method):
    return in_fresh_python(WORKLOAD + TRACED.format(method=method))


def gdb_time(folder):
    """Without CPython's pretty-printers, which would make it many times slower."""
    (folder / "script.gdb").write_text(GDB_SCRIPT)
    gdb = ["gdb", "-nx", "-batch", "-iex", "set auto-load off", "-x", "script.gdb", "--args"]
    command = [*gdb, sys.executable, "-c", WORKLOAD + DEBUGGED]
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    assert output.count("New value") == 100
    return float(re.search(r"seconds: (\S+)", output)[1])


def rows(sizes):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source, bare_trap = Path(__file__).with_name("bare_trap.c"), folder / "bare_trap"
        subprocess.run(["cc", "-O2", source, "-o", bare_trap], check=True)
        # In turns, so that a busy spell on the machine meets both.
        turns = [
            (event_time("perf"), float(subprocess.check_output(bare_trap))) for _ in range(REPEATS)
        ]
        event, bare = map(min, zip(*turns, strict=True))
        yield Row("trace", "an event, perf_event_open", event, "a bare trap", bare)
        if shutil.which("gdb"):
            gdb = min(gdb_time(folder) for _ in range(2))
            yield Row("trace", "an event, perf_event_open", event, "gdb watch and bt", gdb)
            slower = min(event_time("ptrace") for _ in range(2))
            yield Row("trace", "an event, ptrace", slower, "gdb watch and bt", gdb)

    traced, plain = in_fresh_python(WORKLOAD + UNRELATED)
    yield Row("trace", "code that leaves the object alone", traced, "untraced", plain)

    program = ["-c", "import sys; sys.getrefcount(11111111)"]
    whole = time_command([REFSCOPE, "trace", "--value", "11111111", "-o", os.devnull, *program])
    yield Row("trace", "a constant from birth to death, the whole command", whole)
