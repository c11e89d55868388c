"""A tenant's text, as a store hands it to the runtime."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from promptweld.format.plan import Fragment, Plan


class Override(NamedTuple):
    """An active version of one tenant's prompt."""

    key: str  # the fragment's id
    locale: str | None  # None serves every locale
    body: str  # already normalised
    id: str = ""
    number: int = 0
    placeholders: tuple[str, ...] = ()  # those that it had when it was saved


class OverrideSource(Protocol):
    """What the runtime needs of a store."""

    def active(self, tenant: str) -> Sequence[Override]:
        """The same object for as long as nothing changes. Raises `OverrideError` if unknown."""

    def close(self) -> None:
        """Stops watching for changes."""


class Overrides(Protocol):
    """One state of a tenant's overrides."""

    def fragment(self, plan: Plan, id: str, locale: str) -> Fragment: ...
