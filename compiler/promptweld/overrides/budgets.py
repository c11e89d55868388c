"""Proves profiles' budgets with a tenant's overrides in place.

Each override is offered to the solver under a switch of its own. So a fragment counts at the
largest of its default and its overrides, and whatever is deactivated later, the rest still fits.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from promptweld import limits
from promptweld.diagnostics import Diagnostic, Place, Refusal, diagnose
from promptweld.format import LOCALE
from promptweld.format.conditions import NEVER, all_of, negate
from promptweld.format.contexts import ContextSpace
from promptweld.format.override import Override
from promptweld.format.scale import UNIT, scaled, scaled_part
from promptweld.format.when import either, every, opposite
from promptweld.lower.bundle import Body
from promptweld.lower.override_text import lower_override, override_body, written_fragment
from promptweld.lower.slots import lowered_size
from promptweld.overrides.headroom import Headroom, uncounted_bytes
from promptweld.prove.budget import check_budget, costliest_for_model, refusing_unprovable
from promptweld.prove.costs import Costs, SectionCost
from promptweld.prove.proof import MOST, Proof
from promptweld.prove.reach import Reach
from promptweld.prove.reserves import VALUE_ALLOWANCE
from promptweld.prove.solver import witness
from promptweld.runtime import Release
from promptweld.text.cuts import Count
from promptweld.text.parts import Constant, variables_in
from promptweld.text.placeholders import Template

if TYPE_CHECKING:
    from promptweld.format.plan import Branch, Fragment, Plan, Section, VariableDeclaration, When

_SWITCHES = ":override"


@dataclass(frozen=True)
class Usage:
    """The costliest prompt of one profile, against its budget. A scale is already applied."""

    profile: str
    tokens: int
    warn: int
    error: int
    scale: float = 1  # how many of these tokens one of the build's is, in that prompt's locale


class _TenantCosts(Costs):
    """Leaves to `shared` the sections that cost the same for all. That halves a preview's time."""

    def __init__(
        self, count: Count, variables: Mapping[str, VariableDeclaration], shared: Costs
    ) -> None:
        super().__init__(count, variables)
        self._shared = shared

    def of(self, section: Section, reach: Reach, sign: int) -> SectionCost:
        # The cost of a dynamic one is in the bits of one proof, and of no use to the next.
        is_own = reach.plan["fragments"][section["id"]].keys() & {"editable", "dynamic"}
        return super().of(section, reach, sign) if is_own else self._shared.of(section, reach, sign)


class TenantBudgets:
    """The budgets under one set of overrides, all of which fit the build.

    `shared` is kept from one tenant to the next, and never sees an override.
    """

    def __init__(
        self,
        release: Release,
        space: ContextSpace,
        overrides: Iterable[tuple[Override, Template]],
        shared: Costs,
    ) -> None:
        self._release = release
        self._build_space = space
        self._overrides = list(overrides)
        self.keys = tuple(sorted({override.key for override, _ in self._overrides}))
        self._count = cache(shared.count)
        variables = release.index["variables"]
        self._exact = _TenantCosts(self._count, variables, shared)
        # The quick bounds have no shared reserve to draw on, so they count every default.
        self._generous = Costs(self._count, variables, all_defaults=True)
        self._ceilings: dict[str, float] = {}

    def may_exceed(self, headroom: Headroom) -> bool:
        """A quick bound: each overridden section at its largest, on top of all the defaults."""
        hosts = headroom.hosts_of(self.keys)
        fragments = self._release.plan(headroom.profile)["fragments"]
        # Where a default can be blank, an override can bring in headings.
        if any(
            fragment.keys() & {"visible", "dynamic"}
            for fragment in map(fragments.__getitem__, hosts)
        ):
            return True
        if sum(self._uncounted_ceiling(host, fragments[host]) for host in hosts) <= headroom.room:
            return False
        for host in hosts:
            if host not in self._ceilings:
                self._ceilings[host] = self._ceiling(headroom.profile, host)
        return sum(self._ceilings[host] for host in hosts) > headroom.room

    def prove(self, profile: str, key: str) -> tuple[Usage | None, list[Diagnostic]]:
        try:
            with refusing_unprovable(Place(key)):
                proof = self._proof(profile, self._exact)
                worst = costliest_for_model(proof, proof.extreme(MOST))
        except Refusal as refusal:
            return None, list(refusal.diagnostics)
        budget = proof.plan["budget"]
        hint = "shorten this text, or another edited prompt"
        found = [d._replace(hint=hint) for d in check_budget(proof.plan, proof, worst, Place(key))]
        tokens = scaled(budget, worst.locale, worst.tokens)
        ratio = scaled_part(budget, worst.locale, UNIT) / UNIT
        return Usage(profile, tokens, budget["warn"], budget["error"], ratio), found

    def lost_expectations(self, profile: str, key: str) -> Iterator[Diagnostic]:
        """For each fragment of `expect.always` that these overrides can leave out."""
        plan = self._release.plan(profile)
        always, conditions = plan["always"], plan.get("always_when", {})
        for reach in self._proof(profile, self._generous).reaches if always else ():
            included = reach.fragments_included()
            for id in always:
                needed = reach.condition(conditions.get(id, True))
                lost = all_of(needed, negate(included.get((id, False), NEVER)))
                if witness(lost, reach.space) is not None:
                    message = f'placeholders alone can come out blank, and "{id}" is then not sent'
                    yield diagnose("empty-body", message, Place(key), "add some words")
                    return

    def _uncounted_ceiling(self, host: str, fragment: Fragment) -> float:
        """Counts no override, since a token is at least one byte. Slots can bring in any amount."""
        own = [(o, text.parts) for o, text in self._overrides if o.key == host]
        if not own or any(b.slots for b in written_fragment(host, fragment).all_bodies()):
            return float("inf")
        held = self._generous.reserves.of_variable
        return max(
            len(override.body.encode())
            + sum(len(part.encode()) for part in parts if isinstance(part, Constant))
            + sum(held(name).tokens + VALUE_ALLOWANCE for name in variables_in(parts))
            for override, parts in own
        )

    def _ceiling(self, profile: str, host: str) -> float:
        section: Section = {"id": host, "kind": "body", "layer": "", "block": 0, "when": True}
        try:
            with refusing_unprovable(Place(host)):
                proof = self._proof(profile, self._generous).of_part([section])
                fragments = proof.plan["fragments"]
                edges = uncounted_bytes(fragments[host]["nodes"], fragments)
                return proof.extreme(MOST).tokens + edges
        except Refusal:
            return float("inf")

    def _proof(self, profile: str, costs: Costs) -> Proof:
        plan = self._release.plan(profile).copy()
        offered = {key: self._offered(plan, key) for key in self.keys if key in plan["fragments"]}
        plan["fragments"] = plan["fragments"] | offered
        space = self._build_space.fork()
        space.add_axis(_SWITCHES, map(str, range(len(self._overrides))))
        return Proof(plan, space, costs, plan["locales"])

    def _offered(self, plan: Plan, key: str) -> Fragment:
        """The fragment with each of its overrides under a switch, and else as it is."""
        default = plan["fragments"][key]
        written = written_fragment(key, default)
        branches: list[Branch] = []
        blank: list[When] = []
        taken: When = False
        for position, (override, template) in enumerate(self._overrides):
            for locale in plan["locales"] if override.key == key else ():
                if override.locale in (None, locale):
                    body = override_body(written, override, template, locale, self._count)
                    _refuse_oversized(body)
                    lowered = lower_override(body, plan["fragments"], self._count)
                    when = every({LOCALE: [locale]}, {_SWITCHES: [str(position)]})
                    branches.append({"when": when, "nodes": lowered["nodes"]})
                    blank.append(every(when, opposite(taken), opposite(lowered["visible"])))
                    taken = either(taken, when)
        branches.append({"when": True, "nodes": default["nodes"]})
        blank.append(every(opposite(taken), opposite(default.get("visible", True))))
        return default | {
            "nodes": [{"op": "if", "branches": branches}],
            "visible": opposite(either(*blank)),
        }


def _refuse_oversized(body: Body) -> None:
    if lowered_size(body) > limits.FILLED_BODY_BYTES:
        message = f"with its slots filled, the text passes {limits.FILLED_BODY_BYTES >> 20} MiB"
        raise Refusal(diagnose("limit-exceeded", message, Place(body.fragment), "use fewer slots"))
