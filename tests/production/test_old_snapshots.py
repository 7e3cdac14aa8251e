"""Every release must open the snapshots of every earlier one. Never remake a fixture: add one.

format-1.snapshot is of this program, under CPython 3.11 with -S, its source paths made relative:

    import gc
    gc.disable()
    class Session:
        def __init__(self): self.buffer = bytes(10_000)
    class Ring:
        def __init__(self): self.itself = self
    SESSIONS = [Session() for _ in range(100)]
    Ring()
"""

import json

import pytest

import refscope
from support import ROOT, cli, cli_json

pytestmark = pytest.mark.once

SNAPSHOT = ROOT / "tests/fixtures/format-1.snapshot"
A_SESSION = "0x7f3a5c4244d0"


def test_every_command_opens_it(tmp_path):
    report = cli_json("report", SNAPSHOT)
    assert report["entries"][0]["type"] == "__main__.Session"
    assert cli_json("audit", SNAPSHOT)["objects"] > 0
    assert cli_json("diff", SNAPSHOT, SNAPSHOT)["growth"] == []
    counts = {row["type"]: row["count"] for row in cli_json("top", SNAPSHOT)["types"]}
    assert (counts["__main__.Session"], counts["__main__.Ring"]) == (100, 1)
    [holder] = cli_json("why", SNAPSHOT, "Session")["holders"]
    assert (holder["path"], holder["count"]) == ("__main__.SESSIONS[*]", 100)
    assert any(
        cycle["garbage"] and "Ring.itself" in cycle["path"]
        for cycle in cli_json("cycles", SNAPSHOT)["cycles"]
    )
    assert "__main__.Session" in cli("refs", SNAPSHOT, A_SESSION).stdout

    assert cli("report", SNAPSHOT, "--html", tmp_path / "a.html").returncode == 0
    assert cli("export", SNAPSHOT, "Session", "-o", tmp_path / "a.dot").returncode == 0
    assert cli("export", SNAPSHOT, "-o", tmp_path / "a.heapsnapshot").returncode == 0
    assert "SESSIONS" in (tmp_path / "a.dot").read_text()
    assert json.loads((tmp_path / "a.heapsnapshot").read_text())["nodes"]


def test_python_opens_it():
    assert refscope.load(SNAPSHOT).why("Session").objects == 100
