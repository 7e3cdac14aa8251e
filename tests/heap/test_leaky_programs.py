"""One `refscope run` explains each program in leaky/, whose comments say what it must report."""

import re
from pathlib import Path

import pytest

from support import ROOT, cli

PROGRAMS = sorted(Path(__file__).with_name("leaky").glob("*.py"))


def first_finding(report):
    """The entry or cycle with the largest share, with its indented lines."""
    findings = re.findall(r"^( *[\d.]+ .?B +(\d+)%.*\n(?: {19}.*\n)*)", report, re.MULTILINE)
    return max(findings, key=lambda finding: int(finding[1]))[0]


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_largest_finding_is_the_leak(program, tmp_path):
    result = cli("run", "-o", tmp_path / "s", program)
    assert result.returncode == 0, result.stderr
    report = result.stderr[result.stderr.index(" objects, ") :]
    for expected in re.findall(r"^# expect: (.*)", program.read_text(), re.MULTILINE):
        assert expected in first_finding(report), report
    assert report.count("\n") <= 30


def test_readme_shows_what_the_example_reports(tmp_path):
    report = cli("run", "-o", tmp_path / "s", ROOT / "examples/shop.py").stderr
    shown = re.findall(r"^ {19}(\S.*)", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert shown
    assert [line for line in shown if line not in report] == []
