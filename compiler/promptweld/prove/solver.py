"""Finds the context in which a sum of weighted conditions is largest, without listing contexts.

Switches that can only help, or only hurt, are set at once. Wide conditions are rewritten as
chains of small ones. What remains is solved by variable elimination, so the cost depends on how
the unknowns are entangled and not on how many there are.

An unknown is a mask: all the bits of a `one_of` axis, or the one bit of a switch.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from math import prod
from typing import NamedTuple, TypeAlias

from promptweld import limits
from promptweld.format.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    bits_of,
    combine,
    each_bit,
    holds,
    lowest_bit,
    negate,
    restrict,
)
from promptweld.format.contexts import ContextSpace
from promptweld.prove.elimination import Factor, Plan, TooLarge, best_assignment, plan, walk_order
from promptweld.prove.wide_masks import gate_penalties, without_wide_masks

Terms: TypeAlias = Mapping[Condition, int]

_SMALL_TABLE = 64
_SMALL_SCOPE = 4
_WIDEST_TABLE = 64  # unknowns; it saves multiplying out the cells of a far wider one
_SMALL_WORK = 100_000


class Tangled(Exception):
    """Solving would need a table past the stated size."""

    def __init__(self, axes: list[str]) -> None:
        super().__init__(", ".join(axes))
        self.axes = axes


def maximise(terms: Terms, space: ContextSpace) -> tuple[int, int]:
    """The largest sum of the weights whose conditions hold, and a context that has it."""
    context, entangled = _set_one_sided_switches(terms, space)
    if entangled:
        for unknown, value in _solve_alone(entangled, space) or _Problem(entangled, space).solve():
            context = context & ~unknown | value
    return sum(weight for when, weight in terms.items() if holds(when, context)), context


def witness(condition: Condition, space: ContextSpace) -> int | None:
    """A context in which the condition holds, if there is one."""
    if holds(condition, space.example):
        return space.example
    found, context = maximise({condition: 1}, space)
    return context if found else None


class _SidedTerm(NamedTuple):
    weight: int
    helping: int  # the bits that can raise the sum through this term
    hurting: int


def _set_one_sided_switches(terms: Terms, space: ContextSpace) -> tuple[int, Terms]:
    context = space.example
    # Up to a constant, a weight for "not x" is one against x. The two may then net out.
    netted: dict[Condition, int] = defaultdict(int)
    for when, weight in terms.items():
        is_negated = isinstance(when, tuple) and when[0] == "not"
        netted[negate(when) if is_negated else when] += -weight if is_negated else weight
    sided: dict[Condition, _SidedTerm] = {}

    def add(when: Condition, weight: int) -> None:
        weight += sided.pop(when).weight if when in sided else 0
        if weight and when not in (NEVER, ALWAYS):
            gains, losses = _sides(when)
            sided[when] = _SidedTerm(weight, *((gains, losses) if weight > 0 else (losses, gains)))

    for when, weight in netted.items():
        add(when, weight)
    while True:
        helping = hurting = 0
        for term in sided.values():
            helping |= term.helping
            hurting |= term.hurting
        decided = (helping ^ hurting) & ~space.exclusive_bits
        if not decided:
            return context, {when: term.weight for when, term in sided.items()}
        context |= decided & helping
        # A chain of `elif` settles one switch in each round, so the other terms are left alone.
        touched = [when for when, t in sided.items() if decided & t.helping or decided & t.hurting]
        for when in touched:
            add(restrict(when, decided, context), sided.pop(when).weight)


def _solve_alone(terms: Terms, space: ContextSpace) -> list[tuple[int, int]] | None:
    """Each unknown's best value, if each term is about one value. Most builds need no more."""
    if not all(isinstance(when, int) and when.bit_count() == 1 for when in terms):
        return None
    mentioned = bits_of(("any", *terms))
    return [
        (unknown, max(_domain(unknown, mentioned, space), key=lambda bit: terms.get(bit, 0)))
        for unknown in space.unknowns(mentioned)
    ]


def _domain(unknown: int, mentioned: int, space: ContextSpace) -> list[int]:
    if not unknown & space.exclusive_bits:
        return [0, unknown]
    # One value stands for all that no condition tells apart. On a tie the default wins.
    others = unknown & ~mentioned
    representative = others & space.example or lowest_bit(others)
    values = unknown & mentioned | representative
    return sorted(each_bit(values), key=lambda bit: not bit & space.example)


def _sides(condition: Condition) -> tuple[int, int]:
    """The bits that can make the condition hold, and those that can make it fail."""
    if isinstance(condition, int):
        return condition, 0
    gains = losses = 0
    for operand in condition[1:]:
        more_gains, more_losses = _sides(operand)
        gains, losses = gains | more_gains, losses | more_losses
    return (losses, gains) if condition[0] == "not" else (gains, losses)


class _Problem:
    """Turns terms into small tables. A gate is an extra switch that is tied to a condition."""

    def __init__(self, terms: Terms, space: ContextSpace) -> None:
        self._space = space
        self._width = max(space.width, bits_of(("any", *terms)).bit_length())  # without any gate
        self._terms = without_wide_masks(terms, space, self._width)
        self._mentioned = bits_of(("any", *self._terms))
        self._first_gate = 1 << max(self._width, self._mentioned.bit_length())
        self._gates: dict[Condition, int] = {}
        self._gate_turns: dict[int, int] = {}  # when the sweep last needs each gate
        self._turns: dict[Condition, int] = {}
        self._smalls: dict[Condition, list[tuple[int, ...]]] = {}
        self._narrowed: dict[Condition, Condition] = {}
        self._scopes: dict[int, tuple[int, ...]] = {}  # by the bits that a condition reads
        self._domains: dict[int, list[int]] = {}  # by the position of the unknown's top bit
        self._indexes: dict[int, int] = {}  # each value's place in its domain, by its bit's length
        self._tables: dict[tuple[int, ...], list[int]] = {}

    def solve(self) -> list[tuple[int, int]]:
        try:
            factors = self._factors()
            assignment = best_assignment(factors, self._sizes(), self._plan())
        except TooLarge as error:
            raise Tangled(self._axes_of(error.unknowns)) from None
        return [
            (self._space.unknown_of(1 << at), self._domains[at][index])
            for at, index in assignment.items()
            if at < self._width
        ]

    def _plan(self) -> Plan:
        """Smallest table first is best for most graphs; where chains overlap, one sweep is."""
        plans = []
        for turns in ({}, self._gate_turns):
            try:
                plans.append(plan(self._tables, self._sizes(), turns and self._walk | turns))
            except TooLarge:
                if not plans and turns is self._gate_turns:
                    raise
            if plans and plans[0].work <= _SMALL_WORK:
                break
        return min(plans)

    @cached_property
    def _walk(self) -> dict[int, int]:
        """An order of the unknowns that suits the small conditions. Wide ones then follow it."""
        scopes = {scope for when in self._terms for scope in self._small_scopes(when)}
        return walk_order(plan(scopes, self._sizes(), {}))

    def _small_scopes(self, condition: Condition) -> list[tuple[int, ...]]:
        if condition not in self._smalls:
            scope = self._scope(condition)
            if len(scope) <= _SMALL_SCOPE and self._cells(scope) <= _SMALL_WORK:
                self._smalls[condition] = [scope]
            elif isinstance(condition, int):
                self._smalls[condition] = [(at,) for at in scope]
            else:
                self._smalls[condition] = [s for c in condition[1:] for s in self._small_scopes(c)]
        return self._smalls[condition]

    def _turn(self, condition: Condition) -> int:
        """When the sweep has seen all of a condition."""
        if condition not in self._turns:
            scopes = self._small_scopes(condition)
            self._turns[condition] = max(min(map(self._walk.__getitem__, s)) for s in scopes)
        return self._turns[condition]

    def _factors(self) -> list[Factor]:
        scopes = {when: self._scope(when) for when in self._terms}
        sharing = Counter(scopes.values())
        for when, weight in self._terms.items():
            scope = scopes[when]
            # Many terms over the same unknowns, such as the ways to fill a line, share a table.
            worth = max(_SMALL_TABLE, min(16 * sharing[scope], limits.SOLVER_TABLE_CELLS))
            is_small = len(scope) <= _WIDEST_TABLE and self._cells(scope) <= worth
            self._add(when if is_small else self._narrow(when), weight)
        definitions = {gate: definition for definition, gate in self._gates.items()}
        for broken, penalty in gate_penalties(definitions, self._terms).items():
            self._add(broken, penalty)
        return [Factor(scope, table) for scope, table in self._tables.items()]

    def _sizes(self) -> dict[int, int]:
        return {at: len(domain) for at, domain in self._domains.items()}

    def _cells(self, scope: Iterable[int]) -> int:
        return prod(len(self._domains[at]) for at in scope)

    def _scope(self, condition: Condition) -> tuple[int, ...]:
        bits = bits_of(condition)
        if bits not in self._scopes:
            scope = []
            for unknown in self._space.unknowns(bits):
                scope.append(unknown.bit_length() - 1)
                if scope[-1] not in self._domains:
                    domain = _domain(unknown, self._mentioned, self._space)
                    self._domains[scope[-1]] = domain
                    self._indexes.update((bit.bit_length(), at) for at, bit in enumerate(domain))
            self._scopes[bits] = tuple(scope)
        return self._scopes[bits]

    def _narrow(self, condition: Condition) -> Condition:
        """The same condition over at most two unknowns, by way of gates."""
        if condition not in self._narrowed:
            if len(self._space.unknowns(bits_of(condition), most=3)) <= 2:
                narrowed = condition
            elif isinstance(condition, int):
                unknowns = self._space.unknowns(condition)
                narrowed = self._chain("any", [condition & unknown for unknown in unknowns])
            elif condition[0] == "not":
                narrowed = negate(self._narrow(condition[1]))
            else:
                narrowed = self._chain(condition[0], condition[1:])
            self._narrowed[condition] = narrowed
        return self._narrowed[condition]

    def _chain(self, operator: str, operands: Iterable[Condition]) -> Condition:
        first, *others = sorted(operands, key=self._turn)
        chain = self._narrow(first)
        for operand in others:
            turn = self._turn(operand)
            links = self._single(chain, turn), self._single(self._narrow(operand), turn)
            chain = combine(operator, links)
        return chain

    def _single(self, condition: Condition, turn: int) -> Condition:
        bits = bits_of(condition)
        if not bits & ~self._space.unknown_of(lowest_bit(bits) or ALWAYS):
            return condition
        gate = self._gates.setdefault(condition, self._first_gate << len(self._gates))
        at = gate.bit_length() - 1
        self._gate_turns[at] = max(turn, self._gate_turns.get(at, 0))
        return gate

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
        for value in (*each_bit(seen), 0):  # 0 stands for every value that `when` does not name
            if (rest := restrict(when, unknown, value)) == NEVER:
                continue
            if value:
                indexes = [self._indexes[value.bit_length()]]
            else:
                indexes = [index for index, other in enumerate(domain) if not other & seen]
            cells = [cell * len(domain) + index for cell in at for index in indexes]
            self._spread(table, rest, weight, scope[1:], cells)

    def _axes_of(self, positions: Iterable[int]) -> list[str]:
        bits = sum(self._space.unknown_of(1 << at) for at in set(positions))
        for definition, gate in reversed(self._gates.items()):
            if bits & gate:
                bits |= bits_of(definition)
        return list(self._space.values(bits))
