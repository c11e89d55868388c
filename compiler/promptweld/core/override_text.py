"""Compiles a tenant's text under the build's rules, for the store and the runtime alike."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from promptweld.core.bundle import Body, Bundle, Fragment, digest_of
from promptweld.core.cuts import Count, edge_counts, precount
from promptweld.core.diagnostics import Diagnostic, Place, TextPlaces, diagnose
from promptweld.core.placeholders import Template, check_placeholders, parse_template, spell
from promptweld.core.suggest import listing
from promptweld.core.template import slots_in, variables_in


class Override(NamedTuple):
    """An active version of one tenant's prompt."""

    key: str  # the fragment's id
    locale: str | None  # None serves every locale
    body: str  # already normalised
    id: str = ""
    number: int = 0
    placeholders: tuple[str, ...] = ()  # those that it had when it was saved


class OverrideSource(Protocol):
    """What the runtime needs of a store."""

    def active(self, tenant: str) -> Sequence[Override]:
        """The same object for as long as nothing changes. Raises `OverrideError` if unknown."""

    def close(self) -> None:
        """Stops watching for changes."""


def default_body(fragment: Fragment, locale: str | None) -> Body:
    """The text that an override replaces: the body of the fragment's own file."""
    return next(body for body in fragment.bodies_for(locale) if body.facts.get("own"))


def allowed_placeholders(fragment: Fragment, locale: str | None) -> list[str]:
    parts = default_body(fragment, locale).parts
    return list(dict.fromkeys([*variables_in(parts), *slots_in(parts)]))


def required_placeholders(bundle: Bundle, fragment: Fragment, locale: str | None) -> list[str]:
    """Those in `require`, and the slots that bring in a fragment of `expect.always`."""
    default = default_body(fragment, locale)
    guarded = [
        slot
        for slot in slots_in(default.parts)
        if any(fill.use in bundle.header["always"] for fill in default.slots[slot])
    ]
    allowed = allowed_placeholders(fragment, locale)
    required = [name for name in (fragment.overridable or {})["require"] if name in allowed]
    return list(dict.fromkeys([*required, *guarded]))


def parse_override(
    bundle: Bundle, override: Override, declared: Collection[str]
) -> tuple[Template, list[Diagnostic]]:
    """`declared` is every variable of the build, so that none of them passes as plain text."""
    key, locale, text = override.key, override.locale, override.body
    fragment = bundle.fragments[key]
    style = (fragment.overridable or {})["placeholders"]
    allowed = allowed_placeholders(fragment, locale)
    template = parse_template(text, style, declared, default_body(fragment, locale).slots)
    choices = listing([spell(name, style) for name in allowed])
    remedy = f"use one of {choices}" if allowed else "remove it, since this prompt has none"
    found = list(check_placeholders(template, text, allowed, key, remedy=remedy))
    places = TextPlaces(key, text)
    for name, start, end in template.placeholders:
        if name not in allowed:
            message = f'"{text[start:end]}" is not one of the placeholders of this prompt'
            found.append(
                diagnose("forbidden-placeholder", message, places.at(start, end - start), remedy)
            )
    used = {occurrence.name for occurrence in (*template.placeholders, *template.unknown)}
    for name in sorted(set(override.placeholders) - used):
        message = f'"{name}" is no longer a placeholder of this prompt'
        found.append(diagnose("forbidden-placeholder", message, Place(key), remedy))
    for name in required_placeholders(bundle, fragment, locale):
        if name not in used:
            message = f'the required placeholder "{spell(name, style)}" is missing'
            found.append(diagnose("missing-placeholder", message, Place(key), "put it back"))
    return template, found


def override_body(
    fragment: Fragment, override: Override, template: Template, locale: str, count: Count
) -> Body:
    """The override as it is served in `locale`, whose own slots it takes where there are any."""
    parts = precount(template.parts, count)
    default = default_body(fragment, locale)
    facts = {
        "version": default.facts["version"],
        "locale": override.locale or locale,
        "variant": None,
        "tokens": count(override.body),
        "digest": digest_of(override.body.encode()),
        "override": override,
    }
    slots = {**default_body(fragment, None).slots, **default.slots} if slots_in(parts) else {}
    return Body(fragment.id, facts, parts, edge_counts(parts, count), slots)
