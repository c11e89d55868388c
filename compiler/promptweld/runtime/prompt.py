"""A rendered prompt. Only its text is made by `render`; the rest is worked out when asked for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from promptweld.core.contexts import LOCALE

if TYPE_CHECKING:
    from promptweld.runtime.layout import Layout
    from promptweld.runtime.passage import Passage
    from promptweld.runtime.prompts import Prompts
    from promptweld.runtime.receipt import RenderedSection
    from promptweld.runtime.tenants import TenantView


class Prompt:
    # `render` sets these directly: a constructor call would be a tenth of its time.
    __slots__ = (
        "_context",
        "_forced",
        "_layout",
        "_prompts",
        "_texts",
        "_tokens",
        "_values",
        "_view",
        "system",
        "tenant",
        "user",
    )
    system: str
    user: str
    tenant: str | None
    _prompts: Prompts
    _layout: Layout
    _context: int
    _values: dict[str, Any]
    _texts: list[str]
    _view: TenantView | None
    _forced: tuple[str, ...]
    _tokens: int

    def __repr__(self) -> str:
        return f"<Prompt {self.profile!r}, {sum(map(len, self._texts)):,} characters>"

    @property
    def profile(self) -> str:
        return self._layout.name

    @property
    def locale(self) -> str:
        return self._layout.bundle.space.value(LOCALE, self._context)

    @property
    def budget(self) -> Mapping[str, Any]:
        return dict(self._layout.bundle.header["budget"])

    @property
    def examples(self) -> list[tuple[str, str]]:
        """The example turns between `system` and `user`, as pairs of question and answer."""
        return list(zip(self._texts[1:-1:2], self._texts[2:-1:2], strict=True))

    @property
    def tokens(self) -> int:
        """The exact count of all messages, in the build's encoding."""
        try:
            return self._tokens
        except AttributeError:
            count = self._prompts._meter.message_tokens
            self._tokens = sum([count(message, self._values) for message in self._passages()])
            return self._tokens

    @property
    def sections(self) -> tuple[RenderedSection, ...]:
        """What stands in the prompt, in order. A shared snippet follows the section it is in."""
        from promptweld.runtime.receipt import rendered_sections

        return rendered_sections(self._passages())

    @property
    def receipt(self) -> dict[str, Any]:
        """What was rendered, ready for `json.dumps`. It holds no values and no text."""
        from promptweld.runtime.receipt import write_receipt

        return write_receipt(self)

    def _passages(self) -> list[list[Passage]]:
        layout, context, view = self._layout, self._context, self._view
        return [
            [passage for _, row in layout.rows(start, context, view) for passage in row[4]]
            for start in layout.starts
        ]
