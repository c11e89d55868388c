"""Cached prefixes: whether a change invalidates one, and whether two profiles share one.

Providers match text, so these compare text. A prefix starts with the profile's tools.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from promptweld.format import GIVEN, LOCALE
from promptweld.format.conditions import any_of
from promptweld.format.files import Breakpoint, Manifest
from promptweld.format.plan import Declarations, Plan, Section, When
from promptweld.format.walk import values_read
from promptweld.format.when import either
from promptweld.prove.partial import Partial
from promptweld.prove.solver import Tangled
from promptweld.review.compare.builds import Builds
from promptweld.review.compare.calls import BLANK, OLD, VARIABLE, is_required
from promptweld.review.compare.differences import Search, outcomes, unite
from promptweld.review.compare.pieces import Flattener, Piece


class Prefix(NamedTuple):
    plan: Plan
    sections: Sequence[Section]  # its tools, and the start of its system message


def prefix_after(layer: str, plan: Plan) -> Prefix:
    """What the breakpoint after a layer ends."""
    block = plan["cache"]["after"].index(layer)
    system = [section for section in plan["system"] if section["block"] <= block]
    return Prefix(plan, [*plan.get("tools", ()), *system])


def prefixes_of(plan: Plan, manifest: Manifest) -> Iterator[tuple[Breakpoint, Prefix]]:
    for breakpoint in manifest["cache"]["breakpoints"]:
        yield breakpoint, prefix_after(breakpoint["after"], plan)


class Sharing(NamedTuple):
    status: Literal["always", "sometimes", "never"]
    when: When  # the calls for which both are the same text, and not empty


class PrefixSharing:
    """Compares the prefixes of one build's profiles, when each is given the same arguments."""

    def __init__(self, declared: Declarations) -> None:
        self._builds = Builds(declared, declared)
        self._declared = declared

    def text(self, prefix: Prefix) -> tuple[Piece, ...]:
        """Prefixes with equal texts are always the same. Nearly all that are have equal texts."""
        return tuple(self._builds.old.message(*prefix))

    def sharing(self, one: Prefix, other: Prefix) -> Sharing:
        calls, space = self._builds.calls, self._builds.space
        texts = [self.text(one), self.text(other)]
        start = self._ordinary_calls(one, other)
        has_text = any_of(*(when for when, _ in texts[0]))
        shared: list[Partial] = []
        differs = False
        try:
            for is_equal, parts in outcomes(texts[0], texts[1], start, space):
                differs |= not is_equal
                for part in parts if is_equal else ():
                    for case in (case for case, has in part.cases(has_text, space) if has):
                        unite(shared, case, space)
        except Tangled:
            differs = True  # what was found so far still holds
        when = either(*(calls.when(part, start) for part in shared))
        return Sharing("never" if not shared else "sometimes" if differs else "always", when)

    def _ordinary_calls(self, *prefixes: Prefix) -> Partial:
        """They pass every variable, blank only if a condition asks, and every required axis."""
        calls, declared = self._builds.calls, self._declared
        tested = {
            name
            for plan, sections in prefixes
            for name in values_read(sections, plan["fragments"]).get(GIVEN, ())
        }
        off = sum(calls.bits(name, None) for name, a in declared["axes"].items() if is_required(a))
        for name in {name for prefix in prefixes for name in prefix.plan["variables"]}:
            off |= calls.bits(VARIABLE + name, None, *[BLANK] * (name not in tested))
        return Partial(off=off)


def cache_change(
    before: tuple[Plan, Manifest], after: tuple[Plan, Manifest], builds: Builds
) -> dict[str, Any] | None:
    """None where nothing was cached. A prefix is kept if a breakpoint still ends the same text."""
    old = list(prefixes_of(*before))
    if not old:
        return None
    new = {point["after"]: prefix for point, prefix in prefixes_of(*after)}
    new_texts = {layer: builds.new.message(*prefix) for layer, prefix in new.items()}
    search = builds.search(before[0], after[0])
    breakpoints: list[dict[str, Any]] = []
    causes: dict[str, None] = {}
    lost = cached = 0
    for point, prefix in old:
        layer, tokens = point["after"], point["tokens"]["max"]
        text = builds.old.message(*prefix)
        others = [new_texts[name] for name in sorted(new, key=lambda name: name != layer)]
        # Without system text there is no marker, and so nothing in the cache.
        where = any_of(
            *(builds.old.included(before[0], s) for s in prefix.sections if "tool" not in s)
        )
        locales = [
            locale
            for locale, bits in builds.calls.masks(OLD)[LOCALE].items()
            if search._replace(start=builds.calls.only(bits), where=where).difference(text, *others)
        ]
        breakpoints.append(
            {"after": layer, "tokens": tokens, "locales": locales, "invalidated": bool(locales)}
        )
        if locales and layer in after[0]["cache"]["after"]:
            causes |= dict.fromkeys(_causes(prefix, prefix_after(layer, after[0]), builds, search))
        # Providers fall back to the longest prefix that they still have.
        lost = lost + tokens - cached if locales else 0
        cached = tokens
    return {
        "invalidated": any(breakpoint["invalidated"] for breakpoint in breakpoints),
        "tokens": max(lost, 0),
        "cached": cached,
        "locales": list(dict.fromkeys(name for point in breakpoints for name in point["locales"])),
        "causes": list(causes),
        "breakpoints": breakpoints,
    }


def _causes(before: Prefix, after: Prefix, builds: Builds, search: Search) -> list[str]:
    """The sections that came, went or changed; or else the first one that moved."""
    old, new = _section_texts(before, builds.old), _section_texts(after, builds.new)
    kept = Counter(old.values()) & Counter(new.values())  # also under another id
    changed = [
        key[0]
        for key in old | new
        if not all(kept[side[key]] for side in (old, new) if key in side)
        and search.difference(list(old.get(key, ())), list(new.get(key, ())))
    ]
    pairs = zip(old.items(), new.values(), strict=False)
    return changed or [id for ((id, _), was), now in pairs if was != now][:1]


def _section_texts(prefix: Prefix, build: Flattener) -> dict[tuple[str, str], tuple[Piece, ...]]:
    return {(s["id"], s["kind"]): tuple(build.section(prefix.plan, s)) for s in prefix.sections}
