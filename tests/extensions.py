"""Compiling a test extension for the running interpreter."""

import importlib.util
import os
import shlex
import subprocess
import sysconfig
from pathlib import Path

from support import need


def compile_extension(source, folder, *, name=None, flags=("-O2", "-g")):
    """Builds one C or C++ file into `folder`, and returns the path of the module.

    `name` is the file's stem unless given; the source can read it as the macro MODULE_NAME.
    """
    source = Path(source)
    name = name or source.stem
    variable, default = ("CC", "cc") if source.suffix == ".c" else ("CXX", "c++")
    compiler = shlex.split(os.environ.get(variable, default))
    need(compiler[0])
    path = Path(folder) / (name + sysconfig.get_config_var("EXT_SUFFIX"))
    command = [
        *compiler,
        *("-shared", "-fPIC", "-pthread", "-DNDEBUG", f"-DMODULE_NAME={name}"),
        f"-I{sysconfig.get_path('include')}",
        *map(str, flags),
        *(str(source), "-o", str(path)),
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return path


def import_extension(path):
    """Loads what `compile_extension` built, without entering it in sys.modules."""
    specification = importlib.util.spec_from_file_location(path.name.partition(".")[0], path)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module
