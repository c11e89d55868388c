"""Proves a profile's `expect`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from promptweld.assemble.catalog import Catalog
from promptweld.diagnostics import Diagnostic, Refusal, diagnose
from promptweld.diagnostics.suggest import listing
from promptweld.format.conditions import ALWAYS, NEVER, Condition, all_of, any_of, negate
from promptweld.format.contexts import GIVEN
from promptweld.format.describe import condition_words, context_words
from promptweld.prove.budget import refusing_unprovable
from promptweld.prove.outcomes import deciding_bits, described
from promptweld.prove.reach import Reach
from promptweld.prove.solver import witness
from promptweld.sources.profile_schema import Expectation
from promptweld.sources.profiles import Profile
from promptweld.sources.yaml_document import Origin


class _Expected(NamedTuple):
    id: str
    when: Condition
    origin: Origin


def check_expected_names(profile: Profile, catalog: Catalog) -> list[Diagnostic]:
    """The ids, axes and values in `expect`, which need no proof."""
    found: list[Diagnostic] = []
    for entry, origin in (*profile.always, *profile.never):
        if not catalog.matching(entry.use):
            found += catalog.not_found(entry.use, origin.place("use"), "correct it, or remove it")
        when, mistakes = catalog.condition(entry, origin)
        found += mistakes
        if mistakes or when == ALWAYS:
            continue
        place = origin.place("when" if entry.when else "unless")
        try:
            with refusing_unprovable(place):
                is_possible = witness(when, catalog.space) is not None
        except Refusal as refusal:
            found += refusal.diagnostics
            continue
        if not is_possible:
            message = "this condition can never hold, so nothing is checked"
            found.append(diagnose("impossible-condition", message, place, "loosen it"))
    return found


def conditions_by_id(
    entries: Iterable[tuple[Expectation, Origin]], catalog: Catalog
) -> dict[str, Condition]:
    """When any of the entries applies to each fragment, in order of id."""
    conditions: dict[str, Condition] = {}
    for id, when, _ in _each_fragment(entries, catalog):
        conditions[id] = any_of(conditions.get(id, NEVER), when)
    return dict(sorted(conditions.items()))


def check_expectations(
    profile: Profile, catalog: Catalog, reaches: list[Reach]
) -> list[Diagnostic]:
    found: dict[tuple[str, bool], Diagnostic] = {}
    for reach in reaches if profile.always or profile.never else ():
        included = reach.fragments_included()
        for wanted, entries in ((True, profile.always), (False, profile.never)):
            for id, when, origin in _each_fragment(entries, catalog):
                # An index line is not the text, but it does let an agent load it.
                sent, indexed = included.get((id, False), NEVER), included.get((id, True), NEVER)
                broken = all_of(when, negate(sent) if wanted else any_of(sent, indexed))
                if (id, wanted) in found or not (where := witness_words(reach, broken)):
                    continue
                must, does = ("always", "lacks") if wanted else ("never", "has")
                scope = f" when {condition_words(reach.space.encode(when))}" * (when != ALWAYS)
                found[id, wanted] = diagnose(
                    "expectation-failed",
                    f'profile "{profile.name}" must {must} have "{id}"{scope}, '
                    f"and {does} it with {where}",
                    origin.place("use"),
                    f"`promptweld explain {profile.name} {id}` shows why",
                )
    return list(found.values())


def _each_fragment(
    entries: Iterable[tuple[Expectation, Origin]], catalog: Catalog
) -> Iterator[_Expected]:
    for entry, origin in entries:
        when, mistakes = catalog.condition(entry, origin)  # they have been reported
        if not mistakes and when != NEVER:
            yield from (_Expected(id, when, origin) for id in catalog.matching(entry.use))


def witness_words(reach: Reach, condition: Condition) -> str | None:
    """A context in which the condition holds, if there is one."""
    context = witness(condition, reach.space) if condition != NEVER else None
    if context is None:
        return None
    return _in_words(reach, context, deciding_bits(condition, context, reach.space))


def _in_words(reach: Reach, context: int, used: int) -> str:
    """It also names what has no value, since that is often the cause."""
    space = reach.space
    where, tested = described(reach, context, used, only_used_tests=True), space.values(used)
    absent = [axis for axis in tested if axis in space.axes and axis not in where["context"]]
    absent += [name for name in tested.get(GIVEN, ()) if name not in where["given"]]
    return context_words(where) + (f", and no value for {listing(absent)}" if absent else "")
