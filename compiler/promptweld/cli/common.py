"""What several commands share."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

if TYPE_CHECKING:
    from promptweld.assemble.project import Assembly
    from promptweld.diagnostics import Diagnostic
    from promptweld.driver.compile import Part, Progress

F = TypeVar("F", bound=Callable[..., Any])

FORMAT_KEY = "promptweld.format"  # in the context's `meta`, for whoever reports a failure
TREE_KEY = "promptweld.tree"  # there too: the tree that was compiled, for whoever writes a file
_PROGRESS_AFTER_SECONDS = 0.5
_PROGRESS_EVERY_SECONDS = 0.1


def format_option(*others: str) -> Callable[[F], F]:
    choices = click.Choice(["text", "json", *others])
    return click.option(
        "--format",
        "output_format",
        type=choices,
        default="text",
        callback=lambda ctx, _, value: ctx.meta.setdefault(FORMAT_KEY, value),
        help="How to print the result.",
    )


tag_filter_option = click.option(
    "--no-tag-filter",
    "tag_filter",
    flag_value=False,
    default=True,
    help="Let every tag filter match everything.",
)


def echo_json(document: Any) -> None:
    click.echo(json.dumps(document, ensure_ascii=False, indent=2))


def failure_json(error: Exception) -> dict[str, Any]:
    return {"ok": False, "error": str(error), "diagnostics": []}


def echo_diagnostics(diagnostics: Sequence[Diagnostic]) -> None:
    if diagnostics:
        from promptweld.printing.terminal import format_diagnostics

        click.echo(format_diagnostics(diagnostics) + "\n", err=True)


@contextmanager
def showing_progress() -> Iterator[Progress | None]:
    """One line on a terminal, and only once the work has taken a while."""
    if not sys.stderr.isatty():
        yield None
        return
    due = time.monotonic() + _PROGRESS_AFTER_SECONDS
    shown = False

    def show(doing: str, done: int, total: int) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due, shown = time.monotonic() + _PROGRESS_EVERY_SECONDS, True
            amount = f"{done:,} of {total:,} profiles" if total else f"{done:,} texts"
            click.echo(f"\r{f'{doing} {amount}':<40}", nl=False, err=True)

    try:
        yield show
    finally:
        if shown:
            click.echo(f"\r{'':<40}\r", nl=False, err=True)


def assemble_here(assemble: Callable[..., Assembly]) -> Assembly:
    """`assemble` takes the keywords `tree` and `progress`."""
    from promptweld.driver.compile import open_project

    tree = click.get_current_context().meta[TREE_KEY] = open_project(".")
    with showing_progress() as progress:
        return assemble(tree=tree, progress=progress)


def compile_here(tag_filter: bool, part: Part | None = None, keep_plans: bool = True) -> Assembly:
    from promptweld.driver.compile import compile_project

    compiling = partial(
        compile_project, ".", tag_filter=tag_filter, parallel=True, part=part, keep_plans=keep_plans
    )
    return assemble_here(compiling)


def compile_sources(output_format: str, tag_filter: bool = True) -> Assembly:
    """The sources as they are now. Exits unless they give bundles; a passed budget still does."""
    assembly = compile_here(tag_filter)
    if not assembly.files:
        exit_with_errors(assembly.diagnostics, output_format)
    return assembly


def compile_part(
    output_format: str, tag_filter: bool, profiles: Sequence[str], fragments: Sequence[str] = ()
) -> Assembly:
    """Like `compile_sources`, but mistakes in what these profiles do not name stop nothing."""
    from promptweld.driver.compile import Part

    assembly = compile_here(tag_filter, Part(profiles, fragments))
    if assembly.files and assembly.profiles.keys() >= set(profiles):
        return assembly
    # Only the whole project can say whether a name is unknown, and what it may have meant.
    return compile_sources(output_format, tag_filter)


def exit_with_errors(diagnostics: Sequence[Diagnostic], output_format: str) -> NoReturn:
    errors = [found for found in diagnostics if found.severity == "error"]
    if output_format == "json":
        echo_json({"ok": False, "diagnostics": [found.to_json() for found in errors]})
    else:
        echo_diagnostics(errors)
    sys.exit(1)
