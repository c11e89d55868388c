"""Which profiles an override can reach, and how much room they have. The same for all tenants."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

from promptweld.format.files import Manifest
from promptweld.format.plan import Fragment, Node
from promptweld.format.scale import unscaled_limit
from promptweld.format.walk import bodies_held, descendants, nodes_of, sections_of
from promptweld.runtime import Release
from promptweld.text.values import byte_length

_REACHES_KEPT = 256


class Headroom(NamedTuple):
    """How overrides can reach one profile."""

    profile: str
    tokens: int  # below `budget.error`, with the defaults; in the build's tokens
    enforced: bool
    hosts: Mapping[str, Sequence[str]]  # by key, the sections' fragments that can hold it
    edges: int  # the most that an override can add to the tokens of the text around it

    @property
    def room(self) -> int:
        return self.tokens - self.edges

    def hosts_of(self, keys: Sequence[str]) -> list[str]:
        return [host for key in keys for host in self.hosts.get(key, ())]


def headroom_of(release: Release, profile: str) -> Headroom:
    plan = release.plan(profile)
    fragments, sections = plan["fragments"], sections_of(plan)
    hosts: dict[str, list[str]] = {
        key: [] for key in release.index["profiles"][profile]["overridable"]
    }
    for host in (section["id"] for section in sections if section["kind"] == "body"):
        if "editable" in fragments[host]:
            held = {found.body["id"] for found in bodies_held(fragments[host]["nodes"], fragments)}
            for key in held & hosts.keys():
                hosts[key].append(host)
    headroom = _headroom(release.manifest(profile))
    edges = sum(uncounted_bytes(nodes_of(section, fragments), fragments) for section in sections)
    return Headroom(profile, headroom, plan["budget"]["enforce"], hosts, edges + 2 * len(sections))


def _headroom(manifest: Manifest) -> int:
    """In the locale that has the least. Each is within both of the manifest's maxima."""
    budget, tokens = manifest["budget"], manifest["tokens"]
    if "scale" not in budget:
        return budget["error"] - tokens["max"]
    return min(
        scale["error"]
        - min(
            tokens["max"], unscaled_limit(tokens["scaled"], scale["thousandths"], scale["overhead"])
        )
        for scale in budget["scale"].values()
    )


def uncounted_bytes(nodes: Iterable[Node], fragments: Mapping[str, Fragment]) -> int:
    """Of all text whose count can change with its neighbours, in every branch and locale."""
    total = 0
    for node in descendants(nodes):
        if isinstance(node, str) or node["op"] == "gap":
            total += byte_length(node if isinstance(node, str) else node["text"])
        elif node["op"] == "use":
            total += uncounted_bytes(fragments[node["id"]]["nodes"], fragments)
    return total


class Reach(NamedTuple):
    """The profiles that hold some keys."""

    keys: Mapping[str, str]  # by profile, one of the keys that it holds
    tightest_first: Sequence[Headroom]
    # Each list has the same overridden sections, tightest first: once one fits, the rest do.
    enforced_alike: Sequence[Sequence[Headroom]]


class Headrooms:
    def __init__(
        self,
        release: Release,
        profiles: Mapping[str, Sequence[str]],
    ) -> None:
        """`profiles` are by key."""
        self._profiles = profiles
        self._headroom = cache(partial(headroom_of, release))
        self.reach = lru_cache(_REACHES_KEPT)(self._reach)

    def _reach(self, keys: tuple[str, ...], overridden: tuple[str, ...]) -> Reach:
        reached = {
            profile: key
            for key in keys
            for profile in self._profiles[key]
            if self._headroom(profile).hosts[key]
        }
        tightest_first = sorted(map(self._headroom, reached), key=lambda e: e.tokens)
        alike = defaultdict(list)
        for headroom in sorted(tightest_first, key=lambda e: e.room):
            if headroom.enforced:
                alike[tuple(headroom.hosts_of(overridden))].append(headroom)
        return Reach(reached, tightest_first, list(alike.values()))
