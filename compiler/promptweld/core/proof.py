"""Bounds the tokens of every prompt that a bundle can render.

A message costs the sum of its stretches and of the joints between neighbours. A joint depends on
which neighbour stands, and saying so for every joint would tie all conditions together. So each
is first taken at its worst. The context that the solver finds is then counted exactly, and only
the joints that were overstated there are described exactly, until bound and count agree.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from promptweld.core.bundle import Bundle, Section, separator
from promptweld.core.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    all_of,
    any_of,
    bits_of,
    holds,
    negate,
)
from promptweld.core.solver import Tangled, maximise
from promptweld.core.stretches import Stretch, StretchCounter, Way
from promptweld.core.template import JOINT_ALLOWANCE, variables_in
from promptweld.core.wording import Overriding, Wording

MOST, LEAST = 1, -1

# Tokens by which a bound may stay above the count, round by round. Most end exact in the first two.
_TOLERANCES = (0, 0, *[2] * 24)
_MOST_CASES = 16
_EDGE = Way(ALWAYS, 0, 0, "", "", at_cut=True, anchored=True)


class Extreme(NamedTuple):
    """The costliest or the cheapest prompt."""

    tokens: int
    reserved: int  # the part of `tokens` that is held for values
    locale: str
    context: int
    costs: dict[Section, int]


class _Step(NamedTuple):
    """A stretch at its place in a message. Each message starts and ends with an empty one."""

    section: Section | None
    when: Condition  # its section stands, with this body
    stretch: Stretch
    gaps: frozenset[str]  # all that may follow it


_START = _Step(None, ALWAYS, Stretch([_EDGE], True, [], True), frozenset([""]))


class Proof:
    """Proves bounds for `messages`: by default all of the bundle's, with the shared reserve."""

    def __init__(
        self,
        bundle: Bundle,
        counter: StretchCounter,
        messages: Sequence[Sequence[Section]] | None = None,
        overriding: Overriding | None = None,
    ) -> None:
        whole = messages is None
        if messages is None:
            messages = [sections for _, sections in bundle.messages]
        locales = bundle.header["locales"]
        if overriding is None:
            translated = {locale for f in bundle.fragments.values() for locale in f.bodies}
            locales = [locales[0], *(locale for locale in locales[1:] if locale in translated)]
        self.wordings = [Wording(bundle, locale, overriding) for locale in locales]
        self._sums = [_Sum(wording, messages, counter) for wording in self.wordings]
        self.used = 0  # the bits that make a difference
        self.variables: set[str] = set()
        for wording in self.wordings:
            for section in (section for sections in messages for section in sections):
                self.used |= bits_of(section.when)
                for when, parts, _ in wording.texts(section):
                    self.used |= bits_of(when)
                    self.variables.update(variables_in(parts))
        declared = bundle.header["variables"]
        shares = whole and any(declared[name]["reserve"] is None for name in self.variables)
        self._shared_reserve: int = bundle.header["budget"]["reserve"] if shares else 0

    def extreme(self, sign: int) -> Extreme:
        found = max((total.extreme(sign) for total in self._sums), key=lambda e: sign * e.tokens)
        shared = self._shared_reserve
        return found._replace(
            tokens=max(found.tokens, 0) + shared, reserved=found.reserved + shared
        )


class _Sum:
    """The cost of the messages in one locale."""

    def __init__(
        self, wording: Wording, messages: Sequence[Sequence[Section]], counter: StretchCounter
    ) -> None:
        self._wording = wording
        self._count = counter.count
        self._steps = [_START]
        for sections in filter(None, messages):
            self._steps += [*_steps_of(sections, wording, counter), _START]

    def extreme(self, sign: int) -> Extreme:
        space = self._wording.bundle.space
        terms = self._terms(sign)
        bound, context = maximise(terms, space)
        refined: set[tuple[int, Way]] = set()
        for tolerance in _TOLERANCES:
            slack = {
                (at, way): self._slack(at, way, later, next_way, sign)
                for (at, way), (later, next_way) in pairwise(self._standing(context))
                if (at, way) not in refined
            }
            if sum(slack.values()) <= tolerance and min(slack.values(), default=0) >= 0:
                break
            for at, way in (joint for joint, tokens in slack.items() if tokens):
                refined.add((at, way))
                for when, tokens in self._exact_joint(at, way, sign):
                    terms[when] -= tokens
            try:
                bound, context = maximise(terms, space)
            except Tangled:
                break  # the last bound is looser, but it holds
        costs: dict[Section, int] = defaultdict(int)
        reserved = 0
        for at, way in self._standing(context):
            if section := self._steps[at].section:
                costs[section] += way.tokens
                reserved += way.reserved
        return Extreme(sign * bound, reserved, self._wording.locale, context, costs)

    def _terms(self, sign: int) -> dict[Condition, int]:
        terms: dict[Condition, int] = defaultdict(int)
        for step in self._steps:
            ways = step.stretch.ways
            weights = [
                sign * way.tokens
                + self._worst_joint(step, way, sign)
                + (0 if way.at_cut else JOINT_ALLOWANCE)
                for way in ways
            ]
            # Stating what all ways share only once leaves more switches one-sided.
            shared = min(weights, key=abs) if step.stretch.certain else 0
            terms[step.when] += shared
            for way, weight in zip(ways, weights, strict=True):
                if weight != shared:
                    terms[all_of(step.when, way.when)] += weight - shared
        return terms

    def _worst_joint(self, step: _Step, way: Way, sign: int) -> int:
        count, tail = self._count, way.tail
        return max([sign * count(tail + gap) for gap in step.gaps]) - sign * count(tail)

    def _standing(self, context: int) -> Iterator[tuple[int, Way]]:
        for at, step in enumerate(self._steps):
            if holds(step.when, context):
                for way in step.stretch.ways:
                    if holds(way.when, context):
                        yield at, way

    def _slack(self, at: int, way: Way, later: int, next_way: Way, sign: int) -> int:
        """By how much the first bound overstates the joint between these two."""
        step, following = self._steps[at], self._steps[later]
        if later - at <= len(step.stretch.gaps):
            gap = step.stretch.gaps[later - at - 1]
        elif step.section and following.section:
            gap = separator(step.section.is_index, following.section.is_index)
        else:
            gap = ""
        count = self._count
        stated = self._worst_joint(step, way, sign)
        head = ""
        if not next_way.at_cut and next_way.anchored and way.anchored:
            stated += JOINT_ALLOWANCE
            head = next_way.head
        return stated - sign * (count(way.tail + gap + head) - count(way.tail) - count(head))

    def _exact_joint(self, at: int, way: Way, sign: int) -> list[tuple[Condition, int]]:
        """The slack after `way` for each thing that can follow it: the first that stands."""
        step = self._steps[at]
        cases = []
        for later in range(at + 1, len(self._steps)):
            following = self._steps[later]
            same_body = later - at <= len(step.stretch.gaps)
            if following.section is step.section is not None and not same_body:
                continue  # another arm of the same section
            for next_way in following.stretch.ways:
                when = next_way.when if same_body else all_of(following.when, next_way.when)
                cases.append((when, self._slack(at, way, later, next_way, sign)))
            if following.stretch.certain and (same_body or following.when == ALWAYS):
                break
        runs = [
            (any_of(*(when for when, _ in run)), slack)
            for slack, run in groupby(cases, key=lambda case: case[1])
        ]
        # What every case overstates needs no case, and is all that a long list gives up.
        least = min(slack for _, slack in runs)
        here = all_of(step.when, way.when)
        corrections = [(here, least)]
        earlier: Condition = NEVER
        for when, slack in runs[:_MOST_CASES]:
            corrections.append((all_of(here, when, negate(earlier)), slack - least))
            earlier = any_of(earlier, when)
        return corrections


def _steps_of(
    sections: Sequence[Section], wording: Wording, counter: StretchCounter
) -> list[_Step]:
    steps: list[_Step] = []
    next_kinds: set[bool | None] = {None}  # whether the next section is an index line, or no next
    for section in reversed(sections):
        presence = wording.presence(section)
        endings = frozenset(
            "" if kind is None else separator(section.is_index, kind) for kind in next_kinds
        )
        for when, body in reversed(wording.bodies(section)):
            stands = presence if when == ALWAYS else all_of(presence, when)
            for stretch in reversed(counter.stretches(body, wording)):
                gaps = (endings if stretch.may_end else frozenset()).union(stretch.gaps)
                steps.append(_Step(section, stands, stretch, gaps))
        next_kinds = {section.is_index} | (set() if presence == ALWAYS else next_kinds)
    return steps[::-1]
