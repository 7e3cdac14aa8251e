"""pytest --refscope, and the `refscope` marker: fail the tests that leak.

The operation that is checked is the test's whole protocol: setup, call and teardown. Its first run
is the one that pytest reports. Fixtures of wider scope stay up until the check is over.
"""

from __future__ import annotations

import contextlib
import types
import warnings
from collections.abc import Iterator
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from refscope._leaks import Check, Leaks, module_names, new_progress
from refscope._native import Error

_MARKER = (
    "refscope(enabled=True, *, warmup=0, calls=0, fail_on=None, ignore=(), pad=True): "
    "repeat this test and fail it if it leaks; refscope(False) exempts it from --refscope"
)
_PYTEST_MODULES = ("_pytest", "pluggy", "xdist", "execnet")
_CLEAN, _LEAKS = "clean", "leaks"
_MOST_LISTED = 10

# The values of the running test's wider fixtures. pytest holds them too, but what it keeps is not
# counted, and a pile inside a fixture must be. This is the shorter path.
fixture = types.SimpleNamespace()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("refscope", "leak checking")
    group.addoption(
        "--refscope", action="store_true", help="repeat every test, and fail those that leak"
    )
    group.addoption(
        "--refscope-fail-on",
        choices=["cycle"],
        help="fail even for cycles that the collector frees",
    )
    parser.addini("refscope_ignore", "modules whose growing data is not a leak", type="args")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", _MARKER)
    config.pluginmanager.register(_Checker(), "refscope-checker")


def _check_for(item: pytest.Item) -> Check | None:
    marker = item.get_closest_marker("refscope")
    if marker is None and not item.config.getoption("refscope"):
        return None

    def read(enabled: bool = True, *, ignore: Any = (), **settings: Any) -> Check | None:
        ignored = (*_PYTEST_MODULES, *item.config.getini("refscope_ignore"), *module_names(ignore))
        settings.setdefault("fail_on", item.config.getoption("refscope_fail_on"))
        return Check(ignore=ignored, lists_cycles=False, **settings) if enabled else None

    return read(*marker.args, **marker.kwargs) if marker else read()


class _Unchecked(Exception):
    """Ends a check, with the reason why the test cannot have one."""


class _Repetition:
    """Runs one test again and again, and undoes what each run adds to its item."""

    def __init__(self, item: pytest.Item, checker: _Checker) -> None:
        self.item, self.checker = item, checker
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
        information = getattr(self.item, "_fixtureinfo", None)
        for name, definitions in information.name2fixturedefs.items() if information else ():
            if definitions and definitions[-1].cached_result is not None:
                setattr(fixture, name, definitions[-1].cached_result[0])

    def _run_first(self) -> None:
        logged = self.checker.logged
        with self._leaving_no_trace():
            self.reports = self._run()
        if self.checker.logged != logged:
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


def _run_checked(
    repetition: _Repetition, check: Check, nextitem: pytest.Item | None
) -> tuple[list[pytest.TestReport], str]:
    """Returns the reports, and the verdict or the reason why there is none."""
    item, leaks, verdict = repetition.item, None, _CLEAN
    logged = repetition.checker.logged
    try:
        leaks = Leaks._from_answer(*check.run(repetition, new_progress()))
    except (_Unchecked, Error, MemoryError) as reason:
        verdict = str(reason)
    finally:
        vars(fixture).clear()
    reports = repetition.reports
    failed = any(report.failed for report in reports) and repetition.checker.logged == logged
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
        call.outcome, call.longrepr, verdict = "failed", str(leaks), _LEAKS
    return reports, verdict


class _Checker:
    """Under xdist, workers check and the controller counts: a verdict travels on a report."""

    def __init__(self) -> None:
        self.logged = 0
        self.verdicts: dict[str, str] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> Any:
        try:
            check = _check_for(item)
        except (TypeError, ValueError) as error:
            raise pytest.UsageError(f"{item.nodeid}: bad refscope marker: {error}") from None
        if check is None or item.config.getoption("setuponly", False):
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports, verdict = _run_checked(_Repetition(item, self), check, nextitem)
        vars(reports[-1])["refscope"] = verdict
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.logged += 1
        if verdict := getattr(report, "refscope", ""):
            self.verdicts[report.nodeid] = verdict

    def pytest_terminal_summary(self, terminalreporter: Any, config: pytest.Config) -> None:
        if not self.verdicts:
            return
        verdicts = list(self.verdicts.values())
        unchecked = [item for item in self.verdicts.items() if item[1] not in (_CLEAN, _LEAKS)]
        terminalreporter.section("refscope")
        terminalreporter.line(
            f"{verdicts.count(_CLEAN)} clean, {verdicts.count(_LEAKS)} leaking, "
            f"{len(unchecked)} not checked"
        )
        listed = unchecked if config.getoption("verbose") > 0 else unchecked[:_MOST_LISTED]
        for test, reason in listed:
            terminalreporter.line(f"not checked: {test}: {reason}")
        if len(listed) < len(unchecked):
            terminalreporter.line(f"… and {len(unchecked) - len(listed)} more, which -v lists")
