"""Descriptions of objects and references, in the vocabulary of refcycle's files.

Nothing here runs the program's own code: values are read through their built-in base class, and
only the built-in scalars are given to `repr`.
"""

from __future__ import annotations

import collections
import gc
import sys
import types
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from refscope import _native
from refscope.graph._annotated import LINE_BREAK, AnnotatedEdge, AnnotatedGraph, AnnotatedVertex

if TYPE_CHECKING:
    from refscope.graph._objects import ObjectGraph

_SCALARS: tuple[Any, ...] = (bool, int, float, complex, str, bytes, types.NoneType)
_SIZED: tuple[Any, ...] = (list, tuple, dict)
_DEEPEST_KEY = 4


def annotate(graph: ObjectGraph) -> AnnotatedGraph:
    labels = collections.defaultdict(list)
    for holder, target, name, is_local in _native.named_references(tuple(graph)):
        labels[holder, target].append(f"local {name!r}" if is_local else name)
    edges = []
    for tail in graph:
        # A container's own labels go last, and so are used first.
        for head, label in _contents(tail):
            if head in graph:
                labels[id(tail), id(head)].append(label)
        for edge, head in zip(graph.out_edges(tail), graph.children(tail), strict=True):
            unused = labels.get((id(tail), id(head)))
            edges.append(AnnotatedEdge(edge, unused.pop() if unused else None, id(head), id(tail)))
    return AnnotatedGraph([AnnotatedVertex(id(obj), _describe(obj)) for obj in graph], edges)


def _contents(obj: Any) -> Iterator[tuple[Any, str]]:
    base = _base_among(obj, (*_SIZED, set, frozenset))
    if base is dict:
        for key, value in list(dict.items(obj)):
            yield key, "key"
            yield value, f"value[{_literal(key)}]"
    elif base is list or base is tuple:
        if len(gc.get_referents(obj)) < base.__len__(obj):
            return  # C code is still filling it in, and reading an empty slot would crash
        for index, item in enumerate(list(base.__iter__(obj))):
            yield item, f"item[{index}]"
    elif base is not None:
        for element in list(base.__iter__(obj)):
            yield element, "element"


def _base_among(obj: Any, bases: tuple[Any, ...]) -> Any:
    """Unlike `isinstance`, this does not ask the object for its `__class__`."""
    if issubclass(type(obj), bases):
        return next(base for base in bases if issubclass(type(obj), base))
    return None


def _class_attribute(cls: type, name: str) -> Any:
    """Reads past any metaclass. A class need not have a `__module__`."""
    try:
        return vars(type)[name].__get__(cls)
    except AttributeError:
        return None


def _dotted_name(cls: type) -> str:
    module, name = _class_attribute(cls, "__module__"), _class_attribute(cls, "__name__")
    return f"{module}.{name}" if type(module) is str else f"{name}"


def _literal(value: Any, depth: int = 0) -> str:
    base = _base_among(value, _SCALARS)
    if base is int and int.bit_length(value) > 3 * sys.int_info.str_digits_check_threshold:
        return f"<int of {int.bit_length(value)} bits>"
    if base is not None:
        return str(base.__repr__(value))
    if type(value) is tuple and depth < _DEEPEST_KEY:
        items = [_literal(item, depth + 1) for item in value]
        return f"({', '.join(items)}{',' * (len(items) == 1)})"
    return f"<{_dotted_name(type(value))}>"


def _method_name(method: types.MethodType) -> str:
    function = method.__func__
    if type(function) is types.FunctionType:
        return function.__qualname__
    return function.__name__ if type(function) is types.BuiltinFunctionType else "<anonymous>"


def _kind_and_name(obj: Any) -> tuple[str, str]:
    cls = type(obj)
    if issubclass(cls, type):
        return "type", _class_attribute(obj, "__name__")
    if issubclass(cls, types.ModuleType):
        name = vars(types.ModuleType)["__dict__"].__get__(obj).get("__name__")
        return "module", name if type(name) is str else "<anonymous>"
    if cls is types.FunctionType:
        return "function", obj.__name__
    if cls is types.MethodType:
        return "instancemethod", _method_name(obj)
    if cls is types.FrameType:
        return "frame", f"{_shortened(obj.f_code.co_filename)}:{obj.f_lineno}"
    return "object", _dotted_name(cls)


def _shortened(path: str, longest: int = 30) -> str:
    return path if len(path) <= longest else "..." + path[3 - longest :]


def _describe(obj: Any) -> str:
    if base := _base_among(obj, _SIZED):
        return f"{base.__name__}[{base.__len__(obj)}]"
    if issubclass(type(obj), _SCALARS):
        return _literal(obj)
    if issubclass(type(obj), weakref.ref):
        referent = weakref.ref.__call__(obj)
        return "weakref (dead referent)" if referent is None else f"weakref to id {id(referent):#x}"
    return LINE_BREAK.join(_kind_and_name(obj))
