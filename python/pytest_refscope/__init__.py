"""pytest --refscope, and the `refscope` marker: fail the tests that leak.

pytest loads this in every run, so it imports refscope only once a test is to be checked.
"""

from __future__ import annotations

import sys
from typing import Any

import pytest

# A verdict is one of these, or else the reason why the test was not checked.
CLEAN, LEAKING = "clean", "leaking"

_MARKER = (
    "refscope(enabled=True, *, warmup=0, calls=0, fail_on=None, ignore=(), pad=True): "
    "repeat this test and fail it if it leaks; refscope(False) exempts it from --refscope"
)
_MOST_LISTED = 10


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
    config.pluginmanager.register(Tally(), "refscope-tally")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    is_wanted = item.config.getoption("refscope") or item.get_closest_marker("refscope")
    if not is_wanted or item.config.getoption("setuponly", False):
        return None
    from refscope._pytest_check import run_checked, settings_for

    check = settings_for(item)
    if check is None:
        return None
    tally: Any = item.config.pluginmanager.get_plugin("refscope-tally")
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    reports, verdict = run_checked(item, nextitem, check, tally)
    vars(reports[-1])["refscope"] = verdict
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


class Tally:
    """Under xdist, workers check and the controller counts: a verdict travels on a report."""

    def __init__(self) -> None:
        self.logged = 0
        self.verdicts: dict[str, str] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.logged += 1
        if verdict := getattr(report, "refscope", ""):
            self.verdicts[report.nodeid] = verdict

    def pytest_terminal_summary(self, terminalreporter: Any, config: pytest.Config) -> None:
        if not self.verdicts:
            return
        verdicts = list(self.verdicts.values())
        unchecked = [item for item in self.verdicts.items() if item[1] not in (CLEAN, LEAKING)]
        terminalreporter.section("refscope")
        terminalreporter.line(
            f"{verdicts.count(CLEAN)} clean, {verdicts.count(LEAKING)} leaking, "
            f"{len(unchecked)} not checked"
        )
        if sys.version_info >= (3, 12) and CLEAN in verdicts:
            terminalreporter.line("References to immortal objects cannot be checked.")
        listed = unchecked if config.getoption("verbose") > 0 else unchecked[:_MOST_LISTED]
        for test, reason in listed:
            terminalreporter.line(f"not checked: {test}: {reason}")
        if len(listed) < len(unchecked):
            terminalreporter.line(f"… and {len(unchecked) - len(listed)} more, which -v lists")
