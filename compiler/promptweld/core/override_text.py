"""Compiles a tenant's text under the build's rules, for the store and the runtime alike."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Protocol

from promptweld.core.bundle import Body, Fill, Fragment, digest_of
from promptweld.core.conditions import Condition
from promptweld.core.cuts import Count, edge_counts, precount
from promptweld.core.diagnostics import Diagnostic, Place, TextPlaces, diagnose, has_errors
from promptweld.core.placeholders import Template, check_placeholders, parse_template, spell
from promptweld.core.suggest import listing
from promptweld.core.template import has_fixed_text, is_blank, slots_in, variables_in

_MOST_REPORTED = 50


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


def required_placeholders(
    fragment: Fragment, locale: str | None, always: Collection[str]
) -> list[str]:
    """Those in `require`, and the slots that bring in a fragment of `expect.always`."""
    allowed = allowed_placeholders(fragment, locale)
    required = [name for name in (fragment.overridable or {})["require"] if name in allowed]
    return list(dict.fromkeys([*required, *_guarded_slots(fragment, locale, always)]))


def parse_override(
    fragment: Fragment,
    override: Override,
    declared: Collection[str],
    always: Collection[str],
    locales: Collection[str],
) -> tuple[Template, list[Diagnostic]]:
    """Checks an override that is to be served in `locales`.

    `declared` is every variable of the build, so that none of them passes as plain text.
    """
    key, locale, text = override.key, override.locale, override.body
    style = (fragment.overridable or {})["placeholders"]
    allowed = allowed_placeholders(fragment, locale)
    template = parse_template(text, style, declared, default_body(fragment, locale).slots)
    choices = listing([spell(name, style) for name in allowed])
    remedy = f"use one of {choices}" if allowed else "remove it, since this prompt has none"
    found = list(check_placeholders(template, text, allowed, key, remedy=remedy))
    places = TextPlaces(key, text)
    forbidden = [use for use in template.placeholders if use.name not in allowed]
    for _, start, end in forbidden[:_MOST_REPORTED]:
        message = f'"{text[start:end]}" is not one of the placeholders of this prompt'
        found.append(
            diagnose("forbidden-placeholder", message, places.at(start, end - start), remedy)
        )
    used = {occurrence.name for occurrence in template.placeholders}
    for name in sorted(set(override.placeholders) - used - {o.name for o in template.unknown}):
        message = f'"{name}" is no longer a placeholder of this prompt'
        found.append(diagnose("forbidden-placeholder", message, Place(key), remedy))
    for name in required_placeholders(fragment, locale, always):
        if name not in used:
            message = f'the required placeholder "{spell(name, style)}" is missing'
            found.append(diagnose("missing-placeholder", message, Place(key), "put it back"))
    if is_blank(template.parts):
        hint = "write some text, or return to the default"
        found.append(diagnose("empty-body", "the text is blank", Place(key), hint))
    elif key in always and not has_fixed_text(template.parts):
        message = "this prompt must always be sent, and placeholders alone can come out blank"
        found.append(diagnose("empty-body", message, Place(key), "add some words"))
    if locale is None and not has_errors(found):
        found += _check_translations(fragment, override, template, always, locales)
    return template, found


def override_body(
    fragment: Fragment, override: Override, template: Template, locale: str, count: Count
) -> Body:
    """The override as it is served in `locale`."""
    parts = precount(template.parts, count)
    facts = {
        "version": default_body(fragment, locale).facts["version"],
        "locale": override.locale or locale,
        "variant": None,
        "tokens": count(override.body),
        "digest": digest_of(override.body.encode()),
        "override": override,
    }
    slots = _served_slots(fragment, override, template, locale)
    return Body(fragment.id, facts, parts, edge_counts(parts, count), slots)


def _served_slots(
    fragment: Fragment, override: Override, template: Template, locale: str
) -> dict[str, Sequence[Fill]]:
    """A translation's slot stands in for the source's only if it brings in the same fragments."""
    written = default_body(fragment, override.locale).slots
    translated = default_body(fragment, locale).slots
    return {
        name: translated[name]
        if name in translated and _brought_in(translated[name]) == _brought_in(written[name])
        else written[name]
        for name in slots_in(template.parts)
    }


def _brought_in(fills: Sequence[Fill]) -> list[tuple[Condition, str | None]]:
    """The entries that decide which fragment a slot brings in."""
    last = max((at for at, fill in enumerate(fills, 1) if fill.use), default=0)
    return [(fill.when, fill.use) for fill in fills[:last]]


def _guarded_slots(fragment: Fragment, locale: str | None, always: Collection[str]) -> list[str]:
    default = default_body(fragment, locale)
    return [
        slot
        for slot in dict.fromkeys(slots_in(default.parts))
        if any(fill.use in always for fill in default.slots[slot])
    ]


def _check_translations(
    fragment: Fragment,
    override: Override,
    template: Template,
    always: Collection[str],
    locales: Collection[str],
) -> Iterator[Diagnostic]:
    """One text for every locale also replaces translations, which may have guarded slots."""
    for locale in locales:
        kept = list(map(_brought_in, _served_slots(fragment, override, template, locale).values()))
        for slot in _guarded_slots(fragment, locale, always):
            if _brought_in(default_body(fragment, locale).slots[slot]) not in kept:
                yield diagnose(
                    "missing-placeholder",
                    f'in {locale} this prompt must keep "{slot}", '
                    "which a text for every locale cannot hold",
                    Place(override.key),
                    "save a version for each locale",
                )
