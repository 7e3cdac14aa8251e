"""refscope attach, against processes that never imported refscope."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from services import children, count, mock_cgroup, service, status, wait_until

from support import REFSCOPE, assert_refused, cli, run

HAS_REMOTE_EXEC = sys.version_info >= (3, 14)
NOBODY = 65534
WITHOUT_GDB = {**os.environ, "PATH": "/nonexistent"}
# The interpreter behind the virtual environment, where refscope is not installed.
BARE_PYTHON = os.path.realpath(sys.executable)

needs_gdb = pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
needs_a_way_in = pytest.mark.skipif(
    not HAS_REMOTE_EXEC and not shutil.which("gdb"), reason="gdb is not installed"
)

# Keeps the GIL until a line arrives.
HOLD_THE_GIL = "ready(); ctypes.PyDLL(None).read(0, ctypes.create_string_buffer(1), 1)\n"


@pytest.fixture
def attach(tmp_path):
    return lambda pid, *words, **options: cli("attach", pid, *words, cwd=tmp_path, **options)


def mailboxes(process):
    """Those that a running `refscope attach` has open."""
    links = [os.path.realpath(link) for link in Path(f"/proc/{process.pid}/fd").iterdir()]
    return [Path(link).parent for link in links if link.endswith("/snapshot")]


@needs_a_way_in
@pytest.mark.parametrize(
    "activity",
    [
        "while True: [bytes(5000) for _ in range(100)]",
        "data = bytes(20_000_000); copy = memoryview(bytearray(data))\nwhile True: copy[:] = data",
        "import asyncio; asyncio.run(asyncio.sleep(600))",
        "import time; time.sleep(600)",
    ],
)
def test_busy_or_asleep(attach, tmp_path, activity):
    with service(f"ready()\n{activity}", BARE_PYTHON) as process:
        if "sleep" in activity:
            wait_until(lambda: status(process.pid, "State") == "S")
        result = attach(process.pid, env=WITHOUT_GDB if HAS_REMOTE_EXEC else None)
        assert (result.returncode, result.stderr) == (0, "")
        assert f"Saved to refscope-{process.pid}.snapshot" in result.stdout
        assert count(tmp_path / f"refscope-{process.pid}.snapshot") == 1234
        wait_until(lambda: status(process.pid, "Threads") == "1")
        assert (process.poll(), children(process.pid)) == (None, [])
    assert process.errors == ""


@needs_gdb
def test_a_blocked_process_is_left_as_it_was(attach, tmp_path):
    source = """
        import sys
        SECRET = "hunter" + str(2)
        def state(): return sorted(sys.modules), sorted(globals()), sys.path[:]
        before = None
        before = state()
        ready()
        print(input(), state() == before, flush=True)
    """
    with service(source, BARE_PYTHON) as process:
        result = attach(process.pid, "-o", "a", "--values", "--json")
        assert json.loads(result.stdout)["deficits"] == 0
        assert b"hunter2" in (tmp_path / "a").read_bytes()
        process.stdin.write("hello\n")
        process.stdin.flush()
        assert process.stdout.readline() == "hello True\n"
    assert process.errors == ""


@needs_a_way_in
def test_a_request_that_timed_out_does_nothing_later(attach, tmp_path):
    source = f"""import resource, time\n{HOLD_THE_GIL}time.sleep(0.3)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    # Once for gdb, and once for sys.remote_exec alone.
    for environment in [None, WITHOUT_GDB][: 1 + HAS_REMOTE_EXEC]:
        with service(source, BARE_PYTHON) as process:
            assert_refused(attach(process.pid, "--timeout", 2, env=environment), "no answer from")
            process.stdin.close()
            assert process.stdout.readline() == "0\n", "it had a child"
            assert process.wait() == 0
        assert (process.errors, os.listdir(tmp_path)) == ("", [])


@needs_a_way_in
@pytest.mark.once
def test_an_interrupted_attach_leaves_nothing(tmp_path):
    with service(HOLD_THE_GIL + "import time; time.sleep(0.2)") as process:
        with subprocess.Popen([REFSCOPE, "attach", str(process.pid)], cwd=tmp_path) as attacher:
            wait_until(lambda: children(attacher.pid))
            time.sleep(0.5)
            [mailbox] = wait_until(lambda: mailboxes(attacher))
            attacher.send_signal(signal.SIGINT)
        assert attacher.returncode == -signal.SIGINT
        assert not mailbox.exists()
        process.stdin.close()
        assert process.wait() == 0
    assert (process.errors, os.listdir(tmp_path)) == ("", [])


@needs_a_way_in
@pytest.mark.once
def test_a_target_that_ends_meanwhile(tmp_path):
    with service(HOLD_THE_GIL) as process:
        command = [REFSCOPE, "attach", str(process.pid)]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as attacher:
            wait_until(lambda: children(attacher.pid))
            time.sleep(0.5)
            [mailbox] = wait_until(lambda: mailboxes(attacher))
            process.kill()
            assert "ended before it answered" in attacher.stderr.read()
    assert (attacher.returncode, mailbox.exists(), os.listdir(tmp_path)) == (2, False, [])


@needs_a_way_in
@pytest.mark.once
def test_a_master_lists_its_python_workers(attach):
    source = """
        import os, subprocess, time
        def worker():
            if (pid := os.fork()) == 0:
                os.read(0, 1)
                os._exit(0)
            return pid
        ready(worker(), worker(), subprocess.Popen("cat").pid)
        time.sleep(600)
    """
    with service(source) as process:
        result = attach(process.pid, "--no-report")
        process.stdin.close()
    assert (result.returncode, result.stdout) == (0, "")
    assert [f" {pid} (" in result.stderr for pid in process.words] == [True, True, False]


@needs_a_way_in
@pytest.mark.once
def test_failures_on_either_side_are_one_line(attach, tmp_path):
    usage = mock_cgroup(tmp_path / "cgroup", 500_000_000, 490_000_000)
    environment = {**os.environ, "REFSCOPE_CGROUP_ROOT": str(usage.parent)}
    with service("import time; ready(); time.sleep(600)", env=environment) as process:
        assert_refused(attach(process.pid), "the cgroup has 10.0 MB left")
        usage.write_text("0")
        assert_refused(attach(process.pid, "-o", "/dev/full"), "No space left")
        assert_refused(attach(process.pid, "-o", "missing/a"), "No such file")
        assert_refused(attach(process.pid, "--python", "/nonexistent"), "cannot start")
        wait_until(lambda: not children(process.pid))
        assert process.poll() is None
    assert (process.errors, os.listdir(tmp_path)) == ("", ["cgroup"])


@pytest.mark.once
def test_what_is_not_a_running_python(attach):
    assert_refused(attach("12x"), "not a process id")
    with subprocess.Popen("cat", stdin=subprocess.PIPE) as other:
        assert_refused(attach(other.pid), "(cat) is not CPython")
    assert_refused(attach(other.pid), f"no process {other.pid}")
    with service("ready(); input()") as process:
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: status(process.pid, "State") == "T")
        assert_refused(attach(process.pid), "is stopped")


@pytest.mark.once
@pytest.mark.parametrize(
    ("symbols", "cause"),
    [
        ("", "older than 3.11"),
        ("const unsigned long Py_Version = 0x030B63A2;", "runs CPython 3.11.99a2, and this"),
        ("const unsigned long Py_Version = 0x030E00F0; int _Py_DecRefShared;", "free-threaded"),
    ],
)
def test_another_python(attach, tmp_path, symbols, cause):
    (tmp_path / "fake.c").write_text(f"""
        #include <stdio.h>
        #include <sys/prctl.h>
        int Py_IsInitialized; {symbols}
        int main(void) {{ prctl(PR_SET_PTRACER, {os.getpid()}L); puts(""); fflush(0); getchar(); }}
    """)
    run("cc", "-rdynamic", "fake.c", "-o", "fake", cwd=tmp_path, check=True)
    with subprocess.Popen(tmp_path / "fake", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as fake:
        fake.stdout.readline()
        assert_refused(attach(fake.pid), cause)
        assert fake.poll() is None


def test_no_way_in(attach):
    environment = {**os.environ, "PYTHON_DISABLE_REMOTE_DEBUG": "1"}
    with service("ready(); input()", env=environment) as process:
        result = attach(process.pid, env=WITHOUT_GDB)
        assert_refused(result, "remote debugging disabled" if HAS_REMOTE_EXEC else "takes gdb")
        assert process.poll() is None


@pytest.mark.once
def test_no_permission():
    undumpable = "ctypes.CDLL(None).prctl(4, 0); ready(); input()"
    with service(undumpable) as process, tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        user = NOBODY if os.geteuid() == 0 else None
        result = run(shutil.copy(REFSCOPE, folder), "attach", process.pid, user=user, cwd=folder)
        assert_refused(result, "no permission to attach")


@needs_a_way_in
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be two users")
def test_a_target_that_cannot_read_our_installation(attach, tmp_path):
    import refscope

    private = tmp_path / "private"
    shutil.copytree(Path(refscope.__file__).parent, private / "refscope")
    private.chmod(0o700)
    source = f"import os, time; os.setuid({NOBODY}); ready(); time.sleep(600)"
    with service(source, BARE_PYTHON) as process:
        for _ in range(2):
            result = attach(process.pid, "-o", "a", env={**os.environ, "PYTHONPATH": str(private)})
            assert result.returncode == 0, result.stderr
        maps = Path(f"/proc/{process.pid}/maps").read_text().splitlines()
    assert len({line.split()[5] for line in maps if "refscope-attach.so" in line}) == 1
    assert ((tmp_path / "a").stat().st_uid, count(tmp_path / "a")) == (0, 1234)


def test_a_signal_after_attach_has_its_usual_effect(attach):
    with service(
        "import signal; signal.signal(15, lambda *_: exit(7)); ready(); input()"
    ) as process:
        wait_until(lambda: status(process.pid, "State") == "S")
        for environment in [None, WITHOUT_GDB]:
            attach(process.pid, "--no-report", "--timeout", 1, env=environment)
        process.terminate()
        assert process.wait(10) == 7
    assert process.errors == ""


@needs_gdb
@pytest.mark.skipif(HAS_REMOTE_EXEC, reason="the waiting script would take the signal")
@pytest.mark.parametrize("wait", ["time.sleep(600)", "input()"])
def test_a_signal_that_comes_while_gdb_is_attached_is_not_put_off(tmp_path, wait):
    source = f"import signal, time; signal.signal(15, lambda *_: exit(7)); ready(); {wait}"
    with service(source) as process:
        command = [REFSCOPE, "attach", str(process.pid), "--no-report"]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as attacher:
            while attacher.poll() is None and status(process.pid, "State") != "t":
                pass
            process.terminate()
        assert process.wait(10) == 7
