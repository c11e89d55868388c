"""Versions, active versions, the audit log and credentials."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _texts(*names: str, **options: Any) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False, **options) for name in names]


def upgrade() -> None:
    op.create_table(
        "promptweld_versions",
        sa.Column("id", sa.Text, primary_key=True),
        *_texts("tenant", "key", "locale"),
        sa.Column("number", sa.Integer, nullable=False),
        *_texts("body", "author", "note", "default_version", "default_digest"),
        sa.Column("placeholders", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.UniqueConstraint("tenant", "key", "number"),
        sa.UniqueConstraint("id", "tenant", "key", "locale"),
    )
    op.create_table(
        "promptweld_active",
        *_texts("tenant", "key", "locale", primary_key=True),
        sa.Column("version_id", sa.Text, nullable=False, unique=True),
        sa.ForeignKeyConstraint(
            ["version_id", "tenant", "key", "locale"],
            [f"promptweld_versions.{name}" for name in ("id", "tenant", "key", "locale")],
        ),
    )
    op.create_table(
        "promptweld_audit",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        *_texts("tenant", "action", "actor"),
        sa.Column("version_id", sa.Text, sa.ForeignKey("promptweld_versions.id"), nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Index("promptweld_audit_by_tenant", "tenant", "id"),
        sa.Index("promptweld_audit_by_version", "version_id"),
    )
    op.create_table(
        "promptweld_credentials",
        sa.Column("id", sa.Text, primary_key=True),
        *_texts("tenant", "name", "role"),
        sa.Column("token_digest", sa.Text, nullable=False, unique=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("expires_at", sa.DateTime),
        sa.Column("revoked_at", sa.DateTime),
    )
    if op.get_bind().dialect.name == "sqlite":
        refuse = "BEGIN SELECT RAISE(ABORT, 'this table is immutable'); END"
    else:
        op.execute(
            "CREATE OR REPLACE FUNCTION promptweld_refuse() RETURNS trigger LANGUAGE plpgsql "
            "AS $$ BEGIN RAISE 'this table is immutable'; END $$"
        )
        refuse = "EXECUTE FUNCTION promptweld_refuse()"
    for table in ("promptweld_versions", "promptweld_audit"):
        op.execute(f"CREATE TRIGGER {table}_frozen BEFORE UPDATE ON {table} FOR EACH ROW {refuse}")
