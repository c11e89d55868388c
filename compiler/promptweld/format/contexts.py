"""The contexts of a build as the compiler sees them: unknowns to solve for, and their names."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Hashable, Iterable
from copy import copy
from typing import TYPE_CHECKING, Any, Self

from promptweld.format import GIVEN, LOCALE, VARIANT, ContextBits
from promptweld.format.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    all_of,
    combine,
    each_bit,
    lowest_bit,
    negate,
    restrict,
)

if TYPE_CHECKING:
    from promptweld.format.plan import Declarations, When

__all__ = ["GIVEN", "LOCALE", "VARIANT", "ContextSpace", "match_locale"]

_SWITCHES = ":switch"

# An axis value that is a number, to templates and to typed callers. JavaScript holds it exactly.
INTEGER_VALUE = re.compile(r"0|-?[1-9][0-9]{0,14}")


def match_locale(locale: str, declared: Iterable[str]) -> str | None:
    """The declared spelling of a locale: zh_CN and zh-cn are zh-CN."""
    wanted = locale.replace("_", "-").casefold()
    return next((name for name in declared if name.replace("_", "-").casefold() == wanted), None)


class ContextSpace(ContextBits):
    """An unknown is a mask: all the bits of a `one_of` axis, or the one bit of a switch."""

    def __init__(self, declared: Declarations) -> None:
        super().__init__(declared)
        self.exclusive_bits = sum(self.exclusive.values())
        self._one_of_bits = self.exclusive_bits  # unlike rival tests, these gain no more values
        # A valid context: the defaults, and the first value of each axis that must be given.
        self.example = self.defaults
        for axis, bit in self.no_value.items():
            if not bit & self.exclusive[axis]:
                self.example ^= bit | next(iter(self.bits[axis].values()))
        self.tests: dict[int, When] = {}  # by bit, the test on run-time values that it stands for
        self._test_bits: dict[Hashable, int] = {}
        self._encoded: dict[int, When] = {NEVER: False, ALWAYS: True}

    @property
    def width(self) -> int:
        return len(self.names)

    def fork(self) -> Self:
        """A copy to add bits to, so that no plan's bits depend on the plans that came before."""
        fork = copy(self)
        for name, value in vars(self).items():
            if isinstance(value, dict | list):
                setattr(fork, name, value.copy())
        return fork

    def switch(self, test: When, scope: Hashable = None, rivals: str | None = None) -> int:
        """The bit of a test. Equal tests in one `scope` share it; `rivals` exclude each other."""
        key = json.dumps(test, sort_keys=True), scope
        if key not in self._test_bits:
            axis = _SWITCHES if rivals is None else f"{_SWITCHES} {scope} {rivals}"
            if rivals is not None and axis not in self.exclusive:
                self.example |= self._add_bit(axis, exclusive=True)  # none of them is true
            bit = self._test_bits[key] = self._add_bit(axis, exclusive=rivals is not None)
            self.tests[bit] = test
        return self._test_bits[key]

    def _add_bit(self, axis: str, exclusive: bool) -> int:
        bit = 1 << len(self.names)
        self.names.append((axis, None))
        if exclusive:
            self.exclusive[axis] = self.exclusive.get(axis, 0) | bit
            self.exclusive_bits |= bit
        return bit

    def unknown_of(self, bit: int) -> int:
        """The bits that are decided together with `bit`: its whole axis, or a switch alone."""
        at = bit.bit_length() - 1
        return self.exclusive.get(self.names[at][0], bit) if at < len(self.names) else bit

    def unknowns(self, bits: int, most: int | None = None) -> list[int]:
        found: list[int] = []
        while bits and len(found) != most:
            lowest = lowest_bit(bits)
            found.append(self.unknown_of(lowest))
            bits &= ~(found[-1] | lowest)  # a required axis's `no_value` is not among its bits
        return found

    def unless(self, condition: Condition, earlier: Condition) -> Condition:
        """When `condition` holds and `earlier` does not.

        One value of an axis rules out the rest, so a long `elif` on it needs no long conditions.
        """
        if isinstance(condition, int) and condition.bit_count() == 1 and condition != ALWAYS:
            earlier = restrict(earlier, self.unknown_of(condition), condition)
        return all_of(condition, negate(earlier))

    def narrow(self, condition: Condition) -> Condition:
        """The same condition, less what the axes' own rules settle. It does no search."""
        if isinstance(condition, int):
            axis = self.unknown_of(lowest_bit(condition)) if condition > ALWAYS else 0
            covers = axis & self._one_of_bits and not axis & ~condition
            return ALWAYS if covers else condition
        if condition[0] == "any":
            return condition
        allowed: dict[int, int] = {}  # by `one_of` axis or set of rival tests, the bits left
        named: set[int] = set()  # those for which an operand says which bits are allowed
        others: list[Condition] = []
        for operand in condition[1:] if condition[0] == "all" else (condition,):
            is_negated = isinstance(operand, tuple) and operand[0] == "not"
            bits = operand[1] if is_negated else operand
            axis = self.unknown_of(lowest_bit(bits)) if isinstance(bits, int) else 0
            if axis & self.exclusive_bits and not bits & ~axis:
                allowed[axis] = allowed.get(axis, axis) & (~bits if is_negated else bits)
                if not is_negated:
                    named.add(axis)
            elif negate(operand) in others:
                return NEVER
            else:
                others.append(operand)
        left: list[Condition] = []
        for axis, bits in allowed.items():
            if axis & self._one_of_bits:
                left.append(ALWAYS if bits == axis else bits)
            else:  # a later test may join the rivals, so "none of these" must stay a negation
                left.append(bits if axis in named else negate(axis & ~bits))
        return all_of(*left, *others)

    def values(self, bits: int) -> dict[str, list[str]]:
        """The values that `bits` stand for, by axis."""
        found: dict[str, list[str]] = {}
        for bit in each_bit(bits & ((1 << self.width) - 2)):
            axis, value = self.names[bit.bit_length() - 1]
            if value is not None:
                found.setdefault(axis, []).append(value)
        return dict(sorted(found.items()))

    def encode(self, condition: Condition) -> When:
        """The JSON form, by name, so that a bundle does not depend on axes it does not use."""
        if isinstance(condition, tuple):
            return [condition[0], *map(self.encode, condition[1:])]
        if condition not in self._encoded:
            tests: list[When] = [{axis: values} for axis, values in self.values(condition).items()]
            tests += [self.tests[bit] for bit in each_bit(condition) if bit in self.tests]
            self._encoded[condition] = tests[0] if len(tests) == 1 else ["any", *tests]
        return self._encoded[condition]

    def decode(self, when: When, resolve: Callable[[str, Any], Condition]) -> Condition:
        """A plan's condition. `resolve` is asked about each "shows" and "test" in it."""
        if isinstance(when, bool):
            return ALWAYS if when else NEVER
        if isinstance(when, dict):
            return self.mask(*next(iter(when.items())))
        if when[0] in ("shows", "test"):
            return resolve(*when)
        return combine(when[0], [self.decode(operand, resolve) for operand in when[1:]])
