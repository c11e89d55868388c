"""What it costs to write more text after a tail: the text since the last cut.

Counts add up at cuts, so the tail is all that a count needs to know of what came before. Each
function here gives the tokens that its step adds, and the new tail.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from promptweld.text.cuts import Count, split_at_cuts, starts_at_cut, tail_of
from promptweld.text.values import byte_length, without_blank_lines

if TYPE_CHECKING:
    from promptweld.format.plan import Kind

MOST, LEAST = 1, -1


class Tail(NamedTuple):
    text: str | None = ""  # None once it is forgotten, until the next cut
    gap: str | None = ""  # what a join holds back; None until the join has written something
    indent: str | None = None  # what a template holds back; None once it has written something
    opening: bool = False  # the section has no visible text yet
    after: Kind | None = None  # the section that is still owed a separator


Step: TypeAlias = tuple[int, Tail]


class TailCounter:
    """Where a tail is forgotten, MOST pays a token for each byte, and LEAST pays nothing."""

    def __init__(self, count: Count, sign: int) -> None:
        self._count = count
        self._sign = sign
        self.starts_at_cut = True  # in every context, of the section that is being counted

    def text(self, tail: Tail, text: str, is_inline: bool = False) -> Step:
        """`is_inline` is for a template in a slot: its last word may join the text after it."""
        text = (tail.gap or "") + text
        if tail.indent is not None:
            text = without_blank_lines(tail.indent + text)
            if not text.strip():
                return 0, tail._replace(gap="", indent=text)
        text = (tail.text or "") + text
        kept = text.rstrip() if is_inline else text
        blank = text[len(kept) :]
        if tail.text is None:
            split = split_at_cuts(kept)
            tokens = self._unknown(split.head if split else text)
            tokens += self._count(split.middle + split.tail + blank) if split else 0
            return tokens, Tail(split and split.tail + blank, after=tail.after)
        opening = tail.opening and not text.strip(" \t")
        if tail.opening and not opening:
            self.starts_at_cut &= starts_at_cut(text)
        tokens = self._count(text) - self._count(tail.text)
        return tokens, Tail(tail_of(kept) + blank, opening=opening, after=tail.after)

    def cut(self, tail: Tail) -> Step:
        """Before counted text, and at a template's value."""
        tokens = self.visible(tail)[0] if tail.gap or tail.indent else 0
        return tokens, Tail(after=tail.after)

    def visible(self, tail: Tail) -> Step:
        """Writes what was held back, since something that may be visible comes next."""
        tokens, tail = self.close_gap(tail)
        if tail.indent:
            more, tail = self.text(tail._replace(indent=None), tail.indent)
            tokens += more
        return tokens, Tail(tail.text, after=tail.after)

    def close_gap(self, tail: Tail) -> Step:
        return self.text(tail, "") if tail.gap else (0, tail._replace(gap=""))

    def forget(self, tail: Tail) -> Step:
        held = self._unknown(tail.indent or "")
        if tail.opening:
            self.starts_at_cut = False
        paid = 0 if tail.text is None else self._unknown(tail.text) - self._count(tail.text)
        return held + paid, Tail(None, tail.gap, after=tail.after)

    def trim(self, tail: Tail) -> Step:
        """The end of a template."""
        if tail.indent is not None or tail.text is None:
            return 0, tail._replace(indent=None)
        text = tail.text.rstrip()
        return self._count(text) - self._count(tail.text), tail._replace(text=text)

    def separator(self, tail: Tail, before: Kind) -> Step:
        if tail.after is None:
            return 0, Tail()
        between_index_lines = tail.after == before == "index"
        return self.text(Tail(tail.text), "\n" if between_index_lines else "\n\n")

    def _unknown(self, text: str) -> int:
        return byte_length(text) if self._sign == MOST else 0
