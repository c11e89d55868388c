"""Differences between texts: by line, and by word where lines are long."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher, unified_diff
from itertools import groupby, islice

from promptweld.text.differences import WORD, word_differences

_CONTEXT_LINES = 2
_WINDOW_LINES = 3_000
_HUNK_HEADER = re.compile(r"@@ -(\d+)(\S*) \+(\d+)(\S*) @@")

_LONG_LINE = 120  # characters
_CONTEXT_CHARACTERS = 40
_MOST_CANDIDATES = 20  # for a removed line's counterpart


def line_diff(old: str | None, new: str | None) -> str:
    was, now = (text.split("\n") if text is not None else [] for text in (old, new))
    return "\n".join(_hunks(was, now))


def _hunks(was: list[str], now: list[str]) -> Iterator[str]:
    """difflib's time is quadratic or worse, so a very long text is compared a window at a time."""
    for start in range(0, max(len(was), len(now)), _WINDOW_LINES):
        window = slice(start, start + _WINDOW_LINES)
        lines = unified_diff(was[window], now[window], n=_CONTEXT_LINES, lineterm="")
        for line in islice(lines, 2, None):  # less the two file names
            if header := _HUNK_HEADER.match(line):
                old = int(header[1]) + min(start, len(was))
                new = int(header[3]) + min(start, len(now))
                line = f"@@ -{old}{header[2]} +{new}{header[4]} @@"
            yield line


def with_words_marked(diff: str) -> Iterator[str]:
    """The lines of a `line_diff`. Long ones are cut down to what changed in them."""
    for is_change, run in groupby(diff.split("\n"), key=lambda line: line[:1] in ("-", "+")):
        lines = list(run)
        if not is_change:
            yield from (line[:_LONG_LINE] + "…" * (len(line) > _LONG_LINE) for line in lines)
            continue
        removed = sum(line[0] == "-" for line in lines)
        unpaired = removed
        for at in range(removed):
            for other in range(unpaired, min(unpaired + _MOST_CANDIDATES, len(lines))):
                old, new = lines[at][1:], lines[other][1:]
                if max(len(old), len(new)) > _LONG_LINE and _are_alike(old, new):
                    old, new = marked(old, new)
                    lines[at], lines[other], unpaired = f"-{old}", f"+{new}", other + 1
                    break
        yield from lines


def _are_alike(old: str, new: str) -> bool:
    was, now = ([word for word in WORD.findall(line) if word.strip()] for line in (old, new))
    return SequenceMatcher(None, was, now, autojunk=False).quick_ratio() > 0.6


def marked(old: str, new: str) -> tuple[str, str]:
    """Both texts, with [-removed-] and {+added+} words and a little of what is around them."""
    before, after = "", ""
    segments = word_differences(old, new)
    for at, segment in enumerate(segments):
        if segment.kind == "removed":
            before += f"[-{segment.text}-]"
        elif segment.kind == "added":
            after += f"{{+{segment.text}+}}"
        else:
            is_last = at == len(segments) - 1
            kept = _context(segment.text, follows_change=at > 0, precedes_change=not is_last)
            before, after = before + kept, after + kept
    return before, after


def _context(text: str, follows_change: bool, precedes_change: bool) -> str:
    head, tail = _CONTEXT_CHARACTERS * follows_change, _CONTEXT_CHARACTERS * precedes_change
    return text if len(text) <= head + tail + 1 else f"{text[:head]}…{text[len(text) - tail :]}"
