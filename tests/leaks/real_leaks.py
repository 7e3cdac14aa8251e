"""Sets up the versions that the cases in real/ need, and checks each: real_leaks.py FOLDER GROUP...

The group `pip` installs packages for the running interpreter, three of them from source with -g.
The group `cpython` installs interpreters with micromamba, and builds refscope for each.
"""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


@dataclass
class Case:
    """`fixed` is None for a bug that is still open. `evidence` must all be in the first finding."""

    name: str
    affected: str
    fixed: str | None
    kind: str
    type: str
    evidence: tuple[str, ...]
    from_source: bool = False


# NumPy 2.5 needs Python 3.12.
NEW_NUMPY = "numpy==2.5.4" if sys.version_info >= (3, 12) else "numpy==2.4.6"

CASES = {
    "pip": [
        Case("multidict_pop_absent", "multidict==6.6.3", "multidict==6.7.1",
             "leaked-reference", "str", ("md_pop_one", "hashtable.h"), from_source=True),
        Case("ujson_dump_write_error", "ujson==5.11.0", "ujson==6.0.0",
             "orphan", "str", ("objToJSONFile", "objToJSON.c"), from_source=True),
        Case("simplejson_skipped_key", "simplejson==3.20.2", "simplejson==4.2.0",
             "orphan", "tuple", ("encoder_dict_iteritems", "_speedups.c"), from_source=True),
        Case("numpy_dtype_extra_decref", "numpy==2.3.1", NEW_NUMPY,
             "over-released", "VoidDType", ("_multiarray_umath",)),
        Case("numpy_object_array_cycle", NEW_NUMPY, None, "cycle", "Board", ("Board.cells[1]",)),
    ],
    "cpython": [
        Case("cpython_raise_bad_cause", "python=3.13.0", "python=3.13.16",
             "leaked-reference", "Payload", ("Impostor.__new__",)),
        Case("cpython_intern_immortal", "python=3.12.1", "python=3.12.15",
             "retained", "str", ("intern",)),
        Case("stdlib_singledispatchmethod", "python=3.13.0", "python=3.13.16",
             "retained", "Printer", ("_method_cache",)),
        Case("stdlib_taskgroup_cycle", "python=3.13.0", "python=3.13.16",
             "cycle", "ExceptionGroup", ("local me",)),
    ],
}  # fmt: skip


def pip_install(python, *arguments, **options):
    command = [python, "-m", "pip", "install", "--quiet", "--no-deps", *arguments]
    subprocess.run(command, check=True, **options)


def set_up_package(folder, requirement, from_source):
    """ujson strips itself unless it is told not to."""
    target = folder / f"{requirement.replace('==', '-')}-{sys.implementation.cache_tag}"
    if not target.exists():
        source = ["--no-cache-dir", "--no-binary", requirement.partition("=")[0]]
        flags = {"CFLAGS": "-O2 -g", "CXXFLAGS": "-O2 -g", "UJSON_BUILD_NO_STRIP": "1"}
        options = source if from_source else []
        pip_install(
            sys.executable, "--target", target, *options, requirement, env=os.environ | flags
        )
    return sys.executable, {"PYTHONPATH": str(target)}


def set_up_interpreter(folder, requirement, built):
    prefix = folder / requirement.replace("python=", "cpython-")
    python = prefix / "bin" / "python"
    if not python.exists():
        command = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge"]
        subprocess.run([*command, requirement, "pip"], check=True)
    if prefix not in built:
        pip_install(
            python, "--force-reinstall", f"--config-settings=build-dir={prefix}-build", ROOT
        )
        built.add(prefix)
    return python, {}


def findings_of(case, python, variables):
    refscope = Path(sys.executable).with_name("refscope")
    command = [refscope, "leaks", "--json", "--python", python, f"{HERE}/real/{case.name}.py:leak"]
    result = subprocess.run(command, stdout=subprocess.PIPE, env=os.environ | variables)
    if result.returncode == 2:
        sys.exit(f"{case.name} could not be checked")
    return json.loads(result.stdout)["findings"]


def is_right(case, finding):
    has_lines = finding["sites"] and all(site["line"] for site in finding["sites"])
    return (
        finding["kind"] == case.kind
        and finding["type"].rpartition(".")[2] == case.type
        and all(word in json.dumps(finding) for word in case.evidence)
        and (has_lines or not case.from_source)
    )


def main(folder, *groups):
    folder, built, failures = Path(folder).resolve(), set(), 0
    for group in groups:
        for case in CASES[group]:
            for version in filter(None, (case.affected, case.fixed)):
                is_affected = version == case.affected
                if group == "pip":
                    setting = set_up_package(folder, version, case.from_source and is_affected)
                else:
                    setting = set_up_interpreter(folder, version, built)
                start = time.perf_counter()
                findings = findings_of(case, *setting)
                passed = findings and is_right(case, findings[0]) if is_affected else not findings
                failures += not passed
                found = ", ".join(f"{each['kind']} {each['type']}" for each in findings)
                print(
                    f"{'ok' if passed else 'FAILED':6} {case.name:28} {version:19}"
                    f"{time.perf_counter() - start:5.1f} s  {found or 'no finding'}",
                    flush=True,
                )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
