"""`init`, `adopt` and `schema`."""

from __future__ import annotations

import sys

import click

from promptweld.cli.common import echo_diagnostics, echo_json, format_option

_SCHEMAS = ("settings", "profile", "frontmatter", "manifest")


@click.command()
@format_option()
def init(output_format: str) -> None:
    """Write a small starter project. No file is ever overwritten."""
    from promptweld.project.starter import write_starter

    started = write_starter(".")
    if output_format == "json":
        echo_json({"ok": True, **started._asdict()})
        return
    for verb, paths in (("wrote", started.written), ("kept", started.kept)):
        for path in paths:
            click.echo(f"{verb} {path}")
    if started.has_own_sources:
        click.echo("\nthis folder has sources of its own, so no starter was added")
        click.echo("next: promptweld adopt, if some have no id; else promptweld build")
    else:
        click.echo("\nnext: promptweld build")


@click.command()
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@format_option()
def adopt(dry_run: bool, output_format: str) -> None:
    """Give existing prompt files the frontmatter that they need. Bodies are never changed."""
    from promptweld.project.adoption import apply_adoption, plan_adoption
    from promptweld.reporting.adoption import adoption_json, format_adoption

    plan = plan_adoption(".")
    if not dry_run:
        apply_adoption(".", plan)
    if output_format == "json":
        echo_json(adoption_json(plan, dry_run))
    else:
        echo_diagnostics(plan.diagnostics)
        click.echo(format_adoption(plan, dry_run))
    sys.exit(bool(plan.diagnostics))


@click.command()
@click.argument("name", required=False, type=click.Choice([*_SCHEMAS, "index", "bundle"]))
@click.option(
    "--out",
    metavar="DIR",
    default=".promptweld",
    help="Where to write them.  [default: .promptweld]",
)
@format_option()
def schema(name: str | None, out: str, output_format: str) -> None:
    """Write JSON Schemas for editors, or print the named one."""
    from promptweld.project.editor_schemas import editor_schema, write_editor_schemas

    if name:
        echo_json(editor_schema(name))
        return
    written = write_editor_schemas(out, _SCHEMAS)
    if output_format == "json":
        echo_json({"ok": True, "written": written})
    else:
        click.echo("\n".join(f"wrote {path}" for path in written))
