"""Proves a profile's `expect`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from promptweld.assemble.catalog import Catalog
from promptweld.core.conditions import NEVER, Condition, all_of, any_of, bits_of, negate
from promptweld.core.describe import context_json, context_words
from promptweld.core.diagnostics import Diagnostic, diagnose
from promptweld.core.solver import witness
from promptweld.core.wording import Wording
from promptweld.sources.profiles import Profile


def check_expected_names(profile: Profile, catalog: Catalog) -> Iterator[Diagnostic]:
    for name, origin in (*profile.always, *profile.never):
        if not catalog.matching(name):
            yield from catalog.not_found(name, origin.place(), "correct it, or remove it")


def check_expectations(
    profile: Profile, catalog: Catalog, wordings: list[Wording]
) -> list[Diagnostic]:
    found: dict[tuple[str, bool], Diagnostic] = {}
    for wording in wordings if profile.always or profile.never else ():
        standing = _standing(wording)
        for wanted, names in ((True, profile.always), (False, profile.never)):
            for name, origin in names:
                for id in catalog.matching(name):
                    # An index line is not the text, but it does let an agent load it.
                    when = standing.get((id, False), NEVER)
                    broken = (
                        negate(when) if wanted else any_of(when, standing.get((id, True), NEVER))
                    )
                    context = witness(broken, catalog.space) if broken != NEVER else None
                    if context is None or (id, wanted) in found:
                        continue
                    where = context_json(catalog.space, context, bits_of(broken), wording.locale)
                    must, does = ("always", "lacks") if wanted else ("never", "has")
                    found[id, wanted] = diagnose(
                        "expectation-failed",
                        f'profile "{profile.name}" must {must} have '
                        f'"{id}", and {does} it with {context_words(where)}',
                        origin.place(),
                        f"`promptweld explain {profile.name} {id}` shows why",
                    )
    return list(found.values())


def _standing(wording: Wording) -> dict[tuple[str, bool], Condition]:
    """When each fragment's body, or its index line, is in the prompt: also through a slot."""
    ways: dict[tuple[str, bool], list[Condition]] = defaultdict(list)
    for _, sections in wording.bundle.messages:
        for section in sections:
            presence = wording.presence(section)
            ways[section.fragment.id, section.is_index].append(presence)
            for when, _, body in wording.texts(section):
                if body and body.fragment != section.fragment.id:
                    ways[body.fragment, False].append(all_of(presence, when))
    return {key: any_of(*conditions) for key, conditions in ways.items()}
