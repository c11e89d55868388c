"""What files with mistakes may have said. A name is not reported as missing if it may be there."""

from __future__ import annotations

import re
from functools import cached_property

# An item of a list, or any key that is as short as `id` and `tags`, since it may be mistyped.
_NAMING_LINE = re.compile(r"""\s*+- |[\s"'{]*+\w{1,5}["']? ?[:：=]""")
_NAME = re.compile(r"\w[\w.-]*")
_SEPARATORS = re.compile(r"[\W_]+")


class Unread:
    def __init__(self) -> None:
        self.has_unknown_files = False  # some could not be listed or opened, so anything may be
        self._paths: list[str] = []
        self._names: set[str] = set()

    def add(self, path: str | None, text: str) -> None:
        """`path` is given for a file whose id is not known."""
        self._paths += [path] if path else []
        for line in text.lower().split("\n"):
            if _NAMING_LINE.match(line):
                self._names.update(_NAME.findall(line))

    @property
    def hides_ids(self) -> bool:
        return self.has_unknown_files or bool(self._paths)

    def may_have_tag(self, tag: str) -> bool:
        return self.has_unknown_files or tag in self._names

    def may_have_id(self, id: str) -> bool:
        if self.has_unknown_files or not self._paths:
            return self.has_unknown_files
        word = _SEPARATORS.sub("/", id.rpartition(".")[2])
        return id in self._names or f"/{word}/" in self._words_of_paths

    @cached_property
    def _words_of_paths(self) -> str:
        return _SEPARATORS.sub("/", "/".join(self._paths).lower())
