"""`emit`."""

from __future__ import annotations

import sys
from collections import Counter
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from promptweld.cli.common import (
    TREE_KEY,
    compile_here,
    echo_diagnostics,
    echo_json,
    format_option,
)
from promptweld.errors import SetupError

if TYPE_CHECKING:
    from promptweld.diagnostics import Diagnostic
    from promptweld.emit.update import Change
    from promptweld.runtime import Release
    from promptweld.sources.tree import SourceTree

_MOST_LISTED = 5  # of one folder
_OBSTACLES = {
    ("foreign", "write"): "was not written by `promptweld emit`",
    ("edited", "write"): "was edited since it was emitted",
    ("edited", "remove"): "is no longer a target, but was edited since it was emitted",
}


class EmitResult(NamedTuple):
    ok: bool
    diagnostics: list[Diagnostic]
    changes: list[Change]  # if it is not `ok`, none of them was made

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "diagnostics": [found.to_json() for found in self.diagnostics],
            "changes": [change._asdict() for change in self.changes],
        }

    def echo(self, check: bool = False) -> None:
        _echo_result(self, check)


@click.command()
@click.option("--check", is_flag=True, help="Write nothing; fail if a file is missing or stale.")
@click.option("--force", is_flag=True, help="Also replace files that were edited, or are not ours.")
@format_option()
def emit(check: bool, force: bool, output_format: str) -> None:
    """Write typed Python, TypeScript and agent files."""
    from promptweld.driver.compile import release_of

    if check and force:
        raise click.UsageError("--check writes nothing, so it takes no --force")
    assembly = compile_here(tag_filter=True, keep_plans=False)
    if errors := [found for found in assembly.diagnostics if found.severity == "error"]:
        result = EmitResult(False, errors, [])
    else:
        tree = click.get_current_context().meta[TREE_KEY]
        result = emit_here(release_of(assembly), tree, check=check, force=force)
    if output_format == "json":
        echo_json(result.to_json())
    else:
        result.echo(check)
    sys.exit(not result.ok)


def emit_here(
    release: Release, tree: SourceTree | None = None, *, check: bool = False, force: bool = False
) -> EmitResult:
    """`tree` is the one that the release was compiled from, if it is at hand."""
    from promptweld.diagnostics import Refusal
    from promptweld.driver.compile import open_project
    from promptweld.driver.writing import Guard
    from promptweld.emit.targets import Area, wanted_files
    from promptweld.emit.update import Update
    from promptweld.sources.settings import load_settings

    area, settings = Area("."), load_settings(tree or open_project("."))
    if errors := [found for found in settings.diagnostics if found.severity == "error"]:
        return EmitResult(False, errors, [])  # they were saved again since the build
    try:
        wanted = wanted_files(area, release, settings)
    except Refusal as refusal:
        return EmitResult(False, list(refusal.diagnostics), [])
    update = Update(area, wanted, Guard(".", tree=tree))
    if not wanted and not update.changes:
        raise SetupError(
            "there is nothing to emit; add a line such as `emit: {python: app/prompts}` to "
            "promptweld.yaml"
        )
    if check:
        return EmitResult(not update.changes, [], update.changes)
    if not force and any(change.needs_force for change in update.changes):
        return EmitResult(False, [], update.changes)
    update.apply()
    return EmitResult(True, [], update.changes)


def _echo_result(result: EmitResult, check: bool) -> None:
    echo_diagnostics(result.diagnostics)
    if result.ok or check:
        _echo_changes(result.changes, check)
    if result.ok:
        click.echo("emitted files are up to date")
        return
    obstacles = [change for change in result.changes if change.needs_force]
    for path, state, action in obstacles:
        click.echo(f"error: {path} {_OBSTACLES[state, action]}", err=True)
    if obstacles:
        keep = "move what you want to keep into the sources or to another file"
        click.echo(f"help: {keep}, then run `promptweld emit --force`", err=True)
    if not check:
        click.echo("nothing was emitted")
    else:
        click.echo("check failed" + ("; run `promptweld emit`" if result.changes else ""))


def _echo_changes(changes: list[Change], check: bool) -> None:
    """A line for each file, but only one for a folder with many, such as a package's bundles."""

    def word(change: Change) -> str:
        if check:
            return change.state if change.action == "write" else "unwanted"
        return "wrote" if change.action == "write" else "removed"

    def group(change: Change) -> tuple[str, str]:
        return word(change), change.path.rpartition("/")[0]

    sizes = Counter(map(group, changes))
    lines: dict[str, None] = {}
    for change in changes:
        _, folder = key = group(change)
        is_many = sizes[key] > _MOST_LISTED and folder
        what = f"{sizes[key]:,} files in {folder}" if is_many else change.path
        lines[f"{word(change):<8} {what}"] = None
    for line in lines:
        click.echo(line)
