"""What changed between two texts, for `diff` and for the editor."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from operator import eq
from typing import Literal

# Chinese and Japanese have no spaces, so each of their characters is a word.
WORD = re.compile(r"[^\W\u3040-\u9fff]+|\s+|.")
_LINE = re.compile(r"[^\n]+|\n")
_MOST_STEPS = 50_000_000  # a change that could take difflib longer is shown as replaced whole


@dataclass(frozen=True)
class Segment:
    kind: Literal["same", "removed", "added"]
    text: str


def differences(before: str, after: str) -> list[Segment]:
    """First by line, then by word within the lines that changed."""
    return _segments(
        pair for lines in _aligned(before, after, _LINE) for pair in _aligned(*lines, WORD)
    )


def word_differences(before: str, after: str) -> list[Segment]:
    return _segments(_aligned(before, after, WORD))


def _segments(pairs: Iterable[tuple[str, str]]) -> list[Segment]:
    found: list[Segment] = []
    for old, new in pairs:
        if old == new:
            found.append(Segment("same", old))
        else:
            found += Segment("removed", old), Segment("added", new)
    runs = groupby((segment for segment in found if segment.text), key=lambda segment: segment.kind)
    return [Segment(kind, "".join([segment.text for segment in run])) for kind, run in runs]


def _aligned(before: str, after: str, unit: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """Both texts in stretches, side by side. Those that stayed are equal."""
    if before == after or not (before and after):
        yield before, after
        return
    old, new = unit.findall(before), unit.findall(after)
    head = old[: _shared_start(old, new)]
    old, new = old[len(head) :], new[len(head) :]
    tail = old[len(old) - _shared_start(old[::-1], new[::-1]) :]
    old, new = old[: len(old) - len(tail)], new[: len(new) - len(tail)]
    spans = [(0, len(old), 0, len(new))]
    if _steps_at_worst(old, new) <= _MOST_STEPS:
        matcher = SequenceMatcher(str.isspace, old, new, autojunk=False)
        spans = [code[1:] for code in matcher.get_opcodes()]
    for was, now in (head, head), *((old[a:b], new[c:d]) for a, b, c, d in spans), (tail, tail):
        yield "".join(was), "".join(now)


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))


def _steps_at_worst(old: list[str], new: list[str]) -> int:
    """For each match that it finds, difflib may look at every pair of equal pieces."""
    counts = Counter(piece for piece in new if not piece.isspace())
    return (len(old) + sum(counts[piece] for piece in old)) * min(len(old), len(new))
