import os
import sys
import textwrap
from pathlib import Path

import pytest

from extensions import compile_extension
from support import run

# What a program needs is imported first, since an ordinary user may be unable to read the files.
PRELUDE = """
import collections, faulthandler, gc, os, signal, sys, threading, time, tracemalloc
import refscope
from refscope._native import Error
import counts

class Thing:
    pass

def refusal(*objects):
    try:
        with refscope.trace(*objects):
            pass
    except Error as error:
        return str(error)

def become_ordinary_user():
    if os.getuid() == 0:
        os.setgid(65534)
        os.setuid(65534)
        counts.make_dumpable()
"""


@pytest.fixture(scope="session")
def counts(tmp_path_factory):
    return compile_extension(
        Path(__file__).with_name("counts.c"), tmp_path_factory.mktemp("counts")
    )


@pytest.fixture(params=["perf_event_open", "ptrace"])
def method(request):
    return request.param


@pytest.fixture
def program(counts):
    """Runs source in a fresh interpreter that can set watchpoints only in the given way."""

    def run_program(source, method=None, *, status=0, unprivileged=True):
        other = {"perf_event_open": "ptrace", "ptrace": "perf_event_open", None: None}[method]
        lines = [
            PRELUDE,
            f"counts.deny({other!r})" if other else "",
            "become_ordinary_user()" if unprivileged else "",
            "if reason := refusal(Thing): sys.exit('no watchpoints: ' + reason)" if other else "",
            textwrap.dedent(source),
        ]
        environment = {**os.environ, "PYTHONPATH": str(counts.parent)}
        environment.pop("REFSCOPE_WATCH", None)
        result = run(sys.executable, "-c", "\n".join(lines), env=environment)
        # A host may forbid the call, but a watchpoint that is allowed must work.
        if result.stderr.startswith("no watchpoints") and "did not fire" not in result.stderr:
            pytest.skip(result.stderr)
        assert result.returncode == status, result.stderr
        return result

    return run_program
