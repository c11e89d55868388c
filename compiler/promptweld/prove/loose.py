"""A looser reading of a plan, for branches whose tests are too entangled to solve together."""

from __future__ import annotations

from typing import TYPE_CHECKING

from promptweld.format.conditions import ALWAYS, Condition, any_of, bits_of, negate
from promptweld.prove.reach import Branches, Loops, Reach

if TYPE_CHECKING:
    from promptweld.format.plan import Choice, Loop


class LooseReach(Reach):
    """Lets each choice take any branch, whatever the others take. Axes still count if `by_axes`.

    That allows all prompts that can be rendered and some more, so a bound over it still holds.
    """

    def __init__(self, exact: Reach, by_axes: bool) -> None:
        super().__init__(exact.plan, exact.space.fork(), exact.locale)
        self._by_axes = by_axes

    def branches(self, choice: Choice, loops: Loops = ()) -> Branches:
        exact = super().branches(choice, loops)
        tested = bits_of(("any", *(when for when, _ in exact)))
        if len(exact) == 1 or (self._by_axes and not any(tested & bit for bit in self.space.tests)):
            return exact
        scope = id(choice), loops
        own = [self.space.switch(["branch", n], scope, "branch") for n in range(len(exact) - 1)]
        conditions = [*own, negate(any_of(*own))]
        return [(when, branch) for when, (_, branch) in zip(conditions, exact, strict=True)]

    def has_items(self, loop: Loop, loops: Loops) -> Condition:
        return self.space.switch(["items", 0], (id(loop), loops))

    def shows(self, id: str) -> Condition:
        shows = super().shows(id)
        if shows == ALWAYS or (self._by_axes and "dynamic" not in self.plan["fragments"][id]):
            return shows
        return self.space.switch(["shows", id])
