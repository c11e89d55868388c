"""`diff`. It also shows a project that is over its budget."""

from __future__ import annotations

import os

import click

from promptweld.cli.common import echo_json, format_option, tag_filter_option
from promptweld.cli.recalling import current_build


@click.command()
@click.argument("base")
@tag_filter_option
@format_option("markdown")
def diff(base: str, tag_filter: bool, output_format: str) -> None:
    """Show what changed since a git ref, a build folder or a zip.

    As in git, `main...` is the commit at which this branch left main.
    """
    from promptweld.driver.on_demand import Revisions
    from promptweld.review.baseline import find_baseline
    from promptweld.review.diff.changes import as_json, compare
    from promptweld.review.diff.changes_text import changes_markdown, changes_text

    baseline = find_baseline(".", base)
    revisions = Revisions(".", tag_filter)
    current = current_build(revisions, output_format)
    comparison = compare(baseline.release(revisions), current, baseline.name, baseline.note)
    if output_format == "json":
        echo_json(as_json(comparison))
    elif output_format == "markdown":
        click.echo(changes_markdown(comparison))
    elif os.environ.get("GITHUB_ACTIONS"):
        from promptweld.printing.ci_formats import without_workflow_commands

        click.echo(without_workflow_commands(click.unstyle(changes_text(comparison))))
    else:
        click.echo(changes_text(comparison))
