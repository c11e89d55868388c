"""A build's types, and the conditions in them.

This file has only what a first render needs: the format's number, digests, and a context's bits.
"""

from __future__ import annotations

from hashlib import sha256

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, Final

    from promptweld.format.plan import Declarations, When

FORMAT: Final = 2
INDEX_FILE = "index.json"

GIVEN = "given"
# Axes of our own have a colon, which a declared name cannot.
LOCALE = ":locale"
VARIANT = "variant:"


def digest_of(*pieces: bytes) -> str:
    digest = sha256()
    for piece in pieces:
        digest.update(piece)
    return "sha256:" + digest.hexdigest()


class ContextBits:
    """Gives every value of every axis a bit, so that a context is one integer."""

    def __init__(self, declared: Declarations) -> None:
        self.axes = declared["axes"]
        self.bits: dict[str, dict[str, int]] = {}
        self.exclusive: dict[str, int] = {}  # the bits of which a valid context has exactly one
        self.no_value: dict[str, int] = {}  # the bit of a `one_of` axis that was left out
        self.defaults = 1  # bit 0 is set in every context
        self.names: list[tuple[str, str | None]] = [("", None)]  # each bit's axis and value
        for name, axis in self.axes.items():
            if "one_of" in axis:
                self._add_choice(name, axis["one_of"], axis["default"], axis["optional"])
            else:
                self.add_axis(name, axis["any_of"])
        self._add_choice(LOCALE, declared["locales"], declared["locales"][0])
        for fragment, arms in declared["experiments"].items():
            first = next(arm["id"] for arm in arms if arm["weight"])
            self._add_choice(VARIANT + fragment, [arm["id"] for arm in arms], first)
        self.add_axis(GIVEN, declared["variables"])

    def add_axis(self, axis: str, values: Iterable[str]) -> int:
        start = len(self.names)
        self.bits[axis] = {value: 1 << at for at, value in enumerate(values, start)}
        self.names += [(axis, value) for value in self.bits[axis]]
        return (1 << len(self.names)) - (1 << start)

    def _add_choice(
        self, axis: str, values: Iterable[str], default: str | None, optional: bool = False
    ) -> None:
        self.exclusive[axis] = self.add_axis(axis, values)
        if default is not None:
            self.defaults |= self.bits[axis][default]
            return
        self.no_value[axis] = 1 << len(self.names)
        self.names.append((axis, None))
        self.defaults |= self.no_value[axis]
        if optional:
            self.exclusive[axis] |= self.no_value[axis]

    def mask(self, axis: str, values: Iterable[str]) -> int:
        return sum(map(self.bits[axis].__getitem__, set(values)))

    def flips(self, axis: str) -> dict[str, int]:
        """For each value, the bits in which a context that has it differs from the defaults."""
        default = self.no_value.get(axis) or self.defaults & self.exclusive.get(axis, 0)
        return {value: bit ^ default for value, bit in self.bits[axis].items()}

    def value(self, axis: str, context: int) -> str:
        """The value of an axis that always has one."""
        return self.names[(context & self.exclusive[axis]).bit_length() - 1][1] or ""

    def combinations(self, bits: int) -> int:
        """In how many ways contexts can differ on `bits`."""
        total = 1
        for axis_bits in self.exclusive.values():
            if seen := bits & axis_bits:
                total *= seen.bit_count() + (seen != axis_bits)
                bits ^= seen
        return total << bits.bit_count()

    def holds(self, when: When, context: int, ask: Callable[[str, Any], bool]) -> bool:
        """Evaluates a plan's condition. `ask` answers each "shows" and "test" that is reached."""
        if isinstance(when, bool):
            return when
        if isinstance(when, dict):
            return context & self.mask(*next(iter(when.items()))) != 0
        if when[0] in ("shows", "test"):
            return ask(*when)
        results = (self.holds(operand, context, ask) for operand in when[1:])
        return all(results) if when[0] == "all" else any(results) == (when[0] == "any")
