"""How an answer from the C core becomes a typed object.

The core renders each answer as JSON, as text and sometimes as a picture. A result is a dataclass
whose fields are the JSON's keys, which prints as the text, and which adds the picture in Jupyter.
"""

from __future__ import annotations

import dataclasses
import functools
import json
import typing
from typing import Any, Self

from refscope._drawing import svg_element


@functools.cache
def _nested_records(record: type) -> dict[str, type]:
    """The fields of `record` that hold another dataclass, or a list of them."""
    return {
        name: candidate
        for name, hint in typing.get_type_hints(record).items()
        for candidate in (hint, *typing.get_args(hint))
        if isinstance(candidate, type) and dataclasses.is_dataclass(candidate)
    }


def build(record: type, value: Any) -> Any:
    """Turns parsed JSON into a `record`, or a list of them."""
    if isinstance(value, list):
        return [build(record, item) for item in value]
    if value is None:
        return None
    nested = {name: build(kind, value[name]) for name, kind in _nested_records(record).items()}
    return record(**{**value, **nested})


@dataclasses.dataclass(frozen=True, repr=False)
class Result:
    """Subclasses are declared with `@dataclass(frozen=True, repr=False)`."""

    _text: str = dataclasses.field(compare=False)
    _dot: str = dataclasses.field(default="", compare=False, kw_only=True)

    @classmethod
    def _from_answer(cls, text: str, as_json: str, dot: str = "") -> Self:
        result: Self = build(cls, {**json.loads(as_json), "_text": text, "_dot": dot})
        return result

    def __repr__(self) -> str:
        return self._text.rstrip("\n")

    def _repr_html_(self) -> str:
        import html  # only Jupyter asks, and it has loaded this already

        picture = svg_element(self._dot) if self._dot else None
        return f"<pre>{html.escape(self._text)}</pre>{picture or ''}"
