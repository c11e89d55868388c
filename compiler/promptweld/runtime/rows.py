"""Sections side by side, as they are written in one context."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from promptweld.format import SectionText

if TYPE_CHECKING:
    from promptweld.format.plan import Kind


class Row:
    """What a run of sections writes: `texts`, then each of `values` and the texts after it.

    Each tool is counted alone, so each is a `message` of its own, numbered below the real ones.
    """

    __slots__ = (
        *("after", "block", "bound", "length", "message", "receipt"),
        *("sections", "tally", "texts", "unwritten", "values"),
    )

    def __init__(
        self,
        message: int,
        block: int,
        after: Kind | None,
        written: Sequence[SectionText],
        joined: bool = False,
    ) -> None:
        self.message, self.block = message, block
        self.sections = [text for text in written if text.shows]
        self.after = self.sections[-1].section["kind"] if self.sections else after
        self.unwritten: Sequence[str] = [
            name for text in written if not text.shows for name in text.names
        ]
        self.bound = self.length = 0
        names: list[str] = []
        runs: list[list[str]] = [[]]
        for text in self.sections:
            self.bound += text.bound
            self.length += sum(map(len, text.texts))
            names += text.names
            runs[-1].append(text.texts[0])
            runs += [[later] for later in text.texts[1:]]
        self.texts, *later_texts = [["".join(run)] for run in runs] if joined else runs
        self.values: Sequence[tuple[str, list[str]]] = list(zip(names, later_texts, strict=True))
        self.tally: Any = None  # counting and receipts keep here what they work out
        self.receipt: Any = None


def tool_row(message: int, text: SectionText | None) -> Row:
    """It has no section if the tool is not sent, and else has its description."""
    if text is None:
        return Row(message, 0, None, [])
    written = [text]
    if not text.shows:  # the tool is sent all the same, with an empty description
        empty = SectionText(text.section, None)
        empty.bodies, empty.labels = text.bodies, text.labels
        written.append(empty.finish())
    row = Row(message, 0, None, written)
    row.bound += text.section["tool"]["tokens"]
    return row
