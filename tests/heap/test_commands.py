"""The commands that read a snapshot: their JSON, their errors, and their agreement with Python."""

import dataclasses
import os
import pty
import subprocess

import pytest

import refscope
from support import REFSCOPE, ROOT, assert_refused, cli, cli_json


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.snapshot"
    assert cli("run", "-o", path, ROOT / "examples/shop.py").returncode == 0
    return path


@pytest.mark.parametrize(
    "question",
    [["report"], ["top"], ["cycles"], ["audit"], ["why", "Session"]],
    ids=lambda words: words[0],
)
def test_python_and_command_line_agree(shop, question):
    name, *target = question
    result = getattr(refscope.load(shop), name)(*target)
    assert f"{result}\n" == cli(name, shop, *target).stdout
    fields = {key: value for key, value in dataclasses.asdict(result).items() if key[0] != "_"}
    assert fields == cli_json(name, shop, *target)


def test_top_adds_up(shop):
    top = cli_json("top", shop)
    assert sum(row["count"] for row in top["types"]) == top["objects"]
    assert sum(row["bytes"] for row in top["types"]) == top["bytes"]
    rows = {row["type"]: row for row in top["types"]}
    assert rows["__main__.Session"]["count"] == 300
    for name in ("__main__.Session", "__main__.Catalogue", "list", "tuple"):
        assert (
            rows[name]["bytes"] < rows[name]["retained"] <= cli_json("why", shop, name)["retained"]
        )


def test_short_lists_say_what_they_left_out(shop):
    count = len(cli_json("top", shop)["types"])
    assert f"… and {count - 3} more types" in cli("top", shop, "-n", 3).stdout
    assert cli_json("top", shop, "-n", 3)["omitted"] == count - 3
    assert "more types" not in cli("top", shop, "-n", 0).stdout


def test_file_stays_within_its_bound(shop):
    top = cli_json("top", shop)
    assert shop.stat().st_size <= 24 * top["objects"] + 8 * top["references"]


def test_refs_and_why_take_an_address(shop):
    address = cli_json("audit", shop)["mismatches"][0]["address"]
    refs = cli_json("refs", shop, address)
    owned = [each for each in refs["referrers"] if each["strength"] == "owned"]
    assert refs["refcount"] == len(owned) + refs["unexplained"]
    assert f"({refs['unexplained']:,} held from C)" in cli("refs", shop, address).stdout
    assert "held from C" in [holder["path"] for holder in cli_json("why", shop, address)["holders"]]


def test_snapshot_does_not_differ_from_itself(shop):
    assert cli_json("diff", shop, shop) == {
        "objects": 0,
        "bytes": 0,
        "growth": [],
        "types": [],
        "omitted": 0,
    }


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: b"print('hello')\n", "not a"),
        (lambda data: data[: len(data) // 2], "cut off"),
        (flipped, "damaged"),
        (lambda data: data[:8] + b"\x63" + data[9:], "format 99"),
    ],
)
def test_damaged_file_is_refused(shop, tmp_path, damage, cause):
    (tmp_path / "s").write_bytes(damage(shop.read_bytes()))
    assert_refused(cli("top", "s", cwd=tmp_path), cause)
    with pytest.raises(refscope.Error, match=cause):
        refscope.load(tmp_path / "s")


def test_missing_file_is_refused(tmp_path):
    assert_refused(cli("report", tmp_path / "a\nb"), "a\\nb: No such file")
    with pytest.raises(FileNotFoundError):
        refscope.load(tmp_path / "none")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["why", "SNAP", "sesion"], "did you mean __main__.Session?"),
        (["why", "SNAP", "shop.Session"], "did you mean __main__.Session"),
        (["why", "SNAP", "Qqqqqqqq"], "no type is called 'Qqqqqqqq'"),
        (["why", "SNAP", ""], "no type is called ''"),
        (["why", "SNAP", "0x10"], "no object at 0x10"),
        (["refs", "SNAP", "12"], "not an address"),
        (["why", "SNAP"], "usage: refscope why"),
        (["top", "SNAP", "extra"], "unexpected argument 'extra'"),
        (["top", "SNAP", "--jsno"], "unknown option --jsno"),
        (["top", "SNAP", "-n"], "needs a value"),
        (["top", "SNAP", "-n", "-1"], "whole number"),
        (["tpo"], "unknown command 'tpo'"),
    ],
)
def test_bad_request_is_refused(shop, arguments, cause):
    assert_refused(cli(*[shop if word == "SNAP" else word for word in arguments]), cause)


@pytest.mark.parametrize(("no_color", "styled"), [("", True), ("1", False)])
def test_colour_only_on_a_willing_terminal(shop, no_color, styled):
    assert "\x1b" not in cli("top", shop).stdout
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([REFSCOPE, "top", shop, "-n", "1"], stdout=theirs, env=environment, check=True)
    os.close(theirs)
    shown = b""
    while b"more types" not in shown:
        shown += os.read(ours, 4096)
    assert (b"\x1b[1m" in shown) == styled
    os.close(ours)
