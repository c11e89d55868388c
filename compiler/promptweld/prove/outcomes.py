"""Says in words how the tests on values come out in a context that the solver found."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from promptweld.format import LOCALE
from promptweld.format.conditions import ALWAYS, Condition, all_of, bits_of, holds, negate
from promptweld.format.contexts import ContextSpace
from promptweld.format.describe import context_json
from promptweld.format.walk import nodes_of, sections_of
from promptweld.prove.reach import Reach
from promptweld.prove.solver import Tangled, witness

if TYPE_CHECKING:
    from promptweld.format.files import Context
    from promptweld.format.plan import Node


def deciding_bits(condition: Condition, context: int, space: ContextSpace) -> int:
    """Of those that the condition asks, enough to make it hold as it does in the context."""
    asked = bits_of(condition) & ~ALWAYS
    outcomes = {unknown: context & unknown or negate(unknown) for unknown in space.unknowns(asked)}
    for unknown in sorted(outcomes, reverse=True):  # later tests go first, and axes last
        others = [outcome for other, outcome in outcomes.items() if other != unknown]
        with suppress(Tangled):
            if witness(all_of(*others, negate(condition)), space) is None:
                del outcomes[unknown]
    return asked & sum(outcomes)


def described(reach: Reach, context: int, used: int, only_used_tests: bool = False) -> Context:
    """`context_json`, with the outcomes of any tests on values."""
    found = context_json(reach.space, context, used, reach.locale)
    if tests := _outcomes(reach, context, used if only_used_tests else None):
        found["tests"] = tests
    return found


def _outcomes(reach: Reach, context: int, wanted: int | None) -> list[str]:
    """Only of the tests that a render would make, and not of those inside loops."""
    sections = [section for section in sections_of(reach.plan) if "dynamic" in section]
    if not sections:
        return []
    from promptweld.format.expressions import string_test
    from promptweld.format.spelling import expression_words, truth_words

    made: list[tuple[Any, bool]] = []

    def ask(kind: str, of: Any) -> bool:
        condition = reach.condition([kind, of])
        outcome = holds(condition, context)
        if kind == "test" and (wanted is None or bits_of(condition) & wanted):
            made.append((of, outcome))
        return outcome

    def follow(nodes: Sequence[Node]) -> None:
        for node in nodes:
            if isinstance(node, str):
                continue
            if node["op"] == "if":
                taken = (b for b in node["branches"] if reach.space.holds(b["when"], bits, ask))
                follow(next((branch["nodes"] for branch in taken), []))
            elif node["op"] == "for":
                follow([] if ask("test", node["over"]["value"]) else node["otherwise"])
            elif node["op"] == "use":
                follow(reach.plan["fragments"][node["id"]]["nodes"])
            elif node["op"] == "body" or node["op"] == "join":
                follow(node["nodes"])

    bits = context & ~reach.space.exclusive[LOCALE] | reach.space.bits[LOCALE][reach.locale]
    for section in sections:
        if holds(reach.condition(section["when"]), context):
            follow(nodes_of(section, reach.plan["fragments"]))

    def compared(test: Any) -> str | None:
        return expression_words(sides.value) if (sides := string_test(test)) else None

    known = {compared(test) for test, outcome in made if outcome} - {None}
    telling = [(test, outcome) for test, outcome in made if outcome or compared(test) not in known]
    return list(dict.fromkeys(truth_words(*pair) for pair in telling))
