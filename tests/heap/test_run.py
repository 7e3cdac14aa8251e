"""`refscope run` runs a program as python would, and captures at the right moment."""

import os
import signal
import stat
import subprocess
import sys
import textwrap

import pytest

from support import REFSCOPE, assert_refused, cli, cli_json, run

OBSERVER = """
import sys
print(sys.getrefcount(11111111), sys.argv, sys.orig_argv[1:], __name__, sorted(globals()))
print(sys.path, sorted(sys.modules), sys._getframe().f_back is None)
import os, signal
print(sorted(item for item in os.environ.items() if item[0] != "_"))
print(signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM))
print(signal.signal(signal.SIGTERM, print), signal.signal(signal.SIGTERM, signal.SIG_IGN))
print(signal.getsignal(signal.SIGTERM))
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def count_of(name, snapshot="s"):
    return cli_json("why", snapshot, name)["objects"]


def run_code(source, *options, **keywords):
    source = "class Marker: pass\n" + textwrap.dedent(source)
    return cli("run", "-o", "s", *options, "-c", source, **keywords)


@pytest.mark.parametrize(
    "how", [["program.py"], ["-m", "program"], ["-c", OBSERVER]], ids=["script", "-m", "-c"]
)
@pytest.mark.parametrize("user_path", [None, "", "site"])
def test_program_sees_what_plain_python_shows(tmp_path, monkeypatch, how, user_path):
    (tmp_path / "program.py").write_text(OBSERVER)
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("print('their own sitecustomize')")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    if user_path is not None:
        monkeypatch.setenv("PYTHONPATH", user_path)
    arguments = [*how, "-o", "two words", "--json"]
    plain, ours = run(sys.executable, *arguments), cli("run", "-o", "s", *arguments)
    assert plain.returncode == ours.returncode == 0, ours.stderr
    assert ours.stdout == plain.stdout
    assert "Saved to s\n" in ours.stderr


@pytest.mark.parametrize(
    "ending", ["pass", "sys.exit(7)", "sys.exit('bye')", "1 / 0", "raise KeyboardInterrupt"]
)
def test_every_ending_is_captured_and_keeps_its_status(ending):
    source = f"import sys\nclass Marker: pass\nkept = Marker()\ndef f(): {ending}\nf()"
    plain, ours = run(sys.executable, "-c", source), cli("run", "-o", "s", "-c", source)
    assert ours.returncode == plain.returncode
    assert ours.stderr.startswith(plain.stderr)
    assert count_of("Marker") == 1


def test_uncaught_exception_leads_to_its_locals():
    run_code("def f():\n    mine = Marker()\n    1 / 0\nf()")
    [holder] = cli_json("why", "s", "Marker")["holders"]
    assert holder["path"].startswith("the uncaught exception.__traceback__")
    assert holder["path"].endswith("f() local mine")


def test_capture_comes_before_exit_handlers():
    run_code("import atexit; kept = [Marker()]; atexit.register(kept.clear)")
    assert count_of("Marker") == 1


SLEEPER = """
import signal, sys, time
class Marker: pass
def work():
    held = Marker()
    try:
        print("ready", flush=True)
        while True:
            time.sleep(0.01)
    finally:
        del held
        print("unwound")
{}
work()
"""


@pytest.mark.parametrize(
    ("number", "setup", "status", "output"),
    [
        (signal.SIGINT, "", -signal.SIGINT, "unwound\n"),
        (signal.SIGTERM, "", -signal.SIGTERM, ""),
        (signal.SIGTERM, "signal.signal(15, lambda *_: sys.exit(3))", 3, "unwound\n"),
    ],
)
def test_signal_captures_before_unwinding(number, setup, status, output):
    command = [REFSCOPE, "run", "-o", "s", "-c", SLEEPER.format(setup)]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        stdout, stderr = process.communicate(timeout=50)
    assert (process.returncode, stdout) == (status, output)
    assert f"on {number.name}" in stderr
    [holder] = cli_json("why", "s", "Marker")["holders"]
    assert holder["path"] == "main thread → work() local held"


def test_asyncio_signal_handlers_still_run():
    result = run_code("""
        import asyncio, os, signal
        async def main():
            held, stop = Marker(), asyncio.Event()
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
            os.kill(os.getpid(), signal.SIGTERM)
            await stop.wait()
            print("stopped")
        asyncio.run(main())
    """)
    assert (result.returncode, result.stdout) == (0, "stopped\n")
    assert count_of("Marker") == 1


def test_forked_child_leaves_the_file_alone():
    result = run_code("""
        import os, time
        kept = [Marker()]
        parent = os.getpid()
        if os.fork() == 0:
            while os.getppid() == parent:
                time.sleep(0.01)
            kept.append(Marker())
    """)
    assert result.stderr.count("Saved to") == 1
    assert count_of("Marker") == 1


def test_default_name_survives_chdir_and_is_private(tmp_path):
    result = cli("run", "-c", "import os; print(os.getpid()); os.chdir('/')")
    [saved] = tmp_path.iterdir()
    assert saved.name == f"refscope-{result.stdout.strip()}.snapshot"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600


def test_file_in_the_folder_cannot_stand_in_for_refscope(tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit('imported')")
    (tmp_path / "refscope.py").write_text("raise SystemExit('imported')")
    assert run_code("").returncode == 0


def test_launcher_leaves_nothing_in_the_heap():
    run_code("import gc; gc.disable()")
    assert [
        cycle for cycle in cli_json("cycles", "s")["cycles"] if "refscope" in (cycle["file"] or "")
    ] == []


def test_report_never_lands_in_the_programs_file(tmp_path):
    run_code("import os; os.close(2); assert os.open('data', os.O_WRONLY | os.O_CREAT) == 2")
    assert (tmp_path / "data").read_text() == ""
    assert count_of("Marker") == 0


def test_failed_save_still_reports():
    result = cli("run", "-o", "/dev/full", "-c", "raise SystemExit(5)")
    assert result.returncode == 5
    assert "What holds the memory" in result.stderr
    assert "cannot write /dev/full: No space left" in result.stderr


def test_program_that_never_starts_says_so():
    result = cli("run", "-o", "s", "-c", "x = = 1")
    assert result.returncode == 1
    assert "SyntaxError" in result.stderr
    assert "never started" in result.stderr
    assert not os.path.exists("s")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "missing/s", "-c", "print(1)"], "cannot write missing/s"),
        (["-o", ".", "-c", "print(1)"], "Is a directory"),
        (["--python", "./none", "-c", "print(1)"], "cannot start ./none"),
        (["--", "-I", "-c", "print(1)"], "-I"),
        ([], "usage: refscope run"),
    ],
)
def test_refuses_before_the_program_runs(arguments, cause):
    result = cli("run", *arguments)
    assert_refused(result, cause)
    assert result.stdout == ""
