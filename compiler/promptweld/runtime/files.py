"""Where a build's files are read from."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Protocol


class Files(Protocol):
    name: str

    def read(self, path: str, most: int) -> bytes:
        """At most `most` bytes and one more. Raises `OSError`."""

    def hold(self, path: str, most: int) -> Callable[[], bytes]:
        """A way to read the file later, even if it is gone by then."""


class MemoryFiles:
    def __init__(self, name: str, contents: Mapping[str, bytes]) -> None:
        self.name = name
        self._contents = contents

    def read(self, path: str, most: int) -> bytes:
        if path not in self._contents:
            raise FileNotFoundError(2, "No such file")
        return self._contents[path]

    def hold(self, path: str, most: int) -> Callable[[], bytes]:
        data = self.read(path, most)
        return lambda: data
