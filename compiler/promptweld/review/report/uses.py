"""The cells of the matrix: each way in which a profile uses a fragment, and when."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from promptweld.assemble.profile import CompiledProfile
from promptweld.format.conditions import Condition, any_of
from promptweld.format.contexts import ContextSpace
from promptweld.review import Json
from promptweld.review.inclusion import Inclusion, inclusions, plain_words, status_of
from promptweld.review.report.numbering import Numbering


class Way(NamedTuple):
    kind: str  # "body", "index", "tool", or "inside" another fragment
    holder: str | None  # that other fragment
    when: str | None  # None: always


class Use(NamedTuple):
    text: str  # whether its text is there in any way: "in", "conditional" or "out"
    ways: tuple[Way, ...]


class UseWriter:
    def __init__(self, fragment_numbers: dict[str, int]) -> None:
        self._fragment_numbers = fragment_numbers
        self._uses: Numbering[Use] = Numbering()
        self._status, self._words = cache(status_of), cache(plain_words)

    def shared(self) -> Json:
        uses = [
            {"text": text, "ways": [way._asdict() for way in ways]} for text, ways in self._uses
        ]
        return {"uses": uses}

    def cells(self, profile: CompiledProfile) -> Iterator[tuple[int, int]]:
        """The number of each fragment that can be included, and that of its use."""
        by_fragment: dict[str, list[Inclusion]] = defaultdict(list)
        for inclusion in inclusions(profile.plan, profile.space):
            by_fragment[inclusion.id].append(inclusion)
        for id, found in by_fragment.items():
            if (use := self._use(found, profile.space)).ways:
                yield self._fragment_numbers[id], self._uses[use]

    def _use(self, found: list[Inclusion], space: ContextSpace) -> Use:
        conditions: dict[Way, list[Condition]] = defaultdict(list)
        for inclusion in found:
            conditions[_way(inclusion)].append(inclusion.when)
        ways = []
        for way, alternatives in conditions.items():
            when = any_of(*alternatives)
            status = self._status(when, space)
            if status == "in":
                ways.append(way)
            elif status == "conditional":
                ways.append(way._replace(when=self._words(when, space)))
        text = any_of(*(inclusion.when for inclusion in found if inclusion.kind != "index"))
        return Use(self._status(text, space), tuple(ways))


def _way(inclusion: Inclusion) -> Way:
    if inclusion.id != inclusion.section["id"]:
        return Way("inside", inclusion.section["id"], None)
    return Way("tool" if "tool" in inclusion.section else inclusion.kind, None, None)
