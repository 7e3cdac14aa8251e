"""Checking one test for leaks. The hooks are in the pytest_refscope package.

The operation that is checked is the test's whole protocol: setup, call and teardown. Its first run
is the one that pytest reports. Fixtures of wider scope stay up until the check is over.
"""

from __future__ import annotations

import contextlib
import sys
import types
import warnings
from collections.abc import Iterator
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from pytest_refscope import CLEAN, LEAKING, Tally
from refscope._leaks import Check, Leaks, module_names, new_progress
from refscope._native import Error

_TEST_RUNNERS = ("_pytest", "pluggy", "xdist", "execnet", "hypothesis")

# Holds the running test's wider fixtures. pytest holds them too, but what it keeps is not
# counted, and a pile inside a fixture must be. A module of the user's is the preferred path.
_FIXTURES = "<fixtures>"


def settings_for(item: pytest.Item) -> Check | None:
    def read(enabled: bool = True, *, ignore: Any = (), **settings: Any) -> Check | None:
        ignored = (*_TEST_RUNNERS, *item.config.getini("refscope_ignore"), *module_names(ignore))
        settings.setdefault("fail_on", item.config.getoption("refscope_fail_on"))
        return Check(ignore=ignored, lists_cycles=False, **settings) if enabled else None

    marker = item.get_closest_marker("refscope")
    try:
        return read(*marker.args, **marker.kwargs) if marker else read()
    except (TypeError, ValueError) as error:
        raise pytest.UsageError(f"{item.nodeid}: bad refscope marker: {error}") from None


class _Unchecked(Exception):
    """Ends a check, with the reason why the test cannot have one."""


class _Repetition:
    """Runs one test again and again, and undoes what each run adds to its item."""

    def __init__(self, item: pytest.Item, tally: Tally) -> None:
        self.item, self.tally = item, tally
        self.reports: list[pytest.TestReport] = []

    @contextlib.contextmanager
    def _leaving_no_trace(self) -> Iterator[None]:
        item = self.item
        logs: list[list[Any]] = [item._report_sections, item.user_properties, item.own_markers]
        lengths = [len(log) for log in logs]
        try:
            yield
        finally:
            for log, length in zip(logs, lengths, strict=True):
                del log[length:]

    def _run(self) -> list[pytest.TestReport]:
        """Naming the parent as the next item tears down only what is the test's own."""
        return runtestprotocol(self.item, log=False, nextitem=self.item.parent)  # type: ignore[arg-type]

    def _hold_wider_fixtures(self) -> None:
        holder = sys.modules[_FIXTURES] = types.ModuleType(_FIXTURES)
        holder.__file__ = _FIXTURES
        information = getattr(self.item, "_fixtureinfo", None)
        for name, definitions in information.name2fixturedefs.items() if information else ():
            if definitions and definitions[-1].cached_result is not None:
                setattr(holder, name, definitions[-1].cached_result[0])

    def _run_first(self) -> None:
        logged = self.tally.logged
        with self._leaving_no_trace():
            self.reports = self._run()
        if self.tally.logged != logged:
            raise _Unchecked("it has subtests, which would be reported at each repetition")
        if not all(report.passed for report in self.reports):
            raise _Unchecked
        self._hold_wider_fixtures()

    def _run_again(self) -> None:
        with self._leaving_no_trace(), warnings.catch_warnings(record=True):
            reports = self._run()
        for report in reports:
            if not report.passed:
                crash = getattr(report.longrepr, "reprcrash", None)
                cause = f": {crash.message.splitlines()[0]}" if crash and crash.message else ""
                raise _Unchecked(f"it {report.outcome} when repeated{cause}")

    def __call__(self) -> None:
        if self.reports:
            self._run_again()
        else:
            self._run_first()


def _tear_down_wider_scopes(item: pytest.Item, nextitem: pytest.Item | None) -> pytest.TestReport:
    capture: Any = item.config.pluginmanager.get_plugin("capturemanager")
    with capture.item_capture("teardown", item) if capture else contextlib.nullcontext():
        call = pytest.CallInfo.from_call(
            lambda: item.session._setupstate.teardown_exact(nextitem),
            "teardown",
            reraise=(pytest.exit.Exception, KeyboardInterrupt),
        )
    return pytest.TestReport.from_item_and_call(item, call)


def run_checked(
    item: pytest.Item, nextitem: pytest.Item | None, check: Check, tally: Tally
) -> tuple[list[pytest.TestReport], str]:
    """Returns the reports, and the verdict or the reason why there is none."""
    repetition, leaks, verdict = _Repetition(item, tally), None, CLEAN
    logged = tally.logged
    try:
        leaks = Leaks._from_answer(*check.run(repetition, new_progress()))
    except (_Unchecked, Error, MemoryError) as reason:
        verdict = str(reason)
    finally:
        sys.modules.pop(_FIXTURES, None)
    reports = repetition.reports
    failed = any(report.failed for report in reports) and tally.logged == logged
    if not reports or (failed and check.pad):
        # The padding may be to blame, and the test's outcome must not depend on refscope.
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        passed = all(report.passed for report in reports)
        return reports, verdict or ("it failed at first, with counts padded" if passed else "")
    teardown = _tear_down_wider_scopes(item, nextitem)
    if teardown.failed:
        reports[-1] = teardown
    if leaks is not None and leaks.failed:
        call = next(report for report in reports if report.when == "call")
        call.outcome, call.longrepr, verdict = "failed", str(leaks), LEAKING
    return reports, verdict
