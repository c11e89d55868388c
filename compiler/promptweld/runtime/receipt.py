"""What a prompt was made from."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple

from promptweld.format import LOCALE

if TYPE_CHECKING:
    from promptweld.format import SectionText
    from promptweld.format.override import Override
    from promptweld.runtime import Profile
    from promptweld.runtime.rows import Row
    from promptweld.runtime.tenants import TenantView

_WORDING_DIGITS = 16


class RenderedSection(NamedTuple):
    id: str
    version: str
    locale: str
    variant: str | None
    tokens: int  # of its body as written, with placeholders unfilled
    layer: str
    is_index: bool
    via: str | None  # the fragment whose slot or include brought it in


class _RowReceipt(NamedTuple):
    """What one row adds to a receipt. Callers only ever get copies of its dicts."""

    sections: Sequence[RenderedSection]
    entries: Sequence[dict[str, Any]]
    with_arms: Sequence[RenderedSection]
    wording: str  # its lines of the text that `wording` is the digest of


def _wording_lines(text: SectionText) -> str:
    """Sorted and without repeats, so that no runtime has to find them in a particular order."""
    chosen = {f"branch {label}\n" for label in text.labels}
    for body, _ in text.bodies:
        chosen.add(
            f"text {body['id']} {body['version']} {body['locale']} {body['variant'] or ''}\n"
        )
    return f"{text.section['kind']} {text.section['id']}\n" + "".join(sorted(chosen))


def _row_receipt(row: Row) -> _RowReceipt:
    sections: list[RenderedSection] = []
    for text in row.sections:
        layer, is_index = text.section["layer"], text.section["kind"] == "index"
        found = [
            RenderedSection(
                *(body["id"], body["version"], body["locale"], body["variant"], body["tokens"]),
                *(layer, is_index, via),
            )
            for body, via in text.bodies
        ]
        sections += dict.fromkeys(found)
    entries = [
        {"id": s.id, "version": s.version, "locale": s.locale, "variant": s.variant}
        for s in sections
    ]
    with_arms = [section for section in sections if section.variant]
    wording = "".join(map(_wording_lines, row.sections))
    row.receipt = receipt = _RowReceipt(sections, entries, with_arms, wording)
    return receipt


def rendered_sections(rows: Sequence[Row]) -> tuple[RenderedSection, ...]:
    sections: list[RenderedSection] = []
    for row in rows:
        sections += (row.receipt or _row_receipt(row)).sections
    return tuple(sections)


def write_receipt(
    profile: Profile,
    rows: Sequence[Row],
    bits: int,
    tenant: str | None,
    view: TenantView | None,
    forced: Collection[str],
) -> dict[str, Any]:
    locale = profile.space.value(LOCALE, bits)
    entries: list[dict[str, Any]] = []
    variants = {}
    wording = ""
    unforced = "default" if tenant is None else "hashed"
    for row in rows:
        receipt = row.receipt or _row_receipt(row)
        entries += receipt.entries
        wording += receipt.wording
        for section in receipt.with_arms:
            source = "forced" if section.id in forced else unforced
            variants[section.id] = {"variant": section.variant, "source": source}
    overrides = {}
    if view and view.active:
        overrides = {skipped.key: _override_entry(skipped, False) for skipped in view.skipped}
        for section in rendered_sections(rows):
            if not section.is_index and (override := view.override(section.id, locale)):
                overrides[override.key] = _override_entry(override, True)
        for key, entry in sorted(overrides.items()):
            if entry["served"]:
                wording += f"override {key} {entry['id']} {entry['version']}\n"
    return {
        "build": profile.release.digest,
        "bundle": profile.release.index["profiles"][profile.name]["digest"],
        "profile": profile.name,
        "locale": locale,
        "tenant": tenant,
        "sections": list(map(dict.copy, entries)),
        "variants": variants,
        "overrides": overrides,
        "context": _context(profile, bits),
        "wording": sha256(wording.encode()).hexdigest()[:_WORDING_DIGITS],
    }


def _context(profile: Profile, bits: int) -> dict[str, str | list[str]]:
    """As `render` takes it. A `one_of` axis that has no value is left out."""
    space = profile.space
    context: dict[str, str | list[str]] = {}
    for axis in profile.plan["axes"]:
        if axis not in space.exclusive:
            context[axis] = [value for value, bit in space.bits[axis].items() if bits & bit]
        elif not bits & space.no_value.get(axis, 0):
            context[axis] = space.value(axis, bits)
    return context


def _override_entry(override: Override, served: bool) -> dict[str, Any]:
    return {
        "id": override.id,
        "version": override.number,
        "locale": override.locale,
        "served": served,
    }
