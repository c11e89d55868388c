"""Proves profiles' budgets with a tenant's overrides in place.

Each override is offered to the solver under a switch of its own. So a fragment counts at the
largest of its default and its overrides, and whatever is deactivated later, the rest still fits.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from promptweld.core.budget import check_budget, refusing_unprovable
from promptweld.core.bundle import Fragment, Section
from promptweld.core.conditions import ALWAYS, NEVER, Condition, all_of, any_of, negate
from promptweld.core.cuts import Count
from promptweld.core.diagnostics import Diagnostic, Place, Refusal
from promptweld.core.override_text import Override, override_body
from promptweld.core.placeholders import Template
from promptweld.core.proof import MOST, Proof
from promptweld.core.stretches import StretchCounter
from promptweld.core.template import JOINT_ALLOWANCE, has_fixed_text
from promptweld.core.wording import Choices
from promptweld.runtime.release import Release

# What a section's two joints, and the separators there, can add to its own count.
_JOINTS = 4 * JOINT_ALLOWANCE


@dataclass(frozen=True)
class Usage:
    """The costliest prompt of one profile, against its budget."""

    profile: str
    tokens: int
    warn: int
    error: int


class Exposure(NamedTuple):
    """How overrides can reach one profile."""

    profile: str
    headroom: int  # below `budget.error`, with the defaults
    enforced: bool
    hosts: Mapping[str, Sequence[Fragment]]  # by key, the sections' fragments that can hold it


def exposure_of(release: Release, profile: str) -> Exposure:
    bundle = release.bundle(profile)
    hosts: dict[str, list[Fragment]] = {
        key: [] for key in release.index["profiles"][profile]["overridable"]
    }
    for section in (s for _, sections in bundle.messages for s in sections if not s.is_index):
        slots = (
            slot for arms in section.fragment.bodies.values() for slot in arms[0].slots.values()
        )
        for key in {section.fragment.id, *(fill.use for slot in slots for fill in slot)}:
            if key in hosts:
                hosts[key].append(section.fragment)
    budget = bundle.header["budget"]
    headroom = budget["error"] - release.manifest(profile)["tokens"]["max"]
    return Exposure(profile, headroom, budget["enforce"], hosts)


class TenantBudgets:
    """The budgets under one set of overrides, all of which fit the build."""

    def __init__(
        self, release: Release, overrides: Iterable[tuple[Override, Template]], count: Count
    ) -> None:
        self._release = release
        self._overrides = list(overrides)
        self._keys = {override.key for override, _ in self._overrides}
        self._counter = StretchCounter(cache(count), release.index["variables"])
        self._ceilings: dict[str, float] = {}

    def surely_fits(self, exposure: Exposure) -> bool:
        """A quick bound: each overridden section at its largest, on top of all the defaults."""
        added = 0.0
        for key in self._keys:
            for host in exposure.hosts.get(key, ()):
                if host.id not in self._ceilings:
                    self._ceilings[host.id] = self._ceiling(exposure.profile, host)
                added += self._ceilings[host.id]
        return added <= exposure.headroom

    def prove(self, profile: str, key: str) -> tuple[Usage | None, list[Diagnostic]]:
        bundle = self._release.bundle(profile)
        try:
            with refusing_unprovable(Place(key)):
                proof = Proof(bundle, self._counter, overriding=self._choices)
                worst = proof.extreme(MOST)
        except Refusal as refusal:
            return None, list(refusal.diagnostics)
        budget = bundle.header["budget"]
        hint = "shorten this text, or another edited prompt"
        found = [d._replace(hint=hint) for d in check_budget(bundle, worst, proof.used, Place(key))]
        return Usage(profile, worst.tokens, budget["warn"], budget["error"]), found

    def _ceiling(self, profile: str, host: Fragment) -> float:
        if not all(has_fixed_text(body.parts) for arms in host.bodies.values() for body in arms):
            return float("inf")  # where its default is blank, an override can bring in headings
        alone = [[Section(host, ALWAYS, "", 0, is_index=False)]]
        try:
            with refusing_unprovable(Place(host.id)):
                proof = Proof(self._release.bundle(profile), self._counter, alone, self._choices)
                return proof.extreme(MOST).tokens + _JOINTS
        except Refusal:
            return float("inf")

    def _choices(self, fragment: Fragment, locale: str) -> Choices:
        choices = []
        taken: Condition = NEVER
        for position, (override, template) in enumerate(self._overrides):
            if override.key == fragment.id and override.locale in (None, locale):
                switch = 1 << (self._release.space.width + position)
                body = override_body(fragment, override, template, locale, self._counter.count)
                choices.append((all_of(switch, negate(taken)), body))
                taken = any_of(taken, switch)
        return choices
