"""All that can be asked of a prompt besides its text, worked out only when it is asked for."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

from promptweld import runtime
from promptweld.format import LOCALE
from promptweld.runtime.rows import Row, tool_row

if TYPE_CHECKING:
    import promptweld.runtime.counting
    import promptweld.runtime.receipt
    import promptweld.runtime.tools  # noqa: F401
    from promptweld.format import SectionText
    from promptweld.format.plan import Header
    from promptweld.runtime import Profile
    from promptweld.runtime.receipt import RenderedSection
    from promptweld.runtime.templates.evaluation import Evaluation
    from promptweld.runtime.tenants import TenantView

_PICKLED_HEADER = ("profile", "budget", "cache", "meta", "output_schema")


class Details:
    """`rows` are those of the profile's tools, then those of its messages."""

    _tokens: int | None = None
    _total_tokens: int | None = None

    def __init__(
        self,
        profile: Profile,
        texts: Sequence[str],
        rows: Sequence[Row],
        values: Mapping[str, str],
        bits: int,
        tenant: str | None,
        view: TenantView | None,
        forced: Collection[str] | None,
        evaluation: Evaluation | None,
    ) -> None:
        self.header: Header = profile.plan
        self.texts, self.rows, self.values = texts, rows, values
        self.profile, self._bits, self.evaluation = profile, bits, evaluation
        self._tenant, self._view, self._forced = tenant, view, forced

    def examples(self) -> list[tuple[str, str]]:
        texts = self.texts
        return [(texts[at], texts[at + 1]) for at in range(1, len(texts) - 1, 2) if texts[at]]

    def locale(self) -> str:
        return self.profile.space.value(LOCALE, self._bits)

    def budget(self) -> dict[str, Any]:
        budget: dict[str, Any] = dict(self.header["budget"])
        if "scale" in budget:
            scale = budget["scale"][self.locale()]
            budget |= {"scale": scale["thousandths"] / 1000, "overhead": scale["overhead"]}
        return budget

    def meta(self) -> dict[str, Any]:
        return dict(json.loads(self.header.get("meta", "{}")))

    def output_schema(self) -> Any:
        return json.loads(self.header["output_schema"] or "null")

    def blocks(self) -> list[tuple[str, bool]]:
        """A blank section is never included, so a block that is not empty is not blank either."""
        system, breakpoints = self.texts[0], len(self.header["cache"]["after"])
        blocks = []
        start = end = block = 0
        for row in self.rows:
            if row.message < 0:
                continue
            if row.message or row.block >= breakpoints:
                break
            if row.block != block and end > start:
                blocks.append((system[start:end], True))
                start = end
            block = row.block
            end += row.length
            for name, _ in row.values:
                end += len(self.values[name])
        if end > start:
            blocks.append((system[start:end], True))
        if end < len(system):
            blocks.append((system[end:], False))
        return blocks

    def tokens(self) -> int:
        if self._tokens is None:
            self._tokens = self._count(self.rows[len(self.profile.tools) :])
        return self._tokens

    def total_tokens(self) -> int:
        if self._total_tokens is None:
            total = self.tokens() + self.header.get("output_schema_tokens", 0)
            if rows := self.rows[: len(self.profile.tools)]:
                total += runtime.tools.fixed_tokens(rows) + self._count(rows)
            self._total_tokens = total
        return self._total_tokens

    def tools(self) -> list[dict[str, Any]]:
        if not self.profile.tools:
            return []
        return runtime.tools.definitions(self.rows[: len(self.profile.tools)], self.values)

    def sections(self) -> tuple[RenderedSection, ...]:
        return runtime.receipt.rendered_sections(self.rows)

    def receipt(self) -> dict[str, Any]:
        return runtime.receipt.write_receipt(
            self.profile, self.rows, self._bits, self._tenant, self._view, self._forced or ()
        )

    def _count(self, rows: Sequence[Row]) -> int:
        meter = runtime.counting.meter_of(self.profile.release)
        return meter.tokens(rows, self.values, self.evaluation)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled prompt leaves its build behind, with other contexts' and tenants' text."""
        header = {key: value for key, value in self.header.items() if key in _PICKLED_HEADER}
        asked = (self.locale, self.blocks, self.tokens, self.total_tokens)
        answers = {ask.__name__: ask() for ask in (*asked, self.tools, self.sections, self.receipt)}
        return _unpickled, (header, self.texts, answers)


def of_walk(
    profile: Profile, texts: Sequence[str], written: Sequence[Sequence[SectionText]], *call: Any
) -> Details:
    """`written` has the sections of each tool, and then those of each message."""
    rows = []
    for message, sections in enumerate(written, -len(profile.tools)):
        if message < 0:
            rows.append(tool_row(message, sections[0] if sections else None))
        else:
            rows += [Row(message, text.section["block"], None, [text]) for text in sections]
    return Details(profile, texts, rows, *call)


def _unpickled(header: Header, texts: Sequence[str], answers: dict[str, Any]) -> Details:
    """Details whose methods give copies of what they gave when the prompt was pickled."""
    details = Details.__new__(Details)
    details.header, details.texts = header, texts
    for name, answer in answers.items():
        setattr(details, name, wraps(getattr(Details, name))(partial(deepcopy, answer)))
    return details
