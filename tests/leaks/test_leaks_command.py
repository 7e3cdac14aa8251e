import json
import os
import sys

import pytest

from support import assert_refused, cli, cli_json

pytestmark = pytest.mark.once


def test_a_clean_statement():
    result = cli("leaks", "-s", "import json", "print(json.dumps([1]))")
    assert result.returncode == 0
    assert result.stdout.startswith("No leak in ")
    assert ("immortal" in result.stdout) == (sys.version_info >= (3, 12))


def test_a_function_in_a_file(tmp_path):
    (tmp_path / "neighbour.py").write_text("SEEN = []\n")
    program = tmp_path / "shop.py"
    program.write_text("import neighbour\ndef buy():\n    neighbour.SEEN.append({})\n")
    result = cli("leaks", "--json", f"{program}:buy")
    assert result.returncode == 1
    [finding] = json.loads(result.stdout)["findings"]
    wanted = {"kind": "retained", "type": "dict", "per_call": 1, "path": "neighbour.SEEN[*]"}
    assert finding.items() >= (wanted | {"sites": [], "line": 3}).items()
    assert cli_json("leaks", "--ignore", "os,neighbour", f"{program}:buy")["findings"] == []


def test_cycles_fail_only_on_request():
    statement = "loop = []; loop.append(loop)"
    assert cli_json("leaks", statement)["findings"][0]["kind"] == "cycle"
    assert cli("leaks", "--fail-on", "cycle", statement).returncode == 1


def test_an_over_release_is_survived(planted_c):
    setup = "import planted_c; only = [object()]"
    variables = os.environ | {"PYTHONPATH": os.path.dirname(planted_c.__file__)}
    result = cli("leaks", "-s", setup, "planted_c.extra_decref(only)", env=variables)
    assert result.returncode == 1
    assert result.stdout.startswith("over-released: 1 reference a call")
    assert "extra_decref planted_c.c:" in result.stdout


def test_names_stay_text():
    setup = "kept = []; Odd = type('\\x1b[31m\\n', (), {})"
    result = cli("leaks", "-s", setup, "kept.append(Odd())")
    assert result.returncode == 1
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["1 +"], "SyntaxError"),
        (["-s", "import absent", "1"], "setting up raised ModuleNotFoundError, at <setup>:1"),
        (["-s", "left = [1, 2]", "left.pop()"], "call 3 of the operation raised IndexError"),
        (["raise ValueError('two\\nlines')"], "two\\nlines"),
        (["raise SystemExit"], "raised SystemExit"),
        (["import os; os._exit(0)"], "exited with status 0 in call 1"),
        (["import os; os.abort()"], "crashed with SIGABRT in call 1, at <statement>:1"),
        (["import ctypes; ctypes.string_at(8)"], "crashed with SIGSEGV in call 1"),
        (["--timeout", "0.3", "while True: pass"], "hung in call 1, at <statement>:1"),
        (["--timeout", "0.3", "sum(range(10**15))"], "hung in call 1, at <statement>:1"),
        (["absent.py:main"], "there is no file absent.py"),
        ([f"{os.__file__}:absent"], "has no function absent"),
        ([os.__file__], "name the function"),
        (["--fail-on", "orphan", "1"], "--fail-on takes 'cycle'"),
        (["--calls", "99999999999", "1"], "--calls can be at most"),
        (["--timeout", "0", "1"], "--timeout"),
    ],
)
def test_what_goes_wrong_gets_one_line(arguments, cause, tmp_path):
    assert_refused(cli("leaks", *arguments, cwd=tmp_path), cause)
