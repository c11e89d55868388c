"""The version gate: one id, locale and version must always mean one text.

It compares what the bodies compile to, so it does not matter which setting or key was the cause.
Constants, defaults and other fragments are not a fragment's own text.
"""

from __future__ import annotations

from collections.abc import Iterator

from promptweld.assemble.project import Assembly
from promptweld.diagnostics import Diagnostic, diagnose
from promptweld.diagnostics.suggest import listing
from promptweld.lower.bundle import Body
from promptweld.review.editions import (
    OWN,
    BodyComparer,
    Edition,
    Library,
    slots_as_written,
    source_library,
)
from promptweld.sources.fields import version_key
from promptweld.sources.project import Sources
from promptweld.text.placeholders import text_as_written


def check_versions(
    assembly: Assembly, before: Library | Sources | None, base: str
) -> Iterator[Diagnostic]:
    if before is None:
        return
    sources, unedited = assembly.catalog.sources, set()
    if isinstance(before, Sources):
        unedited = _unedited(before, sources)
        before = source_library(before, unedited)
    after = source_library(sources, unedited)
    gate = _Gate(before, after)
    indexed = {
        placement.id
        for selection in assembly.selections.values()
        for _, placements in selection.messages
        for placement in placements
        if placement.is_index
    }
    editions = ((id, *pair) for id, locales in after.editions.items() for pair in locales.items())
    for id, locale, new in editions:
        old = before.editions.get(id, {}).get(locale)
        if old is None or version_key(new.version) > version_key(old.version):
            continue
        if not (changed := list(dict.fromkeys(gate.changes(old, new, id in indexed)))):
            continue
        family = assembly.catalog.families[id]
        file = family.files[locale]
        fell = version_key(new.version) < version_key(old.version)
        version = f"fell from {old.version} to" if fell else "is still"
        translation = file is not family.source
        yield diagnose(
            "version-not-raised",
            f'{listing(changed)} of "{id}"{f" ({locale})" * translation} changed since {base}, '
            f"and its version {version} {new.version}",
            file.origin.place("version"),
            f"raise it, for example to {_next_version(old.version, translation)}",
            *(
                (arm.body.place, f'the variant "{arm.id}"')
                for arm in file.arms
                if f'the variant "{arm.id}"' in changed
            ),
        )


def _unedited(before: Sources, after: Sources) -> set[str]:
    """Two readings share a parsed file only if it, and all that gives it meaning, are the same."""
    unedited = set()
    for id in (before.families.keys() & after.families.keys()) - after.tools.keys():
        was, now = before.families[id].files, after.families[id].files
        if all(file is was.get(locale) for locale, file in now.items()):
            unedited.add(id)
    return unedited


class _Gate:
    def __init__(self, before: Library, after: Library) -> None:
        self._comparer = BodyComparer(before.declared, after.declared)
        self._has_new_options = before.jinja_options != after.jinja_options

    def changes(self, old: Edition, new: Edition, is_indexed: bool) -> Iterator[str]:
        """A variant that comes or goes gives no old name a new text, and needs no new version."""
        is_inlined = old.is_inlined or new.is_inlined
        own = old.bodies.get(OWN), new.bodies.get(OWN)
        if own[0] and own[1]:
            yield from self._body_changes(own[0], own[1], "the text", is_inlined)
        variants = {body.variant: body for body in old.bodies.values() if body.variant}
        for body in new.bodies.values():
            if (was := variants.get(body.variant or "")) and (was, body) != own:
                yield from self._body_changes(
                    was, body, f'the variant "{body.variant}"', is_inlined
                )
        if is_indexed and old.index_line and new.index_line and _is_described(old.index_line):
            yield from self._body_changes(old.index_line, new.index_line, "the index line", False)
        if old.tool != new.tool and not is_inlined:
            is_renamed = not (old.tool and new.tool) or old.tool.name != new.tool.name
            yield "the tool's name" if is_renamed else "the tool's schema"

    def _body_changes(self, old: Body, new: Body, name: str, is_inlined: bool) -> list[str]:
        if old.template is not None and new.template is not None:
            if old.digest != new.digest and is_inlined:
                return [name]  # one includer may not reach the edited part
            edited = [name] if old.digest != new.digest or self._has_new_options else []
        elif old.template is not None or new.template is not None:
            edited = [name]
        else:
            was, now = slots_as_written(old), slots_as_written(new)
            edited = [name] if text_as_written(old.parts) != text_as_written(new.parts) else []
            edited += [
                f'the slot "{slot}"' for slot in now if was.get(slot, now[slot]) != now[slot]
            ]
        return edited if edited and self._comparer.differ(old, new) else []


def _is_described(index_line: Body) -> bool:
    return index_line.parts != [f"- {index_line.fragment}: "]


def _next_version(version: str, translation: bool) -> str:
    """A translation keeps its source's first two numbers."""
    major, minor, patch = version_key(version)
    if translation:
        return f"{major}.{minor}.{patch + 1}"
    return f"{major}.{minor + 1}" + ".0" * (version.count(".") == 2)
