"""Both ways of setting watchpoints, and the program's life around them."""

import os
import shutil
import signal
import sys

import pytest

from support import ROOT, assert_refused, cli, run


def test_every_change_in_every_thread_arrives(program, method):
    program(
        f"""
        thing = Thing()
        address = id(thing)
        threads = [counts.start_worker(address, 10_000) for _ in range(2)]
        with refscope.trace(thing) as trace:
            threads += [counts.start_worker(address, 10_000) for _ in range(2)]
            counts.run_workers()
        assert trace.method == {method!r}
        assert len(trace.events) == 80_000
        found = collections.Counter((event.thread, event.delta) for event in trace.events)
        assert found == {{(thread, delta): 10_000 for thread in threads for delta in (1, -1)}}
        assert (trace.dropped, trace.missed) == (0, 0)
        """,
        method,
    )


def test_four_objects_fit_and_a_fifth_is_refused(program, method):
    program(
        """
        things = [Thing() for _ in range(5)]
        addresses = [id(thing) for thing in things]
        assert "at most four" in refusal(*things)
        with refscope.trace(*things[:3]) as outer, refscope.trace(things[0]) as inner:
            assert "at most four" in refusal(Thing)
            for index in range(5):
                counts.pairs(addresses[index], index + 1)
        ours = [event.id for event in outer.events if event.instruction != "BUILD_TUPLE"]
        assert ours[-12:] == [1] * 2 + [2] * 4 + [3] * 6
        assert [event.delta for event in inner.events] == [1, -1]
        assert refusal(*things[:4]) is None
        """,
        method,
    )


def test_nothing_is_left_behind(program, method):
    program(
        """
        def state():
            with open("/proc/self/status") as status:
                lines = [line for line in status if line.startswith(("Sig", "TracerPid"))]
            return lines[:1] + lines[2:], os.listdir("/proc/self/fd"), signal._signal.signal
        thing = Thing()
        before = state()
        try:
            with refscope.trace(thing) as trace:
                counts.pairs(id(thing), 1)
                raise KeyError
        except KeyError:
            count = len(trace.events)
        counts.pairs(id(thing), 1)
        assert len(trace.events) == count >= 2
        refscope.trace(thing)  # never entered
        assert state() == before
        """,
        method,
    )


def test_fork_wait_and_exec(program, method):
    result = program(
        """
        thing = Thing()
        address = id(thing)
        with refscope.trace(thing) as trace:
            child = os.fork()
            counts.pairs(address, 5)
            if child == 0:
                with refscope.trace(thing) as own:
                    counts.pairs(address, 2)
                trace.__exit__()
                os._exit(len(own.events))
            assert os.wait() == (child, 4 << 8)
            try:
                sys.exit(f"the program has a stray child: {os.wait()}")
            except ChildProcessError:
                pass
            assert os.system("exit 3") == 3 << 8
            counts.pairs(address, 1)
            assert len(trace.events) == 12
            os.execv("/bin/sh", ["sh", "-c", "echo replaced"])
        """,
        method,
    )
    assert result.stdout == "replaced\n"


def test_the_programs_own_signal_handlers(program, method):
    program(
        """
        thing = Thing()
        address = id(thing)
        numbers = [signal.SIGTRAP, signal.SIGURG]
        calls = []

        def handle_as(name):
            for number in numbers:
                signal.signal(number, lambda number, frame: calls.append((name, number)))

        def exercise():
            counts.pairs(address, 3)
            for number in numbers:
                signal.raise_signal(number)

        handle_as("before")
        with refscope.trace(thing) as trace:
            exercise()
            handle_as("during")
            exercise()
        exercise()
        assert calls == [(name, n) for name in ("before", "during", "during") for n in numbers]
        assert len(trace.events) == 12
        """,
        method,
    )


def test_exiting_with_a_trace_open_and_handlers_set(program, method):
    source = """
        signal.signal(signal.SIGTRAP, print)
        thing = Thing()
        trace = refscope.trace(thing).__enter__()
        faulthandler.register(signal.SIGTRAP)
        """
    assert program(source, method).stderr == ""


def test_a_stray_trap_still_kills(program, method):
    source = """
        with refscope.trace(Thing):
            signal.raise_signal(signal.SIGTRAP)
        """
    program(source, method, status=-signal.SIGTRAP)


def test_faulthandler(program, method):
    result = program(
        """
        thing = Thing()
        address = id(thing)
        with refscope.trace(thing) as trace:
            faulthandler.enable()
            faulthandler.register(signal.SIGTRAP)
            counts.pairs(address, 3)
            signal.raise_signal(signal.SIGTRAP)
            faulthandler.unregister(signal.SIGTRAP)
            counts.pairs(address, 3)
            print(len(trace.events), flush=True)
            faulthandler._sigsegv()
        """,
        method,
        status=-signal.SIGSEGV,
    )
    assert result.stdout == "12\n"
    assert result.stderr.count("most recent call first)") - result.stderr.count("C stack") == 2
    assert "Segmentation fault" in result.stderr


def test_writes_with_signals_blocked_are_counted(program, method):
    program(
        """
        thing = Thing()
        address = id(thing)

        def deaf():
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            counts.pairs(address, 4)
            written.set()
            ended.wait()
            signal.pthread_sigmask(signal.SIG_SETMASK, [])

        written, ended = threading.Event(), threading.Event()
        thread = threading.Thread(target=deaf)
        with refscope.trace(thing) as trace:
            thread.start()
            written.wait()
            counts.pairs(address, 1)
        ended.set()
        thread.join()
        assert (len(trace.events), trace.missed) == (2, 8)
        """,
        method,
    )


@pytest.mark.once
def test_stopping_and_continuing_the_program(program, method):
    program(
        """
        thing = Thing()
        address = id(thing)
        with refscope.trace(thing) as trace:
            parent = os.getpid()
            if os.fork() == 0:
                os.kill(parent, signal.SIGSTOP)
                time.sleep(0.2)
                with open(f"/proc/{parent}/stat") as file:
                    state = file.read().rpartition(")")[2].split()[0]
                os.kill(parent, signal.SIGCONT)
                os._exit(state not in "tT")
            assert os.wait()[1] == 0
            counts.pairs(address, 1)
        assert len(trace.events) == 2
        """,
        method,
    )


@pytest.mark.once
def test_arming_while_threads_come_and_go(program, method):
    program(
        """
        thing = Thing()
        address = id(thing)
        for _ in range(40):
            idlers = [threading.Thread(target=time.sleep, args=[n / 5000]) for n in range(8)]
            for thread in idlers:
                thread.start()
            with refscope.trace(thing) as trace:
                worker = threading.Thread(target=counts.pairs, args=[address, 5])
                worker.start()
                worker.join()
            assert [event.thread for event in trace.events] == [worker.native_id] * 10
        """,
        method,
    )


@pytest.mark.once
def test_a_signal_taken_by_native_code_is_reported(program):
    source = """
        with refscope.trace(Thing) as trace:
            counts.ignore_signal(signal.SIGTRAP)
        print(trace)
        """
    assert "later events are lost" in program(source, "perf_event_open").stdout


def test_with_neither_way_it_says_what_to_change(program):
    source = """
        counts.deny("ptrace")
        counts.deny("perf_event_open")
        print(refusal(Thing))
        """
    message = program(source).stdout
    assert message.count("\n") == 1
    assert "perf_event_paranoid" in message
    assert "ptrace_scope" in message


@pytest.mark.once
@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_under_a_debugger_it_says_so():
    source = "import refscope; refscope.trace(type('Thing', (), {}))"
    gdb = ["gdb", "-nx", "-batch", "-readnever", "-ex", "run", "--args", sys.executable]
    result = run(*gdb, "-c", source, env={**os.environ, "REFSCOPE_WATCH": "ptrace"})
    assert "run without the debugger" in result.stderr


@pytest.mark.once
def test_an_unknown_method_is_refused():
    environment = {**os.environ, "REFSCOPE_WATCH": "magic"}
    assert_refused(cli("trace", "--type", "list", "-c", "", env=environment), "perf or ptrace")


@pytest.mark.once
def test_an_unsupported_cpu_is_refused(tmp_path):
    main = tmp_path / "main.c"
    main.write_text(
        '#include "platform/watch.h"\n#include <stdio.h>\n'
        "int main(void) { Error error; Watch watch = {0};\n"
        "  return watch_claim(&watch, &error) || puts(error.message) < 0; }\n"
    )
    source = ROOT / "src"
    files = [source / name for name in ("base/error.c", "platform/threads.c", "platform/unwind.c")]
    flags = ["-D_GNU_SOURCE", "-DHAVE_WATCHPOINTS=0", f"-I{source}", "-pthread"]
    built = run("cc", *flags, main, *files, *source.glob("platform/watch*.c"), cwd=tmp_path)
    assert built.returncode == 0, built.stderr
    assert "needs x86-64" in run(tmp_path / "a.out").stdout
