"""refscope export, read back by Graphviz, networkx and refcycle."""

# ruff: noqa: RUF001 - pictures write counts with a multiplication sign

import json
import os
import re
import stat
from xml.etree import ElementTree

import networkx
import pytest
import refcycle

import refscope
from support import ROOT, assert_refused, cli, cli_json, need, run

pytestmark = pytest.mark.once


def export(snapshot, path, *arguments):
    if path.suffix not in (".json", ".heapsnapshot"):
        need("dot")
    result = cli("export", snapshot, *arguments, "-o", path)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    return path


def arrows(dot_file):
    """Each arrow as Graphviz understands it: the tail's first line, the label, the head's."""
    result = run("dot", "-Tjson0", dot_file)
    assert (result.returncode, result.stderr) == (0, "")
    graph = json.loads(result.stdout)
    titles = {box["_gvid"]: box["label"].split("\\n")[0] for box in graph["objects"]}
    return {
        (titles[edge["tail"]], edge["label"].strip(), titles[edge["head"]])
        for edge in graph.get("edges", [])
    }


def texts_in(svg):
    return [text.text.strip() for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_holders_are_drawn_once_for_each_shape(shop, tmp_path):
    assert arrows(export(shop, tmp_path / "a.dot", "Session")) == {
        ("module __main__", ".SUBSCRIBERS", "list"),
        ("list", "[*]", "method"),
        ("method", ".__self__ ×300", "300 __main__.Session"),
        ("module __main__", ".SESSIONS_BY_USER", "dict"),
        ("dict", "[*] ×300", "300 __main__.Session"),
    }


def test_cycles_are_drawn_without_a_target(shop, tmp_path):
    assert arrows(export(shop, tmp_path / "a.dot", "-n", "1")) == {
        ("ValueError", ".__traceback__", "traceback"),
        ("traceback", ".tb_frame", "frame import_prices()"),
        ("frame import_prices()", "local failure", "ValueError"),
        ("ValueError", "leads to", "1 bytearray"),
    }


def test_every_arrow_keeps_its_label_when_laid_out(shop, tmp_path):
    texts = texts_in(export(shop, tmp_path / "a.svg").read_text())
    assert {label for _, label, _ in arrows(export(shop, tmp_path / "a.dot"))} <= set(texts)


def test_what_is_left_out_is_counted(shop, tmp_path):
    holders = len(cli_json("why", shop, "tuple")["holders"])
    drawn = arrows(export(shop, tmp_path / "a.dot", "tuple", "-n", "3"))
    assert f"… and {holders - 3:,} more holders" in {tail for tail, _, _ in drawn}


def test_long_chains_and_loops_fold(snapshot_of, tmp_path):
    source = """if True:
        class Link:
            def __init__(self, next): self.next = next
        class End: pass
        last = ring = Link(None)
        for _ in range(99_999): ring = Link(ring)
        last.next = ring
        first = zigzag = []
        for _ in range(50_000): zigzag = [Link(zigzag)]
        first += [zigzag, End()]
        del first, last
    """
    snapshot = snapshot_of("-c", source)
    texts = texts_in(export(snapshot, tmp_path / "a.svg", "-n", "2").read_text())
    assert {"a chain of 99,999", "99,986 more objects"} <= set(texts)
    assert len(texts) < 70
    assert len(arrows(export(snapshot, tmp_path / "a.dot", "End"))) < 20


def test_reasons_that_are_no_object(snapshot_of, tmp_path):
    source = """if True:
        import ctypes, gc
        gc.disable()
        class Lost: pass
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(Lost()))
        ctypes.pythonapi.Py_IncRef(ctypes.py_object([Lost()]))
        loop = Lost(); loop.me = loop; del loop
    """
    assert arrows(export(snapshot_of("-c", source), tmp_path / "a.dot", "Lost")) == {
        ("held from C", "×1", "3 __main__.Lost"),
        ("held from C", "", "list"),
        ("list", "[0] ×1", "3 __main__.Lost"),
        ("garbage", "×1", "3 __main__.Lost"),
    }


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF")])
def test_images(shop, tmp_path, name, start):
    path = export(shop, tmp_path / name, "Catalogue")
    assert path.read_bytes().startswith(start)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_the_whole_heap_as_json_agrees_with_the_analyses(hostile, tmp_path):
    name, snapshot = hostile
    data = json.loads(export(snapshot, tmp_path / "a.json").read_text())
    rows = data["vertices"]
    counted = [row for row in rows if row["kind"] in ("object", "garbage")]
    top = cli_json("top", snapshot)
    assert (len(counted), sum(row["bytes"] for row in counted)) == (top["objects"], top["bytes"])
    instances = [row for row in counted if row["type"] == name]
    assert sorted(row["kind"] for row in instances) == ["garbage", "object", "object", "object"]

    owned = [(e["tail"], e["head"]) for e in data["edges"] if e["strength"] == "owned"]
    graph = networkx.MultiDiGraph(owned)
    assert all(graph.in_degree(row["id"]) == row["refcount"] for row in instances)


def test_refcycle_reads_the_json_of_a_target(shop, tmp_path):
    graph = refcycle.AnnotatedGraph.import_json(export(shop, tmp_path / "a.json", "Session"))
    [target] = graph.find_by(lambda vertex: vertex.annotation == "300 __main__.Session")
    assert sorted(vertex.annotation for vertex in graph.parents(target)) == ["dict", "method"]


def test_a_hostile_name_stays_text(hostile, tmp_path):
    name, snapshot = hostile
    shown = name.replace("\n", "\\n")
    assert f"4 {shown}" in texts_in(export(snapshot, tmp_path / "a.svg", name).read_text())
    assert shown in texts_in(export(snapshot, tmp_path / "a.svg").read_text())
    for file in ("a.json", "a.heapsnapshot"):
        text = export(snapshot, tmp_path / file).read_text()
        assert "<" not in text
        assert json.dumps(name) in json.dumps(json.loads(text))


def test_results_draw_themselves_in_jupyter(hostile, monkeypatch):
    need("dot")
    name, path = hostile
    snapshot = refscope.load(path)
    for result in snapshot.why(name), snapshot.cycles():
        page = ElementTree.fromstring(f"<div>{result._repr_html_()}</div>")
        assert [re.sub("{.*}", "", child.tag) for child in page] == ["pre", "svg"]
        assert page[0].text.strip() == str(result)
        assert name.replace("\n", "\\n") in "".join(page[1].itertext())
    assert "<svg" not in snapshot.top()._repr_html_()
    monkeypatch.setenv("PATH", "")
    assert snapshot.why(name)._repr_html_().endswith("</pre>")


def test_without_graphviz(shop, tmp_path):
    environment = {"PATH": str(tmp_path)}
    refused = cli("export", shop, "-o", tmp_path / "a.svg", env=environment)
    assert_refused(refused, "install the graphviz package, or write a .dot file")
    assert cli("export", shop, "-o", tmp_path / "a.dot", env=environment).returncode == 0
    assert os.listdir(tmp_path) == ["a.dot"]


def test_a_refusal_leaves_an_older_file_alone(shop, tmp_path):
    for name in ("a.dot", "a.heapsnapshot"):
        (tmp_path / name).write_text("older")
    (tmp_path / "full.json").symlink_to("/dev/full")
    for arguments, cause in [
        ([shop], "export needs -o FILE"),
        ([shop, "-o", "a.gif"], "ending in .dot"),
        ([shop, "-o", "missing/a.dot"], "cannot write missing/a.dot"),
        ([shop, "-o", "full.json"], "No space left"),
        ([shop, "Sesion", "-o", "a.dot"], "did you mean __main__.Session"),
        ([shop, "Session", "-o", "a.heapsnapshot"], "holds the whole heap"),
        (["a.dot", "-o", "a.dot"], "not a refscope snapshot"),
    ]:
        assert_refused(cli("export", *arguments, cwd=tmp_path), cause)
    assert [path.read_text() for path in tmp_path.glob("a.*")] == ["older", "older"]


def test_the_documented_checksum_is_the_files(shop):
    page = (ROOT / "docs/file-format.md").read_text()
    documented = {}
    exec(re.search("```python\n(.*?)```", page, re.S)[1], documented)
    content = shop.read_bytes()
    assert documented["checksum"](content[:-8]) == int.from_bytes(content[-8:], "little")
