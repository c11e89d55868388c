"""The cache card: which profiles share a cached prefix, and which could."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from promptweld.assemble.project import Assembly
from promptweld.format.describe import condition_words
from promptweld.format.files import Breakpoint
from promptweld.format.plan import Plan
from promptweld.printing.table import count_words
from promptweld.prove.costs import Costs
from promptweld.prove.proof import LEAST, MOST, Proof
from promptweld.review import Json
from promptweld.review.compare.pieces import Piece
from promptweld.review.prefixes import Prefix, PrefixSharing, prefixes_of
from promptweld.review.report.candidates import candidate_pairs
from promptweld.text.cuts import Count

_MOST_PAIRS = 50_000  # of different prefixes, to compare for sharing in only some contexts


@dataclass(eq=False)
class _Group:
    """Profiles whose prompts always start with the same text."""

    prefix: Prefix
    layers: dict[int, str] = field(default_factory=dict)  # by profile, where that text ends
    breakpoint: Breakpoint | None = None


def sharing(assembly: Assembly, count: Count) -> Json:
    comparer = PrefixSharing(assembly.catalog.declared)
    cached: dict[Hashable, _Group] = {}
    for number, profile in enumerate(assembly.profiles.values()):
        for breakpoint, prefix in prefixes_of(profile.plan, profile.manifest):
            group = cached.setdefault(_key(comparer.text(prefix)), _Group(prefix, {}, breakpoint))
            group.layers.setdefault(number, breakpoint["after"])
    groups = list(cached.values())
    candidates = candidate_pairs(comparer.text(group.prefix) for group in groups)
    pairs = [(groups[one], groups[other]) for one, other in islice(candidates, _MOST_PAIRS)]
    absorbed, sometimes = _compare(pairs, comparer)
    writer = _GroupWriter(assembly, count)
    return {
        "prefixes": [writer.write(group) for group in groups if group not in absorbed],
        "sometimes": sometimes,
        "allPairsCompared": next(candidates, None) is None,
        "openings": [writer.write(group) for group in _openings(assembly, comparer, cached)],
    }


def _key(pieces: Sequence[Piece]) -> Hashable:
    """Texts may fill much memory, so they are hashed. Masks are not: 1 and 1 << 61 hash alike."""
    return tuple(piece.when for piece in pieces), hash(tuple(piece.text for piece in pieces))


def _compare(
    pairs: list[tuple[_Group, _Group]], comparer: PrefixSharing
) -> tuple[set[_Group], list[Json]]:
    """Gives the groups that were merged into an equal one, and the rows of "shares when"."""
    absorbed: set[_Group] = set()
    sharers: dict[str, dict[_Group, list[_Group]]] = {}  # by condition, and by the first of them
    joined: set[tuple[str, _Group]] = set()
    for one, other in pairs:
        if one in absorbed or other in absorbed or len(one.layers | other.layers) == 1:
            continue
        found = comparer.sharing(one.prefix, other.prefix)
        if found.status == "always":
            one.layers |= other.layers
            absorbed.add(other)
        elif found.status == "sometimes":
            when = condition_words(found.when)
            if (when, other) not in joined:
                joined.add((when, other))
                sharers.setdefault(when, {}).setdefault(one, [one]).append(other)
    sometimes = [
        {"when": when, "profiles": sorted({number for each in row for number in each.layers})}
        for when, rows in sharers.items()
        for row in rows.values()
    ]
    return absorbed, sometimes


def _openings(
    assembly: Assembly, comparer: PrefixSharing, cached: dict[Hashable, _Group]
) -> Iterator[_Group]:
    """For each set of profiles, the longest start that they share and do not all cache."""
    groups: dict[Hashable, _Group] = {}
    for number, profile in enumerate(assembly.profiles.values()):
        for layer, prefix in _layer_ends(profile.plan):
            if text := comparer.text(prefix):
                groups.setdefault(_key(text), _Group(prefix)).layers.setdefault(number, layer)
    caching = {key: group.layers.keys() for key, group in cached.items()}
    longest = {tuple(group.layers): key for key, group in groups.items()}
    for profiles, key in longest.items():
        if len(profiles) > 1 and not set(profiles) <= set(caching.get(key, ())):
            yield groups[key]


def _layer_ends(plan: Plan) -> Iterator[tuple[str, Prefix]]:
    """Each place where a breakpoint can be."""
    ends = {section["layer"]: end for end, section in enumerate(plan["system"], 1)}
    for layer, end in ends.items():
        yield layer, Prefix(plan, [*plan.get("tools", ()), *plan["system"][:end]])


class _GroupWriter:
    def __init__(self, assembly: Assembly, count: Count) -> None:
        catalog = assembly.catalog
        self._space = catalog.space
        self._costs = Costs(count, catalog.declared["variables"])
        profiles = catalog.sources.profiles
        self._minimums = [profiles[name].cache["min_tokens"] for name in assembly.profiles]

    def write(self, group: _Group) -> Json:
        plan, sections = group.prefix
        proof = Proof(plan, self._space, self._costs).of_part(sections)
        least, point = proof.extreme(LEAST), group.breakpoint
        return {
            "profiles": list(group.layers),
            "after": list(dict.fromkeys(group.layers.values())),
            # Values may be shorter than their reserves, so only fixed text is sure to be there.
            "min": least.tokens - least.reserved,
            "max": point["tokens"]["max"] if point else proof.extreme(MOST).tokens,
            "needed": max(self._minimums[number] for number in group.layers),
            "forms": point
            and ("" if point["exact"] else "up to ") + count_words(point["prefixes"]),
        }
