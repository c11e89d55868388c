"""Counts a text as it was written, from the same pieces that its plan is counted from."""

from __future__ import annotations

import re

from promptweld.sources.fragments import SourceText
from promptweld.text.cuts import TextCounter
from promptweld.text.parts import Parts, constants_in, filled
from promptweld.text.placeholders import as_written

SEPARATORS = ("\n", "\n\n")
_JINJA_TAG = r"(\{[{%#][^{}]*+\}+)"  # roughly, which is enough: any division counts the same


def parts_to_count(source: SourceText) -> Parts:
    """A template is divided at its tags, so that the text between them is counted only once."""
    return re.split(_JINJA_TAG, source.text) if source.jinja else source.template.parts


def is_spelled_plainly(text: str, parts: Parts, style: str) -> bool:
    """Whether `parts` give `text` back: it has no escapes, and no spaces inside braces."""
    return as_written(parts, style) == text


def written_pieces(text: str, parts: Parts, style: str, counter: TextCounter) -> list[str]:
    """The text, with its constants filled, divided at cuts."""
    if constants_in(parts):
        parts = filled(parts)
    elif not is_spelled_plainly(text, parts, style):
        return [text]
    pieces = [""]
    for part in parts:
        if isinstance(part, str) and (split := counter.split(part)):
            pieces[-1] += split.head
            pieces += split.middle, split.tail
        else:
            pieces[-1] += as_written([part], style)
    return pieces


def pieces_to_count(source: SourceText, style: str, counter: TextCounter) -> list[str]:
    """Most of what a build will count for this text, so that it can be counted ahead."""
    parts = parts_to_count(source)
    pieces = written_pieces(source.text, parts, style, counter)
    splits = [counter.split(part) for part in filled(parts) if isinstance(part, str)]
    for before, after in zip([None, *splits], [*splits, None], strict=True):
        pieces += [before.tail] if before else []
        pieces += [(before.tail if before else "") + after.head, after.middle] if after else []
    last = splits[-1] if splits else None
    return pieces + [last.tail + separator for separator in SEPARATORS if last]
