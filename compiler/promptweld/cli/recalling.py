"""The sources, for commands that look into only some of their profiles."""

from __future__ import annotations

from typing import TYPE_CHECKING

from promptweld.cli.common import assemble_here, exit_with_errors

if TYPE_CHECKING:
    from promptweld.driver.on_demand import Assembled, Revisions


def current_build(revisions: Revisions, output_format: str) -> Assembled:
    """Exits unless the sources give bundles; a passed budget still does."""
    from promptweld.driver.on_demand import Assembled

    assembly = assemble_here(revisions.current)
    if not assembly.files:
        exit_with_errors(assembly.diagnostics, output_format)
    return Assembled(assembly)
