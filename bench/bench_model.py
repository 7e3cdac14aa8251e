"""`refscope model` with its trace on, beside CPython running the same file with no trace."""

import sys
import tempfile
from pathlib import Path

from measure import REFSCOPE, Row, time_command

# CPython needs gigabytes to compile a longer file.
MOST_FOR_CPYTHON = 1_000_000

# Twenty statements that leave one garbage cycle behind.
ROUND = """\
a{n} = []
b = []
s = 'text'
a{n}.append(s)
a{n}.append(b)
b.append(a{n})
c = a{n}
b.append('item')
b.pop()
t = (s, b, 2.5)
d = {{'key': t}}
d['other'] = c
e = d['key']
del d
del t
del e
c = []
c.append(b)
c.clear()
del a{n}
"""


def write_program(path, statements):
    with path.open("w") as file:
        file.write("import gc\n")
        for index in range(statements // ROUND.count("\n")):
            file.write(ROUND.format(n=index % 100))
            file.write("gc.collect(0)\n" * (index % 100 == 99))


def rows(sizes):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.py")
        for size in sizes:
            write_program(path, size)
            row = Row(
                "model, traced", f"{size:,} statements", time_command([REFSCOPE, "model", path])
            )
            row.remark = f"{row.ours / size * 1e9:.0f} ns a statement"
            if size <= MOST_FOR_CPYTHON:
                row.peer_name = "CPython, untraced"
                row.peer = time_command([sys.executable, path], repeats=2)
            yield row
