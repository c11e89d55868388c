"""What the store keeps, and the statements that read and write it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, select

from promptweld.errors import OverrideError
from promptweld.format.override import Override
from promptweld.overrides.tables import active, audit, versions
from promptweld.text.values import name_text

EVERY_LOCALE = "*"  # how the tables, and `deactivate`, name a version that has no locale
NAME_CHARACTERS = 200
NOTE_CHARACTERS = 2_000
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")

Action = Literal["activate", "deactivate", "decline"]


@dataclass(frozen=True)
class Version:
    id: str
    tenant: str
    key: str
    locale: str | None  # None serves every locale
    number: int  # from 1, for each tenant and key
    body: str
    placeholders: tuple[str, ...]
    author: str
    note: str
    created_at: datetime
    default_version: str  # of the default that it was written against
    default_digest: str
    active: bool = False
    declined: bool = False  # closed without ever having been active

    def override(self) -> Override:
        return Override(self.key, self.locale, self.body, self.id, self.number, self.placeholders)


@dataclass(frozen=True)
class Event:
    """One line of the audit log."""

    id: int
    tenant: str
    key: str
    locale: str | None
    version_id: str
    number: int
    action: Action
    actor: str
    at: datetime


def checked_name(kind: str, name: object) -> str:
    """A tenant, a key or a person. Like `render`, it takes a number or a UUID as its text."""
    text = None if isinstance(name, bool) else name_text(name)
    if text is None or not text.strip():
        raise OverrideError(f"the {kind} must be text that is not blank")
    return checked_text(kind, text, NAME_CHARACTERS)


def checked_text(kind: str, text: object, most: int) -> str:
    if not isinstance(text, str):
        raise OverrideError(f"the {kind} must be text, not {type(text).__name__}")
    if len(text) > most:
        raise OverrideError(f"the {kind} passes the limit of {most:,} characters")
    if found := UNSTORABLE.search(text):
        raise OverrideError(f"the {kind} holds U+{ord(found[0]):04X}, which cannot be stored")
    return "".join(text)  # a plain str, also for a member of an enum


def owned_by(tenant: str | None) -> list[ColumnElement[bool]]:
    """None stands for every tenant."""
    return [] if tenant is None else [versions.c.tenant == checked_name("tenant", tenant)]


def has_event(*actions: Action) -> ColumnElement[bool]:
    """Whether the audit log has one of these actions for a version."""
    events = select(audit.c.id).where(audit.c.version_id == versions.c.id)
    return events.where(audit.c.action.in_(actions)).correlate(versions).exists()


def select_versions(*conditions: ColumnElement[bool], active_only: bool = False) -> Select[Any]:
    return _all_versions(active_only).where(*conditions)


@cache  # SQLAlchemy takes longer to make this statement than SQLite takes to run it
def _all_versions(active_only: bool) -> Select[Any]:
    is_active = active.c.version_id.is_not(None).label("active")
    joined = versions.join(active, active.c.version_id == versions.c.id, isouter=not active_only)
    order = (versions.c.tenant, versions.c.key, versions.c.number.desc())
    columns = (versions, is_active, has_event("decline").label("declined"))
    return select(*columns).select_from(joined).order_by(*order)


def read_versions(connection: Connection, query: Select[Any]) -> list[Version]:
    return [
        Version(
            **{**row, "locale": _locale(row["locale"]), "placeholders": tuple(row["placeholders"])}
        )
        for row in connection.execute(query).mappings()
    ]


def select_events(*conditions: ColumnElement[bool]) -> Select[Any]:
    columns = (audit, versions.c.key, versions.c.locale, versions.c.number)
    return (
        select(*columns).join_from(audit, versions).where(*conditions).order_by(audit.c.id.desc())
    )


def read_events(connection: Connection, query: Select[Any]) -> list[Event]:
    rows = connection.execute(query).mappings()
    return [Event(**{**row, "locale": _locale(row["locale"])}) for row in rows]


def read_active(
    connection: Connection, *conditions: ColumnElement[bool]
) -> dict[str, tuple[Override, ...]]:
    """By tenant, in an order that makes equal states compare equal."""
    query = (
        select(active.c.tenant, active.c.key, active.c.locale)
        .add_columns(versions.c.body, versions.c.id, versions.c.number, versions.c.placeholders)
        .join_from(active, versions)
        .where(*conditions)
        .order_by(active.c.tenant, active.c.key, active.c.locale)
    )
    found = defaultdict(list)
    for tenant, key, locale, body, id, number, placeholders in connection.execute(query).all():
        found[tenant].append(Override(key, _locale(locale), body, id, number, tuple(placeholders)))
    return {tenant: tuple(overrides) for tenant, overrides in found.items()}


def replacing(others: Iterable[Override], *new: Override) -> list[Override]:
    """What is active once `new` are."""
    return list({(o.key, o.locale): o for o in (*others, *new)}.values())


def insert_versions(connection: Connection, new: Sequence[Version]) -> None:
    rows = [vars(version) | {"locale": version.locale or EVERY_LOCALE} for version in new]
    if rows:
        connection.execute(versions.insert(), rows)


def set_active(connection: Connection, chosen: Sequence[Version], actor: str) -> None:
    rows = [
        {"tenant": v.tenant, "key": v.key, "locale": v.locale or EVERY_LOCALE, "version_id": v.id}
        for v in chosen
    ]
    if rows:
        same_place = [column == bindparam(column.name) for column in active.primary_key]
        connection.execute(active.delete().where(*same_place), rows)
        connection.execute(active.insert(), rows)
        log_events(connection, events_now("activate", chosen, actor))


def set_inactive(connection: Connection, cleared: Sequence[Version], actor: str) -> None:
    if cleared:
        rows = [{"id": version.id} for version in cleared]
        connection.execute(active.delete().where(active.c.version_id == bindparam("id")), rows)
        log_events(connection, events_now("deactivate", cleared, actor))


def events_now(action: Action, changed: Iterable[Version], actor: str) -> list[Event]:
    now = datetime.now(UTC)
    return [
        Event(0, v.tenant, v.key, v.locale, v.id, v.number, action, actor, now) for v in changed
    ]


def log_events(connection: Connection, events: Sequence[Event]) -> None:
    """Gives each event the next id. The caller holds the write lock."""
    if events:
        last = connection.scalar(select(func.max(audit.c.id))) or 0
        rows = [vars(event) | {"id": id} for id, event in enumerate(events, last + 1)]
        connection.execute(audit.insert(), rows)


def _locale(stored: str) -> str | None:
    return None if stored == EVERY_LOCALE else stored
