"""Warnings that need the whole project."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from promptweld.assemble.catalog import Catalog
from promptweld.assemble.index import ProfileRecord
from promptweld.assemble.select import select
from promptweld.diagnostics import Diagnostic, diagnose
from promptweld.diagnostics.suggest import listing
from promptweld.format.contexts import GIVEN
from promptweld.sources.descriptions import description_parts
from promptweld.sources.fragment_schema import Conditional, values_of
from promptweld.sources.profile_schema import Entry
from promptweld.sources.project import Sources
from promptweld.text.parts import constants_in


def lint(catalog: Catalog, profiles: Iterable[ProfileRecord]) -> Iterator[Diagnostic]:
    reached: set[str] = set()
    used: set[str] = set()
    never_placed = None
    for profile in profiles:
        reached.update(profile.fragments)
        used.update(profile.variables)
    for id, family in catalog.families.items():
        source = family.source
        if id not in reached:
            used.update(*map(source.variables, source.arms))
            never_placed = _never_placed(catalog) if never_placed is None else never_placed
            if id in never_placed:  # its condition has been reported
                continue
            hint = "use it in a profile, or list the file under `ignore` in promptweld.yaml"
            message = f'no profile can reach "{id}"'
            yield diagnose("unreachable-fragment", message, source.origin.place("id"), hint)
        elif source.meta.tool and not any(arm.body.text.strip() for arm in source.arms):
            continue  # it has no description to translate
        elif missing := [name for name in catalog.settings.locales if name not in family.files]:
            message = f'"{id}" has no translation in {listing(missing)}, so {source.locale} is used'
            hint = f"add a file with this id and `locale: {missing[0]}`"
            yield diagnose("missing-translation", message, source.origin.place("id"), hint)
    if not used.issuperset(catalog.settings.variables):
        used.update(_tested_variables(catalog.sources))
    for name in catalog.settings.variables:
        if name not in used:
            place = catalog.sources.settings.origin.key_place("variables", name)
            message = f'nothing uses the variable "{name}"'
            yield diagnose("unused-variable", message, place, "use it in a fragment, or remove it")
    yield from _unused_constants(catalog.sources)


def _unused_constants(sources: Sources) -> Iterator[Diagnostic]:
    """Not those of a file, which is often written by the program that also uses them."""
    settings = sources.settings
    if isinstance(settings.values.constants, str) or not settings.constants:
        return
    used = set(settings.constants.looked_up)
    for family in sources.families.values():
        for file in family.files.values():
            fills = [fill.text for fills in file.slots.values() for fill in fills if fill.text]
            for text in (*(arm.body for arm in file.arms), *fills):
                used.update(constants_in(text.template.parts))
            used.update(constants_in(description_parts(family, file, settings)))
    for name in settings.constants:
        if name not in used:
            message, place = f'nothing uses the constant "{name}"', settings.constants.place(name)
            yield diagnose("unused-constant", message, place, "use it in a fragment, or remove it")


def _never_placed(catalog: Catalog) -> set[str]:
    """Selects again, which only a project with an unreachable fragment pays for."""
    profiles, by_tags = catalog.sources.profiles.values(), catalog.settings.filter_by_tags
    return {id for profile in profiles for id in select(profile, catalog, by_tags).never_placed}


def _tested_variables(sources: Sources) -> Iterator[str]:
    entries: list[Conditional] = []
    for family in sources.families.values():
        for file in family.files.values():
            entries += [fill.entry for fills in file.slots.values() for fill in fills]
    for profile in sources.profiles.values():
        for listed in (*profile.system.values(), profile.user, profile.tools):
            entries += [entry for entry, _ in listed]
        entries += [entry for entry, _ in (*profile.always, *profile.never)]
    while entries:
        entry = entries.pop()
        for test in (entry.when, entry.unless):
            yield from values_of(test.get(GIVEN, []))
        if isinstance(entry, Entry):
            entries += entry.group or ()
