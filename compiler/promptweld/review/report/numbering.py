"""Profiles share most of their texts and conditions, so the page's data lists each once."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TypeVar

Value = TypeVar("Value", bound=Hashable)


class Numbering(dict[Value, int]):
    """Looking a new value up gives it the next number."""

    def __missing__(self, value: Value) -> int:
        return self.setdefault(value, len(self))
