"""Rewrites a sum in which many terms each ask whether any of many switches is on.

The solver spells such a mask out switch by switch, so n terms would take n * n steps. They come
from a slot's entries, each of which rules out all before it, and from a template that is blank
unless one of its many branches is taken.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from promptweld.format.conditions import (
    NEVER,
    Condition,
    all_of,
    any_of,
    bits_of,
    combine,
    negate,
    restrict,
)
from promptweld.format.contexts import ContextSpace

_MANY = 32  # terms, or switches in a mask; with fewer, rewriting saves nothing


def without_wide_masks(
    terms: Mapping[Condition, int], space: ContextSpace, width: int
) -> Mapping[Condition, int]:
    """A sum that is largest in the same contexts. It may have gates, from the bit `width` on."""
    if len(terms) < _MANY:
        return terms
    return _with_nested_masks_named(_with_shared_masks_apart(terms, space), space, width)


def _with_shared_masks_apart(
    terms: Mapping[Condition, int], space: ContextSpace
) -> dict[Condition, int]:
    """`mask and x` is `x`, less `x and not mask`. With the mask off, little is left of each `x`."""
    uses = Counter(operand for when in terms for operand in _conjuncts(when))
    shared = {
        operand
        for operand, times in uses.items()
        if times >= _MANY and _switches(_sufficient_bits(operand), space) >= _MANY
    }
    rewritten: dict[Condition, int] = defaultdict(int)
    for when, weight in terms.items():
        if mask := next((operand for operand in _conjuncts(when) if operand in shared), None):
            when = all_of(*(operand for operand in _conjuncts(when) if operand != mask))
            rewritten[all_of(negate(mask), restrict(when, _sufficient_bits(mask), 0))] -= weight
        rewritten[when] += weight
    return {when: weight for when, weight in rewritten.items() if weight and bits_of(when)}


def _with_nested_masks_named(
    terms: Mapping[Condition, int], space: ContextSpace, width: int
) -> dict[Condition, int]:
    """Where each mask takes in the one before, a gate stands for that, and the rest is short."""
    masks = {mask for when in terms for mask in _masks_in(when) if _switches(mask, space) > 1}
    chains: list[list[int]] = []
    for mask in sorted(masks, key=lambda mask: (mask.bit_count(), mask)):
        inside = [chain for chain in chains[-_MANY:] if not chain[-1] & ~mask]
        if inside:
            max(inside, key=len).append(mask)
        else:
            chains.append([mask])
    gates: dict[int, int] = {}
    definitions: dict[int, Condition] = {}
    for chain in (chain for chain in chains if len(chain) >= _MANY):
        for before, mask in pairwise([NEVER, *chain]):
            gates[mask] = 1 << (width + len(gates))
            definitions[gates[mask]] = gates.get(before, NEVER) | (mask & ~before)

    def named(when: Condition) -> Condition:
        return (
            gates.get(when, when)
            if isinstance(when, int)
            else combine(when[0], map(named, when[1:]))
        )

    rewritten: dict[Condition, int] = defaultdict(int)
    for when, weight in terms.items():
        rewritten[named(when)] += weight
    return rewritten | gate_penalties(definitions, terms)


def gate_penalties(
    definitions: Mapping[int, Condition], terms: Mapping[Condition, int]
) -> dict[Condition, int]:
    """A gate is an extra switch. No sum of the `terms` makes up for breaking its definition."""
    penalty = -1 - sum(map(abs, terms.values()))
    return {
        any_of(all_of(gate, negate(definition)), all_of(negate(gate), definition)): penalty
        for gate, definition in definitions.items()
    }


def _conjuncts(when: Condition) -> tuple[Condition, ...]:
    return when[1:] if isinstance(when, tuple) and when[0] == "all" else ()


def _sufficient_bits(when: Condition) -> int:
    """Any of them makes the condition hold."""
    first = when[1] if isinstance(when, tuple) and when[0] == "any" else when
    return first if isinstance(first, int) else NEVER


def _switches(mask: int, space: ContextSpace) -> int:
    return (mask & ~space.exclusive_bits).bit_count()


def _masks_in(when: Condition) -> Iterator[int]:
    if isinstance(when, int):
        yield when
    else:
        for operand in when[1:]:
            yield from _masks_in(operand)
