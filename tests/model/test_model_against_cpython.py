"""The model, with --like, beside the interpreter that runs these tests."""

import ast
import json
import random
import re
import struct
import sys
from pathlib import Path

from model_programs import AnyProgram

from support import cli, python, run

LIKE = "{}.{}".format(*sys.version_info)


def differential(*options):
    result = run(sys.executable, Path(__file__).with_name("model_differential.py"), *options)
    assert result.stdout, result.stderr
    return json.loads(result.stdout), result.stderr


def model(program):
    return cli("model", "--quiet", "--like", LIKE, input=program).stdout


def test_random_programs_agree():
    summary, differences = differential("--programs", 300)
    assert "different" not in summary["verdicts"], differences
    assert summary["verdicts"]["same"] >= 297
    assert summary["statements"].keys() >= AnyProgram.weights.keys()


def test_the_comparison_notices_another_version():
    other = "3.15" if sys.version_info < (3, 14) else "3.11"
    summary, _ = differential("--programs", 10, "--like", other)
    assert summary["verdicts"]["different"] >= 5


def test_default_thresholds_collect_the_same_generations():
    count = 300_000
    real = python(f"""
        import gc
        class Object: pass
        kept, generations = [], []
        gc.collect()
        gc.callbacks.append(lambda phase, info: generations.append(info["generation"]))
        for _ in range({count}):
            kept.append(Object())
        print(*generations[::2])
    """).split()
    printed = model("kept = []; gc.collect(); gc.enable()\n" + "kept.append(Object())\n" * count)
    assert re.findall(r"automatic collection of generation (\d)", printed) == real
    assert set(real) == {"0", "1", "2"}


def test_literals_are_read_and_printed_as_python_does():
    generator = random.Random(1)
    floats = [struct.unpack("d", generator.randbytes(8))[0] for _ in range(300)]
    floats += [generator.random() * 10.0**power for power in range(-8, 20)]
    literals = [repr(each) for each in floats if each == each]
    literals += ["0", "-0", "00", "1_000", "0xFF", "0o_17", "-0b101", "0x" + "f" * 40, "9" * 50]
    literals += ["1.", ".5", "-0.0", "+1E5", "1e16", "1e-5", "1e999", "1_0.0_1", "007.5"]
    literals += ["''", '"it\'s"', "'\"\\''", "'''a'b'''", "'a' \"b\"", "r'\\n\\''", "u'é日本😀'"]
    literals += [r"'\a\b\f\n\r\t\v\0\101\x7f\xa0\u200b\ud800\U0001F600\\'", "'# ; >>> '"]
    printed = model("".join(f"x = {literal}; x\n" for literal in literals))
    assert printed.splitlines() == [repr(ast.literal_eval(literal)) for literal in literals]


def test_a_dict_finds_its_keys_as_python_does():
    generator = random.Random(2)
    keys = [*map(str, range(40)), "1.0", "True", "-0.0", "0.5", "'1'", "1e22", str(10**22), "None"]
    keys += [f"({key}, 'é')" for key in keys]
    statements = ["d = {}"]
    for value in range(3000):
        key = generator.choice(keys)
        forms = [f"d[{key}] = {value}", f"print(d.pop({key}, None), len(d))"]
        statements.append(generator.choice(forms))
    program = "\n".join(statements)
    assert model(program) == run(sys.executable, "-", input=program).stdout
