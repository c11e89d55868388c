"""What profiles can name: fragments by id, pattern and tag, and the values of axes."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from math import prod
from typing import Any, NamedTuple

from promptweld import limits
from promptweld.assemble.scales import Scales
from promptweld.diagnostics import Diagnostic, Place, Refusal, diagnose
from promptweld.diagnostics.suggest import Speller, did_you_mean
from promptweld.format.conditions import ALWAYS, NEVER, Condition, all_of, any_of, negate
from promptweld.format.contexts import GIVEN, ContextSpace
from promptweld.format.plan import Declarations
from promptweld.prove.budget import refusing_unprovable
from promptweld.prove.solver import witness
from promptweld.sources.fragment_schema import AllOf, Conditional, When, values_of
from promptweld.sources.id_patterns import AXIS_PART, id_matcher, other_wildcard, usual_patterns
from promptweld.sources.project import Sources
from promptweld.sources.tree import FRAGMENTS, SUFFIXES
from promptweld.sources.yaml_document import Origin, lookalike_in

_MOST_PER_CONDITION = 20


class CheckedCondition(NamedTuple):
    when: Condition  # it means nothing if there are mistakes
    mistakes: Sequence[Diagnostic] = ()


_UNCONDITIONAL = CheckedCondition(ALWAYS)


class Catalog:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.scales = Scales(sources)
        self.settings = settings = sources.settings.values
        self.families = sources.families
        declared: Any = {
            "locales": settings.locales,
            "axes": {name: axis.declaration() for name, axis in sorted(settings.context.items())},
            "variables": {n: v.declaration() for n, v in sorted(settings.variables.items())},
            "experiments": {
                id: [{"id": arm, "weight": weight} for arm, weight in family.weights.items()]
                for id, family in self.families.items()
                if family.source.meta.variants and not family.broken
            },
        }
        self.declared: Declarations = declared
        self.jinja_options = [name for name, is_on in settings.jinja if is_on]
        self.space = ContextSpace(self.declared)
        self._tags = {id: frozenset(f.source.meta.tags) for id, f in self.families.items()}
        in_use = self._tags.values() if settings.tags is None else ()
        self.known_tags = set(settings.tags or ()).union(*in_use)
        self.tag_speller = Speller(self.known_tags)
        self._ids = list(self.families)
        self._speller = Speller(self._ids)
        self._matches: dict[str, list[str]] = {}
        self._tagged: dict[tuple[str, ...], list[str]] = {}
        self._expansions: dict[tuple[str, Condition], list[tuple[str, Condition]]] = {}

    def matching(self, pattern: str) -> list[str]:
        """The ids that an id or a pattern names, in order. `*` crosses dots."""
        if "*" not in pattern:
            return [pattern] if pattern in self.families else []
        if pattern not in self._matches:
            prefix = pattern.partition("*")[0]
            ids = self._ids[
                bisect_left(self._ids, prefix) : bisect_left(self._ids, prefix + "\U0010ffff")
            ]
            if pattern != prefix + "*":
                ids = list(filter(id_matcher(pattern), ids))
            self._matches[pattern] = ids
        return self._matches[pattern]

    def tagged(self, pattern: str, tags: Sequence[str]) -> list[str]:
        key = (pattern, *tags)
        if key not in self._tagged:
            ids = self.matching(pattern)
            self._tagged[key] = [id for id in ids if not self._tags[id].isdisjoint(tags)]
        return self._tagged[key]

    def expand(self, use: str, origin: Origin, when: Condition) -> list[tuple[str, Condition]]:
        """One id or pattern for each value of its `$axis` parts that `when` allows."""
        if "$" not in use:
            return [(use, when)]
        if (use, when) not in self._expansions:
            self._expansions[use, when] = list(self._expanded(use, origin, when))
        return self._expansions[use, when]

    def _expanded(
        self, use: str, origin: Origin, when: Condition
    ) -> Iterator[tuple[str, Condition]]:
        space = self.space

        def axis_of(written: str) -> str:
            # In "$mode-guide" the axis is the longest declared name that it starts with.
            fits = [axis for axis in space.axes if f"{written}-".startswith(f"{axis}-")]
            if not fits:
                raise Refusal(self._unknown_axis(written, origin.place("use")))
            return max(fits, key=len)

        axes = {written: axis_of(written) for written in AXIS_PART.findall(use)}
        names = list(dict.fromkeys(axes.values()))
        if prod(len(space.bits[axis]) for axis in names) > limits.ENTRY_EXPANSIONS:
            message = f"this entry passes the limit of {limits.ENTRY_EXPANSIONS:,} combinations"
            raise Refusal(
                diagnose("limit-exceeded", message, origin.place("use"), "use fewer axes")
            )
        for values in product(*(space.bits[axis] for axis in names)):
            chosen = dict(zip(names, values, strict=True))
            narrowed = all_of(when, *(space.bits[axis][value] for axis, value in chosen.items()))
            if self.is_possible(narrowed, origin):
                pieces = AXIS_PART.split(use)
                pieces[1::2] = [chosen[axes[w]].lower() + w[len(axes[w]) :] for w in pieces[1::2]]
                yield "".join(pieces), narrowed

    def is_possible(self, when: Condition, origin: Origin) -> bool:
        """Raises `Refusal` if the solver cannot tell."""
        if isinstance(when, int):
            return when != NEVER
        with refusing_unprovable(origin.place()):
            return witness(when, self.space) is not None

    def not_found(self, name: str, place: Place, otherwise: str) -> list[Diagnostic]:
        """The error for a name that matches nothing, unless an unread file may be the cause."""
        unread = self.sources.unread
        if mistake := other_wildcard(name, place):
            return [mistake]
        if path := unread.other_file_for(name):
            suffixes = " or ".join(SUFFIXES[FRAGMENTS])
            otherwise = f"{path} is not read: end its name in {suffixes}, and adopt it"
        if "*" in name:
            if unread.hides_ids:
                return []
            hint = otherwise if path else self._pattern_speller.did_you_mean(name, otherwise)
            return [diagnose("empty-selection", f'no fragment matches "{name}"', place, hint)]
        if unread.may_have_id(name):
            return []
        near = None if path else self._speller.closest(name)
        hint = f'did you mean "{near}" ({self.families[near].source.path})?' if near else otherwise
        return [diagnose("unknown-fragment", f'no fragment has the id "{name}"', place, hint)]

    @cached_property
    def _pattern_speller(self) -> Speller:
        return Speller(usual_patterns(self._ids))

    def condition(self, entry: Conditional, origin: Origin) -> CheckedCondition:
        """`when` and `unless` as one condition."""
        wanted = self._test(entry.when, origin.inner("when")) if entry.when else _UNCONDITIONAL
        if not entry.unless:
            return wanted
        unless = self._test(entry.unless, origin.inner("unless"))
        when = all_of(wanted.when, negate(unless.when))
        return CheckedCondition(when, [*wanted.mistakes, *unless.mistakes])

    def _test(self, test: When, origin: Origin) -> CheckedCondition:
        if len(test) > limits.CONDITION_AXES:
            message = f"this condition passes the limit of {limits.CONDITION_AXES} axes"
            mistake = diagnose("limit-exceeded", message, origin.place(), "split the profile")
            return CheckedCondition(NEVER, [mistake])
        found: list[Diagnostic] = []
        clauses = []
        for axis, written in test.items():
            values, needs_all = values_of(written), isinstance(written, AllOf)
            if axis != GIVEN and axis not in self.space.axes:
                found.append(self._unknown_axis(axis, origin.key_place(axis), not values))
                continue
            if not values:
                message = f'no value is listed for "{axis}"'
                found.append(diagnose("invalid-value", message, origin.key_place(axis), "list one"))
            bits = self.space.bits[axis]
            if axis == GIVEN:
                bits = bits | {
                    a: sum(self.space.bits[a].values()) for a in values if a in self.space.axes
                }
            for position, value in enumerate(values):
                if value not in bits and len(found) < _MOST_PER_CONDITION:
                    known = [*bits, *self.space.axes] if axis == GIVEN else bits
                    message = f'"{axis}" has no value "{value}"'
                    place = origin.place(axis, *["all"] * needs_all, position)
                    found.append(
                        diagnose("unknown-value", message, place, did_you_mean(value, known))
                    )
            combined = all_of if needs_all else any_of
            clauses.append(combined(*(bits.get(value, 0) for value in values)))
        return CheckedCondition(all_of(*clauses), found)

    def _unknown_axis(self, axis: str, place: Place, bare: bool = False) -> Diagnostic:
        if lookalike := lookalike_in(place, place.column - 1):
            return lookalike
        otherwise = "declare it under `context` in promptweld.yaml"
        if axis in self.settings.variables:
            otherwise = f"to test a variable, write {{given: {axis}}}"
        elif axis == "all":
            otherwise = "`all` goes inside an axis: {tools: {all: [a, b]}}"
        elif bare:
            otherwise = "write several values in brackets: {axis: [a, b]}"
        hint = did_you_mean(axis, [*self.space.axes, GIVEN], otherwise)
        return diagnose("unknown-axis", f'there is no axis "{axis}"', place, hint)
