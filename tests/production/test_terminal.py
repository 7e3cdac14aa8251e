"""Progress, and shell completion."""

import contextlib
import fcntl
import os
import re
import shutil
import subprocess
import termios
import time

import pytest

from support import REFSCOPE, ROOT, assert_refused, cli, run

pytestmark = pytest.mark.once

SNAPSHOT = ROOT / "tests/fixtures/format-1.snapshot"


@contextlib.contextmanager
def on_terminal(*command, **options):
    """Yields the process, whose controlling terminal is new, and the other end of that terminal."""
    master, slave = os.openpty()
    options = {"stdin": slave, "stdout": slave, "stderr": slave, **options}
    process = subprocess.Popen(
        command,
        env={**os.environ, "TERM": "xterm", "NO_COLOR": "1"},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0),
        **options,
    )
    os.close(slave)
    with process, open(master, "r+b", buffering=0) as terminal:
        yield process, terminal


def read_until(terminal, wanted):
    seen = b""
    with contextlib.suppress(OSError):  # which is how a terminal ends
        while wanted not in seen:
            seen += terminal.read(4096)
    return seen


def test_progress_starts_after_a_second_and_is_erased():
    with on_terminal(REFSCOPE, "top", "/dev/stdin", stdin=subprocess.PIPE) as (process, terminal):
        seen = read_until(terminal, b" s")
        assert re.match(rb"\r\x1b\[Krefscope: reading the snapshot, 1\.\d s", seen)
        process.communicate(SNAPSHOT.read_bytes())
        answer = read_until(terminal, b"\0").rpartition(b"\r\x1b[K")[2]
    assert answer.decode().replace("\r\n", "\n") == cli("top", SNAPSHOT).stdout


def test_no_progress_for_quick_work_or_without_a_terminal():
    with on_terminal(REFSCOPE, "top", SNAPSHOT) as (_, terminal):
        assert b"\x1b" not in read_until(terminal, b"\0")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([REFSCOPE, "top", "/dev/stdin"], **pipes) as process:
        time.sleep(1.3)
        assert process.communicate(SNAPSHOT.read_bytes())[1] == b""


def in_bash(line):
    words = line.split(" ")
    script = f"""eval "$("$0" completion bash)"
        compopt() {{ echo FILES; }}
        COMP_WORDS=({line}); COMP_CWORD={len(words) - 1}
        _refscope refscope '{words[-1]}' '{words[-2]}'; echo "${{COMPREPLY[@]}}" """
    return run("bash", "-c", script, REFSCOPE).stdout.split()


def in_fish(line):
    script = f"{REFSCOPE} completion fish | source; complete -C '{line}'"
    return [row.split("\t")[0] for row in run("fish", "-Nc", script).stdout.splitlines()]


@pytest.mark.parametrize("complete", [in_bash, in_fish])
def test_completion_agrees_with_the_help(complete):
    if not shutil.which(complete.__name__.removeprefix("in_")):
        pytest.skip("that shell is not installed")
    commands = re.findall(r"^  (\w+)  ", cli("--help").stdout, re.MULTILINE)
    assert "attach" in commands
    assert {word for word in complete("refscope ") if word[0] != "-"} == set(commands)
    for command in commands:
        options = re.findall(r"^  .{3} (--[\w-]+)", cli(command, "--help").stdout, re.MULTILINE)
        assert set(complete(f"refscope {command} --")) == {"--help", *options}
    assert complete("refscope run --at p") == ["peak"]
    assert complete("refscope run --every ") == []
    assert complete("refscope completion z") == ["zsh"]
    assert str(os.getpid()) in complete("refscope attach ")


def test_bash_offers_files_where_they_belong():
    assert in_bash("refscope attach -o ") == in_bash("refscope top ") == ["FILES"]


@pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")
def test_zsh_completes_as_it_is_typed():
    with on_terminal("zsh", "-f") as (_, terminal):
        setup = f"autoload compinit; compinit -uD; source <({REFSCOPE} completion zsh)\n"
        terminal.write(setup.encode() + b'refscope() { echo "<$*>" }\n')
        terminal.write(b"refscope ru\t--ev\t1 --at p\t\nexit\n")
        assert b"<run --every=1 --at peak>" in read_until(terminal, b"\0")


def test_an_unknown_shell():
    assert_refused(cli("completion", "csh"), "choose bash, zsh or fish")
