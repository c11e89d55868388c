"""What `render --worst` prints, cut into its sections."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from promptweld import details_of
from promptweld.format import SectionText
from promptweld.format.plan import Plan, Section
from promptweld.printing.tools import tool_text
from promptweld.review.worst import Trials, worst_keywords
from promptweld.text.placeholders import spell

Pieces = tuple[str, ...]  # fixed texts, with a value between each two


class Written(NamedTuple):
    section: Section
    pieces: Pieces
    text: SectionText


def worst_sections(prompts: Trials, profile: str) -> list[Written]:
    """Raises what `render` does."""
    keywords = worst_keywords(prompts, profile)
    prompt = prompts.render(profile, **keywords)
    samples = _placeholder_pattern(prompts.release.plan(profile), keywords["variables"])
    details, tools = details_of(prompt), iter(prompt.tools)
    written = []
    for row in details.rows:
        for text in row.sections:
            pieces = _pieces(text, details.values, samples)
            if "tool" in text.section:
                tool = next(tools)
                pieces[-1] += tool_text(tool).removeprefix(tool["description"])
            written.append(Written(text.section, tuple(pieces), text))
    return written


def _pieces(
    text: SectionText, values: Mapping[str, str], samples: re.Pattern[str] | None
) -> list[str]:
    """Without the separator before the section."""
    pieces = [text.texts[0].removeprefix(str(text.nodes[0]))]
    for name, after in zip(text.names, text.texts[1:], strict=True):
        pieces += values[name], after
    if samples is None or "dynamic" not in text.section:
        return pieces
    # A template gives its text whole, so its values are known only by their look.
    return [
        part
        for at, piece in enumerate(pieces)
        for part in ([piece] if at % 2 else samples.split(piece))
    ]


def _placeholder_pattern(plan: Plan, variables: Mapping[str, Any]) -> re.Pattern[str] | None:
    """Matches the samples that stand for values, such as %skills[0].name%."""
    if not variables:
        return None
    before, after = map(re.escape, spell("\0", plan["placeholders"]).split("\0"))
    names = "|".join(map(re.escape, variables))
    return re.compile(rf"({before}(?:{names})(?:\.[\w-]+|\[-?\d+\])*{after})")
