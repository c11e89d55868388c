"""The sources, for commands that look into only some of their profiles."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from promptweld.cli.common import TREE_KEY, exit_with_errors, showing_progress

if TYPE_CHECKING:
    from promptweld.assemble.project import Assembly
    from promptweld.driver.on_demand import Assembled, Revisions


def assemble_here(assemble: Callable[..., Assembly]) -> Assembly:
    """`assemble` takes the keywords `tree` and `progress`."""
    from promptweld.driver.compile import open_project

    tree = click.get_current_context().meta[TREE_KEY] = open_project(".")
    with showing_progress() as progress:
        return assemble(tree=tree, progress=progress)


def current_build(revisions: Revisions, output_format: str) -> Assembled:
    """Exits unless the sources give bundles; a passed budget still does."""
    from promptweld.driver.on_demand import Assembled

    assembly = assemble_here(revisions.current)
    if not assembly.files:
        exit_with_errors(assembly.diagnostics, output_format)
    return Assembled(assembly)
