"""Lowers and proves one profile."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from promptweld.assemble.catalog import Catalog
from promptweld.assemble.checks.expectations import check_expectations
from promptweld.assemble.checks.mentions import MentionCheck
from promptweld.assemble.checks.prefixes import measure_prefixes
from promptweld.assemble.checks.strict_schema import strict_mode_problems
from promptweld.assemble.checks.tools import check_tool_names, check_tools_in_text
from promptweld.assemble.encode import PlanEncoder
from promptweld.assemble.fragments import FragmentCompiler
from promptweld.assemble.link import link
from promptweld.assemble.manifest import Proved, write_manifest
from promptweld.assemble.select import Selection
from promptweld.diagnostics import Diagnostic, Refusal, diagnose
from promptweld.format import digest_of
from promptweld.format.contexts import ContextSpace
from promptweld.format.files import Manifest
from promptweld.format.plan import Plan
from promptweld.lower.profile import Lowering
from promptweld.prove.budget import (
    check_budget,
    costliest_for_model,
    passed_limit,
    refusing_unprovable,
)
from promptweld.prove.costs import Costs
from promptweld.prove.proof import LEAST, MOST, Extreme, Proof
from promptweld.sources.profiles import Profile
from promptweld.text.cuts import TextCounter

_MOST_SCHEMA_PROBLEMS = 10


class CompiledProfile(NamedTuple):
    plan: Plan
    pieces: list[bytes]  # of the bundle's file
    manifest: Manifest
    worst: Extreme
    space: ContextSpace  # that `worst` is a context of


class Outcome(NamedTuple):
    profile: CompiledProfile | None  # None where mistakes leave nothing to prove
    diagnostics: list[Diagnostic]


class ProfileCompiler:
    def __init__(self, catalog: Catalog, fragments: FragmentCompiler, counter: TextCounter) -> None:
        self._catalog = catalog
        self._fragments = fragments
        self._lowering = Lowering(counter)
        self._costs = Costs(counter.count, catalog.declared["variables"])
        self._count = counter.count
        self._mentions = MentionCheck(catalog)
        self._encoder = PlanEncoder()

    def check(self, profile: Profile, selection: Selection, reached: set[str]) -> Outcome | None:
        """The outcome, if mistakes leave nothing to compile."""
        mistakes = list(self._check_descriptions(selection))
        for id in reached if self._catalog.sources.tools else ():
            mistakes += check_tools_in_text(self._catalog, self._catalog.families[id])
        mistakes += [error for id in reached for error in self._catalog.families[id].errors_alone]
        if (
            mistakes
            or profile.broken
            or not selection.whole
            or self._catalog.sources.settings.doubtful
            or any(map(self._fragments.is_broken, reached))
        ):
            return Outcome(None, mistakes)
        if not reached:
            message = f'profile "{profile.name}" has no text'
            hint = "list fragments under `system`, or start the file's name with _ for a base"
            return Outcome(None, [diagnose("empty-profile", message, profile.origin.place(), hint)])
        return None

    def compile(self, profile: Profile, selection: Selection, reached: set[str]) -> Outcome:
        """For a profile in which `check` found nothing."""
        try:
            with refusing_unprovable(profile.origin.place()):
                bundle = link(
                    profile, selection, reached, self._catalog, self._fragments, self._count
                )
                return self._prove(profile, self._lowering.lower(bundle))
        except Refusal as refusal:
            return Outcome(None, list(refusal.diagnostics))

    def _prove(self, profile: Profile, plan: Plan) -> Outcome:
        proof = Proof(plan, self._catalog.space, self._costs)
        least, most = proof.extreme(LEAST), proof.extreme(MOST)
        worst = costliest_for_model(proof, most)
        breakpoints, found = measure_prefixes(profile, proof, self._catalog, most)
        if limit := passed_limit(plan, worst):
            origin = profile.budget_origins.get(limit)
            own = origin and origin.document is profile.origin.document
            place = (origin if origin and own else profile.origin).place()
            found += check_budget(plan, proof, worst, place)
        found += check_expectations(profile, self._catalog, proof.reaches)
        found += check_tool_names(self._catalog, proof.reaches[0])
        found += self._mentions.check(proof.reaches)
        found += self._check_output_schema(profile)
        found += self._catalog.scales.check_freshness(proof)
        pieces = self._encoder.encode(plan)
        proved = Proved(proof, least, most, worst, breakpoints)
        manifest = write_manifest(plan, digest_of(*pieces), profile.description, proved)
        return Outcome(CompiledProfile(plan, pieces, manifest, worst, proof.space), found)

    def _check_output_schema(self, profile: Profile) -> Iterator[Diagnostic]:
        if not profile.output_schema:
            return
        path, origin = profile.output_schema
        problems = strict_mode_problems(self._catalog.sources.output_schemas[path])
        for who, why in problems[:_MOST_SCHEMA_PROBLEMS]:
            message = f"{who} would refuse {path} in strict mode: {why}"
            hint = "change the schema if you call that provider"
            yield diagnose("strict-schema", message, origin.place(), hint)

    def _check_descriptions(self, selection: Selection) -> Iterator[Diagnostic]:
        for placement in (p for _, placements in selection.messages for p in placements):
            if not placement.is_index:
                continue
            family = self._catalog.families[placement.id]
            if not family.broken and not (family.source.meta.description or "").strip():
                yield diagnose(
                    "missing-description",
                    f'"{family.id}" is listed in an index, and has no description',
                    family.source.origin.place("id"),
                    "add a `description` that says when to load it",
                    (placement.origin.place("as"), "indexed here"),
                )
