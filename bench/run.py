"""Runs the benchmarks, each beside its peer, and prints a Markdown table.

A benchmark is a file bench_NAME.py with a generator `rows(sizes)` of `measure.Row`.
"""

import argparse
import importlib
from pathlib import Path


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e3), ("µs", 1e6)):
        if seconds * scale >= 1:
            return f"{seconds * scale:,.3g} {unit}".replace("1e+03", "1,000")
    return f"{seconds * 1e9:.0f} ns"


def cells(row):
    peer = ratio = ""
    if row.peer is not None:
        peer = f"{row.peer_name} {duration(row.peer)}"
        ratio = f"{row.peer / row.ours:,.1f}"
    return row.job, row.case, duration(row.ours), peer, ratio, row.remark


def main():
    known = sorted(
        path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
    )
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=known, default=known)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 1_000_000, 10_000_000])
    arguments = parser.parse_args()
    print("| Job | Case | refscope | Peer | Times faster | Remark |\n|---|---|--:|--:|--:|---|")
    for name in arguments.only:
        for row in importlib.import_module(f"bench_{name}").rows(arguments.sizes):
            print("|", " | ".join(cells(row)), "|", flush=True)


if __name__ == "__main__":
    main()
