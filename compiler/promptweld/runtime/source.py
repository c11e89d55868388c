"""Builds Python source that no text from a build can enter.

Source is only ever made by `code`, from a string literal of this package and other `Code`. All
that a plan holds, from text to the names of fields, goes through `Program.constant`, which keeps
the object in a table and puts a numbered name in the source.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing import LiteralString

GENERATED_FILE = "<promptweld generated>"
_LARGEST_LITERAL = 2**60


class Code:
    """An expression, or one line. Outside this module, only `code` makes one."""

    __slots__ = ("source",)

    def __init__(self, source: str) -> None:
        self.source = source


def code(pattern: LiteralString, *parts: Code) -> Code:
    """Fills each `{}`. A part that is a string has no `source`, and so fails."""
    return Code(pattern.format(*[part.source for part in parts]))


def joined(separator: LiteralString, parts: Iterable[Code]) -> Code:
    return Code(separator.join([part.source for part in parts]))


def block(header: Code, lines: Iterable[Code]) -> list[Code]:
    return [header, *([code(" {}", line) for line in lines] or [code(" pass")])]


class Program:
    """Generated functions, and the only objects that they can reach."""

    def __init__(self, helpers: Mapping[str, object]) -> None:
        self._globals: dict[str, Any] = {"__builtins__": {}, **helpers}
        self._numbers = count()

    def name(self, stem: LiteralString) -> Code:
        """A name that is not in use yet."""
        return Code(f"{stem}_{next(self._numbers)}")

    def constant(self, value: object) -> Code:
        if type(value) is int and abs(value) < _LARGEST_LITERAL:
            return Code(f"({value:d})")
        name = self.name("constant")
        self._globals[name.source] = value
        return name

    def define(self, parameters: Iterable[Code], lines: Iterable[Code]) -> Code:
        """Adds a function, and gives its name."""
        name = self.name("function")
        whole = joined("\n", block(code("def {}({}):", name, joined(", ", parameters)), lines))
        # `compile` could name the file, but its first call takes 1 ms to set up the `ast` module.
        exec(whole.source, self._globals)
        function = self._globals[name.source]
        function.__code__ = function.__code__.replace(co_filename=GENERATED_FILE)
        return name

    def load(self, function: Code) -> Callable[..., Any]:
        loaded: Callable[..., Any] = self._globals[function.source]
        return loaded
