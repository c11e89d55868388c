"""A plan arranged for lookup.

Each message is split into runs of sections that depend on few bits. A run has a table from those
bits to a row of finished text, so even a context never seen before takes only a few lookups.
"""

from __future__ import annotations

from sys import getsizeof
from typing import TYPE_CHECKING

from promptweld.format import SectionText, Writer
from promptweld.runtime import Profile
from promptweld.runtime.memory import Memory
from promptweld.runtime.rows import Row, tool_row

if TYPE_CHECKING:
    from promptweld.format.override import Overrides
    from promptweld.format.plan import Kind, Section

_MOST_ROWS = 256  # in one table
_FEW_ROWS = 32  # so few that each may have its own copy of its text, which renders quicker


class Table:
    """`rows` are by the kind of the last section before the run, then by the context's `bits`."""

    def __init__(self, profile: Profile, memory: Memory, message: int, first: Section) -> None:
        self.profile, self.memory, self.message = profile, memory, message
        self.sections = [first]
        self.bits = profile.section_bits(first)
        self.rows: dict[Kind | None, dict[int, Row]] = {None: {}, "body": {}, "index": {}}
        self._section_bits = [self.bits]
        # Rows share these, and so their strings.
        self._texts: dict[tuple[int, Kind | None, int], SectionText | None] = {}

    def take(self, section: Section) -> bool:
        """Adds the next section to the run, unless the table would grow too large."""
        bits = self.profile.section_bits(section)
        if section["block"] != self.sections[0]["block"]:
            return False
        if (self.bits | bits) & self.profile.tag_bits:
            if self.bits != bits:  # it has a row for each tenant, so should hold little else
                return False
        elif bits & ~self.bits and self.profile.space.combinations(self.bits | bits) > _MOST_ROWS:
            return False
        self.sections.append(section)
        self._section_bits.append(bits)
        self.bits |= bits
        return True

    def fill(self, after: Kind | None, bits: int, view: Overrides | None) -> Row:
        written = []
        last = after
        for number, section in enumerate(self.sections):
            if text := self._text(number, last, bits, view):
                written.append(text)
                last = section["kind"] if text.shows else last
        is_small = len(written) > 2 and self.profile.space.combinations(self.bits) <= _FEW_ROWS
        if self.message < 0:
            row = tool_row(self.message, written[0] if written else None)
        else:
            row = Row(self.message, self.sections[0]["block"], after, written, joined=is_small)
        size = 1200 + bits.bit_length() // 7 + 400 * len(written) + 400 * len(row.values)
        size += 2 * row.length if is_small else 0
        return self.memory.keep(self.rows[after], bits & self.bits, row, size)

    def _text(
        self, number: int, after: Kind | None, bits: int, view: Overrides | None
    ) -> SectionText | None:
        key = number, after, bits & self._section_bits[number]
        try:
            return self._texts[key]
        except KeyError:
            size = 200 + bits.bit_length() // 7
        writer = Writer(self.profile.plan, self.profile.space, bits, view)
        if text := writer.section(self.sections[number], after):
            size += 1000 + 2 * sum(map(getsizeof, text.texts))  # an override's nodes hold it too
        return self.memory.keep(self._texts, key, text, size)
