"""A set and a mapping that go by `is`, for objects that are unhashable or merely equal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableMapping, MutableSet
from typing import Any


class IdentitySet(MutableSet[Any]):
    def __init__(self, members: Iterable[Any] = ()) -> None:
        self._members: dict[int, Any] = {}
        self.update(members)

    def __contains__(self, member: object) -> bool:
        return id(member) in self._members

    def __iter__(self) -> Iterator[Any]:
        return iter(self._members.values())

    def __len__(self) -> int:
        return len(self._members)

    def add(self, value: Any) -> None:
        self._members[id(value)] = value

    def discard(self, value: Any) -> None:
        self._members.pop(id(value), None)

    def update(self, members: Iterable[Any]) -> None:
        self._members.update((id(member), member) for member in members)


class IdentityDict(MutableMapping[Any, Any]):
    def __init__(self) -> None:
        self._entries: dict[int, tuple[Any, Any]] = {}

    def __getitem__(self, key: Any) -> Any:
        if id(key) not in self._entries:
            raise KeyError(key)
        return self._entries[id(key)][1]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._entries[id(key)] = key, value

    def __delitem__(self, key: Any) -> None:
        if self._entries.pop(id(key), None) is None:
            raise KeyError(key)

    def __iter__(self) -> Iterator[Any]:
        return (key for key, _ in self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)
