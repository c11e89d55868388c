"""Finds the fragments that a prompt lists by an index line, for the model to ask for."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from promptweld.runtime import Release
from promptweld.runtime.arguments import unknown_name

if TYPE_CHECKING:
    from promptweld.format.plan import Section

# By profile. They come from the manifests, so that an unknown id does not decode every bundle.
_listed: WeakKeyDictionary[Release, dict[str, list[str]]] = WeakKeyDictionary()


def find_indexed(release: Release, id: str, only: str | None) -> tuple[str, Section]:
    """A profile that lists the fragment, and a section that holds its body."""
    listed = _listed.setdefault(release, {})
    known: set[str] = set()
    for profile in release.profiles if only is None else [only]:
        if profile not in listed:
            rows = release.manifest(profile)["sections"]
            listed[profile] = [row["id"] for row in rows if row["as"] == "index"]
        if id in listed[profile]:
            section: Section = {"id": id, "kind": "body", "layer": "", "block": 0, "when": True}
            if "dynamic" in release.plan(profile)["fragments"][id]:
                section["dynamic"] = True
            return profile, section
        known.update(listed[profile])
    raise unknown_name("indexed fragment", id, known)
