import json
import sys
from pathlib import Path

import pytest
from clean_operations import CACHES, STATEMENTS

from support import run

PARTS = 4


def assert_clean(statements):
    """In a process of its own, where the heap is small and a check is quick."""
    script = Path(__file__).with_name("false_alarms.py")
    result = run(sys.executable, script, input=json.dumps(statements))
    assert (result.returncode, result.stdout) == (0, ""), result.stdout + result.stderr


def test_free_lists_interned_names_and_caches():
    assert_clean(CACHES.split("\n")[1:17])


@pytest.mark.once
@pytest.mark.parametrize("part", range(PARTS))
def test_varied_operations(part):
    assert len(set(STATEMENTS)) >= 200
    assert_clean(STATEMENTS[part::PARTS])
