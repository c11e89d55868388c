"""What the compiler needs to know of the fragment that an `include` names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from promptweld.diagnostics import Diagnostic, Place

if TYPE_CHECKING:
    from promptweld.format.plan import Body
    from promptweld.sources.jinja.parsing import ParsedTemplate


class IncludedBody(NamedTuple):
    """A template's text in one locale and variant."""

    when: Mapping[str, Sequence[str]]  # values by axis; the first body whose axes all fit is used
    header: Body  # with no nodes yet
    template: ParsedTemplate | None  # None where a template's translation or source is plain


class IncludedFragment(NamedTuple):
    id: str
    bodies: Sequence[IncludedBody] = ()  # none for a plain fragment
    is_broken: bool = False  # its errors are reported where it is read
    digest: bytes = b""  # of all the above


class Finder(Protocol):
    def find(self, name: str, place: Place) -> IncludedFragment | None:
        """`place` is the tag's. Raises `Refusal` for a file that is not a fragment."""

    def not_found(self, name: str, place: Place) -> Diagnostic | None:
        """None if a file that could not be read may be the cause."""
