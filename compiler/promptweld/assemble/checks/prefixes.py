"""Measures each cached prefix, and warns about what would keep providers from reusing it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, product

from promptweld.assemble.catalog import Catalog
from promptweld.diagnostics import Diagnostic, Place, TextPlaces, diagnose
from promptweld.format.conditions import ALWAYS, Condition, all_of, bits_of, each_bit, holds
from promptweld.format.contexts import ContextSpace
from promptweld.format.describe import digits
from promptweld.format.files import Breakpoint
from promptweld.format.plan import Section
from promptweld.prove.proof import LEAST, MOST, Extreme, Proof
from promptweld.prove.reach import Reach
from promptweld.sources.profiles import Profile

_MOST_TRIED = 512


def measure_prefixes(
    profile: Profile, whole: Proof, catalog: Catalog, worst: Extreme
) -> tuple[list[Breakpoint], list[Diagnostic]]:
    plan = whole.plan
    breakpoints: list[Breakpoint] = []
    found: list[Diagnostic] = []
    sections = plan.get("tools", [])  # providers cache them first
    needed = profile.cache["min_tokens"]
    in_system = set(map(id, sections + plan["system"]))
    system_tokens = sum(cost.tokens for cost in worst.costs if id(cost.section) in in_system)
    for block, layer in enumerate(plan["cache"]["after"]):
        added = [section for section in plan["system"] if section["block"] == block]
        if not added:
            continue
        sections = sections + added
        proof = whole.of_part(sections)
        most, least = proof.extreme(MOST), proof.extreme(LEAST)
        count, exact = _count_prefixes(proof.reaches, sections)
        breakpoints.append(
            {
                "after": layer,
                "tokens": {"min": least.tokens, "max": most.tokens},
                "prefixes": digits(count),
                "exact": exact,
            }
        )
        shortest, origin = least.tokens - least.reserved, profile.breakpoints[layer]
        # The default breakpoint is no mistake in a prompt that is too short to cache anyway.
        if shortest < needed and (origin or system_tokens >= needed):
            prefix = f'the prefix up to "{layer}"'
            hint = "move the breakpoint later with `cache.after`, or set `cache: {after: []}`"
            if default := _default_layers(profile, catalog):
                prefix = "the cached prefix"
                hint = (
                    f"{default}: move fixed text there, name the last layer to cache in "
                    "`cache.after`, or cache nothing with `cache: {after: []}`"
                )
            found.append(
                diagnose(
                    "short-prefix",
                    f'in profile "{profile.name}" {prefix} can be as short as '
                    f"{shortest:,} tokens, and providers cache nothing under {needed:,}",
                    (origin or profile.origin).place(),
                    hint,
                )
            )
    # Nothing is lost by a change in a prefix that no provider would cache.
    if breakpoints and most.tokens >= needed:
        found += _check_stability(profile, catalog, proof.reaches, sections, most)
    return breakpoints, found


def _default_layers(profile: Profile, catalog: Catalog) -> str:
    """Says what is cached, to an author who set no breakpoint. Otherwise it is empty."""
    if any(profile.breakpoints.values()):
        return ""
    layers = catalog.settings.layers
    cached = layers[: max(map(layers.index, profile.breakpoints)) + 1]
    return f"by default the cached layers are {', '.join(cached)}"


def _check_stability(
    profile: Profile, catalog: Catalog, reaches: list[Reach], sections: list[Section], most: Extreme
) -> Iterator[Diagnostic]:
    plan = reaches[0].plan
    reported: set[str] = set()
    default = _default_layers(profile, catalog)
    preface = f"{default}: " if default else ""
    for section in sections:
        id = section["id"]
        holders = {
            name: found.body["id"] if found.body else id
            for reach in reaches
            for found in reach.outline(section)
            for name in found.variables
            if not plan["variables"][name]["stable"] and name not in reported
        }
        # An arm without weight is served only when it is forced.
        declared = plan["experiments"].get(id, []) if section["kind"] == "body" else []
        arms = sum(arm["weight"] > 0 for arm in declared)
        if not holders and arms < 2:
            continue
        # A change spoils the block that it is in, and every later one.
        earlier = [cost.tokens for cost in most.costs if cost.section["block"] < section["block"]]
        at_stake = most.tokens - sum(earlier)
        is_tool = "tool" in section  # it cannot be moved behind a breakpoint
        for name, holder in holders.items():
            reported.add(name)
            yield diagnose(
                "unstable-prefix",
                f'"{name}" is not stable and comes before a cache breakpoint, which makes up to '
                f'{at_stake:,} tokens of profile "{profile.name}" uncacheable',
                _place_of(name, holder, catalog),
                f"{preface}move it {'out of the tool, ' * is_tool}to a later layer or to `user`, "
                "or declare it `stable: true`",
            )
        if arms > 1:
            yield diagnose(
                "variant-in-prefix",
                f'the {arms} variants of "{id}" come before a cache breakpoint, so up to '
                f'{at_stake:,} tokens of profile "{profile.name}" are cached once for each',
                catalog.families[id].source.origin.place("variants"),
                "tools start every cached prefix, so keep the experiment short"
                if is_tool
                else f"{preface}move the fragment to a later layer while the experiment runs",
            )


def _place_of(variable: str, fragment: str, catalog: Catalog) -> Place:
    source = catalog.families[fragment].source
    for compiled in source.compiled:
        if variable in compiled.written:
            return compiled.written[variable]
    for body in (arm.body for arm in source.arms):
        for found in body.template.placeholders:
            if found.name == variable:
                places = TextPlaces(body.place.file, body.text, body.place.line)
                return places.at(found.start, found.end - found.start)
    return source.origin.place("slots" if source.slots else "id")


def _count_prefixes(reaches: list[Reach], sections: Sequence[Section]) -> tuple[int, bool]:
    """How many selections of text there are, values aside, and whether that is exact or a bound."""
    space = reaches[0].space
    total, exact = 0, True
    constants = {}  # for each locale that has words of its own, the texts that are always there
    for reach in reaches:
        texts = [
            (all_of(reach.included(section), found.when), (id(found.node), found.label))
            for section in sections
            for found in reach.outline(section)
            if found.is_wording
        ]
        if tuple(texts) in constants:
            continue  # it falls back throughout
        constants[tuple(texts)] = [text for when, text in texts if when == ALWAYS]
        count = 1
        for bits, group in _independent_groups({when for when, _ in texts} - {ALWAYS}, space):
            ways = space.combinations(bits)
            if set(each_bit(bits)) <= set(group):
                pass  # each value has a text of its own, so no two ways are alike
            elif ways <= _MOST_TRIED:
                contexts = _contexts(bits, space)
                ways = len({tuple([holds(when, c) for when in group]) for c in contexts})
            else:
                ways, exact = min(ways, 2 ** len(group)), False
            count *= ways
        total += count
    # Locales that differ only in conditional text share the prefixes that leave it out.
    exact = exact and all(a != b for a, b in combinations(constants.values(), 2))
    return total, exact and not space.tests


def _independent_groups(
    conditions: set[Condition], space: ContextSpace
) -> list[tuple[int, list[Condition]]]:
    groups: dict[int, list[Condition]] = {}  # by the unknowns that they share
    taken = 0
    for condition in conditions:
        bits = bits_of(condition)
        unknowns = bits | sum(space.unknowns(bits & space.exclusive_bits))
        members = [condition]
        for other in [other for other in groups if other & unknowns] if unknowns & taken else ():
            unknowns |= other
            members += groups.pop(other)
        groups[unknowns] = members
        taken |= unknowns
    return [(bits_of(("any", *members)), members) for members in groups.values()]


def _contexts(bits: int, space: ContextSpace) -> Iterator[int]:
    exclusive = space.exclusive_bits
    choices = [
        [*each_bit(unknown & bits), *([] if unknown & exclusive and not unknown & ~bits else [0])]
        for unknown in space.unknowns(bits)
    ]
    return (ALWAYS + sum(chosen) for chosen in product(*choices))
