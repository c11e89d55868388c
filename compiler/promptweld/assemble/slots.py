"""Checks the entries of every slot, and works out their conditions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from promptweld.assemble.catalog import Catalog
from promptweld.diagnostics import Diagnostic, Refusal, diagnose, has_errors
from promptweld.format.conditions import NEVER, Condition, any_of
from promptweld.sources.fragments import SourceFill


class CheckedSlots(NamedTuple):
    conditions: dict[SourceFill, Condition]
    broken: set[str]  # the ids of the fragments whose slots have a mistake
    diagnostics: list[Diagnostic]


def check_slots(catalog: Catalog) -> CheckedSlots:
    checked = CheckedSlots({}, set(), [])
    for family in catalog.families.values():
        for fills in (fills for file in family.files.values() for fills in file.slots.values()):
            conditions, found = _check_conditions(fills, catalog)
            found += [mistake for fill in fills for mistake in _check_use(fill, catalog)]
            used = [fill.entry.use for fill in fills if fill.entry.use]
            if has_errors(found) or not all(id in catalog.families for id in used):
                checked.broken.add(family.id)
            checked.conditions.update(conditions)
            checked.diagnostics.extend(found)
    return checked


def _check_conditions(
    fills: Sequence[SourceFill], catalog: Catalog
) -> tuple[dict[SourceFill, Condition], list[Diagnostic]]:
    conditions: dict[SourceFill, Condition] = {}
    found: list[Diagnostic] = []
    taken: Condition = NEVER
    for fill in fills:
        when, mistakes = catalog.condition(fill.entry, fill.origin)
        found += mistakes
        if mistakes:
            continue
        conditions[fill] = when
        try:
            is_reached = catalog.is_possible(catalog.space.unless(when, taken), fill.origin)
        except Refusal as refusal:
            return conditions, [*found, *refusal.diagnostics]
        if not is_reached:
            message = "this entry can never fill its slot"
            hint = "loosen its condition, or move it above the entries that cover it"
            found.append(diagnose("impossible-condition", message, fill.origin.place(), hint))
        taken = any_of(taken, when)
    return conditions, found


def _check_use(fill: SourceFill, catalog: Catalog) -> Iterator[Diagnostic]:
    if (use := fill.entry.use) is None:
        return
    place = fill.origin.place("use")
    if use not in catalog.families:
        yield from catalog.not_found(use, place, "correct it")
    elif any(f.meta.slots or f.meta.variants for f in catalog.families[use].files.values()):
        message = f'a slot cannot use "{use}", which has slots or variants of its own'
        related = (catalog.families[use].source.origin.place("id"), "defined here")
        yield diagnose("invalid-slot", message, place, "use a fragment that has neither", related)
