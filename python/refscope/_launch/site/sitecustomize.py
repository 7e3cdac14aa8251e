"""Installs the launcher's hook as Python starts, then hides itself.

It imports nothing that Python has not already loaded, so the program finds the usual sys.modules,
sys.path and environment.
"""

import _frozen_importlib as bootstrap
import _imp
import os
import sys


def _restore_path(saved: str) -> None:
    """`saved` is empty if PYTHONPATH was unset, or else its value after an equals sign."""
    folder = os.path.dirname(__file__)
    sys.path.remove(folder)
    sys.path_importer_cache.pop(folder, None)
    if saved:
        os.environ["PYTHONPATH"] = saved[1:]
    else:
        del os.environ["PYTHONPATH"]


def _install_hook(extension: str, hook: str, settings: list[str]) -> None:
    try:
        native = _imp.create_dynamic(
            bootstrap.ModuleSpec("refscope._native", None, origin=extension)
        )
        sys.modules.pop("refscope._native", None)
        getattr(native, hook)(dict(setting.split("=", 1) for setting in settings))
    except Exception as error:
        print(f"refscope: {getattr(error, 'strerror', None) or error}", file=sys.stderr, flush=True)
        os._exit(2)


def _launch() -> None:
    words = os.environ.pop("REFSCOPE_LAUNCH").split(",")
    extension, hook, saved_path, *settings = (os.fsdecode(bytes.fromhex(word)) for word in words)
    _restore_path(saved_path)
    del sys.modules[__name__]
    try:
        # Gives way to the real one. If there is none, site expects just this ImportError.
        __import__(__name__)
    finally:
        _install_hook(extension, hook, settings)


try:
    _launch()
finally:
    globals().clear()  # or this module would be garbage in the program's heap
