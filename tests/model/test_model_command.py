"""`refscope model` as people use it: programs, typed forms, limits and options."""

import os
import pty
import re
import resource
import subprocess
from pathlib import Path

import pytest

from support import REFSCOPE, ROOT, assert_refused, cli, cli_json

pytestmark = pytest.mark.once

CASES = sorted(Path(__file__).with_name("cases").glob("*.in"))
EXAMPLES = [
    pytest.param(options.split(), text, id=f"{page}-{number}")
    for page in ("guide.md", "model.md")
    for number, (options, text) in enumerate(
        re.findall(r"(?ms)^```pycon(.*?)\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"))
    )
]


def model(program, *options, **run_options):
    data = program if isinstance(program, bytes) else program.encode()
    result = cli("model", *options, input=data, encoding=None, **run_options)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout.decode()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case(case):
    assert cli("model", case, encoding=None).stdout == case.with_suffix(".out").read_bytes()


@pytest.mark.parametrize(("options", "text"), EXAMPLES)
def test_example_in_the_docs(options, text):
    program = "".join(re.findall(r"(?m)^>>> .*\n", text))
    assert model(program, "--echo", *options) == text


def test_there_are_cases_and_examples():
    assert len(CASES) >= 4
    assert len(EXAMPLES) >= 10


CLEAN = "a = []\ns = 'hi'\na.append(s)\na.append(a)\ndel a\ngc.collect()\nshow\n"
TYPED = {
    "double quotes": CLEAN.replace("'", '"'),
    "escapes": CLEAN.replace("hi", r"\x68\151"),
    "no spaces": CLEAN.replace(" = ", "="),
    "many spaces": re.sub(r"([=.()\[\]\n])", " \t\\1  ", CLEAN),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "semicolons": CLEAN.replace("\n", "; "),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte order mark": "\ufeff" + CLEAN,
    "no last newline": CLEAN.rstrip(),
    "prompts": re.sub(r"(?m)^", ">>> ", CLEAN),
    "imports": "import gc, sys\nimport weakref\n" + CLEAN,
    "comments and blank lines": CLEAN.replace("\n", " # it's; fine\n\n"),
    "names in other scripts": re.sub(r"\ba\b", "größe_列表", CLEAN),
}


@pytest.mark.parametrize("form", TYPED)
def test_typed_form(form):
    assert model(TYPED[form]) == model(CLEAN)


def test_crlf_is_one_line_ending_wherever_a_read_ends():
    for padding in range(3):
        program = " " * padding + "#\r\n" * 50_000 + "x"
        assert model(program, "--echo").endswith("(line 50001)\n")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("s = 'café'".encode("latin-1"), "SyntaxError: the line is not UTF-8 text (byte 0xe9)"),
        ("x = []".encode("utf-16"), "SyntaxError: the line is not UTF-8 text (byte 0xff)"),
        (b"x = []\0", "SyntaxError: the line is not UTF-8 text (byte 0x00)"),
        (b"x = " + b"[" * 201 + b"]" * 201, "SyntaxError: too many nested parentheses"),
        (b"x = " + b"f(" * 10**6, "SyntaxError: too many nested parentheses"),
        (b"#" * (16 * 2**20 + 1), "SyntaxError: the line is too long (the limit is 16 MiB)"),
        (b"x = []; " * 5 * 2**20, "SyntaxError: the line is too long"),
        (b"x = " + b"1" * 4301, "SyntaxError: an int may have at most 4300 digits"),
        ("s = \u2018hi\u2019".encode(), "SyntaxError: invalid character '\u2018' (U+2018)"),
        (b"\x1b[2J", "SyntaxError: invalid non-printable character U+001B"),
        (b"s = 'hi", "SyntaxError: unterminated string literal"),
        (b"class = []", "SyntaxError: invalid syntax"),
        (b"None = []", "SyntaxError: invalid syntax"),
        (b"x = []; y = = []", "SyntaxError: invalid syntax"),
        (b"x = [Resurrecting(), {1: ()}, gone]", "NameError: name 'gone' is not defined"),
        (b"x = {'a': [], []: 1}", "TypeError: unhashable type: 'list'"),
        (b"[].append('a', 'b')", "TypeError: list.append() takes exactly one argument (2 given)"),
        (b"f = [].append", "TypeError: the model has no bound methods"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_names_its_cause_and_changes_nothing(line, message):
    after = "y = []\ngc.get_count()\nshow\n"
    error, _, rest = model(line + b"\n" + after.encode()).partition("\n")
    assert error.startswith(message)
    assert rest == model(after)


def test_input_at_the_limits_is_accepted():
    assert model("x = " + "[" * 200 + "]" * 200).endswith("new list#200 -> 1\n")
    length = 16 * 2**20 - len("len('')")
    assert model(f"len('{'x' * length}')\n") == f"{length}\n"
    assert model("x = []; x.append(x); x" + "[0]" * 10**6, "--quiet") == "list#1\n"


@pytest.mark.parametrize("growth", ["t = (t,)\n" * 201, "t = (t, t)\n" * 60], ids=["deep", "wide"])
def test_a_huge_key_is_refused(growth):
    assert model(f"t = ()\n{growth}d = {{t: 1}}", "--quiet").startswith("RecursionError: a key")


def test_a_programs_text_cannot_steer_the_terminal():
    printed = model("s = '\x1b[2J\u202e'; print(s); show; {}[s]", "--echo")
    assert printed.count(r"\x1b[2J\u202e") == 4
    assert printed.replace("\n", "").isprintable()


def test_ten_million_deep_is_freed_and_collected(tmp_path):
    nest = b"a = [a]\n" * 10_000_000
    freed = model(b"a = []\n" + nest + b"del a\nshow\n", "--watch", "1")
    assert freed.endswith("freed list#1\nno live objects\nnames: none\n")
    path = tmp_path / "ring.py"
    path.write_bytes(b"a = b = []\n" + nest + b"b.append(a); del a, b; gc.collect(); show\n")
    collected = cli("model", "--quiet", path, encoding=None).stdout
    path.unlink()
    assert collected[:50].startswith(b"gc: 10000001 unreachable: list#1, list#2")
    assert collected[-50:].endswith(b"list#10000001\nno live objects\nnames: none\n")


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (24 * 2**20,) * 2)


def test_memory_follows_the_live_objects():
    churn = "a = [d, 'text']; b = PyList_GetItem(a, 1); d[a[1]] = Object(); del d[b]; a[gone]\n"
    program = "d = {}\n" + churn * 500_000 + "len(d)"
    assert model(program, "--quiet", preexec_fn=limit_memory).endswith("defined\n0\n")


def test_running_out_of_memory_is_one_line():
    program = "a = []\n" + "a = [a]\n" * 10**6
    assert_refused(cli("model", "-q", input=program, preexec_fn=limit_memory), "out of memory")


@pytest.mark.parametrize("watched", ["2", "str#2"])
def test_watch_keeps_one_objects_trace(watched):
    lines = model(CLEAN).splitlines()
    expected = [line for line in lines if not line.startswith("  ") or "str#2" in line]
    assert model(CLEAN, "--watch", watched).splitlines() == expected


def test_quiet_drops_only_the_trace():
    assert model(CLEAN, "--quiet") == re.sub(r"(?m)^  .*\n", "", model(CLEAN))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--like", "3.10"], "knows CPython 3.11 to 3.15"),
        (["--watch", "x"], "--watch needs an id"),
        (["--watch", "0"], "--watch needs an id"),
        (["absent.py"], "cannot read absent.py"),
        (["."], "Is a directory"),
        (["-o", "absent/heap.snapshot"], "cannot write absent/heap.snapshot"),
    ],
)
def test_refusal(arguments, cause, tmp_path):
    assert_refused(cli("model", *arguments, input=CLEAN, cwd=tmp_path), cause)


def test_the_prompt_answers_each_line_and_leaves_standard_output_alone():
    keyboard, terminal = pty.openpty()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([REFSCOPE, "model"], stdin=terminal, **pipes) as process:
        os.write(keyboard, b"x = []\n")
        assert process.stdout.readline() == "  new list#1 -> 1\n"
        os.write(keyboard, b"len(x)\n\x04")
        rest, prompts = process.communicate(timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert (rest, prompts.count(">>> "), process.returncode) == ("0\n", 3, 0)


HEAP = """
cache = {'secret': [Finalized()]}
lent = PyList_GetItem(cache['secret'], 0)
ring = Object(); ring.next = [ring, 'payload']; del ring
leaked = Resurrecting(); Py_INCREF(leaked); del leaked
"""


def test_a_saved_heap_works_with_why_and_cycles(tmp_path):
    path = tmp_path / "heap.snapshot"
    model(HEAP, "-o", path)
    assert b"secret" not in path.read_bytes()
    [holder] = cli_json("why", path, "Finalized")["holders"]
    assert re.fullmatch(r"cache\[.*\]\[.*\]", holder["path"])
    assert "held from C" in cli("why", path, "Resurrecting").stdout
    [cycle] = cli_json("cycles", path)["cycles"]
    assert (cycle["garbage"], cycle["objects"]) == (True, 2)
    assert ".next" in cycle["path"]


def test_values_are_saved_on_request(tmp_path):
    path = tmp_path / "heap.snapshot"
    model(HEAP, "-o", path, "--values")
    assert "cache['secret']" in cli("why", path, "Finalized").stdout
