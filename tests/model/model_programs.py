"""Random model programs. Each statement is chosen with the real heap in view, so that it is safe
for CPython to run, and mostly does not fail."""

import weakref

from model_oracle import ATTRIBUTES, INSTANCES, is_immortal

NAMES = ("a", "b", "c", "d", "e")
CONSTANTS = ("None", "True", "False")
LITERALS = ("'ab'", "'it\\'s'", "'é\\n'", "5000", "10000000000000000000000", "2.5", "1e100")
KEYS = ("'ab'", "'cd'", "5000", "5000.0", "None", "(5000, 'ab')")

# Past about 27 instances of a class, CPython has no room in them for new attribute names, and
# gives each a separate __dict__. The model has no such object.
MOST_INSTANCES = 25


class Writer:
    """A subclass has a method for each of its `weights`, which returns a statement, or raises
    LookupError if the heap offers no chance for one."""

    def __init__(self, random, oracle):
        self.random, self.oracle = random, oracle
        self.instances_left = MOST_INSTANCES

    def choose(self, *choices):
        return self.random.choice(choices)

    def steps_from(self, value):
        if type(value) in (list, tuple):
            start = self.choose(0, -len(value))
            return [(f"[{index}]", item) for index, item in enumerate(value, start)]
        if type(value) is dict:
            return [(f"[{key}]", value[eval(key)]) for key in KEYS if eval(key) in value]
        if type(value) is weakref.ref:
            return [("()", value())]
        return [(f".{name}", getattr(value, name)) for name in ATTRIBUTES if hasattr(value, name)]

    def paths(self):
        for text, value in self.oracle.variables().items():
            yield text, value
            while steps := self.random.random() < 0.7 and self.steps_from(value):
                step, value = self.choose(*steps)
                text += step
                yield text, value

    def find(self, *kinds, where=lambda value: True):
        """An expression for a mortal object, and that object."""
        found = [
            (text, value)
            for text, value in self.paths()
            if not is_immortal(value) and (not kinds or type(value) in kinds) and where(value)
        ]
        if not found:
            raise LookupError
        return self.choose(*found)

    def path(self, *kinds):
        return self.find(*kinds)[0]

    def item_of(self, *kinds):
        text, value = self.find(*kinds, where=len)
        return text, self.random.randrange(len(value))

    def instance(self):
        self.instances_left -= 1
        return f"{self.choose(*INSTANCES).__name__}()" if self.instances_left >= 0 else "[]"

    def key(self):
        if self.random.random() < 0.8:
            return self.choose(*KEYS)
        return self.find(*INSTANCES, weakref.ref, where=lambda v: not callable(v) or v())[0]

    def new_value(self, depth=2):
        kind = self.choose("literal", "instance", *["list", "tuple", "dict"] * (depth > 0))
        if kind == "literal":
            return self.choose(*LITERALS, *CONSTANTS)
        if kind == "instance":
            return self.instance()
        items = [self.value(depth - 1) for _ in range(self.random.randint(kind == "tuple", 3))]
        if kind == "dict":
            keys = self.random.sample(KEYS, len(items))
            return "{" + ", ".join(map("{}: {}".format, keys, items)) + "}"
        return f"[{', '.join(items)}]" if kind == "list" else f"({', '.join(items)},)"

    def plain_value(self, depth=3):
        """One that the collector may come to untrack."""
        if depth == 0 or self.random.random() < 0.3:
            return self.choose(*LITERALS)
        return f"({self.plain_value(depth - 1)}, {self.plain_value(depth - 1)})"

    def value(self, depth=2):
        chance = self.random.random()
        if chance < 0.55 and self.oracle.variables():
            return self.path()
        return self.plain_value(depth + 1) if chance < 0.65 else self.new_value(depth)

    def name(self):
        return self.choose(*NAMES)

    def generation(self):
        return self.choose("", "", "0", "0", "1", "2", "generation=1")

    def statement(self):
        while True:
            kind = self.random.choices(list(self.weights), list(self.weights.values()))[0]
            try:
                return kind, getattr(self, kind)()
            except LookupError:
                continue


class AnyProgram(Writer):
    """Every statement of the language, with automatic collection never due."""

    counts_allocations = False
    weights = {  # noqa: RUF012
        "bind": 14,
        "unbind": 8,
        "append": 7,
        "remove": 5,
        "assign_item": 7,
        "assign_attribute": 8,
        "make_cycle": 6,
        "delete": 3,
        "refer_weakly": 3,
        "collect": 8,
        "freeze": 2,
        "configure": 1,
        "ask": 8,
        "keep_answer": 1,
        "leak": 2,
        "unleak": 3,
        "use_c_api": 5,
        "fail": 3,
    }

    def prelude(self):
        return []

    def bind(self):
        targets = self.choose(self.name(), self.name(), f"{self.name()} = {self.name()}")
        return f"{targets} = {self.choose(self.value, self.new_value)()}"

    def unbind(self):
        owners = [name for name in self.oracle.variables() if name not in self.oracle.borrowed]
        if len(owners) > 3 and self.choose(0, 0, 1):
            return "del {}, {}".format(*self.random.sample(owners, 2))
        return f"del {self.choose(*owners, *self.oracle.borrowed)}"

    def append(self):
        return f"{self.path(list)}.append({self.value()})"

    def remove(self):
        holder, value = self.find(list, dict)
        keyed = [self.choose(*KEYS), f"{self.key()}, None"] if type(value) is dict else None
        pop = f"{holder}.pop({self.choose(*keyed or ['', '0'])})"
        return self.choose(
            pop,
            f"{self.name()} = {pop}",
            f"{self.path(list)}.append({pop})",
            f"{holder}.clear()",
        )

    def assign_item(self):
        holder, key = self.item_of(list) if self.choose(0, 1) else (self.path(dict), self.key())
        return f"{holder}[{key}] = {self.value()}"

    def assign_attribute(self):
        return f"{self.path(*INSTANCES)}.{self.choose(*ATTRIBUTES)} = {self.value()}"

    def make_cycle(self):
        holder, value = self.find(list, dict, *INSTANCES)
        form = {list: "{}.append({})", dict: "{}['cd'] = {}"}.get(type(value), "{}.item = {}")
        root = holder.replace("[", ".").replace("(", ".").partition(".")[0]
        return form.format(holder, root)

    def delete(self):
        holder, value = self.find(list, dict, *INSTANCES, where=self.steps_from)
        return f"del {holder}{self.choose(*self.steps_from(value))[0]}"

    def refer_weakly(self):
        reference = f"weakref.ref({self.path(*INSTANCES)})"
        if self.choose(0, 1):
            return f"{self.name()} = {reference}"
        return f"{self.path(*INSTANCES)}.{self.choose(*ATTRIBUTES)} = {reference}"

    def collect(self):
        return self.choose("{}", "print({})").format(f"gc.collect({self.generation()})")

    def freeze(self):
        return self.choose("gc.freeze()", "gc.unfreeze()")

    def configure(self):
        return self.choose("gc.enable()", "gc.disable()", "gc.set_threshold(1900, 3)")

    def inspection(self):
        subjects = ", ".join(self.path() for _ in range(self.choose(1, 1, 2)))
        return self.choose(
            f"gc.get_referrers({subjects})",
            f"gc.get_referents({subjects})",
            f"gc.get_objects({self.generation()})",
        )

    def identity_test(self):
        return f"{self.path()} {self.choose('is', 'is not')} {self.path()}"

    def ask(self):
        return self.choose(
            self.inspection,
            self.inspection,
            lambda: f"gc.is_tracked({self.path()})",
            lambda: f"sys.getrefcount({self.path()})",
            lambda: f"len({self.path(list, tuple, dict, str)})",
            lambda: f"print({self.path(weakref.ref)}(), {self.identity_test()})",
            lambda: self.choose("gc.isenabled()", "gc.get_threshold()", "gc.get_freeze_count()"),
        )()

    def keep_answer(self):
        return f"{self.name()} = {self.inspection()}"

    def leak(self):
        return f"Py_INCREF({self.path()})"

    def unleak(self):
        leaked = self.find(where=lambda value: self.oracle.leaks[id(value)])[0]
        if self.choose(0, 1):
            return f"Py_DECREF({leaked})"
        return "PyList_SetItem({}, {}, {})".format(*self.item_of(list), leaked)

    def use_c_api(self):
        return self.choose(
            lambda: "{} = PyList_GetItem({}, {})".format(self.name(), *self.item_of(list)),
            lambda: "{} = PySequence_GetItem({}, {})".format(
                self.name(), *self.item_of(list, tuple)
            ),
            lambda: "PyList_SetItem({}, {}, {})".format(*self.item_of(list), self.new_value()),
            lambda: f"PyList_Append({self.path(list)}, {self.value()})",
        )()

    def fail(self):
        anything = self.path()
        return self.choose(
            lambda: f"{self.name()} = [{anything}, (2.5, missing)]",
            lambda: f"{self.name()} = {anything}.absent",
            lambda: f"{self.name()} = {anything}[99]",
            lambda: f"{self.name()} = {anything}['absent']",
            lambda: f"{self.name()} = {{({self.path(list, dict)},): {anything}}}",
            lambda: f"{self.path(list, tuple, str, int, *INSTANCES)}[99] = {anything}",
            lambda: f"del {anything}[{self.choose('99', '2.5')}]",
            lambda: f"{self.path(list, dict, str, *INSTANCES)}()",
            lambda: f"{self.path(list)}.{self.choose('append', 'pop', 'clear')}(2.5, {anything})",
            lambda: f"{self.path(list)}.pop({self.choose('99', '2.5')})",
            lambda: f"weakref.ref({self.path(list, tuple, dict, str, float)})",
            lambda: f"len({self.path(int, float, *INSTANCES)})",
            lambda: self.choose("gc.collect(3)", "gc.get_objects(3)", "gc.freeze(1)", "len()"),
            lambda: self.choose("sys.getrefcount()", "Object(1)", "gc.absent()", "del missing"),
        )()


class AllocatingProgram(AnyProgram):
    """Automatic collection. Only instances, since CPython does not count what its free lists of
    lists, tuples and dicts supply."""

    counts_allocations = True
    weights = {  # noqa: RUF012
        "bind": 30,
        "assign_attribute": 40,
        "make_cycle": 15,
        "unbind": 4,
        "delete": 2,
        "collect": 1,
        "freeze": 1,
    }

    def prelude(self):
        """Each class meets every attribute name before it has many instances."""
        thresholds = [self.random.randint(least, 3) for least in (1, 0, 0)]
        lines = []
        for kind in INSTANCES:
            lines += [f"a = {kind.__name__}()", *(f"a.{name} = None" for name in ATTRIBUTES)]
        return [
            *lines,
            "gc.set_threshold({}, {}, {})".format(*thresholds),
            "gc.collect()",
            "gc.enable()",
        ]

    def paths(self):
        """A collection can rebind `resurrected` in mid-statement. A path from it might then raise,
        and CPython counts the exception's objects too."""
        return (path for path in super().paths() if not path[0].startswith("resurrected"))

    def new_value(self, depth=0):
        return f"{self.choose(*INSTANCES, INSTANCES[0]).__name__}()"

    def value(self, depth=0):
        return self.choose(self.path, self.new_value, self.new_value)()

    def collect(self):
        return f"gc.collect({self.choose(0, 1, 2)})"
