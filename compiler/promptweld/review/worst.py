"""The costliest prompt of a profile, as `render`'s keywords."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

from promptweld import Prompts
from promptweld.errors import VariableError
from promptweld.format import GIVEN, VARIANT
from promptweld.format.conditions import Condition, all_of, restrict
from promptweld.format.files import Context
from promptweld.format.plan import Plan, When
from promptweld.format.scale import scaled
from promptweld.format.spelling import truth_words
from promptweld.format.walk import sections_of, values_read
from promptweld.format.when import opposite
from promptweld.prove.cover import best_allowed
from promptweld.prove.reach import Reach
from promptweld.review.samples.finite import FinitePlan
from promptweld.review.samples.shapes import Path, Style
from promptweld.runtime import Profile, Release
from promptweld.runtime.counting import meter_of
from promptweld.text.placeholders import spell
from promptweld.text.values import default_text

# Texts are counted apart, which can be this far off where they meet. The proof knows better.
_AGREEMENT_TOKENS = 3


def worst_keywords(prompts: Trials, profile: str) -> dict[str, Any]:
    """A variable with no default shows its placeholder, unless the context leaves it out.

    The placeholders are the most telling ones with which the prompt keeps to its proved bound.
    """
    release = prompts.release
    manifest, plan = release.manifest(profile), release.plan(profile)
    worst, tokens = manifest["worst"], manifest["tokens"]
    keywords: dict[str, Any] = {key: dict(worst)[key] for key in ("context", "locale", "variants")}
    for sample in _sample_texts(plan):
        keywords["variables"] = _variables(release, plan, worst, sample)
        if not keywords["variables"]:
            break
        try:
            rendered = prompts.render(profile, **keywords).total_tokens
        except VariableError:  # the caller may yet replace the sample that does not work
            break
        if scaled(plan["budget"], worst["locale"], rendered) <= tokens.get("scaled", tokens["max"]):
            break
    return keywords


class Trials(Prompts):
    """For renders that must neither log a warning nor use up the turn of a real one."""

    def _arranged(self, *arguments: Any, **keywords: Any) -> Profile:
        profile = super()._arranged(*arguments, **keywords)
        profile.warn = sys.maxsize
        return profile


def _sample_texts(plan: Plan) -> list[Callable[[Path], str]]:
    """Longest first: %teams[0].members[1].name%, %teams.name%, %teams%, and x."""

    def placeholder(path: Path) -> str:
        steps = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in path]
        return spell("".join(steps)[1:], plan["placeholders"])

    def ends(path: Path) -> str:
        fields = [step for step in path[1:] if isinstance(step, str)]
        return placeholder((path[0], *fields[-1:]))

    return [placeholder, ends, lambda path: placeholder(path[:1]), lambda path: "x"]


def _variables(
    release: Release, plan: Plan, worst: Context, sample: Callable[[Path], str]
) -> dict[str, Any]:
    tested = values_read(sections_of(plan), plan["fragments"]).get(GIVEN, set())
    absent = tested - set(worst["given"])
    if any("dynamic" in section for section in sections_of(plan)):
        return _costliest_samples(release, plan, worst, absent, sample)
    variables: dict[str, Any] = {}
    for name, variable in plan["variables"].items():
        if name in absent:
            variables[name] = [] if variable["list"] else ""
        elif not default_text(variable).strip():
            variables[name] = [sample((name,))] if variable["list"] else sample((name,))
    return variables


def _costliest_samples(
    release: Release, plan: Plan, worst: Context, absent: set[str], sample: Callable[[Path], str]
) -> dict[str, Any]:
    """Values that come as near to the proof's case as real ones can, with loops at `max_items`."""
    style = Style(sample, lambda most: 1 if most is None else most)
    finite = FinitePlan(plan, style, meter_of(release).count)
    reach = Reach(finite.plan, finite.space, worst["locale"])
    costs = [(when, _AGREEMENT_TOKENS) for when in _as_proved(finite, reach, worst, absent)]
    for section in sections_of(finite.plan):
        for found in reach.outline(section):
            if not isinstance(found.node, str) and found.node["op"] == "text":
                costs.append((all_of(reach.included(section), found.when), found.node["tokens"]))

    space = finite.space
    chosen = worst["context"] | {VARIANT + id: arm for id, arm in worst["variants"].items()}
    context = sum(space.mask(axis, [v] if isinstance(v, str) else v) for axis, v in chosen.items())
    decided = sum(sum(space.bits[axis].values()) for axis in {*plan["axes"], *chosen})
    terms: Counter[Condition] = Counter()
    for when, tokens in costs:
        terms[restrict(when, decided, context)] += tokens
    faults = [restrict(when, decided, context) for when in finite.faults(reach)]
    best = best_allowed(terms, faults, space) or space.example
    return dict(finite.keywords(best, worst["locale"])["variables"])


def _as_proved(
    finite: FinitePlan, reach: Reach, worst: Context, absent: set[str]
) -> list[Condition]:
    """What the manifest says of the variables in the costliest context."""
    whens: list[When] = [{GIVEN: [name]} for name in worst["given"]]
    whens += [opposite({GIVEN: [name]}) for name in sorted(absent)]
    outcomes = set(worst.get("tests", ()))
    for test, when in finite.tests:
        whens += [when] if truth_words(test) in outcomes else []
        whens += [opposite(when)] if truth_words(test, False) in outcomes else []
    return list(dict.fromkeys(map(reach.condition, whens)))
