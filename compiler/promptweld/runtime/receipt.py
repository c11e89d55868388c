"""What a prompt was made from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from promptweld.runtime.passage import Passage

if TYPE_CHECKING:
    from promptweld.core.override_text import Override
    from promptweld.runtime.prompt import Prompt


class RenderedSection(NamedTuple):
    id: str
    version: str
    locale: str
    variant: str | None
    tokens: int  # of its body as written, with placeholders unfilled
    layer: str
    is_index: bool
    via: str | None  # the fragment whose slot it fills


def rendered_sections(messages: Iterable[Iterable[Passage]]) -> tuple[RenderedSection, ...]:
    return tuple(
        RenderedSection(
            body.fragment,
            body.facts["version"],
            body.facts["locale"],
            body.facts["variant"],
            body.facts["tokens"],
            passage.section.layer,
            passage.section.is_index,
            passage.section.fragment.id if position else None,
        )
        for passages in messages
        for passage in passages
        for position, body in enumerate(passage.bodies)
    )


def write_receipt(prompt: Prompt) -> dict[str, Any]:
    sections = []
    variants = {}
    overrides = {}
    for override in prompt._view.skipped if prompt._view else ():
        overrides[override.key] = _override_entry(override, served=False)
    unforced = "default" if prompt.tenant is None else "hashed"
    for body in (b for message in prompt._passages() for p in message for b in p.bodies):
        id, facts = body.fragment, body.facts
        arm = facts["variant"]
        sections.append(
            {"id": id, "version": facts["version"], "locale": facts["locale"], "variant": arm}
        )
        if arm is not None:
            variants[id] = {
                "variant": arm,
                "source": "forced" if id in prompt._forced else unforced,
            }
        if "override" in facts:
            overrides[id] = _override_entry(facts["override"], served=True)
    release = prompt._prompts.release
    return {
        "build": release.digest,
        "bundle": release.index["profiles"][prompt.profile]["digest"],
        "profile": prompt.profile,
        "locale": prompt.locale,
        "tenant": prompt.tenant,
        "sections": sections,
        "variants": variants,
        "overrides": overrides,
    }


def _override_entry(override: Override, served: bool) -> dict[str, Any]:
    return {
        "id": override.id,
        "version": override.number,
        "locale": override.locale,
        "served": served,
    }
