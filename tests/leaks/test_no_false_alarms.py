import gc
import sys
import types

import pytest
from clean_operations import CACHES, SETUP, STATEMENTS

from refscope import find_leaks
from support import run


def false_alarms(statements):
    """Runs in a process of its own, where the heap is small and a check is quick."""
    names = vars(sys.modules["__main__"])
    exec(SETUP, names)
    gc.freeze()
    for statement in statements:
        names["LATEST"].clear()
        leaks = find_leaks(types.FunctionType(compile(statement, "<statement>", "exec"), names))
        if leaks.failed:
            yield f"{statement}\n{leaks}\n"


def assert_clean(statements):
    source = (
        f"import sys; sys.path[:] = {sys.path}; from test_no_false_alarms import false_alarms\n"
        f"print(*false_alarms({statements}), end='')"
    )
    result = run(sys.executable, "-c", source, timeout=900)
    assert (result.returncode, result.stdout) == (0, ""), result.stdout + result.stderr


def test_free_lists_interned_names_and_caches():
    assert_clean(CACHES.split("\n")[1:17])


@pytest.mark.once
def test_varied_operations():
    assert len(set(STATEMENTS)) >= 200
    assert_clean(STATEMENTS)
