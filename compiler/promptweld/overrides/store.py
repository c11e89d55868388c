"""Saves, lists and activates tenants' versions."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from enum import Enum
from hashlib import sha256
from typing import Final, Self
from uuid import uuid4

from sqlalchemy import Connection, bindparam, func, or_, select, tuple_

from promptweld.errors import OverrideError
from promptweld.format.contexts import match_locale
from promptweld.format.override import Override
from promptweld.overrides import records, tables
from promptweld.overrides.database import Database
from promptweld.overrides.errors import Conflict, NotAuthor, NotFound, ReviewNeeded
from promptweld.overrides.records import EVERY_LOCALE, Event, Version, checked_name, checked_text
from promptweld.overrides.rules import Assessment, Descriptor, Rules, refuse_errors
from promptweld.runtime import open_release

_versions = tables.versions.c
_audit = tables.audit.c
_IS_PENDING = ~records.has_event("activate", "decline")
_PENDING_IDS = select(_versions.id).where(_versions.id.in_(bindparam("ids")), _IS_PENDING)


class Unchecked(Enum):
    """The default of `replaces`, where None means that no version is believed to be active."""

    UNCHECKED = "unchecked"


UNCHECKED: Final = Unchecked.UNCHECKED


class OverrideStore:
    """The overrides in one database, held to the rules of one build. Threads may share it.

    It creates or upgrades its tables. `digest` pins the build, as it does for `load`.
    """

    def __init__(
        self, url: str, build: str | os.PathLike[str] = "build", *, digest: str | None = None
    ) -> None:
        self.rules = Rules(open_release(build, digest))
        self.database = Database(url).migrated()

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def descriptors(self, locale: str | None = None) -> list[Descriptor]:
        """The prompts that tenants may edit, by key."""
        locale = self.rules.locale(locale)
        return [self.rules.describe(key, locale) for key in self.rules.keys]

    def preview(self, tenant: str, key: str, body: str, *, locale: str | None = None) -> Assessment:
        """What would come of activating `body` now. Nothing is saved."""
        with self.database.reading() as connection:
            others = _active_of(connection, checked_name("tenant", tenant))
        return self.rules.assess(key, body, locale, others, metered=True)

    def create_version(
        self,
        tenant: str,
        key: str,
        body: str,
        *,
        author: str,
        locale: str | None = None,
        note: str = "",
        idempotency_key: str | None = None,
    ) -> Version:
        """Saves a version that is not yet active. One that could never be active is refused.

        The same call with the same `idempotency_key` gives the first one's version, as it is now.
        """
        tenant, author = checked_name("tenant", tenant), checked_name("author", author)
        note = checked_text("note", note, records.NOTE_CHARACTERS).strip()
        override, diagnostics, *_ = self.rules.assess(key, body, locale, (), metered=False)
        refuse_errors(f'cannot save "{key}"', diagnostics)
        if idempotency_key is None:
            id = uuid4().hex
        else:  # the content is part of it, so that a key that is used again loses no edit
            call = [checked_name("idempotency key", idempotency_key), tenant, author, note]
            call += [key, override.locale or EVERY_LOCALE, override.body]
            id = sha256(json.dumps(call).encode()).hexdigest()[:32]
        last = select(func.max(_versions.number)).filter_by(tenant=tenant, key=key)
        with self.database.writing() as connection:
            with suppress(NotFound):
                return _version(connection, tenant, id)
            version = Version(
                id,
                tenant,
                key,
                override.locale,
                (connection.scalar(last) or 0) + 1,
                override.body,
                override.placeholders,
                author,
                note,
                datetime.now(UTC),
                *self.rules.default_of(override),
            )
            records.insert_versions(connection, [version])
        return version

    def version(self, tenant: str, id: str) -> Version:
        with self.database.reading() as connection:
            return _version(connection, checked_name("tenant", tenant), id)

    def versions(
        self,
        tenant: str,
        key: str | None = None,
        *,
        active: bool = False,
        newest: bool = False,
        pending: bool = False,
        after: str | None = None,
        limit: int | None = None,
    ) -> list[Version]:
        """By key, newest first. `after` is the last id of the page before.

        `active` keeps only the active ones, `newest` only the last of each key and locale, and
        `pending` only those that were never activated or declined.
        """
        tenant = checked_name("tenant", tenant)
        query = records.select_versions(_versions.tenant == tenant, active_only=active).limit(limit)
        if key is not None:
            query = query.where(_versions.key == checked_name("key", key))
        if pending:
            query = query.where(_IS_PENDING)
        if newest:
            lasts = select(_versions.key, func.max(_versions.number)).filter_by(tenant=tenant)
            lasts = lasts.group_by(_versions.key, _versions.locale).correlate(None)
            query = query.where(tuple_(_versions.key, _versions.number).in_(lasts))
        with self.database.reading() as connection:
            if after is not None:
                last = _version(connection, tenant, after)
                older = (_versions.key == last.key) & (_versions.number < last.number)
                query = query.where(or_(older, _versions.key > last.key))
            return records.read_versions(connection, query)

    def activate(
        self, tenant: str, id: str, *, actor: str, replaces: str | Unchecked | None = UNCHECKED
    ) -> Version:
        """Makes a version the active one, also to roll back, if every budget holds with it.

        `replaces` is the id of the version that the caller believes is active for the same key
        and locale, or None for none. If that is not so, `Conflict` is raised.
        """
        tenant, actor = checked_name("tenant", tenant), checked_name("actor", actor)
        with self.database.reading() as connection:
            version = _version(connection, tenant, id)
            self._check_activation(connection, version, actor, replaces)
            proven = _active_of(connection, tenant)
        self._prove(version, proven)
        with self.database.writing() as connection:
            version = _version(connection, tenant, id)
            self._check_activation(connection, version, actor, replaces)
            others = _active_of(connection, tenant)
            if others != proven:  # rare, so the lock is seldom held during a proof
                self._prove(version, others)
            if not version.active:
                records.set_active(connection, [version], actor)
        return replace(version, active=True)

    def deactivate(
        self,
        tenant: str,
        key: str,
        *,
        actor: str,
        locale: str | None = None,
        replaces: str | Unchecked | None = UNCHECKED,
    ) -> list[Version]:
        """Returns to the default, and gives the versions that were active.

        It clears every locale, or only `locale`. "*" names the version that has no locale.
        With `replaces`, it raises `Conflict` unless it would clear exactly that version.
        """
        tenant, actor = checked_name("tenant", tenant), checked_name("actor", actor)
        key = checked_name("key", key)
        with self.database.writing() as connection:
            cleared = [
                version
                for version in _active_versions(connection, tenant, key)
                if locale is None or match_locale(locale, [version.locale or EVERY_LOCALE])
            ]
            if not cleared:  # a mistyped name must not pass for a return to the default
                self.rules.describe(key, self.rules.locale(locale))
            _check_replaces(key, cleared, replaces)
            records.set_inactive(connection, cleared, actor)
        return [replace(version, active=False) for version in cleared]

    def decline(self, tenant: str, id: str, *, actor: str, own_only: bool = False) -> Version:
        """Closes a version that was never active. It stays in the history.

        With `own_only`, it raises `NotAuthor` unless `actor` wrote the version.
        """
        tenant, actor = checked_name("tenant", tenant), checked_name("actor", actor)
        with self.database.writing() as connection:
            self.database.check_up_to_date(connection)
            version = _version(connection, tenant, id)
            what = f'version {version.number} of "{version.key}"'
            if own_only and not _is_same_person(version.author, actor):
                raise NotAuthor(f"only its author or an admin can decline {what}")
            if _pending_among(connection, {version.id}):
                records.log_events(connection, records.events_now("decline", [version], actor))
            elif not version.declined:
                raise OverrideError(f"{what} cannot be declined, since it has been active")
        return replace(version, declined=True)

    def audit(
        self,
        tenant: str,
        key: str | None = None,
        *,
        after: int | None = None,
        limit: int | None = None,
    ) -> list[Event]:
        """Activations, deactivations and declines, newest first. `after` ends the page before."""
        query = records.select_events(_audit.tenant == checked_name("tenant", tenant)).limit(limit)
        if key is not None:
            query = query.where(_versions.key == checked_name("key", key))
        if after is not None:
            query = query.where(_audit.id < after)
        with self.database.reading() as connection:
            return records.read_events(connection, query)

    def awaiting_review(self, versions: list[Version]) -> set[str]:
        """The ids of those that someone other than their author has yet to activate."""
        with self.database.reading() as connection:
            return self._unreviewed(connection, versions)

    def _unreviewed(self, connection: Connection, versions: list[Version]) -> set[str]:
        rules = self.rules
        ids = {v.id for v in versions if rules.serves(v) and rules.describe(v.key).review}
        return _pending_among(connection, ids)

    def _check_activation(
        self, connection: Connection, version: Version, actor: str, replaces: str | Unchecked | None
    ) -> None:
        if version.declined:
            raise OverrideError(
                f'version {version.number} of "{version.key}" was declined; '
                "to use its text, save it as a new version"
            )
        active = _active_versions(connection, version.tenant, version.key)
        _check_replaces(version.key, [v for v in active if v.locale == version.locale], replaces)
        if _is_same_person(version.author, actor) and self._unreviewed(connection, [version]):
            raise ReviewNeeded(
                f'"{version.key}" needs review: someone other than {version.author} '
                f"must be the first to activate version {version.number}"
            )

    def _prove(self, version: Version, others: tuple[Override, ...]) -> None:
        what = f'cannot activate version {version.number} of "{version.key}"'
        if self.rules.locale(version.locale) != version.locale:
            raise OverrideError(f"{what}: its locale is spelled otherwise now; save it again")
        refuse_errors(what, self.rules.errors([version.override()], others))


def _is_same_person(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()


def _active_of(connection: Connection, tenant: str) -> tuple[Override, ...]:
    return records.read_active(connection, tables.active.c.tenant == tenant).get(tenant, ())


def _active_versions(connection: Connection, tenant: str, key: str) -> list[Version]:
    query = records.select_versions(
        _versions.tenant == tenant, _versions.key == key, active_only=True
    )
    return records.read_versions(connection, query)


def _pending_among(connection: Connection, ids: set[str]) -> set[str]:
    return set(connection.scalars(_PENDING_IDS, {"ids": list(ids)})) if ids else set()


def _check_replaces(key: str, replaced: list[Version], replaces: str | Unchecked | None) -> None:
    """Refuses a change that would replace anything but the version that the caller named."""
    if replaces is UNCHECKED:
        return
    for version in replaced:
        if version.id != replaces:
            message = f'nothing was changed: version {version.number} of "{key}" is active now'
            raise Conflict(message, version)
    if replaces is not None and not replaced:
        raise Conflict(f'nothing was changed: that version of "{key}" is not active now')


def _version(connection: Connection, tenant: str, id: str) -> Version:
    if not records.UNSTORABLE.search(str(id)):
        query = records.select_versions(_versions.tenant == tenant, _versions.id == str(id))
        for version in records.read_versions(connection, query):
            return version
    raise NotFound(f'tenant "{tenant}" has no version with that id')
