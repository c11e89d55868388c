"""One bound on all that is remembered between renders."""

from typing import Any, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

CACHE_BYTES = 64 * 2**20


class Memory:
    """When its limit is reached, all is forgotten.

    There is no lock. A race can only miscount by an entry, or work one out twice.
    """

    def __init__(self, limit: int = CACHE_BYTES) -> None:
        self._limit = limit
        self._used = 0
        self._tables: dict[int, dict[Any, Any]] = {}

    def keep(self, table: dict[Key, Value], key: Key, value: Value, size: int) -> Value:
        self._used += size
        if self._used > self._limit:
            full, self._tables, self._used = self._tables, {}, size
            for old in list(full.values()):
                old.clear()
        table[key] = value
        self._tables[id(table)] = table
        return value
