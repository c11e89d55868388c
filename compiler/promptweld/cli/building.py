"""`build` and `check`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from promptweld.cli.common import (
    echo_diagnostics,
    echo_json,
    format_option,
    showing_progress,
    tag_filter_option,
)

if TYPE_CHECKING:
    from promptweld.project import BuildResult

strict_option = click.option("--strict", is_flag=True, help="Fail on warnings too.")


@click.command()
@click.option("--out", metavar="DIR", default="build", help="Where to write.  [default: build]")
@strict_option
@tag_filter_option
@format_option()
def build(out: str, strict: bool, tag_filter: bool, output_format: str) -> None:
    """Compile every profile, prove its budget and write the bundles."""
    from promptweld.project import build_project

    with showing_progress() as progress:
        result = build_project(
            ".", out, tag_filter=tag_filter, strict=strict, parallel=True, progress=progress
        )
    echo_result(result, output_format, f"built {out}" if result.ok else "nothing was written")
    sys.exit(not result.ok)


@click.command()
@strict_option
@tag_filter_option
@format_option()
def check(strict: bool, tag_filter: bool, output_format: str) -> None:
    """Do all that `build` does, without writing."""
    from promptweld.project import check_project

    with showing_progress() as progress:
        result = check_project(
            ".", tag_filter=tag_filter, strict=strict, parallel=True, progress=progress
        )
    echo_result(result, output_format, "check passed" if result.ok else "check failed")
    sys.exit(not result.ok)


def echo_result(result: BuildResult, output_format: str, outcome: str) -> None:
    if output_format == "json":
        diagnostics = [diagnostic.to_json() for diagnostic in result.diagnostics]
        echo_json(result._asdict() | {"diagnostics": diagnostics})
        return
    from promptweld.reporting.summary import summary_table
    from promptweld.reporting.terminal import tally

    echo_diagnostics(result.diagnostics)
    if result.profiles and result.digest:
        click.echo(summary_table(result.profiles) + "\n")
    found = f" ({tally(result.diagnostics)})" if result.diagnostics else ""
    click.echo(f"{outcome}{found}: {result.digest}" if result.ok else f"{outcome}{found}")
