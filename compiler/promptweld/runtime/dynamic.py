"""Sections whose text run-time values can choose, so that their rows cannot be looked up."""

from __future__ import annotations

from typing import TYPE_CHECKING

from promptweld.format import SectionText, Writer
from promptweld.format.walk import descendants
from promptweld.format.when import leaves
from promptweld.runtime import Profile
from promptweld.runtime.memory import Memory
from promptweld.runtime.rows import Row, tool_row

if TYPE_CHECKING:
    from promptweld.format.plan import Kind, Section
    from promptweld.runtime.templates.evaluation import Evaluation


class DynamicSection:
    def __init__(self, profile: Profile, memory: Memory, message: int, section: Section) -> None:
        self.profile, self.memory, self.message, self.section = profile, memory, message, section
        self.bits = profile.section_bits(section)
        fragment = profile.plan["fragments"][section["id"]]
        is_body = section["kind"] == "body"
        # Its condition asks whether another fragment shows, as a heading's does.
        self.asks = any(isinstance(leaf, list) for leaf in leaves(section["when"]))
        self.is_template = is_body and "template" in fragment and message >= 0
        self.includes = any(
            not isinstance(node, str) and node["op"] == "use"
            for node in descendants(fragment["nodes"])
        )
        self.selected = _Selected(self)
        self._has_fixed_text = not (is_body and "dynamic" in fragment)
        kinds: list[Kind | None] = [None, "body", "index"]
        self._empty = {after: Row(message, section["block"], after, []) for after in kinds}
        self._fixed: dict[tuple[Kind | None, int], Row] = {}

    def row(self, after: Kind | None, evaluation: Evaluation) -> Row:
        section, key = self.section, evaluation.bits & self.bits
        if not (evaluation.holds(section["when"]) if self.asks else self.selected[key]):
            return self._empty[after]
        if self.is_template:
            text, bound, _, _ = evaluation.render(section["id"])
            return TemplateRow(self, after, evaluation, text, bound) if text else self._empty[after]
        if known := self._fixed.get((after, key)):
            return known
        written = evaluation.section(section, after)
        assert written is not None
        if self.message < 0:
            row = tool_row(self.message, written)
        else:
            row = Row(self.message, section["block"], after, [written])
        if self._has_fixed_text:
            size = 2200 + 8 * row.length + self.bits.bit_length() // 7
            self.memory.keep(self._fixed, (after, key), row, size)
        return row


class _Selected(dict[int, bool]):
    """By the context's bits, whether a section that asks about no other is selected."""

    def __init__(self, owner: DynamicSection) -> None:
        self._owner = owner

    def __missing__(self, bits: int) -> bool:
        profile, when = self._owner.profile, self._owner.section["when"]
        holds = Writer(profile.plan, profile.space, bits, None).holds(when)
        return self._owner.memory.keep(self, bits, holds, 200 + bits.bit_length() // 7)


class TemplateRow(Row):
    """A template's text. What only counts and receipts need is worked out when they ask."""

    after = "body"
    values = unwritten = ()
    tally = receipt = None

    def __init__(
        self, of: DynamicSection, before: Kind | None, evaluation: Evaluation, text: str, bound: int
    ) -> None:
        self._section, self._before, self._evaluation = of.section, before, evaluation
        self.message, self.block = of.message, of.section["block"]
        separator = "\n\n" if before else ""
        self.texts = [separator, text]
        self.length, self.bound = len(separator) + len(text), len(separator) + bound

    @property
    def sections(self) -> list[SectionText]:  # type: ignore[override]
        text = SectionText(self._section, self._before)
        self._evaluation.write_fragment(self._section["id"], text, None)
        return [text]
