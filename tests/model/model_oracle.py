"""Runs a model program on the real interpreter, and describes the heap in the model's words.

The model's heap holds the program's objects and nothing else. To give the real collector the same
view, every other object in this process is untracked, for good: use it in a process of its own.
"""

import ast
import collections
import ctypes
import gc
import sys
import types
import weakref

ATTRIBUTES = ("left", "right", "item")
SMALLEST_OWN_INT = 2000  # CPython shares the ints below this, or some of them
QUESTIONS = {"len", "getrefcount", "is_tracked", "isenabled"}

WORD = ctypes.sizeof(ctypes.c_void_p)
GC_HEAD = 2 * WORD


def c_function(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


PyObject, Index = ctypes.py_object, ctypes.c_ssize_t
untrack = c_function("PyObject_GC_UnTrack", None, PyObject)
incref = c_function("Py_IncRef", None, PyObject)
decref = c_function("Py_DecRef", None, PyObject)
list_get_item = c_function("PyList_GetItem", ctypes.c_void_p, PyObject, Index)
list_set_item = c_function("PyList_SetItem", ctypes.c_int, PyObject, Index, PyObject)
list_append = c_function("PyList_Append", ctypes.c_int, PyObject, PyObject)
sequence_get_item = c_function("PySequence_GetItem", PyObject, PyObject, Index)


def word_at(address):
    return ctypes.c_size_t.from_address(address).value


def object_at(address):
    return ctypes.cast(address, PyObject).value


def hide(objects):
    """Many types crash if they are freed while untracked, so these are leaked."""
    for each in objects:
        incref(each)
        untrack(each)


def head_before(first_on_its_list):
    return word_at(id(first_on_its_list) - WORD) & ~3


def hide_interpreter():
    """Returns generation 0's own count, as a C int, and the head of the frozen objects' list."""
    gc.disable()
    gc.unfreeze()
    for _ in range(3):  # ctypes makes a few objects on first use
        hide(gc.get_objects())
        head_before([])
    gc.collect()
    probe = []
    young_head = head_before(probe)
    gc.freeze()
    frozen_head = head_before(probe)
    gc.unfreeze()
    threshold, count = (ctypes.c_int.from_address(young_head + GC_HEAD + gap) for gap in (0, 4))
    assert threshold.value == gc.get_threshold()[0]
    return count, frozen_head


class Object:
    pass


class Finalized:
    def __del__(self):
        Oracle.current.note_finalizer(self)


class Resurrecting:
    def __del__(self):
        Oracle.current.note_finalizer(self)
        Oracle.current.names["resurrected"] = self


INSTANCES = (Object, Finalized, Resurrecting)
LABELS = {weakref.ref: "weakref", **dict.fromkeys(INSTANCES, "object")}


def is_immortal(value):
    return value is None or type(value) is bool


def referents(*holders):
    """The model has no classes for instances to refer to."""
    return [each for each in gc.get_referents(*holders) if not isinstance(each, type)]


def called(function, *arguments):
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])


def function_name(node):
    function = getattr(node, "func", None)
    return getattr(function, "attr", getattr(function, "id", ""))


class Instrumenter(ast.NodeTransformer):
    """Makes each literal a new object, and reports each new object and each answer."""

    def __init__(self, borrowed):
        self.borrowed = borrowed

    def visit_Constant(self, node):
        is_index = type(node.value) is int and node.value < SMALLEST_OWN_INT
        return node if is_index else called("_literal", node)

    def visit_List(self, node):
        return called("_made", self.generic_visit(node))

    visit_Tuple = visit_Dict = visit_List

    def visit_Name(self, node):
        if node.id in self.borrowed and isinstance(node.ctx, ast.Load):
            return called("_object_at", ast.Constant(self.borrowed[node.id]))
        return node

    def visit_Call(self, node):
        name = function_name(node)
        self.generic_visit(node)
        if name in ("collect", "ref", "get_referents"):
            node.func = ast.Name(f"_{name}", ast.Load())
        return called("_made", node) if name in (each.__name__ for each in INSTANCES) else node

    def visit_Assign(self, node):
        is_new_list = function_name(node.value).startswith("get_")
        self.generic_visit(node)
        node.value = called("_made", node.value) if is_new_list else node.value
        return node

    def visit_Expr(self, node):
        name = function_name(node.value)
        is_answer = name in QUESTIONS or name.startswith("get_") or not name
        self.generic_visit(node)
        return ast.Expr(called("_answer", node.value)) if is_answer else node


class Oracle:
    """Objects are known by address, so that watching them changes no count."""

    current = None

    def __init__(self, young_count, frozen_head):
        Oracle.current = self
        self.young_count, self.frozen_head = young_count, frozen_head
        self.labels = {}  # of the objects that were alive after the last statement
        self.label_count = 0
        self.newborn = {}  # in the order of their birth
        self.leaks = collections.Counter()
        self.borrowed, self.borrowed_labels = {}, {}
        self.lent_address, self.lent_label = 0, None
        self.output, self.finalized = [], []
        self.enabled, self.paused_count = False, 0
        self.names = {}
        self.names["__builtins__"] = self.builtins()
        self.hide_strangers()
        gc.collect()
        self.earlier_stats = gc.get_stats()

    def builtins(self):
        helpers = "literal made answer collect ref".split()  # noqa: SIM905
        return {
            **{f"_{name}": getattr(self, name) for name in helpers},
            **{each.__name__: each for each in (*INSTANCES, gc, sys, weakref, len)},
            "_object_at": object_at,
            "_get_referents": referents,
            "print": self.print,
            "Py_INCREF": self.leak,
            "Py_DECREF": self.unleak,
            "PyList_SetItem": self.set_item,
            "PyList_Append": list_append,
            "PySequence_GetItem": sequence_get_item,
            "PyList_GetItem": self.borrow,
        }

    # What a statement calls

    def made(self, new):
        self.labels.pop(id(new), None)
        self.newborn.pop(id(new), None)
        self.newborn[id(new)] = None
        return new

    def literal(self, value):
        if is_immortal(value):
            return value
        return self.made((value + ".")[:-1] if type(value) is str else type(value)(repr(value)))

    def ref(self, referent):
        is_new = weakref.getweakrefcount(referent) == 0
        return self.made(weakref.ref(referent)) if is_new else weakref.ref(referent)

    def collect(self, generation=2):
        found = gc.collect(generation)
        self.output.append(f"gc: {found} unreachable")
        return found

    def note_finalizer(self, instance):
        self.finalized.append(self.labels.get(id(instance), "new"))

    def leak(self, target):
        self.leaks[id(target)] += 1
        incref(target)

    def unleak(self, target):
        self.leaks[id(target)] -= 1
        decref(target)

    def borrow(self, holder, index):
        self.lent_address, self.lent_label = list_get_item(holder, index), self.label(holder[index])
        return self.lent_address

    def set_item(self, holder, index, item):
        """A temporary is stolen from the statement, which in real Python will drop it too."""
        if self.leaks[id(item)]:
            self.leaks[id(item)] -= 1
        else:
            incref(item)
        list_set_item(holder, index, item)

    def answer(self, value):
        self.output.append(self.describe(value))

    def print(self, *values):
        self.output.append(" ".join(v if type(v) is str else self.describe(v) for v in values))

    # Running a statement

    def hide_strangers(self):
        hide([each for each in gc.get_objects(0) if id(each) not in self.labels])

    def run(self, source):
        """Returns what the model should print, apart from trace lines, and who was finalized."""
        self.output.clear()
        self.finalized.clear()
        if source.removeprefix("del ") in self.borrowed and source.startswith("del "):
            del self.borrowed[source.removeprefix("del ")]
            return [], []
        tree = ast.fix_missing_locations(Instrumenter(self.borrowed).visit(ast.parse(source)))
        statement = types.FunctionType(compile(tree, "<model>", "exec"), self.names)
        del tree
        self.hide_strangers()
        self.run_in_view(statement)
        untrack(self.names)
        tracked = gc.get_objects()  # before anything can take a dead object's address
        self.note_borrowed_names()
        self.update_labels(tracked)
        return self.output.copy(), self.finalized.copy()

    def run_in_view(self, statement):
        """The collector's count and switch are the program's only in here."""
        self.young_count.value = self.paused_count
        if self.enabled:
            gc.enable()
        try:
            statement()
        except Exception as error:
            self.output.append(f"{type(error).__name__}: {error}")
        self.enabled = gc.isenabled()
        gc.disable()
        self.paused_count = self.young_count.value

    def note_borrowed_names(self):
        """PyList_GetItem has returned an address, which is no object of the program's."""
        for name, value in list(self.names.items()):
            self.borrowed.pop(name, None)
            if value is self.lent_address:
                self.borrowed[name] = self.names.pop(name)
                self.borrowed_labels[name] = self.lent_label

    # Describing the heap

    def variables(self):
        """The names that are safe to use, with their objects."""
        owned = {name: value for name, value in self.names.items() if name != "__builtins__"}
        return owned | {
            name: object_at(address)
            for name, address in self.borrowed.items()
            if self.labels.get(address) == self.borrowed_labels[name]
        }

    def frozen(self):
        link = word_at(self.frozen_head)
        while link != self.frozen_head:
            yield object_at(link + GC_HEAD)
            link = word_at(link)

    def find_live(self, tracked):
        pending = [value for name, value in self.names.items() if name != "__builtins__"]
        pending += [*tracked, *self.frozen(), *map(object_at, +self.leaks)]
        live = {}
        while pending:
            each = pending.pop()
            if id(each) not in live and not is_immortal(each):
                live[id(each)] = each
                pending += [*referents(each), *(each if type(each) is dict else ())]
        return live

    def update_labels(self, tracked):
        live = self.find_live(tracked)
        self.labels = {address: label for address, label in self.labels.items() if address in live}
        for address in filter(live.__contains__, self.newborn):
            kind = type(live[address])
            self.label_count += 1
            self.labels[address] = f"{LABELS.get(kind, kind.__name__)}#{self.label_count}"
        self.newborn.clear()

    def label(self, value):
        return repr(value) if is_immortal(value) else self.labels[id(value)]

    def describe(self, value):
        if type(value) is list and id(value) not in self.labels:  # from the gc module
            return self.contents(value)
        is_plain = type(value) in (str, int, float) or id(value) not in self.labels
        return repr(value) if is_plain else self.label(value)

    def contents(self, holder):
        label = self.label
        if type(holder) is weakref.ref:
            return "dead" if holder() is None else f"to {label(holder())}"
        if type(holder) is dict:
            return "{" + ", ".join(f"{label(k)}: {label(v)}" for k, v in holder.items()) + "}"
        if type(holder) in INSTANCES:
            names = sorted(name for name in ATTRIBUTES if hasattr(holder, name))
            pairs = ", ".join(f"{name}={label(getattr(holder, name))}" for name in names)
            return f"{type(holder).__name__}({pairs})"
        items = ", ".join(map(label, holder))
        return f"[{items}]" if type(holder) is list else f"({items}{',' * (len(holder) == 1)})"

    def object_line(self, address):
        count = ctypes.c_uint32.from_address(address).value
        value = object_at(address)
        leaks = f" ({self.leaks[id(value)]} unexplained)" if self.leaks[id(value)] else ""
        if type(value) in (str, int, float):
            return f"{self.label(value)} {value!r} refcnt {count}{leaks}"
        return f"{self.label(value)} refcnt {count} {self.contents(value)}{leaks}"

    def names_line(self):
        safe = self.variables()
        entries = [f"{name}={self.label(safe[name])}" for name in safe.keys() - self.borrowed]
        for name in self.borrowed:
            label = self.borrowed_labels[name]
            freed = " (freed)" if name not in safe and "#" in label else ""
            entries.append(f"{name}={label}{freed} (borrowed)")
        return "names: " + (" ".join(sorted(entries)) or "none")

    def observe(self, with_young_count):
        """What the model should print for the probe that follows each statement."""
        lines = [self.object_line(address) for address in self.labels]
        lines = [*(lines or ["no live objects"]), self.names_line()]
        for generation in range(3):
            lines.append(
                self.contents([o for o in gc.get_objects(generation) if id(o) in self.labels])
            )
        figures = [gc.get_freeze_count(), *gc.get_count()[1:]]
        for now, earlier in zip(gc.get_stats(), self.earlier_stats, strict=True):
            figures += [now[key] - earlier[key] for key in ("collections", "collected")]
        figures += [self.paused_count] * with_young_count
        return [*lines, " ".join(map(str, figures))]
