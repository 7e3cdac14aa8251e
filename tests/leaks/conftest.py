import sys
from pathlib import Path

import pytest

from extensions import compile_extension, import_extension
from support import run

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def planted_c(tmp_path_factory):
    return import_extension(compile_extension(HERE / "planted_c.c", tmp_path_factory.mktemp("c")))


@pytest.fixture(scope="session")
def planted_cython(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cython")
    source = folder / "planted_cython.c"
    result = run(sys.executable, "-m", "cython", HERE / "planted_cython.pyx", "-o", source)
    assert result.returncode == 0, result.stderr
    return import_extension(compile_extension(source, folder))


@pytest.fixture(scope="session")
def planted_pybind11(tmp_path_factory):
    import pybind11

    folder = tmp_path_factory.mktemp("pybind11")
    flags = ("-O2", "-g", "-std=c++17", "-fvisibility=hidden", f"-I{pybind11.get_include()}")
    return import_extension(compile_extension(HERE / "planted_pybind11.cpp", folder, flags=flags))
