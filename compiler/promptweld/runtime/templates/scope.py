"""The locals that generated code may read at one place in a template."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from promptweld.runtime.source import Code, Program, code

if TYPE_CHECKING:
    from promptweld.format.expressions import Items


class LoopLocals:
    def __init__(self, over: Items, outer: Mapping[int, LoopLocals], program: Program) -> None:
        self.over = over
        self.outer = outer  # the loops that `over` may read, by depth
        self.items = program.name("items")
        self.iterator = program.name("iterator")  # it tells an error which item was reached
        self.parts = [program.name("item") for _ in range(over["unpack"] or 1)]
        self.index = program.name("index")  # from 1
        self.is_counted = False  # something reads `index`


class Scope:
    """A variable is fetched and checked once, before the first statement that reads it.

    A branch that is not taken fetches nothing. A loop's variables are fetched before it starts.
    """

    def __init__(self) -> None:
        self.variables: dict[str, Code] = {}  # the local of each that has been fetched
        self.fetches: list[Code] = []  # lines that must come before the current statement
        self.loops: Mapping[int, LoopLocals] = {}  # by depth

    def branch(self) -> Scope:
        """For lines that may not run, so that what they fetch is not relied on after them."""
        if self.loops:
            return self
        inner = Scope()
        inner.variables = self.variables.copy()
        return inner

    def within(self, loop: LoopLocals) -> Scope:
        inner = Scope()
        inner.variables, inner.fetches = self.variables, self.fetches
        inner.loops = {**self.loops, loop.over["depth"]: loop}
        return inner

    def take_fetches(self) -> list[Code]:
        if self.loops:
            return []
        fetches, self.fetches = self.fetches, []
        return fetches

    def locals(self) -> list[Code]:
        """What to pass to a function that is split off here, once its lines are written."""
        names = [code("bits"), code("variables"), *self.variables.values()]
        for loop in self.loops.values():
            names += [loop.items, *loop.parts, *([loop.index] if loop.is_counted else [])]
        return names
