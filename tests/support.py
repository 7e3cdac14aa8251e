"""Running the installed refscope, and the interpreter that it is installed in."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
REFSCOPE = Path(sys.executable).with_name("refscope")


def need(program):
    """Skips the test where the program is missing. CI installs them all, so there it fails."""
    if shutil.which(program) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def run(*command, **options):
    options = {"capture_output": True, "encoding": "utf-8", "timeout": 300, **options}
    return subprocess.run([str(word) for word in command], **options)


def cli(*arguments, **options):
    return run(REFSCOPE, *arguments, **options)


def cli_json(*arguments, **options):
    result = cli(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def python(source, **options):
    """Runs `source` in a fresh interpreter, which must succeed, and returns what it printed."""
    result = run(sys.executable, "-c", textwrap.dedent(source), **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def assert_refused(result, cause):
    """A command that cannot do its job says why in one line, and exits with 2."""
    assert result.returncode == 2, result.stderr
    assert result.stderr.count("\n") == 1, result.stderr
    assert cause in result.stderr, result.stderr
