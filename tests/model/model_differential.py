"""Runs random programs on this interpreter and on the model, and reports where they differ.

After every statement it compares what was printed, the order of finalizers, every live object's
count and contents, the names, the three generations in their order, and the collector's figures.
"""

import argparse
import collections
import itertools
import json
import os
import random
import re
import subprocess
import sys
import traceback
from pathlib import Path

from model_oracle import Oracle, hide_interpreter
from model_programs import AllocatingProgram, AnyProgram

STATEMENTS = 40
LABEL = re.compile(r"\b([a-z]+)#(\d+)")
FIGURES = [
    "gc.get_freeze_count(), gc.get_count()[1], gc.get_count()[2]",
    *(
        f"gc.get_stats()[{generation}]['{key}']"
        for generation in range(3)
        for key in ("collections", "collected")
    ),
]


def run_for_real(seed, collector):
    """Returns a step for each statement: its kind, its source, and what should come of it."""
    oracle = Oracle(*collector)
    writer = (AllocatingProgram if seed % 5 == 0 else AnyProgram)(random.Random(seed), oracle)
    prelude = (("prelude", source) for source in writer.prelude())
    chosen = (writer.statement() for _ in range(STATEMENTS))
    steps = []
    for kind, source in itertools.chain(prelude, chosen):
        output, finalized = oracle.run(source)
        counted = writer.counts_allocations and kind != "prelude"
        heap = oracle.observe(counted)
        steps.append(
            [kind, source, counted, {"output": output, "finalized": finalized, "heap": heap}]
        )
    return steps


def in_child(function, *arguments):
    """A fork for each program gives it an empty heap, and classes that have seen no attribute."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with open(writing, "w") as pipe:
                json.dump(function(*arguments), pipe)
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return json.loads(answer)


def with_probes(steps):
    for _, source, counted, _ in steps:
        figures = ", ".join(FIGURES + ["gc.get_count()[0]"] * counted)
        yield f"{source}\nprint('--'); show\n"
        yield "gc.get_objects(0); gc.get_objects(1); gc.get_objects(2)\n"
        yield f"print({figures}); print('==')\n"


def sort_entries(line):
    """The real interpreter's names and attributes are not read in any particular order."""
    line = re.sub(r"\(freed on line \d+\)", "(freed)", line)
    if line.startswith("names: "):
        return "names: " + " ".join(sorted(re.split(r" (?=\w+=)", line[len("names: ") :])))
    return re.sub(r"(?<=\w\()[^)]+", lambda found: ", ".join(sorted(found[0].split(", "))), line)


class Transcript:
    """Reads the model's output. Temporaries use up ids, so the survivors are numbered afresh."""

    def __init__(self):
        self.numbers = {}

    def renumber(self, line):
        return LABEL.sub(lambda found: f"{found[1]}#{self.numbers.get(found[2], '?')}", line)

    def read(self, effects, probe):
        finalized = map(self.renumber, re.findall(r"^  finalize (.*)", effects, re.MULTILINE))
        finalized = ["new" if "?" in label else label for label in finalized]
        effects = re.sub(r"(?ms)^gc: automatic.*?unreachable[^\n]*\n", "", effects)
        effects = re.sub(r"(?m)^(  .*|gc: \d+ resurrected.*)\n|(?<=unreachable):.*", "", effects)
        for number in re.findall(r"^[a-z]+#(\d+)", probe, re.MULTILINE):
            self.numbers.setdefault(number, len(self.numbers) + 1)
        return {
            "output": [self.renumber(line) for line in effects.splitlines()],
            "finalized": finalized,
            "heap": [sort_entries(self.renumber(line)) for line in probe.splitlines()],
        }


def depends_on_clearing_order(effects):
    """The model clears garbage in id order. That shows when it sets off several finalizers."""
    return effects.partition(" unreachable")[2].count("  finalize ") > 1


def compare(steps, refscope, like):
    """Returns "same", "departure", or a description of the first difference."""
    program = "".join(with_probes(steps))
    command = [refscope, "model", "--like", like]
    printed = subprocess.check_output(command, input=program, encoding="utf-8").split("==\n")
    transcript = Transcript()
    for index, (_, _, _, real) in enumerate(steps):
        effects, probe = printed[index].split("--\n")
        modelled = transcript.read(effects, probe)
        if modelled != real and depends_on_clearing_order(effects):
            return "departure"
        if modelled != real:
            differences = [
                f"{part}: CPython {theirs!r}, model {ours!r}"
                for part in real
                for theirs, ours in itertools.zip_longest(real[part], modelled[part])
                if theirs != ours
            ]
            return "\n".join([step[1] for step in steps[: index + 1]] + differences)
    return "same"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--like", default="{}.{}".format(*sys.version_info))
    parser.add_argument("--refscope", default=Path(sys.executable).with_name("refscope"))
    options = parser.parse_args()
    collector = hide_interpreter()
    verdicts, kinds = collections.Counter(), collections.Counter()
    for seed in range(options.first_seed, options.first_seed + options.programs):
        steps = in_child(run_for_real, seed, collector)
        kinds.update(step[0] for step in steps)
        verdict = compare(steps, options.refscope, options.like)
        if verdict not in ("same", "departure"):
            print(f"# seed {seed}\n{verdict}\n", file=sys.stderr)
            verdict = "different"
        verdicts[verdict] += 1
    print(json.dumps({"verdicts": verdicts, "statements": kinds}), flush=True)
    os._exit(int("different" in verdicts))  # shutting down would free untracked objects


if __name__ == "__main__":
    main()
