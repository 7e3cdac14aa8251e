"""run --at peak, run --every, and the hint that leads to them."""

import json
import os

import pytest
from services import count, mock_cgroup

from support import assert_refused, cli

PROGRAM = """
import os, sys, time
class Row:
    def __init__(self): self.payload = b"x" * 10_000
def grow(rows, steps, pause):
    for _ in range(steps):
        rows += [Row() for _ in range(500)]
        time.sleep(pause)
"""


@pytest.fixture
def run(tmp_path):
    def run_program(source, *options, **more):
        arguments = ["run", "-o", "a.snapshot", *options, "-c", PROGRAM + source]
        return cli(*arguments, cwd=tmp_path, **more)

    return run_program


def test_peak_finds_data_that_is_gone_by_the_end(run, tmp_path):
    result = run("grow([], 12, 0.02); grow([], 3, 0.02); sys.exit(3)", "--at", "peak")
    assert result.returncode == 3
    assert "at its peak after" in result.stderr
    assert "main thread → grow() local rows[*]" in result.stderr
    assert "--at peak" not in result.stderr
    assert 5400 <= count(tmp_path / "a.snapshot", "__main__.Row") <= 6000
    assert os.listdir(tmp_path) == ["a.snapshot"]


@pytest.mark.once
def test_the_peak_may_be_the_end(run, tmp_path):
    result = run("rows = []; grow(rows, 4, 0.02); rows += [Row(), Row()]", "--at", "peak")
    assert "at its peak" not in result.stderr
    assert count(tmp_path / "a.snapshot", "__main__.Row") == 2002


@pytest.mark.once
def test_a_later_high_outside_python_does_not_replace_the_peak(run, tmp_path):
    source = """grow([], 4, 0.05)
import mmap
outside = mmap.mmap(-1, 80_000_000, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
time.sleep(0.1)"""
    run(source, "--at", "peak")
    assert count(tmp_path / "a.snapshot", "__main__.Row") >= 1500


@pytest.mark.once
def test_the_hint(run):
    assert "'refscope run --at peak'" in run("grow([], 20, 0)").stderr
    assert "--at peak" not in run("rows = []; grow(rows, 20, 0)").stderr
    assert "--at peak" not in run("pass").stderr
    json.loads(run("grow([], 20, 0)", "--json").stderr)


GROW_FOR_THREE = """
def main(rows):
    while not os.path.exists("a-003.snapshot"): grow(rows, 1, 0.05)
"""


def test_every_saves_a_series_and_names_what_grew(run, tmp_path):
    result = run(GROW_FOR_THREE + "ROWS = []; main(ROWS)", "--every", 0.1, "--json")
    report = json.loads(result.stderr)
    files = [sample["file"] for sample in report["series"]]
    assert files[:2] + files[-1:] == ["a-001.snapshot", "a-002.snapshot", "a.snapshot"]
    assert sorted(files) == sorted(os.listdir(tmp_path))
    for sample in report["series"]:
        top = json.loads(cli("top", "--json", tmp_path / sample["file"]).stdout)
        assert (sample["objects"], sample["bytes"]) == (top["objects"], top["bytes"])
    assert report["diff"]["growth"][0]["path"] == "__main__.ROWS[*]"


@pytest.mark.once
def test_growth_stops_short_of_an_end_that_has_let_go(run):
    text = run(GROW_FOR_THREE + "main([])", "--every", 0.1).stderr
    assert "() local rows[*]" in text.partition("Over time")[2]


@pytest.mark.once
def test_a_run_shorter_than_its_interval(run):
    assert "try a shorter --every" in run("pass", "--every", 60).stderr
    assert json.loads(run("pass", "--every", 60, "--json").stderr)["diff"] is None


@pytest.mark.once
def test_a_refused_dump_is_mentioned_and_the_run_goes_on(run, tmp_path):
    mock_cgroup(tmp_path, 100_000_000, 99_000_000)
    environment = {**os.environ, "REFSCOPE_CGROUP_ROOT": str(tmp_path)}
    result = run("grow([], 2, 0.1)", "--at", "peak", env=environment)
    assert result.returncode == 0
    assert "What holds the memory" in result.stderr
    assert "a snapshot was missed: a dump needs" in result.stderr


def test_the_program_sees_no_more_than_usual(run):
    source = "print(sorted(sys.modules), len(sys._current_frames()))"
    assert run(source, "--every", 0.001).stdout == run(source).stdout
    assert run("(", "--every", 0.001).returncode == 1


@pytest.mark.once
def test_bad_options(run):
    assert_refused(run("", "--at", "noon"), "'end' or 'peak'")
    assert_refused(run("", "--every", "0"), "seconds above 0")
    assert_refused(run("", "--at", "peak", "--every", "1"), "not both")
    assert_refused(run("", "--every", "1", "-o", os.devnull), "regular file")
