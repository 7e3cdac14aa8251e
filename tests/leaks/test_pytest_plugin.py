import os
import re
import sys
import textwrap

import pytest

from support import run

pytestmark = pytest.mark.once

SUITE = """
    import logging, sys, unittest, warnings
    import pytest
    import planted_c

    KEPT, RUNS, ONLY = [], [], [object()]

    @pytest.fixture(scope="module")
    def shared():
        with open("events", "a") as events:
            events.write("up ")
        yield []
        with open("events", "a") as events:
            events.write("down")

    @pytest.fixture
    def fresh(shared):
        return []

    def test_fresh_fixture(fresh):
        fresh.append(object())
        assert len(fresh) == 1

    def test_what_pytest_keeps(tmp_path, monkeypatch, caplog, record_property, request):
        print("out"), print("err", file=sys.stderr)
        logging.getLogger("suite").error("logged %s", object())
        warnings.warn(DeprecationWarning(str(object())))
        monkeypatch.setenv("NAME", "value")
        record_property("name", object().__class__.__name__)
        request.addfinalizer(lambda: None)
        with pytest.raises(ValueError):
            int("x")

    @pytest.mark.parametrize("leaks", [False, True])
    def test_parametrised(leaks):
        if leaks:
            KEPT.append({})

    def test_pile_in_fixture(shared):
        shared.append(set())

    def test_over_release():
        planted_c.extra_decref(ONLY)

    def test_only_once():
        RUNS.append(1)
        assert len(RUNS) == 1

    def test_absolute_count():
        assert sys.getrefcount(KEPT) < 10

    def test_plain_failure():
        assert 1 == 2

    def test_cycle():
        loop = []
        loop.append(loop)

    @pytest.mark.skip
    def test_skipped():
        pass

    @pytest.mark.xfail
    def test_expected_failure():
        assert False

    @pytest.mark.refscope(False)
    def test_exempt():
        KEPT.append({})

    @pytest.mark.refscope
    def test_marked():
        KEPT.append({})

    class TestOldStyle(unittest.TestCase):
        def setUp(self):
            self.items = [object()]

        def test_method(self):
            self.assertEqual(len(self.items), 1)
"""


@pytest.fixture
def run_pytest(tmp_path, planted_c):
    def run_pytest(*options, source=SUITE):
        (tmp_path / "test_suite.py").write_text(textwrap.dedent(source))
        variables = os.environ | {"PYTHONPATH": os.path.dirname(planted_c.__file__)}
        command = [sys.executable, "-m", "pytest", "--strict-markers"]
        result = run(*command, *options, cwd=tmp_path, env=variables)
        return set(re.findall(r"^FAILED \S+::(\S+)", result.stdout, re.M)), result

    return run_pytest


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_suite(run_pytest, tmp_path, workers):
    failed, result = run_pytest("--refscope", "-n", workers)
    leaking = {
        "test_parametrised[True]",
        "test_pile_in_fixture",
        "test_over_release",
        "test_marked",
    }
    assert failed == leaking | {"test_plain_failure"}, result.stdout
    for words in [
        "5 clean, 4 leaking, 2 not checked",
        "test_only_once: it failed when repeated: assert 2 == 1",
        "test_absolute_count: it failed at first, with counts padded",
        "test_suite.KEPT[*]",
        "<fixtures>.shared[*]",
        "extra_decref planted_c.c:",
        "5 failed, 8 passed, 1 skipped, 1 xfailed, 1 warning",
    ]:
        assert words in result.stdout, result.stdout
    assert (tmp_path / "events").read_text() == "up down"


def test_only_marked_tests_are_checked_without_the_option(run_pytest):
    failed, _ = run_pytest("-k", "not over_release")
    assert failed == {"test_marked", "test_plain_failure"}


def test_cycles_fail_on_request_and_pytest_makes_none(run_pytest):
    options = ["--refscope", "--refscope-fail-on", "cycle", "-k", "cycle or fresh or keeps or Old"]
    failed, result = run_pytest(*options)
    assert failed == {"test_cycle"}, result.stdout


def test_ignored_modules(run_pytest):
    failed, result = run_pytest("-k", "marked", "-o", "refscope_ignore=test_suite")
    assert (failed, result.returncode) == (set(), 0)


def test_it_does_nothing_unless_asked(run_pytest):
    source = "import sys\ndef test_it():\n    assert 'refscope' not in sys.modules"
    _, result = run_pytest("-q", source=source)
    assert result.returncode == 0
    assert "refscope" not in result.stdout


def test_a_bad_marker(run_pytest):
    source = "import pytest\n@pytest.mark.refscope(colours=1)\ndef test_it(): pass"
    _, result = run_pytest(source=source)
    assert "bad refscope marker" in result.stderr
