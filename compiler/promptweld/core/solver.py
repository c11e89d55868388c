"""Finds the context in which a sum of weighted conditions is largest, without listing contexts.

Switches that can only help, or only hurt, are set at once. Wide conditions are rewritten as
chains of small ones. What remains is solved by variable elimination, so the cost depends on how
the unknowns are entangled and not on how many there are.

An unknown is a mask: all the bits of a `one_of` axis, or the one bit of a switch.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from math import prod
from typing import TypeAlias

from promptweld.core import limits
from promptweld.core.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    all_of,
    any_of,
    bits_of,
    combine,
    each_bit,
    holds,
    negate,
    restrict,
)
from promptweld.core.contexts import ContextSpace
from promptweld.core.elimination import Factor, TooLarge, best_assignment

Terms: TypeAlias = Mapping[Condition, int]

_SMALL_TABLE = 64


class Tangled(Exception):
    """Solving would need a table past the stated size."""

    def __init__(self, axes: list[str]) -> None:
        super().__init__(", ".join(axes))
        self.axes = axes


def maximise(terms: Terms, space: ContextSpace) -> tuple[int, int]:
    """The largest sum of the weights whose conditions hold, and a context that has it."""
    context, entangled = _set_one_sided_switches(terms, space)
    if entangled:
        for unknown, value in _Problem(entangled, space).solve():
            context = context & ~unknown | value
    return sum(weight for when, weight in terms.items() if holds(when, context)), context


def witness(condition: Condition, space: ContextSpace) -> int | None:
    """A context in which the condition holds, if there is one."""
    if holds(condition, space.example):
        return space.example
    found, context = maximise({condition: 1}, space)
    return context if found else None


def _set_one_sided_switches(terms: Terms, space: ContextSpace) -> tuple[int, Terms]:
    context = space.example
    while True:
        terms = {when: w for when, w in terms.items() if w and when not in (NEVER, ALWAYS)}
        sides = [0, 0]  # the bits that can hurt, and those that can help
        for when, weight in terms.items():
            _note_sides(when, weight > 0, sides)
        decided = (sides[0] ^ sides[1]) & ~space.exclusive_bits
        if not decided:
            return context, terms
        context |= decided & sides[1]
        remaining: dict[Condition, int] = defaultdict(int)
        for when, weight in terms.items():
            remaining[restrict(when, decided, context)] += weight
        terms = remaining


def _note_sides(condition: Condition, helps: bool, sides: list[int]) -> None:
    if isinstance(condition, int):
        sides[helps] |= condition
    else:
        for operand in condition[1:]:
            _note_sides(operand, helps != (condition[0] == "not"), sides)


class _Problem:
    """Turns terms into small tables. A gate is an extra switch that is tied to a condition."""

    def __init__(self, terms: Terms, space: ContextSpace) -> None:
        self._terms = terms
        self._space = space
        self._mentioned = 0
        for when in terms:
            self._mentioned |= bits_of(when)
        self._first_gate = 1 << max(space.width, self._mentioned.bit_length())
        self._exclusive = space.exclusive_bits
        self._gates: dict[Condition, int] = {}
        self._narrowed: dict[Condition, Condition] = {}
        self._domains: dict[int, list[int]] = {}  # by the position of the unknown's top bit
        self._tables: dict[tuple[int, ...], list[int]] = {}

    def solve(self) -> list[tuple[int, int]]:
        try:
            assignment = best_assignment(self._factors(), self._sizes())
        except TooLarge as error:
            raise Tangled(self._axes_of(error.unknowns)) from None
        return [
            (self._space.unknown_of(1 << at), self._domains[at][index])
            for at, index in assignment.items()
            if 1 << at < self._first_gate
        ]

    def _factors(self) -> list[Factor]:
        scopes = {when: self._scope(when) for when in self._terms}
        sharing = Counter(scopes.values())
        for when, weight in self._terms.items():
            scope = scopes[when]
            # Many terms over the same unknowns, such as the ways to fill a line, share a table.
            worth = max(_SMALL_TABLE, min(16 * sharing[scope], limits.SOLVER_TABLE_CELLS))
            self._add(when if self._cells(scope) <= worth else self._narrow(when), weight)
        penalty = -1 - sum(map(abs, self._terms.values()))
        for definition, gate in self._gates.items():
            broken = any_of(all_of(gate, negate(definition)), all_of(negate(gate), definition))
            self._add(broken, penalty)
        return [Factor(scope, table) for scope, table in self._tables.items()]

    def _sizes(self) -> dict[int, int]:
        return {at: len(domain) for at, domain in self._domains.items()}

    def _cells(self, scope: Iterable[int]) -> int:
        return prod(len(self._domains[at]) for at in scope)

    def _scope(self, condition: Condition) -> tuple[int, ...]:
        scope = []
        for unknown in self._space.unknowns(bits_of(condition)):
            scope.append(unknown.bit_length() - 1)
            if scope[-1] not in self._domains:
                self._domains[scope[-1]] = self._domain(unknown)
        return tuple(scope)

    def _domain(self, unknown: int) -> list[int]:
        if not unknown & self._exclusive:
            return [0, unknown]
        # One value stands for all that no condition tells apart. On a tie the default wins.
        others = unknown & ~self._mentioned
        values = unknown & self._mentioned | (others & self._space.example or others & -others)
        return sorted(each_bit(values), key=lambda bit: not bit & self._space.example)

    def _narrow(self, condition: Condition) -> Condition:
        """The same condition over at most two unknowns, by way of gates."""
        if condition not in self._narrowed:
            unknowns = self._space.unknowns(bits_of(condition))
            if len(unknowns) <= 2:
                narrowed = condition
            elif isinstance(condition, int):
                narrowed = self._chain("any", [condition & unknown for unknown in unknowns])
            elif condition[0] == "not":
                narrowed = negate(self._narrow(condition[1]))
            else:
                narrowed = self._chain(condition[0], condition[1:])
            self._narrowed[condition] = narrowed
        return self._narrowed[condition]

    def _chain(self, operator: str, operands: Iterable[Condition]) -> Condition:
        # Chains over the same switches must meet them in the same order, or they would tangle.
        ordered = sorted(operands, key=lambda c: bits_of(c) & ~self._exclusive or bits_of(c))
        chain = self._narrow(ordered[0])
        for operand in ordered[1:]:
            chain = combine(operator, [self._single(chain), self._single(self._narrow(operand))])
        return chain

    def _single(self, condition: Condition) -> Condition:
        bits = bits_of(condition)
        if not bits & ~self._space.unknown_of(bits & -bits or ALWAYS):
            return condition
        return self._gates.setdefault(condition, self._first_gate << len(self._gates))

    def _add(self, condition: Condition, weight: int) -> None:
        scope = self._scope(condition)
        if scope not in self._tables:
            if self._cells(scope) > limits.SOLVER_TABLE_CELLS:
                raise TooLarge(scope)
            self._tables[scope] = [0] * self._cells(scope)
        self._spread(self._tables[scope], condition, weight, scope, [0])

    def _spread(
        self, table: list[int], when: Condition, weight: int, scope: tuple[int, ...], at: list[int]
    ) -> None:
        """Adds `weight` to the cells in which `when` holds, deciding one unknown at a time."""
        if not scope:
            for cell in at:
                table[cell] += weight
            return
        domain = self._domains[scope[0]]
        unknown = self._space.unknown_of(1 << scope[0])
        seen = bits_of(when) & unknown
        alike: dict[int, list[int]] = defaultdict(list)
        for index, value in enumerate(domain):
            alike[value & seen].append(index)
        for value, indexes in alike.items():
            if (rest := restrict(when, unknown, value)) != NEVER:
                cells = [cell * len(domain) + index for cell in at for index in indexes]
                self._spread(table, rest, weight, scope[1:], cells)

    def _axes_of(self, positions: Iterable[int]) -> list[str]:
        bits = sum(self._space.unknown_of(1 << at) for at in set(positions))
        for definition, gate in reversed(self._gates.items()):
            if bits & gate:
                bits |= bits_of(definition)
        return list(self._space.values(bits))
