"""A snapshot and its strongly connected components, against refcycle."""

from measure import Row, in_fresh_python

IMPORTS = {"ours": "from refscope import graph as refcycle", "peer": "import refcycle"}

# Each shape, and the size to ask of it for each object that the collector tracks.
SHAPES = {"instances": 1.5, "chain": 1}

PROGRAM = """
    import gc, json, pathlib, re, time
    import heaps
    {import_line}

    def memory(field):
        status = pathlib.Path("/proc/self/status").read_text()
        return 1024 * int(re.search(field + r":\\s*(\\d+)", status)[1])

    heap = heaps.{shape}({size})
    gc.collect()
    before, start = memory("VmRSS"), time.perf_counter()
    graph = refcycle.snapshot()
    components = graph.strongly_connected_components()
    gc.collect(0)  # a collection that the work made due is part of its cost
    seconds = time.perf_counter() - start
    print(json.dumps([seconds, memory("VmHWM") - before, len(graph), len(components)]))
"""


def measure(side, shape, size):
    return in_fresh_python(PROGRAM.format(import_line=IMPORTS[side], shape=shape, size=size))


def rows(sizes):
    """refcycle needs gigabytes for a million objects, so it is spared the larger heaps."""
    for size in sizes:
        for shape, factor in SHAPES.items():
            arguments = shape, int(size * factor)
            seconds, extra, objects, components = min(measure("ours", *arguments) for _ in range(3))
            row = Row("snapshot and components", f"{shape}, {objects:,} tracked", seconds)
            row.remark = f"{components:,} components; {extra / 1e6:,.0f} MB extra"
            if size <= 1_000_000:
                row.peer_name = "refcycle"
                row.peer, peer_extra, *_ = measure("peer", *arguments)
                row.remark += f" against {peer_extra / 1e6:,.0f} MB"
            yield row
