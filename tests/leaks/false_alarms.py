"""Reads a JSON list of statements from clean_operations.py, and prints those that seem to leak."""

import gc
import json
import sys
import types

from clean_operations import SETUP

from refscope import find_leaks


def main():
    names = vars(sys.modules["__main__"])
    exec(SETUP, names)
    gc.freeze()
    for statement in json.load(sys.stdin):
        names["LATEST"].clear()
        leaks = find_leaks(types.FunctionType(compile(statement, "<statement>", "exec"), names))
        if leaks.failed:
            print(statement, leaks, sep="\n")


main()
