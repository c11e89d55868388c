"""Bearer tokens. Only a digest of each is stored."""

from __future__ import annotations

import secrets
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, bindparam, func, or_, select

from promptweld.errors import OverrideError
from promptweld.format import digest_of
from promptweld.overrides.database import Database
from promptweld.overrides.errors import NotFound
from promptweld.overrides.records import checked_name
from promptweld.overrides.tables import credentials

Role = Literal["reader", "editor", "admin", "service"]
_ALL_TENANTS = ""  # as it is stored. No tenant's name is blank, whereas one may be "*"


class Credential(NamedTuple):
    id: str
    tenant: str | None  # None acts for all tenants
    name: str
    role: Role
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= datetime.now(UTC) else "valid"


_ALL = select(*(credentials.c[field] for field in Credential._fields))
_HAS_DIGEST = credentials.c.token_digest.in_(bindparam("digests", expanding=True))
_BY_DIGEST = _ALL.add_columns(credentials.c.token_digest).where(_HAS_DIGEST)
_VALID_DIGESTS = select(func.aggregate_strings(credentials.c.token_digest, " ")).where(
    _HAS_DIGEST,
    credentials.c.revoked_at.is_(None),
    or_(credentials.c.expires_at.is_(None), credentials.c.expires_at > bindparam("now")),
)
_MOST_PARAMETERS = 10_000  # of one statement


def token_digest(token: str) -> str:
    """A token is 256 random bits, so it needs no salt and no slow hash."""
    return digest_of(token.encode(errors="replace"))


def create_credential(
    database: Database,
    tenant: str | None,
    name: str,
    role: Role,
    lifetime: timedelta | None = None,
    *,
    all_tenants: bool = False,
) -> tuple[str, Credential]:
    """The token, which cannot be had again, and its record."""
    token, now = f"pw_{secrets.token_urlsafe(32)}", datetime.now(UTC)
    if not all_tenants:
        tenant = checked_name("tenant", tenant)
    elif role != "service" or tenant is not None:
        raise OverrideError("a token for all tenants has the role service, and names no tenant")
    name = checked_name("name", name)
    expires_at = None if lifetime is None else now + lifetime
    credential = Credential(secrets.token_hex(6), tenant, name, role, now, expires_at, None)
    with database.writing() as connection:
        stored = {"tenant": tenant or _ALL_TENANTS, "token_digest": token_digest(token)}
        connection.execute(credentials.insert(), credential._asdict() | stored)
    return token, credential


def list_credentials(database: Database, tenant: str | None = None) -> list[Credential]:
    """Those that act for `tenant` include those for all tenants."""
    query = _ALL.order_by(credentials.c.tenant, credentials.c.created_at)
    if tenant is not None:
        query = query.where(
            credentials.c.tenant.in_([checked_name("tenant", tenant), _ALL_TENANTS])
        )
    with database.reading() as connection:
        return [_credential(row) for row in connection.execute(query)]


def revoke_credential(database: Database, id: str) -> Credential:
    with database.writing() as connection:
        unrevoked = credentials.update().filter_by(id=checked_name("id", id), revoked_at=None)
        connection.execute(unrevoked.values(revoked_at=datetime.now(UTC)))
        row = connection.execute(_ALL.filter_by(id=id)).first()
    if row is None:
        raise NotFound("no credential has that id; `promptweld credential list` shows them")
    return _credential(row)


def find_credentials(connection: Connection, digests: Collection[str]) -> dict[str, Credential]:
    """By their tokens' digests."""
    rows = connection.execute(_BY_DIGEST, {"digests": list(digests)}).all() if digests else []
    return {row.token_digest: _credential(row) for row in rows}


def valid_among(connection: Connection, digests: Collection[str]) -> set[str]:
    """They come as one row, since each row costs a busy process a wait for its turn."""
    listed, valid = list(digests), set[str]()
    for start in range(0, len(listed), _MOST_PARAMETERS):
        some = listed[start : start + _MOST_PARAMETERS]
        found = connection.scalar(_VALID_DIGESTS, {"digests": some, "now": datetime.now(UTC)})
        valid.update((found or "").split())
    return valid


def _credential(row: Row[Any]) -> Credential:
    credential = Credential(*row[: len(Credential._fields)])
    return credential._replace(tenant=None) if row.tenant == _ALL_TENANTS else credential
