"""A whole leak check: from the command line, and in a process with a large heap."""

from measure import REFSCOPE, Row, in_fresh_python, time_command

SETUP = "import ctypes, json; kept = []; target = object(); take = ctypes.pythonapi.Py_IncRef"
STATEMENTS = {
    "clean": "json.dumps({'key': [1, 2]})",
    "retained": "kept.append({})",
    "leaked reference, with blame": "take(ctypes.py_object(target))",
    "orphan, with blame": "take(ctypes.py_object([]))",
}
LARGEST_HEAP = 1_000_000


def rows(sizes):
    for case, statement in STATEMENTS.items():
        command = [REFSCOPE, "leaks", "-s", SETUP, statement]
        yield Row("refscope leaks", case, time_command(command, check=False))
    for size in (size for size in sizes if size <= LARGEST_HEAP):
        seconds = in_fresh_python(f"""
            import heaps, measure, refscope
            heap = heaps.records({size})
            print(measure.best_time(lambda: refscope.find_leaks(lambda: sorted("abc"))))
        """)
        yield Row("find_leaks", f"clean, beside {size:,} objects", seconds)
