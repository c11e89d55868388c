"""`experiments`."""

from __future__ import annotations

import click


@click.command()
def experiments() -> None:
    """List the A/B arms; with logged outcomes, compare them."""
