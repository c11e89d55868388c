"""`serve`, `credential` and `overrides`."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from typing import IO, TYPE_CHECKING, Any

import click

from promptweld.cli.common import echo_json, format_option
from promptweld.cli.files import write_output

if TYPE_CHECKING:
    from promptweld.overrides import Version
    from promptweld.overrides.database import Database

_db_option = click.option(
    "--db",
    metavar="URL",
    required=True,
    envvar="PROMPTWELD_DB",
    show_envvar=True,
    help="sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE.",
)
_build_option = click.option(
    "--build", metavar="PATH", default="build", show_default=True, help="A build or a release zip."
)
_digest_option = click.option("--digest", help="Refuse any build but this one.")
_tenant_filter = click.option("--tenant", help="Only this tenant's.")
_ADDRESS = ("tenant", "key", "locale", "version")


@click.command()
@_db_option
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 picks a free one.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@_build_option
@_digest_option
def serve(db: str, port: int, host: str, build: str, digest: str | None) -> None:
    """Serve the REST API and the tenants' editor."""
    from promptweld.server.running import run_server

    run_server(db, build, digest, host, port, lambda url: click.echo(f"The editor is at {url}"))


@click.group()
def credential() -> None:
    """Create, list and revoke the server's bearer tokens."""


@credential.command("create")
@_db_option
@click.option("--tenant", required=True, help="The tenant that the token acts for.")
@click.option("--name", required=True, help="Who holds it; recorded as author and actor.")
@click.option(
    "--role",
    required=True,
    type=click.Choice(["reader", "editor", "admin", "service"]),
    help="A reader lists, an editor also saves, an admin also activates. A service renders.",
)
@click.option("--days", type=click.IntRange(1, 36500), help="Let it expire after this many days.")
@format_option()
def create_token(
    db: str, tenant: str, name: str, role: Any, days: int | None, output_format: str
) -> None:
    """Print a new token. It cannot be shown again."""
    with _database(db, output_format, create=True) as database:
        from promptweld.overrides.credentials import create_credential

        lifetime = timedelta(days) if days else None
        token, created = create_credential(database, tenant, name, role, lifetime)
    if output_format == "json":
        echo_json({"ok": True, "token": token, **_plain(created._asdict())})
    else:
        click.echo(token)


@credential.command("list")
@_db_option
@_tenant_filter
@format_option()
def list_tokens(db: str, tenant: str | None, output_format: str) -> None:
    """List the credentials, without their tokens."""
    with _database(db, output_format) as database:
        from promptweld.overrides.credentials import list_credentials

        found = list_credentials(database, tenant)
    if output_format == "json":
        listed = [_plain(one._asdict()) | {"state": one.state} for one in found]
        echo_json({"ok": True, "credentials": listed})
        return
    rows = [
        [c.id, c.tenant, c.name, c.role, _minute(c.created_at), _minute(c.expires_at), c.state]
        for c in found
    ]
    header = ["id", "tenant", "name", "role", "created (UTC)", "expires", "state"]
    _echo_table(header, rows, "No credentials.")


@credential.command("revoke")
@click.argument("id")
@_db_option
@format_option()
def revoke_token(id: str, db: str, output_format: str) -> None:
    """Revoke the credential with this id, at once and for good."""
    with _database(db, output_format) as database:
        from promptweld.overrides.credentials import revoke_credential

        revoked = revoke_credential(database, id)
    if output_format == "json":
        echo_json({"ok": True, **_plain(revoked._asdict())})
    else:
        click.echo(f"Revoked {revoked.id}: {revoked.name}, {revoked.role} of {revoked.tenant}.")


@click.group()
def overrides() -> None:
    """List, check, export and import tenants' overrides."""


@overrides.command("list")
@_db_option
@_tenant_filter
@click.option("--all", "every", is_flag=True, help="Also the versions that are not active.")
@format_option()
def list_overrides(db: str, tenant: str | None, every: bool, output_format: str) -> None:
    """List the active overrides."""
    with _database(db, output_format) as database:
        from promptweld.overrides.transfer import all_versions

        found = all_versions(database, tenant, active=not every)
    if output_format == "json":
        echo_json({"ok": True, "versions": [_plain(vars(version)) for version in found]})
        return
    rows = [
        [*_address(v), "yes" if v.active else "no", v.author, _minute(v.created_at)] for v in found
    ]
    header = [*_ADDRESS, "active", "author", "saved (UTC)"]
    _echo_table(header, rows, "No versions." if every else "No active overrides.")


@overrides.command("check")
@_db_option
@_build_option
@_digest_option
@_tenant_filter
@click.option("--strict", is_flag=True, help="Also fail if one is behind its default.")
@format_option()
def check_overrides(
    db: str, build: str, digest: str | None, tenant: str | None, strict: bool, output_format: str
) -> None:
    """Tell which active overrides a build would break. It changes nothing."""
    with _database(db, output_format) as database:
        from promptweld.overrides.outlook import check_active
        from promptweld.overrides.rules import Rules
        from promptweld.overrides.transfer import all_versions
        from promptweld.runtime.release import open_release

        rules = Rules(open_release(build, digest))
        active = all_versions(database, tenant, active=True)
        findings = list(check_active(rules, active))
    statuses = [finding.status for finding in findings]
    ok = all(status == "behind" and not strict for status in statuses)
    if output_format == "json":
        listed = [
            {
                field: getattr(version, field)
                for field in ("tenant", "key", "locale", "id", "number")
            }
            | {"status": status, "reason": reason, "diagnostics": [d.to_json() for d in found]}
            for version, status, reason, found in findings
        ]
        echo_json({"ok": ok, "checked": len(active), "findings": listed})
    else:
        rows = [[*_address(f.version), f.status, f.reason] for f in findings]
        _echo_table([*_ADDRESS, "status", "why"], rows, "")
        counts = ", ".join(f"{statuses.count(s):,} {s}" for s in ("broken", "unserved", "behind"))
        verdict = "ok" if ok else "failed"
        click.echo("\n" * bool(rows) + f"{verdict}: {len(active):,} active, {counts}")
    sys.exit(0 if ok else 1)


@overrides.command("export")
@_db_option
@_tenant_filter
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="-",
    help="Where to write; by default standard output.",
)
def export_file(db: str, tenant: str | None, output: str) -> None:
    """Write every version and the audit log as JSON. Credentials are left out."""
    with _database(db, "text") as database:
        from promptweld.overrides.transfer import export_overrides

        document = export_overrides(database, tenant).model_dump_json(indent=1)
    if output == "-":
        click.echo(document)
    else:
        write_output(output, f"{document}\n".encode())


@overrides.command("import")
@click.argument("file", type=click.File("rb"))
@_db_option
@_build_option
@_digest_option
@click.option("--actor", default="import", show_default=True, help="The name for the audit log.")
@format_option()
def import_file(
    file: IO[bytes], db: str, build: str, digest: str | None, actor: str, output_format: str
) -> None:
    """Add the versions of an export and activate its active ones: all of it, or nothing."""
    from promptweld.overrides import OverrideStore
    from promptweld.overrides.transfer import import_overrides, parse_export

    export = parse_export(file.read(), getattr(file, "name", "the input"))
    with OverrideStore(db, build, digest=digest) as store:
        done = import_overrides(store.database, store.rules, export, actor)
    if output_format == "json":
        echo_json({"ok": True, **done._asdict()})
    else:
        click.echo(
            f"{done.added:,} added, {done.present:,} already there, {done.activated:,} activated"
        )


@overrides.command("migrate")
@_db_option
def migrate(db: str) -> None:
    """Create the tables, or bring them up to this release."""
    with _database(db, "text", create=True) as database:
        click.echo(f"{database.name} is up to date")


@contextmanager
def _database(url: str, output_format: str, create: bool = False) -> Iterator[Database]:
    from promptweld.overrides.database import Database

    with closing(Database(url)) as database:
        yield database.migrated() if create else database.existing()


def _address(version: Version) -> list[str]:
    return [version.tenant, version.key, version.locale or "*", str(version.number)]


def _minute(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M}" if time else "-"


def _plain(fields: dict[str, Any]) -> dict[str, Any]:
    return {k: v.isoformat() if isinstance(v, datetime) else v for k, v in fields.items()}


def _echo_table(header: Sequence[str], rows: Sequence[Sequence[str]], when_empty: str) -> None:
    from promptweld.reporting.table import format_table
    from promptweld.reporting.terminal import printable

    if rows:
        click.echo(format_table([header, *([printable(cell) for cell in row] for row in rows)]))
    elif when_empty:
        click.echo(when_empty)
