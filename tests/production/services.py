"""Programs that keep running while a test looks at them."""

import contextlib
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from support import cli_json

# Under Yama, only an ancestor may attach, unless the process names someone whose children may.
PRELUDE = f"""
import ctypes
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong({os.getpid()}), 0, 0, 0)
class Session: pass
SESSIONS = [Session() for _ in range(1234)]
def ready(*words): print("ready", *words, flush=True)
"""


@contextlib.contextmanager
def service(source, python=sys.executable, **options):
    """Runs `source` until it calls ready(). Afterwards `errors` holds its standard error."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [python, "-c", PRELUDE + textwrap.dedent(source)]
    with subprocess.Popen(command, text=True, **pipes, **options) as process:
        try:
            first, *process.words = process.stdout.readline().split() or [""]
            assert first == "ready", process.stderr.read()
            yield process
        finally:
            process.kill()
        process.errors = process.stderr.read()


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)
    return result


def status(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{field}:"))


def children(pid):
    """Zombies too, and those that wait() passes over."""
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if status(path.name, "PPid") == str(pid):
                found.append(int(path.name))
    return found


def count(snapshot, name="__main__.Session"):
    types = cli_json("top", snapshot)["types"]
    return sum(row["count"] for row in types if row["type"] == name)


def mock_cgroup(folder, limit, usage, cache=0, version=2, group="/"):
    """Files that REFSCOPE_CGROUP_ROOT can point to. Returns the one that holds the usage."""
    names, prefix = ("memory.max", "memory.current"), ""
    if version == 1:
        folder = folder / "memory"
        names, prefix = ("memory.limit_in_bytes", "memory.usage_in_bytes"), "total_"
    folder /= group.lstrip("/")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / names[0]).write_text(f"{limit}\n")
    (folder / names[1]).write_text(f"{usage}\n")
    (folder / "memory.stat").write_text(f"{prefix}inactive_file {cache}\n{prefix}active_file 0\n")
    return folder / names[1]
