"""refscope trace: objects caught at birth, in a program that behaves as it does alone."""

import json
import os
import pty
import py_compile
import select
import signal
import subprocess
import sys
import textwrap

import pytest

from support import REFSCOPE, assert_refused, cli, run

QUESTION = "import sys\nprint(sys.getrefcount(11111111))\n"
BORROWED = sys.version_info >= (3, 15)  # the constant is loaded without a reference


@pytest.fixture
def traced(tmp_path):
    """Returns the result and the JSON of tracing a script."""

    def trace_source(source, *options, status=0, **run_options):
        script, output = tmp_path / "script.py", tmp_path / "trace.json"
        script.write_text(textwrap.dedent(source))
        result = cli("trace", "--json", "-o", output, *options, script, **run_options)
        assert result.returncode == status, result.stderr
        return result, json.loads(output.read_text())

    return trace_source


def assert_whole_life(events):
    assert (events[0]["kind"], events[0]["refcount"]) == ("new", 1)
    assert (events[-1]["freed"], events[-1]["refcount"]) == (True, 0)
    count = 0
    for event in events:
        count += event["delta"]
        assert event["refcount"] == count


def births(trace):
    return [event["line"] for event in trace["events"] if event["kind"] == "new"]


@pytest.mark.parametrize("way", ["perf", "ptrace"])
def test_a_script_keeps_the_parsers_reference(traced, way):
    environment = {**os.environ, "REFSCOPE_WATCH": way}
    if "cannot set" in cli("trace", "--type", "Absent", "-c", "", env=environment).stderr:
        pytest.skip(f"this host forbids {way}")
    result, trace = traced(QUESTION, "--value", "11111111", env=environment)
    events = trace["events"]
    assert result.stdout == f"{3 - BORROWED}\n"
    assert trace["method"].startswith(way)
    assert_whole_life(events)
    functions = [[site["function"] for site in event["native"]] for event in events]
    assert "_PyArena_AddPyObject" in functions[1]
    assert "_PyArena_Free" in functions[-1]
    assert [event["phase"] for event in (events[0], events[-2])] == ["compiling", "running"]
    if not BORROWED:
        (load,) = [event for event in events if event["instruction"] == "LOAD_CONST"]
        assert (load["line"], load["function"], load["refcount"]) == (2, "<module>", 3)


@pytest.mark.parametrize("statement", ["x = 11111111", "x = y = [(11111111)]", "x = -(-11111111)"])
def test_the_constant_that_runs_is_shown_and_not_the_parsers_drafts(traced, statement):
    _, trace = traced(f"{statement}\nfor n in range(100_000): pass\n", "--value", "11111111")
    assert {(event["id"], event["line"]) for event in trace["events"]} >= {(1, None), (1, 1)}
    assert len(trace["objects"]) == 1
    assert trace["drafts"] > 0
    assert_whole_life(trace["events"])


def test_a_constant_is_followed_through_marshal(traced):
    source = f"""\
        import marshal
        data = marshal.dumps(compile({QUESTION!r}, "<pyshell>", "exec"))
        exec(marshal.loads(data))
        """
    result, trace = traced(source, "--value", "11111111")
    assert result.stdout == f"{2 - BORROWED}\n"
    born = [(event["id"], event["phase"]) for event in trace["events"] if event["kind"] == "new"]
    assert born == [(1, "compiling"), (2, "loading a .pyc")]


def test_a_pyc_does_not(tmp_path):
    (tmp_path / "question.py").write_text(QUESTION)
    py_compile.compile(tmp_path / "question.py")
    result = cli("trace", "--value", "11111111", "-c", "import question", cwd=tmp_path)
    assert result.stdout == f"{2 - BORROWED}\n"
    lines = result.stderr.splitlines()
    changes = [] if BORROWED else ["  incref int#1 -> 2", "  decref int#1 -> 1"]
    expected = ["  new int#1 -> 1   ", *changes, "  decref int#1 -> 0", "  freed int#1"]
    assert [line[:19] for line in lines[:-1]] == expected
    assert "loading a .pyc" in lines[0]
    assert BORROWED or "running  question.py:2 in <module>  LOAD_CONST" in lines[1]
    assert lines[-1] == f"int#1: {2 + len(changes)} events from birth; freed"


def test_the_prompt_shows_each_statements_events():
    def converse(*command):
        terminal, other_end = pty.openpty()
        streams = {"stdin": other_end, "stdout": other_end, "stderr": other_end}
        environment = {**os.environ, "TERM": "dumb", "PYTHON_BASIC_REPL": "1", "HOME": "/absent"}
        process = subprocess.Popen(command, env=environment, **streams)
        os.close(other_end)
        try:
            os.write(terminal, QUESTION.encode() + b"x = sys.getrefcount(11111111)\n")
            text = b""
            while text.count(b">>> ") < 4 and select.select([terminal], [], [], 60)[0]:
                text += os.read(terminal, 65536)
            return text.decode().replace(">>> ", "").splitlines()
        finally:
            process.kill()
            process.wait()
            os.close(terminal)

    answer = str(3 - BORROWED)
    assert answer in converse(sys.executable, "-q")
    lines = converse(REFSCOPE, "trace", "--value", "11111111")
    assert answer in lines
    assert {"  freed int#1", "  freed int#2"} <= set(lines)
    assert all("  compiling  " in line for line in lines if line.startswith("  new"))


@pytest.mark.parametrize(
    ("literal", "near_miss", "expression"),
    [
        ("-(2**70)", "2**seventy", "-(2**seventy)"),
        ("35.0", "seventy / 4", "seventy / 2"),
        ("'é70 and more'", "f'é{seventy} and mord'", "'é%d and more' % seventy"),
        ("b'70 bytes'", "b'%d bytez' % seventy", "b'%d bytes' % seventy"),
    ],
)
def test_values_that_are_computed(traced, literal, near_miss, expression):
    source = f"seventy = 70\nfor _ in range(3): x = {near_miss}\nx = [{expression}] * 2\ndel x\n"
    _, trace = traced(source, f"--value={literal}")
    assert births(trace) == [3]
    assert max(event["refcount"] for event in trace["events"]) == 3
    assert_whole_life(trace["events"])


INSTANCES = """\
    class Outer:
        class Session:
            def __init__(self): self.itself = None
    class Decoy:
        pass
    first = Outer.Session(); Decoy()
    Outer.Session(); Decoy()
    kept = [Outer.Session() for _ in range(5)]
    """


def test_the_nth_instance_of_a_class_that_does_not_exist_yet(traced):
    _, trace = traced(INSTANCES, "--type", "Outer.Session", "--nth", "2")
    assert births(trace) == [7]
    assert [each["type"] for each in trace["objects"]] == ["__main__.Outer.Session"]
    assert "Outer.Session.__init__" in {event["function"] for event in trace["events"]} or (
        sys.version_info >= (3, 14)  # which borrows self
    )
    assert_whole_life(trace["events"])


def test_all_instances_as_far_as_watchpoints_go(traced):
    _, trace = traced(INSTANCES, "--type", "Session", "--all")
    assert births(trace) == [6, 7, 8, 8, 8]
    assert trace["unwatched"] == 2
    for each in trace["objects"]:
        assert_whole_life([event for event in trace["events"] if event["id"] == each["id"]])
    assert trace["events"][-1]["phase"] == "exiting"


@pytest.mark.parametrize(
    ("name", "expression"), [("list", "[n]"), ("dict", "{n: n}"), ("tuple", "(n, n)")]
)
def test_types_with_free_lists(name, expression):
    def total(repeats):
        source = f"for n in range({repeats}): {expression}"
        note = cli("trace", "--type", name, "--nth", 10**9, "-c", source).stderr
        return int(note.split()[-1].replace(",", ""))

    assert total(30) - total(20) == 10


def test_deep_nesting_dies_safely_while_lists_are_hunted():
    source = "x = None\nfor _ in range(200_000): x = [x]\ndel x"
    assert cli("trace", "--type", "list", "--nth", 10**9, "-c", source).returncode == 0


def test_it_gets_on_with_tracemalloc_signals_and_children(traced):
    source = """\
        import os, signal, tracemalloc
        signal.signal(signal.SIGTRAP, lambda *_: print("trap"))
        tracemalloc.start()
        class Late: pass
        late = Late()
        assert tracemalloc.get_object_traceback(repr(late))
        tracemalloc.stop()
        if os.fork() == 0:
            raise SystemExit(len([late] * 77))
        os.wait()
        signal.raise_signal(signal.SIGTRAP)
        raise SystemExit(7)
        """
    result, trace = traced(source, "--type", "Late", status=7)
    assert (result.stdout, result.stderr) == ("trap\n", "")
    assert births(trace) == [5]
    assert max(event["refcount"] for event in trace["events"]) < 77
    assert_whole_life(trace["events"])


@pytest.mark.once
@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("os._exit(5)", 5),
        ("os.execlp('sh', 'sh', '-c', 'exit 6')", 6),
        ("os.abort()", -signal.SIGABRT),
        ("os.kill(os.getpid(), 15)", -signal.SIGTERM),
        ("faulthandler.enable(); faulthandler._sigsegv()", -signal.SIGSEGV),
        ("os.chdir('/'); raise KeyboardInterrupt", -signal.SIGINT),
    ],
)
def test_the_trace_survives_any_ending(traced, ending, status):
    source = f"import faulthandler, os\nclass Late: pass\nheld = [Late()] * 3\n{ending}\n"
    _, trace = traced(source, "--type", "Late", status=status)
    assert births(trace) == [3]
    assert 4 in [event["refcount"] for event in trace["events"]]


@pytest.mark.once
def test_a_crash_on_a_small_signal_stack_does_not_overflow_it(traced):
    source = """
        import ctypes, faulthandler, mmap
        class Late: pass
        held = [Late()]
        faulthandler.enable()
        libc, stack = ctypes.CDLL(None), (ctypes.c_size_t * 3)()  # start, flags, size
        libc.sigaltstack(None, stack)
        guard = 1 << 20
        pages = mmap.mmap(-1, guard + stack[2])
        start = ctypes.addressof(ctypes.c_char.from_buffer(pages))
        assert libc.mprotect(ctypes.c_void_p(start), guard, 0) == 0
        stack[0] = start + guard
        assert libc.sigaltstack(stack, None) == 0
        faulthandler._sigsegv()
        """
    _, trace = traced(source, "--type", "Late", status=-signal.SIGSEGV)
    assert births(trace) == [4]


@pytest.mark.once
def test_native_stacks_limit_and_summary():
    source = "class Late: pass\nlate = Late()\nheld = []\nfor _ in range(99): held.append(late)"
    text = cli("trace", "--type", "Late", "--native", "--limit", "3", "-c", source).stderr
    assert text.count("      Py_RunMain ") == 3
    assert "events dropped" in text
    text = cli("trace", "--type", "Late", "--summary", "-c", source).stderr
    assert "incref" not in text
    assert ["+99", "line", "4"] in [line.split()[:3] for line in text.splitlines()]


@pytest.mark.once
def test_an_object_that_never_comes():
    result = cli("trace", "--value", "987654321", "-c", "print('ran')")
    assert (result.returncode, result.stdout) == (0, "ran\n")
    assert "made no object with the value 987654321" in result.stderr


def test_an_immortal_value_is_refused():
    assert_refused(cli("trace", "--value", "5", "-c", "print('ran')"), "immortal")


@pytest.mark.once
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "either --value"),
        (["--value", "1000", "--type", "int"], "either --value"),
        (["--type", ""], "name of a type"),
        (["--value", "hello"], "not a Python literal"),
        (["--value", "1 +"], "not a Python literal"),
        (["--value", "[1]"], "use --type"),
        (["--type", "list", "--nth", "0"], "counts from 1"),
        (["--type", "list", "--nth", "2", "--all"], "not both"),
        (["--type", "list", "--summary", "--json"], "--summary"),
        (["--type", "list", "-o", "/absent/trace"], "/absent/trace"),
    ],
)
def test_bad_options(options, cause):
    result = cli("trace", *options, "-c", "print('ran')")
    assert_refused(result, cause)
    assert result.stdout == ""


@pytest.mark.once
def test_a_full_disk_is_reported():
    result = run(REFSCOPE, "trace", "--value", "11111111", "-o", "/dev/full", "-c", QUESTION)
    assert "No space left" in result.stderr
