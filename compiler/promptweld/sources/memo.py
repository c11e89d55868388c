"""Keeps what was made of files, for as long as their content stays the same."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeAlias, TypeVar

T = TypeVar("T")
_Values: TypeAlias = dict[str, tuple[object, T]]  # by path, each after its file's content


class Memo(Generic[T]):
    """A value for each path. It is forgotten after one reading that does not ask for it."""

    def __init__(self, context: object = None, values: _Values[T] | None = None) -> None:
        self._context = context
        self._previous: _Values[T] = {}
        self._current = values or {}
        self.has_new_values = False

    def arguments(self) -> tuple[object, _Values[T]]:
        """Those that make an equal memo."""
        return self._context, self._current

    def start_reading(self, context: object = None) -> None:
        """`context` is all that the values depend on, besides their own files."""
        self._previous = self._current if context == self._context else {}
        self._current, self._context = {}, context

    def recall(self, path: str, content: object) -> T | None:
        kept = self._previous.get(path)
        if kept is None or kept[0] != content:
            return None
        self._current[path] = kept
        return kept[1]

    def made_of(self, path: str, content: bytes, make: Callable[[bytes], T]) -> T:
        """The value that is recalled, or else a new one, which is kept."""
        if (value := self.recall(path, content)) is None:
            self.keep(path, content, value := make(content))
        return value

    def keep(self, path: str, content: object, value: T) -> None:
        self._current[path] = content, value
        self.has_new_values = True
