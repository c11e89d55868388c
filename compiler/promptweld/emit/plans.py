"""Goes through a release's plans."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from promptweld.runtime import Release, parse

if TYPE_CHECKING:
    from promptweld.format.plan import Plan


def each_plan(release: Release) -> Iterator[Plan]:
    """`Release.plan` would keep them all, each with its own copy of the fragments they share."""
    for name in release.profiles:
        yield parse("bundle", release.contents[release.index["profiles"][name]["bundle"]])
