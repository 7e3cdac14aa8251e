"""An export, opened by the loader and workers that Chromium's own Memory panel uses."""

import json

import pytest
from browser import Page

from support import cli, cli_json

pytestmark = pytest.mark.once

LOAD = """async (text) => {
    const { HeapSnapshotModel: Model, HeapSnapshotProxy: Proxy } =
        await import("./models/heap_snapshot/heap_snapshot.js");
    const problems = [];
    const worker = new Proxy.HeapSnapshotWorkerProxy(() => {}, { error: (e) => problems.push(e) });
    const snapshot = await new Promise(async (resolve, reject) => {
        const loader = worker.createLoader(1, resolve);
        await loader.write(text);
        await loader.close().catch(reject);
    });
    const filter = new Model.NodeFilter();
    const first = async (provider, field) => {
        await provider.sortAndRewind(new Model.ComparatorConfig(field, true, field, true));
        return (await provider.serializeItemsRange(0, 20)).items;
    };
    const classes = await snapshot.aggregatesWithFilter(filter);
    globalThis.instances = (name) => {
        const key = Object.keys(classes).find((key) => classes[key].name === name);
        return first(snapshot.createNodesProviderForClass(key, filter), "id");
    };
    globalThis.retainers = (at) => first(snapshot.createRetainingEdgesProvider(at), "distance");
    const rows = Object.values(classes).map((row) => [row.name, [row.count, row.self, row.maxRet]]);
    return { problems, total: snapshot.totalSize, classes: Object.fromEntries(rows) };
}"""


def load(browser, snapshot, tmp_path):
    path = tmp_path / "heap.heapsnapshot"
    assert cli("export", snapshot, "-o", path).returncode == 0
    page = Page(browser, "devtools://devtools/bundled/js_app.html")
    loaded = page.evaluate(f"({LOAD})({json.dumps(path.read_text())})")
    assert loaded["problems"] == []
    return page, loaded


def retainers(page, node):
    edges = page.evaluate(f"retainers({node['nodeIndex']})")
    return {(edge["name"], edge["node"]["name"]): edge["node"] for edge in edges}


def test_counts_sizes_and_retainers(browser, shop, tmp_path):
    page, loaded = load(browser, shop, tmp_path)
    top = cli_json("top", shop)
    assert loaded["total"] == top["bytes"]
    types = {row["type"]: row for row in top["types"]}
    for name in ("str", "dict", "tuple", "bytearray", "__main__.Session", "__main__.Catalogue"):
        assert loaded["classes"][name][:2] == [types[name]["count"], types[name]["bytes"]]
    assert loaded["classes"]["Function"][0] == types["function"]["count"]
    for name in ("__main__.Session", "__main__.Catalogue"):
        assert loaded["classes"][name][2] == types[name]["retained"]

    holders = retainers(page, page.evaluate("instances('__main__.Session')")[0])
    assert set(holders) == {("__self__", "method"), ("[*]", "dict")}
    [globals_dict] = retainers(page, holders["[*]", "dict"]).items()
    assert globals_dict[0] == ("SESSIONS_BY_USER", "dict")
    assert ("__dict__", "module __main__") in retainers(page, globals_dict[1])


def test_a_hostile_name_stays_text(browser, hostile, tmp_path):
    name, snapshot = hostile
    assert load(browser, snapshot, tmp_path)[1]["classes"][name][0] == 4


def test_an_object_too_large_for_32_bits(browser, snapshot_of, tmp_path):
    snapshot = snapshot_of("-c", "untouched = bytes(4_400_000_000)")
    loaded = load(browser, snapshot, tmp_path)[1]
    assert loaded["total"] == cli_json("top", snapshot)["bytes"]
    assert loaded["classes"]["bytes"][2] > 4_400_000_000
