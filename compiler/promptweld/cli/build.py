"""`build` and `check`."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from promptweld.cli.common import (
    assemble_here,
    echo_diagnostics,
    echo_json,
    failure_json,
    format_option,
    showing_progress,
    tag_filter_option,
)
from promptweld.cli.files import is_standard_output
from promptweld.errors import PromptError, SetupError

if TYPE_CHECKING:
    from promptweld.cli.emit import EmitResult
    from promptweld.driver.build import BuildResult
    from promptweld.driver.memory import Memory

strict_option = click.option("--strict", is_flag=True, help="Fail on warnings too.")


@click.command()
@click.option("--out", metavar="DIR", default="build", help="Where to write.  [default: build]")
@strict_option
@click.option("--watch", is_flag=True, help="Build again on every save, until Ctrl-C.")
@click.option("--emit", is_flag=True, help="Then write what `promptweld emit` writes.")
@tag_filter_option
@format_option()
def build(
    out: str, strict: bool, watch: bool, emit: bool, tag_filter: bool, output_format: str
) -> None:
    """Compile the profiles, prove their budgets, write bundles."""
    from promptweld.driver.build import build_project

    if is_standard_output(out):
        raise SetupError("a build is a folder; for standard output, run `promptweld pack -o -`")

    def run(memory: Memory | None = None) -> BuildResult:
        # A watcher counts in its own process, where the vocabulary stays loaded.
        with showing_progress() as progress:
            return build_project(
                ".",
                out,
                tag_filter=tag_filter,
                strict=strict,
                parallel=not watch,
                progress=progress,
                memory=memory,
            )

    if watch:
        _watch(run, out, emit, output_format)
        return
    sys.exit(not _finish(run(), out, emit, output_format, echo_json))


def _build_outcome(result: BuildResult, out: str) -> str:
    return f"built {out}" if result.ok else "nothing was written"


def _emit(out: str, digest: str | None) -> EmitResult:
    from promptweld.cli.emit import emit_here
    from promptweld.runtime import open_release

    return emit_here(open_release(out, digest))


def _finish(
    result: BuildResult, out: str, emit: bool, output_format: str, echo: Callable[[Any], None]
) -> bool:
    """Emits if it is asked to, and prints all results. `echo` prints a JSON document."""
    if output_format != "json":
        echo_result(result, output_format, _build_outcome(result, out))
    emitted = _emit(out, result.digest) if emit and result.ok else None
    ok = emitted.ok if emitted else result.ok
    if output_format == "json":
        echo(_result_json(result) | ({"ok": ok, "emit": emitted.to_json()} if emitted else {}))
    elif emitted:
        emitted.echo()
    return ok


def _watch(run: Callable[[Memory], BuildResult], out: str, emit: bool, output_format: str) -> None:
    from contextlib import suppress

    from promptweld.driver.compile import open_project
    from promptweld.driver.watch import watch_builds

    def echo_line(document: Any) -> None:
        click.echo(json.dumps(document, ensure_ascii=False))  # a line for each build

    def echo_failure(error: PromptError) -> None:
        if output_format == "json":
            echo_line(failure_json(error))
        else:
            click.echo(f"error: {error}", err=True)

    open_project(".")
    with suppress(KeyboardInterrupt):
        for result in watch_builds(".", out, run):
            if isinstance(result, SetupError):
                echo_failure(result)
            else:
                try:
                    _finish(result, out, emit, output_format, echo_line)
                except PromptError as error:
                    echo_failure(error)
            click.echo("watching for changes; Ctrl-C stops\n", err=True)


@click.command()
@strict_option
@click.option(
    "--against",
    "base",
    metavar="BASE",
    help="A git ref, a build folder or a zip. Text that changed since needs a higher version.",
)
@click.option(
    "--no-breaking", is_flag=True, help="Fail if a call that works against BASE would raise."
)
@tag_filter_option
@format_option("github", "sarif", "gitlab")
def check(
    strict: bool, base: str | None, no_breaking: bool, tag_filter: bool, output_format: str
) -> None:
    """Do all that `build` does, without writing."""
    from promptweld.driver.build import check_project

    if base is not None:
        result = _check_against(base, strict, no_breaking, tag_filter)
    elif no_breaking:
        raise click.UsageError("--no-breaking needs --against, with the base that callers use")
    else:
        with showing_progress() as progress:
            result = check_project(
                ".", tag_filter=tag_filter, strict=strict, parallel=True, progress=progress
            )
    outcome = "check passed" if result.ok else "check failed"
    if output_format in ("text", "json"):
        echo_result(result, output_format, outcome)
    else:
        _echo_for_ci(result, output_format, outcome)
    sys.exit(not result.ok)


def _check_against(base: str, strict: bool, no_breaking: bool, tag_filter: bool) -> BuildResult:
    from promptweld.diagnostics import has_errors, in_order
    from promptweld.driver.build import result_of
    from promptweld.driver.on_demand import Assembled, Revisions
    from promptweld.review.baseline import BrokenBase, find_baseline
    from promptweld.review.breaking import check_breaking
    from promptweld.review.gate import check_versions

    baseline = find_baseline(".", base)
    revisions = Revisions(".", tag_filter)
    assembly = assemble_here(revisions.current)
    breaking = []
    try:
        if assembly.files and (before := baseline.release(revisions)):
            breaking = list(check_breaking(before, Assembled(assembly), baseline.name))
    except BrokenBase:  # no call works against it, and the change that mends it must pass
        baseline.note = f"{baseline.name} does not compile, so no breaking change was looked for"
    unraised = list(check_versions(assembly, baseline.fragments(), baseline.name))
    if baseline.note:
        click.echo(f"note: {baseline.note}", err=True)
    if no_breaking:
        breaking = [found._replace(severity="error") for found in breaking]
    # `--strict` does not see them, so that a deliberate removal can be merged.
    result = result_of(assembly._replace(diagnostics=[*assembly.diagnostics, *unraised]), strict)
    diagnostics = in_order([*result.diagnostics, *breaking])
    return result._replace(ok=result.ok and not has_errors(breaking), diagnostics=diagnostics)


def _echo_for_ci(result: BuildResult, output_format: str, outcome: str) -> None:
    from promptweld.printing import ci_formats

    prefix = ci_formats.repository_prefix(".")
    if output_format != "github":
        document = ci_formats.sarif_log if output_format == "sarif" else ci_formats.gitlab_report
        echo_json(document(result.diagnostics, prefix))
        echo_diagnostics(result.diagnostics)  # the document goes to a file, and this to the log
        click.echo(_last_line(result, outcome), err=True)
        return
    for annotation in ci_formats.github_annotations(result.diagnostics, prefix):
        click.echo(annotation)
    click.echo(_last_line(result, outcome))
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(ci_formats.job_summary(result, _with_tally(result, outcome), prefix))
        except OSError as error:
            click.echo(f"note: cannot write the job summary: {error.strerror}", err=True)


def echo_result(result: BuildResult, output_format: str, outcome: str, err: bool = False) -> None:
    if output_format == "json":
        echo_json(_result_json(result))
        return
    from promptweld.printing.summary import summary_table

    echo_diagnostics(result.diagnostics)
    if result.profiles and result.digest:
        click.echo(summary_table(result.profiles) + "\n", err=err)
    click.echo(_last_line(result, outcome), err=err)


def _result_json(result: BuildResult) -> dict[str, Any]:
    return result._asdict() | {"diagnostics": [found.to_json() for found in result.diagnostics]}


def _with_tally(result: BuildResult, outcome: str) -> str:
    from promptweld.printing.terminal import tally

    return f"{outcome} ({tally(result.diagnostics)})" if result.diagnostics else outcome


def _last_line(result: BuildResult, outcome: str) -> str:
    return _with_tally(result, outcome) + (f": {result.digest}" if result.ok else "")
