"""Reads only what some profiles need. Of each other fragment, it learns just the id."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

from promptweld.diagnostics import Refusal
from promptweld.sources.fragments import SourceText, variant_path
from promptweld.sources.front_matter import split_fragment
from promptweld.sources.id_patterns import AXIS_PART, id_matcher
from promptweld.sources.parsed import ParsedFiles
from promptweld.sources.profile_schema import Entry
from promptweld.sources.profiles import Profile, load_profiles
from promptweld.sources.project import Sources, load_sources
from promptweld.sources.settings import LoadedSettings
from promptweld.sources.tree import FRAGMENTS, SourceTree

# Frontmatter as it is usually typed. Finding its id so is 20 times quicker than parsing it.
_USUAL_BLOCK = re.compile(rb"---\r?\n((?:(?!---|\.\.\.).*+\n)*+)---\r?\n")
_USUAL_ID = re.compile(rb"^id: ([a-z][a-z0-9._-]*+)\r?$", re.MULTILINE)
_WORD_ID = re.compile(rb"\bid\b")


def load_part(
    tree: SourceTree,
    on_text: Callable[[SourceText], None],
    settings: LoadedSettings,
    names: Collection[str],
    fragments: Collection[str],
) -> Sources:
    """What the profiles with these `names` need, and the ids or patterns in `fragments`.

    A file whose id cannot be told is always read, since any pattern may have meant it.
    """
    parsed = ParsedFiles()
    profiles, _ = load_profiles(tree, settings, parsed.profiles)
    chosen = [profile for name, profile in profiles.items() if name in names]
    patterns = {pattern for profile in chosen for pattern in _patterns(profile)}
    ids = _ids_by_path(tree, settings)
    known = set(ids.values())
    wanted: set[str] = set()
    for pattern in patterns.union(fragments):
        wanted.update(filter(id_matcher(pattern), known) if "*" in pattern else [pattern])
    while True:  # once for each level of slots and includes
        skipped = {path: id for path, id in ids.items() if id not in wanted}
        sources = load_sources(tree, on_text, settings, parsed, skipped, names)
        used = sources.unread.asked_for.union(*(f.used for f in sources.families.values()))
        if used & known <= wanted:
            return sources
        wanted |= used


def _patterns(profile: Profile) -> Iterator[str]:
    """All that the profile names, with * for each axis."""
    for listed in (*profile.system.values(), profile.user, profile.tools):
        yield from _entry_patterns(entry for entry, _ in listed)
    for example, _ in profile.examples:
        yield from (example.user, example.assistant)
    for expectation, _ in (*profile.always, *profile.never):
        yield expectation.use


def _entry_patterns(entries: Iterable[Entry]) -> Iterator[str]:
    for entry in entries:
        yield from filter(
            None, [AXIS_PART.sub("*", entry.use or ""), entry.heading, *entry.exclude]
        )
        yield from _entry_patterns(entry.group or ())


def _ids_by_path(tree: SourceTree, settings: LoadedSettings) -> dict[str, str]:
    """A variant's file has the id of its fragment."""
    ids: dict[str, str] = {}
    bodies: dict[str, str] = {}
    for path in tree.files(FRAGMENTS, settings.values.ignore)[0]:
        with suppress(Refusal):
            if id := _usual_id(tree.read_bytes(path, FRAGMENTS)):
                ids[path] = id
                continue
            data = split_fragment(tree.read_text(path, FRAGMENTS), path).document.data
            if isinstance(id := data.get("id"), str):
                ids[path] = id
                arms = data["variants"] if isinstance(data.get("variants"), list) else []
                named = [arm.get("path") for arm in arms if isinstance(arm, dict)]
                bodies |= {variant_path(path, name): id for name in named if isinstance(name, str)}
    return bodies | ids


def _usual_id(data: bytes) -> str | None:
    block = _USUAL_BLOCK.match(data)
    if block and len(_WORD_ID.findall(block[1])) == 1 and (line := _USUAL_ID.search(block[1])):
        return line[1].decode()
    return None
