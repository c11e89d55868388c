"""`overrides`."""

from __future__ import annotations

import sys
from contextlib import closing
from typing import IO, TYPE_CHECKING

import click

from promptweld.cli.common import echo_json, format_option
from promptweld.cli.database import (
    build_option,
    db_option,
    digest_option,
    echo_table,
    json_fields,
    minute_of,
    open_database,
    tenant_filter,
)
from promptweld.cli.files import write_output

if TYPE_CHECKING:
    from promptweld.overrides import Version

_ADDRESS = ("tenant", "key", "locale", "version")


@click.group()
def overrides() -> None:
    """List, check, export and import tenants' overrides."""


@overrides.command("list")
@db_option
@tenant_filter
@click.option("--all", "every", is_flag=True, help="Also the versions that are not active.")
@format_option()
def list_overrides(db: str, tenant: str | None, every: bool, output_format: str) -> None:
    """List the active overrides."""
    with open_database(db) as database:
        from promptweld.overrides.upgrade_check import all_versions

        found = all_versions(database, tenant, active=not every)
    if output_format == "json":
        echo_json({"ok": True, "versions": [json_fields(vars(version)) for version in found]})
        return
    rows = [[*_address(v), _activity(v), v.author, minute_of(v.created_at)] for v in found]
    header = [*_ADDRESS, "active", "author", "saved (UTC)"]
    echo_table(header, rows, "No versions." if every else "No active overrides.")


@overrides.command("check")
@db_option
@build_option
@digest_option
@tenant_filter
@click.option("--strict", is_flag=True, help="Also fail if one is behind its default.")
@format_option()
def check_overrides(
    db: str, build: str, digest: str | None, tenant: str | None, strict: bool, output_format: str
) -> None:
    """Tell which active overrides a build would break. It changes nothing."""
    with open_database(db) as database:
        from promptweld.overrides.rules import Rules
        from promptweld.overrides.upgrade_check import (
            all_versions,
            check_active,
            check_against_newer_rules,
        )
        from promptweld.runtime import open_release

        rules = Rules(open_release(build, digest))
        active = all_versions(database, tenant, active=True)
        findings = [*check_active(rules, active), *check_against_newer_rules(rules, active)]
    statuses = [finding.status for finding in findings]
    ok = set(statuses) <= ({"warning"} if strict else {"warning", "behind"})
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
        echo_table([*_ADDRESS, "status", "why"], rows, "")
        counts = ", ".join(f"{statuses.count(s):,} {s}" for s in ("broken", "unserved", "behind"))
        if "warning" in statuses:
            counts += f", {statuses.count('warning'):,} with a warning"
        verdict = "ok" if ok else "failed"
        click.echo("\n" * bool(rows) + f"{verdict}: {len(active):,} active, {counts}")
    sys.exit(0 if ok else 1)


@overrides.command("export")
@db_option
@tenant_filter
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="-",
    help="Where to write; by default standard output.",
)
def export_file(db: str, tenant: str | None, output: str) -> None:
    """Write every version and the audit log as JSON. Credentials are left out."""
    with open_database(db) as database:
        from promptweld.overrides.transfer import export_overrides

        document = export_overrides(database, tenant).model_dump_json(indent=1)
    write_output(output, f"{document}\n".encode(), also_reads=database.files)


@overrides.command("import")
@click.argument("file", type=click.File("rb"))
@db_option
@build_option
@digest_option
@click.option("--actor", default="import", show_default=True, help="The name for the audit log.")
@click.option("--overwrite", is_flag=True, help="Also where the database has changed since.")
@format_option()
def import_file(
    file: IO[bytes],
    db: str,
    build: str,
    digest: str | None,
    actor: str,
    overwrite: bool,
    output_format: str,
) -> None:
    """Add the versions and events of an export, and let them take effect."""
    from promptweld.overrides import OverrideStore
    from promptweld.overrides.transfer import import_overrides, parse_export

    export = parse_export(file.read(), getattr(file, "name", "the input"))
    with OverrideStore(db, build, digest=digest) as store:
        done = import_overrides(store.database, store.rules, export, actor, overwrite=overwrite)
    if output_format == "json":
        kept = [prompt._asdict() | {"reason": reason} for prompt, reason in done.kept]
        echo_json({"ok": True, **done._asdict(), "kept": kept})
        return
    counts = f"{done.added:,} added, {done.present:,} already there, {done.activated:,} activated"
    click.echo(counts + (f", {done.deactivated:,} deactivated" if done.deactivated else ""))
    if done.kept:
        click.echo("\nThese were not applied, and stay as they are in this database:")
        rows = [[p.tenant, p.key, p.locale or "*", reason] for p, reason in done.kept]
        echo_table(["tenant", "key", "locale", "why"], rows, "")
        click.echo("--overwrite makes the export's versions the active ones, unless declined here.")


@overrides.command("migrate")
@db_option
def migrate(db: str) -> None:
    """Create the tables, or bring them up to this release."""
    from promptweld.overrides.database import Database

    with closing(Database(db)) as database:
        database.migrated(must_upgrade=True)
    click.echo(f"{database.name} is up to date")


def _activity(version: Version) -> str:
    if version.declined:
        return "declined"
    return "yes" if version.active else "no"


def _address(version: Version) -> list[str]:
    return [version.tenant, version.key, version.locale or "*", str(version.number)]
