"""`adopt`."""

from __future__ import annotations

import sys
from typing import BinaryIO

import click

from promptweld.cli.common import echo_diagnostics, echo_json, format_option


@click.command()
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@click.option("--jinja", is_flag=True, help="Take .md files as Jinja templates, as .j2 files are.")
@click.option(
    "--tools",
    type=click.File("rb"),
    metavar="FILE",
    help="Instead, write tool fragments from an MCP tools/list reply, or an OpenAI or Anthropic "
    "list. - reads standard input.",
)
@format_option()
def adopt(dry_run: bool, jinja: bool, tools: BinaryIO | None, output_format: str) -> None:
    """Give existing prompt files the frontmatter that they need. Bodies are never changed."""
    if tools and jinja:
        raise click.UsageError("--tools adopts no prompt files, so run --jinja on its own")
    from promptweld.scaffold.adoption import apply_adoption, plan_adoption
    from promptweld.scaffold.adoption_summary import adoption_json, adoption_text
    from promptweld.scaffold.tool_adoption import plan_tool_adoption
    from promptweld.scaffold.tool_lists import read_tool_list

    plan = plan_tool_adoption(".", read_tool_list(tools)) if tools else plan_adoption(".", jinja)
    if not dry_run:
        apply_adoption(".", plan.writes)
    if output_format == "json":
        echo_json(adoption_json(plan, dry_run))
    else:
        echo_diagnostics(plan.diagnostics)
        click.echo(adoption_text(plan, dry_run))
    sys.exit(not plan.ok)
