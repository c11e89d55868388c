"""A few arguments for `render` that together show all that a profile can say."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple

from promptweld import Prompts
from promptweld.diagnostics.suggest import listing
from promptweld.errors import BudgetError
from promptweld.format.conditions import all_of
from promptweld.format.contexts import ContextSpace
from promptweld.format.plan import Plan, Section
from promptweld.format.walk import sections_of
from promptweld.prove.cover import covering_set
from promptweld.prove.reach import Reach, Reached, distinct_locales
from promptweld.review.inclusion import labelled_branches, status_of
from promptweld.review.samples.finite import FinitePlan
from promptweld.review.samples.shapes import Path, Style


class Branch(NamedTuple):
    """Of a template."""

    fragment: str
    locale: str
    variant: str | None
    place: str


class Cases(NamedTuple):
    calls: list[dict[str, Any]]
    missed: list[Branch]  # no call takes them, though the proof could not rule them out


class _Visibly(Reach):
    """Where a branch can leave its section blank, it is also to be taken where it does not."""

    def outline(self, section: Section) -> list[Reached]:
        outline, written = super().outline(section), self.written(section)
        if written == self.condition(section["when"]):
            return outline
        return outline + [
            found._replace(when=all_of(written, found.when), label=f"{found.label}, visibly")
            for found in outline
            if found.label
        ]


def _sample_text(path: Path) -> str:
    """Such as "sample skills 2 name"."""
    return " ".join(["sample", *(s if isinstance(s, str) else str(s + 1) for s in path)])


_READABLE = Style(_sample_text, lambda most: 2 if most is None else min(most, 2))
_BRIEF = Style(lambda path: "x", lambda most: 1)


def cases_of(prompts: Prompts, profile: str) -> Cases:
    """Samples are as brief as can be where readable ones would pass the budget."""
    plan = prompts.release.plan(profile)
    cases = _cases(plan, _READABLE)
    try:
        for call in cases.calls:
            prompts.render(**call)
    except BudgetError:
        return _cases(plan, _BRIEF)
    return cases


def missed_lines(by_profile: Mapping[str, Cases]) -> Iterator[str]:
    """One for each branch, however many profiles miss it."""
    profiles: dict[Branch, list[str]] = {}
    for name, cases in by_profile.items():
        for branch in cases.missed:
            profiles.setdefault(branch, []).append(name)
    for (fragment, locale, variant, place), names in profiles.items():
        text = f"{locale}, variant {variant}" if variant else locale
        yield f'no case of {listing(names)} reaches "{fragment}" ({text}) at {place}'


def _cases(plan: Plan, style: Style) -> Cases:
    finite = FinitePlan(plan, style)
    reaches = [_Visibly(finite.plan, finite.space, at) for at in distinct_locales(finite.plan)]
    picks = list(covering_set(reaches, list(map(finite.faults, reaches))))
    calls = [
        {"profile": plan["profile"], **finite.keywords(pick.context, pick.reach.locale)}
        for pick in picks
    ]
    shown = {(g.fragment, g.locale, g.variant, g.label) for pick in picks for g in pick.new}
    return Cases(calls, list(dict.fromkeys(_missed(plan, shown))))


def _missed(plan: Plan, shown: Container[tuple[str | None, ...]]) -> Iterator[Branch]:
    space = ContextSpace(plan)
    templated = [section for section in sections_of(plan) if "dynamic" in section]
    for reach in (Reach(plan, space, locale) for locale in distinct_locales(plan)):
        for section in templated:
            for branch, body, when in labelled_branches(reach, section):
                text = body["id"], body["locale"], body["variant"]
                taken = all_of(reach.condition(section["when"]), when)
                if (*text, branch["label"]) not in shown and status_of(taken, space) != "out":
                    yield Branch(*text, branch.get("place", branch["label"]))
