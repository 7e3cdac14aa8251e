"""refscope.dump and dump_on_signal. A dump to a pipe that nobody reads stays running."""

import os
import re
import signal
import stat
import sys
import textwrap

import pytest
from services import PRELUDE, children, count, mock_cgroup, service, wait_until

from extensions import compile_extension
from support import ROOT, cli_json, python, run

HELPERS = """
import os, refscope, signal, time
def failure(action):
    try: action()
    except Exception as error: return f"{type(error).__name__}: {error}"
def stuck_dump():
    os.mkfifo("pipe")
    return refscope.dump("pipe")
"""


@pytest.fixture
def program(tmp_path):
    def run_program(source, **variables):
        source = PRELUDE + HELPERS + textwrap.dedent(source)
        return python(source, cwd=tmp_path, env={**os.environ, **variables})

    return run_program


def test_a_dump_is_of_the_moment_of_the_call(program, tmp_path):
    printed = program("""
        SECRET = "hunter" + str(2)
        running = refscope.dump("a")
        SESSIONS.clear()
        assert running.wait() == "a" and running.done()
        refscope.dump("b", values=True).wait()
        print(os.getpid(), open("/proc/self/statm").read().split()[1])
    """)
    pid, pages = map(int, printed.split())
    assert (count(tmp_path / "a"), count(tmp_path / "b")) == (1234, 0)
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o600
    assert b"hunter2" not in (tmp_path / "a").read_bytes()
    assert b"hunter2" in (tmp_path / "b").read_bytes()
    report = cli_json("report", tmp_path / "a")
    assert report["deficits"] == 0
    assert report["resident"] == pytest.approx(pages * os.sysconf("SC_PAGESIZE"), rel=0.1)
    assert pid.to_bytes(8, "little") in (tmp_path / "a").read_bytes()[:128]


def test_the_program_never_sees_the_child(program, tmp_path):
    compile_extension(ROOT / "tests/production/locks.c", tmp_path)
    program("""
        import collections, locks
        seen = []
        os.register_at_fork(before=lambda: seen.append("fork"))
        signal.signal(signal.SIGCHLD, lambda *_: seen.append("SIGCHLD"))
        sized_by_its_extension = [collections.deque(range(500)) for _ in range(100_000 // 500)]
        locks.lock_allocator_for_children()
        running = refscope.dump("a")
        assert "ChildProcessError" in failure(os.wait)
        running.wait(20)
        assert not os.path.exists(f"/proc/{running.pid}")
        assert (seen, locks.forks_seen()) == ([], 0)
        def deques(snapshot): return [t for t in snapshot.census().types if "deque" in t.type][0]
        assert deques(refscope.load("a")) == deques(refscope.snapshot())
    """)


@pytest.mark.once
def test_a_running_dump(program):
    program("""
        reader, writer = os.pipe()
        running = stuck_dump()
        os.close(writer)
        assert os.read(reader, 1) == b"", "the child must not hold our descriptors"
        assert failure(lambda: running.wait(0.05)).startswith("TimeoutError")
        assert not running.done()
        assert open(f"/proc/{running.pid}/oom_score_adj").read() == "1000\\n"
        assert "another dump" in failure(lambda: refscope.dump("second"))
        if (child := os.fork()) == 0:
            refscope.dump("forked").wait()
            refused = "only the process" in failure(running.wait)
            del running
            os._exit(0 if refused else 1)
        assert os.waitpid(child, 0)[1] == 0
        open("pipe", "rb").read()
        running.wait()
        refscope.dump("second").wait()
    """)


FAULTS = {
    "File too large": """
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        running = refscope.dump("old")
    """,
    "killed by signal 9": """
        ballast = [[] for _ in range(500_000)]
        running = refscope.dump("old")
        os.kill(running.pid, signal.SIGKILL)
    """,
    "ran out of memory": """
        ballast = [[] for _ in range(500_000)]
        refscope.dump(os.devnull).wait()  # so that there is a thread's stack to reuse
        time.sleep(0.05)
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + 10_000_000, -1))
        running = refscope.dump("old")
    """,
    "No space left": "running = refscope.dump('/dev/full')",
    "No such file": "running = refscope.dump('missing/new')",
}


@pytest.mark.once
@pytest.mark.parametrize("cause", FAULTS)
def test_a_failure_harms_nothing(program, tmp_path, cause):
    (tmp_path / "old").write_text("older")
    source = f"import resource\n{textwrap.dedent(FAULTS[cause])}\nprint(failure(running.wait))"
    assert cause in program(source)
    assert os.listdir(tmp_path) == ["old"]
    assert (tmp_path / "old").read_text() == "older"


@pytest.mark.once
def test_a_failure_that_nobody_waits_for_is_printed():
    with service("import refscope; refscope.dump('/dev/full'); ready(); input()") as process:
        assert "/dev/full was not saved" in process.stderr.readline()
        wait_until(lambda: not children(process.pid))


@pytest.mark.once
@pytest.mark.parametrize("version", [1, 2])
def test_too_little_headroom_is_refused_with_both_figures(program, tmp_path, version):
    source = "print(failure(lambda: refscope.dump('a').wait()))"
    mock_cgroup(tmp_path, 500_000_000, 480_000_000, version=version)
    printed = program(source, REFSCOPE_CGROUP_ROOT=str(tmp_path))
    assert re.search(r"needs about 3\d\.\d MB of memory, and the cgroup has 20.0 MB left", printed)
    assert not (tmp_path / "a").exists()

    mock_cgroup(tmp_path, 500_000_000, 480_000_000, cache=200_000_000, version=version)
    assert program(source, REFSCOPE_CGROUP_ROOT=str(tmp_path)) == "None\n"


@pytest.mark.once
def test_the_tightest_cgroup_on_the_way_up_counts(program, tmp_path):
    with open("/proc/self/cgroup") as lines:
        groups = dict(line.strip().split(":", 2)[1:] for line in lines)
    version, own = (1, groups["memory"]) if "memory" in groups else (2, groups[""])
    source = "print(failure(lambda: refscope.dump('a')))"
    for tight, loose in [(own, "/"), ("/", own)]:
        mock_cgroup(tmp_path, 900_000_000, 0, version=version, group=loose)
        mock_cgroup(tmp_path, 900_000_000, 895_000_000, version=version, group=tight)
        assert "5.0 MB left" in program(source, REFSCOPE_CGROUP_ROOT=str(tmp_path))


@pytest.mark.once
def test_large_buffers_need_no_headroom(program, tmp_path):
    mock_cgroup(tmp_path, 500_000_000, 440_000_000)
    source = "data = b'x' * 100_000_000; refscope.dump('a').wait()"
    program(source, REFSCOPE_CGROUP_ROOT=str(tmp_path))
    assert count(tmp_path / "a") == 1234


@pytest.mark.once
def test_a_dump_is_stopped_when_headroom_goes(program, tmp_path):
    mock_cgroup(tmp_path, 900_000_000, 100_000_000)
    source = """
        running = stuck_dump()
        with open("memory.current", "w") as usage: usage.write("890000000")
        print(failure(lambda: running.wait(20)))
    """
    assert "memory was about to run out" in program(source, REFSCOPE_CGROUP_ROOT=str(tmp_path))


@pytest.mark.once
def test_a_dump_outlives_the_program(program, tmp_path):
    program("refscope.dump('a'); os._exit(0)")
    wait_until((tmp_path / "a").exists)
    assert count(tmp_path / "a") == 1234


def test_each_signal_makes_a_new_file(tmp_path):
    source = """
        import asyncio, os, refscope
        number = refscope.dump_on_signal(".")
        os.chdir("/")
        ready(number)
        asyncio.run(asyncio.sleep(600))
    """
    with service(source, cwd=tmp_path) as process:
        assert process.words == [str(signal.SIGRTMIN + 7)]
        for _ in range(3):
            process.send_signal(signal.SIGRTMIN + 7)
            assert process.stderr.readline().startswith(f"refscope: saved {tmp_path}/refscope-")
        assert [count(path) for path in tmp_path.iterdir()] == [1234] * 3


@pytest.mark.once
def test_dump_on_signal_checks_at_once_and_raises_nothing_later(tmp_path):
    source = """
assert failure(lambda: refscope.dump_on_signal("missing")).startswith("FileNotFoundError")
assert "handler already" in failure(lambda: refscope.dump_on_signal(signum=signal.SIGINT))
refscope.dump_on_signal()
number = refscope.dump_on_signal()
running = stuck_dump()
signal.raise_signal(number)
open("pipe", "rb").read()
"""
    result = run(sys.executable, "-c", HELPERS + source, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "was not saved: another dump" in result.stderr
