"""`explain`, `diff` and `report`. They also show a project that is over its budget."""

from __future__ import annotations

import os

import click

from promptweld.cli.common import compile_sources, echo_json, format_option, tag_filter_option
from promptweld.cli.files import output_option, write_output


@click.command()
@click.argument("profile")
@click.argument("fragment", required=False)
@tag_filter_option
@format_option()
def explain(profile: str, fragment: str | None, tag_filter: bool, output_format: str) -> None:
    """Say why each fragment is in or out, and what it costs.

    FRAGMENT is an id, or a pattern with *.
    """
    from promptweld.reporting.explanation import explain_profile
    from promptweld.reporting.explanation_text import explanation_text

    explained = explain_profile(compile_sources(output_format, tag_filter), profile, fragment)
    if output_format == "json":
        echo_json(explained)
    else:
        click.echo(explanation_text(explained, in_detail=fragment is not None))


@click.command()
@click.argument("base")
@tag_filter_option
@format_option("markdown")
def diff(base: str, tag_filter: bool, output_format: str) -> None:
    """Show what changed since a git ref, a build folder or a zip.

    As in git, `main...` is the commit at which this branch left main.
    """
    from promptweld.project.baseline import find_baseline
    from promptweld.project.compiling import release_of
    from promptweld.reporting.changes import compare
    from promptweld.reporting.changes_text import changes_markdown, changes_text

    baseline = find_baseline(".", base)
    current = release_of(compile_sources(output_format, tag_filter))
    comparison = compare(baseline.release(tag_filter), current, baseline.name, baseline.note)
    if output_format == "json":
        echo_json(comparison)
    elif output_format == "markdown":
        click.echo(changes_markdown(comparison))
    elif os.environ.get("GITHUB_ACTIONS"):
        from promptweld.reporting.ci_formats import without_workflow_commands

        click.echo(without_workflow_commands(click.unstyle(changes_text(comparison))))
    else:
        click.echo(changes_text(comparison))


@click.command()
@output_option("The page to write.")
@tag_filter_option
@format_option()
def report(output: str, tag_filter: bool, output_format: str) -> None:
    """Write one HTML page of budgets, fragments and cache prefixes."""
    from promptweld.reporting.report import report_page

    assembly = compile_sources(output_format, tag_filter)
    write_output(output, report_page(assembly, os.path.basename(os.getcwd())))
    if output_format == "json":
        echo_json({"ok": True, "output": output})
    else:
        click.echo(f"wrote {output}")
