"""What every benchmark shares: fresh processes, the best of several runs, and the result row."""

import json
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

REFSCOPE = str(Path(sys.executable).with_name("refscope"))


@dataclass
class Row:
    """One job, done by refscope and, in the same run, by a peer. Times are in seconds."""

    job: str
    case: str
    ours: float
    peer_name: str = ""
    peer: float | None = None
    remark: str = ""


def time_command(command, repeats=3, **options):
    """The shortest wall time of a command, whose output is thrown away."""
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True, **options}
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, **options)
        times.append(time.perf_counter() - start)
    return min(times)


def in_fresh_python(source):
    """Runs `source` where it can import this folder, and returns the JSON that it prints last."""
    command = [sys.executable, "-c", textwrap.dedent(source)]
    output = subprocess.check_output(command, cwd=Path(__file__).parent, text=True)
    return json.loads(output.splitlines()[-1])


def best_time(function, repeats=3):
    """The shortest wall time of a call, in this process. Freeing its result is not timed."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
        del result
    return min(times)
