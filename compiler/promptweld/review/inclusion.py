"""Which fragments are included in a profile's prompts, and when."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from promptweld.format.conditions import ALWAYS, NEVER, Condition, all_of, any_of, combine, negate
from promptweld.format.contexts import LOCALE, ContextSpace
from promptweld.format.describe import condition_words
from promptweld.format.plan import Body, Branch, Plan, Section
from promptweld.format.walk import sections_of
from promptweld.prove.reach import Reach
from promptweld.prove.solver import Tangled, witness

_MOST_OPERANDS = 30  # that are worth a search each
_MOST_IN_WORDS = 8  # likewise, for each of a report's many conditions


class Inclusion(NamedTuple):
    """One way in which a fragment is in a profile."""

    id: str
    kind: str  # "body", "index" or "slot"
    section: Section  # for "slot", the one that brings it in, by a slot or an include
    when: Condition
    tokens: int  # of its longest text, as written


def inclusions(plan: Plan, space: ContextSpace) -> Iterator[Inclusion]:
    """In the order of the prompt."""
    reaches = [Reach(plan, space, locale) for locale in plan["locales"]]
    for section in sections_of(plan):
        ways: dict[str, list[Condition]] = {}
        bodies: dict[str, list[Body]] = {}
        for position, reach in enumerate(reaches):
            included = reach.included(section)
            included = _without_implied(included, space) if "dynamic" in section else included
            for when, node, *_ in reach.outline(section):
                if not isinstance(node, str) and node["op"] == "body":
                    found = ways.setdefault(node["id"], [NEVER] * len(reaches))
                    when = included if node["id"] == section["id"] else all_of(included, when)
                    found[position] = any_of(found[position], when)
                    bodies.setdefault(node["id"], []).append(node)
        for id, conditions in ways.items():
            kind = section["kind"] if id == section["id"] else "slot"
            yield Inclusion(id, kind, section, _in_locales(space, conditions), longest(bodies[id]))


def labelled_branches(reach: Reach, section: Section) -> Iterator[tuple[Branch, Body, Condition]]:
    """Each slot entry and template branch, with the body that it is in, and when it is taken."""
    for when, node, body, _, label in reach.outline(section):
        if label and body and not isinstance(node, str) and node["op"] == "if":
            yield next(b for b in node["branches"] if b.get("label") == label), body, when


def plain_words(when: Condition, space: ContextSpace) -> str:
    """Drops what the rest implies, such as a template's not being blank where a branch has text."""
    when = space.narrow(when)
    if isinstance(when, tuple) and when[0] == "all" and len(when) - 1 <= _MOST_IN_WORDS:
        when = all_of(*_needed("all", when[1:], space))
    return condition_words(space.encode(when))


def _without_implied(when: Condition, space: ContextSpace) -> Condition:
    """When a template is not blank names each of its branches; most add nothing for a reader."""
    if isinstance(when, int) or len(when) > _MOST_OPERANDS:
        return when
    operands = [_without_implied(operand, space) for operand in when[1:]]
    if when[0] == "any":
        operands = _needed("any", operands[::-1], space)[::-1]
    return combine(when[0], operands)


def _needed(operator: str, operands: Sequence[Condition], space: ContextSpace) -> list[Condition]:
    """Drops, in order, each operand without which "all" or "any" of them means the same."""
    kept = list(operands)
    for operand in operands:
        others = [other for other in kept if other is not operand]
        rest = combine(operator, others)
        narrower, wider = (operand, rest) if operator == "any" else (rest, operand)
        if status_of(all_of(narrower, negate(wider)), space) == "out":
            kept = others
    return kept


def longest(bodies: Sequence[Body]) -> int:
    return max(body["tokens"] for body in bodies)


def _in_locales(space: ContextSpace, conditions: list[Condition]) -> Condition:
    if len(set(conditions)) == 1:
        return conditions[0]
    return any_of(*map(all_of, space.bits[LOCALE].values(), conditions))


def status_of(when: Condition, space: ContextSpace) -> str:
    """Gives "in", "conditional" or "out". Conditions that cover every context are "in"."""
    if when in (ALWAYS, NEVER):
        return "in" if when else "out"
    try:
        if witness(negate(when), space) is None:
            return "in"
        return "out" if witness(when, space) is None else "conditional"
    except Tangled:
        return "conditional"
