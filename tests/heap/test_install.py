"""The package works when built from its sdist and installed away from the checkout."""

import re
import sys

import pytest

from support import REFSCOPE, ROOT, run

pytestmark = pytest.mark.once


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def test_sdist_explains_a_program_of_the_standard_library(tmp_path):
    build = f"import scikit_build_core.build as backend; backend.build_sdist({str(tmp_path)!r})"
    succeed(sys.executable, "-c", build, cwd=ROOT)
    [sdist] = tmp_path.glob("*.tar.gz")
    pip = sys.executable, "-m", "pip"
    succeed(
        *pip,
        "wheel",
        "--no-build-isolation",
        "--no-deps",
        "-Ccmake.build-type=None",
        sdist,
        cwd=tmp_path,
    )
    succeed(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python, refscope = tmp_path / "venv/bin/python", tmp_path / "venv/bin/refscope"

    refused = run(REFSCOPE, "run", "--python", python, "-c", "pass", cwd=tmp_path)
    assert refused.returncode == 2
    assert "cannot import refscope" in refused.stderr

    succeed(*pip, "--python", python, "install", "--no-index", *tmp_path.glob("*.whl"))
    ours = succeed(refscope, "run", "-m", "pydoc", "json", cwd=tmp_path)
    plain = succeed(python, "-m", "pydoc", "json", cwd=tmp_path)
    assert re.sub(r"0x\w+", "", ours.stdout) == re.sub(r"0x\w+", "", plain.stdout)
    assert "What holds the memory" in ours.stderr
