"""The locals of a generated function, and those that one place in it may read."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count
from typing import TYPE_CHECKING, LiteralString, NamedTuple

from promptweld.emit.typescript.source import Code, code, literal

if TYPE_CHECKING:
    from promptweld.format.expressions import Items
    from promptweld.format.plan import VariableDeclaration


class Names(NamedTuple):
    """What a build declares."""

    variables: Mapping[str, VariableDeclaration]
    flags: Mapping[tuple[str, str], int]  # by axis and value, its place in `state.flags`


class Function:
    def __init__(self) -> None:
        self.locals: dict[str, Code] = {}  # declared at its top, where its `catch` sees them
        self.sites: list[Code] = []
        self._site_numbers: dict[str, int] = {}
        self._numbers = count()

    def local(self, pattern: LiteralString, *parts: int) -> Code:
        name = code(pattern, *parts)
        return self.locals.setdefault(name.source, name)

    def new_name(self, pattern: LiteralString) -> Code:
        return code(pattern, next(self._numbers))

    def site_number(self, site: Mapping[str, object]) -> int:
        """A check is given only this number, so that no path is built unless the check fails."""
        number = self._site_numbers.setdefault(literal(site), len(self.sites))
        if number == len(self.sites):
            self.sites.append(code("{},", site))
        return number


class Loop(NamedTuple):
    over: Items
    outer: tuple[Loop, ...]  # those around it, the outermost first
    items: Code
    at: Code  # from 0
    item: Code
    keys: Code | None  # where it takes a mapping's keys and values as they are, without pairs

    @property
    def is_over_pairs(self) -> bool:
        """Whether it is `for key, item in mapping.items()`."""
        return self.keys is not None and self.over["value"]["op"] == "items"


def loop_at(depth: int, loops: tuple[Loop, ...]) -> Loop:
    return next(loop for loop in reversed(loops) if loop.over["depth"] == depth)


class Scope(NamedTuple):
    """As in Python, a variable is fetched and checked before the first statement that reads it.

    A branch that is not taken fetches nothing. A loop's variables are fetched before it starts.
    """

    variables: dict[str, Code]  # the local of each that has been fetched
    fetches: list[Code]  # lines that must come before the current statement
    loops: tuple[Loop, ...] = ()
    is_written: bool = True  # a written value must have a text; a tested one always has
    included: str | None = None  # the template that holds the place, if another includes that one

    def tested(self) -> Scope:
        return self._replace(is_written=False)

    def within(self, loop: Loop) -> Scope:
        return self._replace(loops=(*self.loops, loop))

    def branch(self) -> Scope:
        """For lines that may not run, so that what they fetch is not relied on after them."""
        return self if self.loops else self._replace(variables=self.variables.copy(), fetches=[])

    def take_fetches(self) -> list[Code]:
        if self.loops:
            return []
        fetches = self.fetches.copy()
        self.fetches.clear()
        return fetches
