"""Words a comparison for a terminal, and for a pull-request comment."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from html import escape
from typing import Any

import click

from promptweld.diagnostics.suggest import listing
from promptweld.format.describe import condition_words
from promptweld.printing import markdown
from promptweld.printing.table import counted, format_table
from promptweld.printing.terminal import printable
from promptweld.review import Json
from promptweld.review.diff.unified import marked, with_words_marked

COMMENT_BYTES = 60_000  # GitHub takes 65,536 characters

_HEADER = ("profile", "before", "after", "change", "budget", "cached prefix")
_NUMBERS = range(1, 4)
_COMMENT_ROWS = 300
_OPEN_UP_TO = 3
_BLOCK_CHARACTERS = 10_000
_VALUE_CHARACTERS = 120
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def changes_text(comparison: Json) -> str:
    """With colour codes, which `click.echo` removes where they are not wanted."""
    label = click.style("breaking", fg="red", bold=True)
    breaks = [f"{label}  {printable(found['message'])}" for found in comparison["breaking"]]
    blocks = ["\n".join(breaks)] if breaks else []
    blocks.append(_headline(comparison, printable))
    if comparison["note"]:
        blocks.append(f"note: {printable(comparison['note'])}")
    if comparison["profiles"]:
        rows = [_row(profile, printable) for profile in comparison["profiles"]]
        blocks.append(format_table([_HEADER, *rows], right=_NUMBERS))
    for names, lines in _grouped_changes(comparison):
        title = click.style(printable(", ".join(names) or "settings"), bold=True)
        blocks.append("\n".join([title, *(f"  {printable(line)}" for line in lines)]))
    for title, text in _text_changes(comparison):
        lines = [
            click.style(line, fg=_COLOURS[line[0]]) if line[:1] in _COLOURS else line
            for line in text
        ]
        blocks.append("\n".join([click.style(title, bold=True), *lines]))
    return "\n\n".join(blocks)


def changes_markdown(comparison: Json) -> str:
    blocks = ["### Prompt changes"]
    if breaks := [printable(found["message"]) for found in comparison["breaking"]]:
        listed = markdown.code_block(_shortened("\n".join(breaks)))
        blocks.append(f"**Breaking:** calls that work against the base would raise.\n\n{listed}")
    blocks.append(_headline(comparison, markdown.code))
    if comparison["note"]:
        blocks.append(markdown.code(comparison["note"]))
    if profiles := sorted(comparison["profiles"], key=_urgency):
        rows = [_row(profile, markdown.code) for profile in profiles[:_COMMENT_ROWS]]
        if len(profiles) > len(rows):
            rows.append([f"and {len(profiles) - len(rows):,} more", *[""] * 5])
        table = markdown.table([_HEADER, *rows], right=_NUMBERS)
        blocks.append(
            table if len(rows) <= 20 else _folded(counted(len(profiles), "profile"), table)
        )
    # The texts come first: they are what a reviewer most needs, should the comment run out of room.
    texts = list(_text_changes(comparison))
    for title, lines in texts:
        text = markdown.code_block(_shortened("\n".join(lines)), "diff")
        blocks.append(_folded(title, text, is_open=len(texts) <= _OPEN_UP_TO))
    groups = list(_grouped_changes(comparison))
    for names, lines in groups:
        text = markdown.code_block(_shortened("\n".join(map(printable, lines))))
        blocks.append(_folded(listing(names) or "settings", text, len(groups) <= _OPEN_UP_TO))
    return markdown.within(COMMENT_BYTES, blocks, "`promptweld diff` prints everything.")


def _shortened(text: str) -> str:
    """One long block must not crowd the others out."""
    if len(text) <= _BLOCK_CHARACTERS:
        return text
    return f"{text[:_BLOCK_CHARACTERS]}\n... and {len(text) - _BLOCK_CHARACTERS:,} more characters"


def _folded(title: str, content: str, is_open: bool = False) -> str:
    summary = f"<summary><code>{escape(printable(title))}</code></summary>"
    return f"<details{' open' * is_open}>{summary}\n\n{content}\n\n</details>"


def _urgency(profile: Json) -> tuple[bool, bool, bool]:
    status = profile["status"]
    return status in ("ok", "warn", None), status != "warn", not _invalidated(profile)


def _invalidated(profile: Json) -> bool:
    return bool(profile["cache"] and profile["cache"]["invalidated"])


def _headline(comparison: Json, name: Callable[[str], str]) -> str:
    profiles, base = comparison["profiles"], name(comparison["base"])
    if not comparison["changed"]:
        return f"No prompt changed since {base}."
    total = counted(len(profiles) + len(comparison["unchanged"]), "profile")
    words = [f"Since {base}, {len(profiles):,} of {total} changed"]
    if comparison["fragments"]:
        words[0] += f", with {counted(len(comparison['fragments']), 'fragment')}"
    broken = sum(map(_invalidated, profiles))
    words.append(
        f"The cached prefix of {counted(broken, 'profile')} is invalidated"
        if broken
        else "No cached prefix is invalidated"
    )
    if over := sum(profile["status"] not in ("ok", "warn", None) for profile in profiles):
        words.append(f"{counted(over, 'profile')} {'is' if over == 1 else 'are'} over budget")
    return ". ".join(words) + "."


def _row(profile: Json, name: Callable[[str], str]) -> list[str]:
    tokens, cache = profile["tokens"], profile["cache"]
    if cache is None:
        prefix = "none" if profile["change"] == "changed" else f"profile {profile['change']}"
    elif cache["invalidated"]:
        prefix = f"invalidated: {cache['tokens']:,} of {cache['cached']:,} tokens"
    else:
        prefix = "kept"
    return [
        name(profile["profile"]),
        *("-" if tokens[side] is None else f"{tokens[side]:,}" for side in ("before", "after")),
        f"{tokens['change']:+,}" if tokens["change"] else "0",
        profile["status"] or "-",
        prefix,
    ]


def _grouped_changes(comparison: Json) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
    """Profiles that changed in the same way are listed together. No names: the settings."""
    if comparison["settings"]:
        yield (), list(map(_setting_line, comparison["settings"]))
    groups: dict[tuple[str, ...], list[Json]] = defaultdict(list)
    for profile in comparison["profiles"]:
        groups[tuple(_profile_lines(profile))].append(profile)
    for lines, profiles in groups.items():
        yield [profile["profile"] for profile in profiles], [*lines, *_context_lines(profiles)]


def _context_lines(profiles: Sequence[Json]) -> Iterator[str]:
    contexts: dict[str, list[str]] = defaultdict(list)
    for profile in profiles:
        if profile["differs"]:
            contexts[f"differs  with {profile['differs']['words']}"].append(profile["profile"])
        elif profile["change"] == "changed":
            contexts["same     text in every context"].append(profile["profile"])
    for line, names in contexts.items():
        yield line + f" ({listing(names)})" * (len(contexts) > 1)


def _text_changes(comparison: Json) -> Iterator[tuple[str, Sequence[str]]]:
    """Each fragment's; then whole prompts, where a default may have chosen other text."""
    for fragment in comparison["fragments"]:
        yield _fragment_title(fragment), list(_fragment_lines(fragment))
    has_new_default = any(
        setting["name"].endswith(".default") or setting["name"] == "locales"
        for setting in comparison["settings"]
    )
    prompts: dict[tuple[str, ...], list[Json]] = defaultdict(list)
    for profile in comparison["profiles"]:
        if (differs := profile["differs"]) and (has_new_default or not profile["sections"]):
            diff = _diff_lines(differs["diff"]())
            prompts[tuple(line for line in diff if line[:1] in ("-", "+"))].append(profile)
    for lines, profiles in prompts.items():
        if lines:
            names = listing([profile["profile"] for profile in profiles])
            yield printable(f"the prompt of {names}, with {profiles[0]['differs']['words']}"), lines


def _diff_lines(diff: str) -> Iterator[str]:
    return (printable(line.expandtabs(4)) for line in with_words_marked(diff))


def _profile_lines(profile: Json) -> Iterator[str]:
    if profile["change"] != "changed":
        ids = list(dict.fromkeys(section["id"] for section in profile["sections"]))
        yield f"{profile['change']:<8} the profile, with {listing(ids)}"
        return
    yield from (f"changed  {_setting_line(setting)}" for setting in profile["settings"])
    yield from map(_section_line, profile["sections"])
    if _invalidated(profile):
        cache = profile["cache"]
        first = next(point["after"] for point in cache["breakpoints"] if point["invalidated"])
        causes = f", by {listing(cache['causes'])}" if cache["causes"] else ""
        locales = listing(cache["locales"])
        yield f'cache    the prefix up to "{first}" is invalidated in {locales}{causes}'


def _section_line(section: Json) -> str:
    before, after, changes = section["before"], section["after"], section["changes"]
    place = after or before
    where = [place["layer"] if section["message"] == "system" else section["message"]]
    where += {"index": ["index line"], "slot": [f"in {section['via']}"]}.get(section["as"], [])
    if place["when"] is not True and "condition" not in changes:
        where.append(f"when {condition_words(place['when'])}")
    details = [
        change for change in changes if change not in ("added", "removed", "moved", "condition")
    ]
    if "moved" in changes:
        same_layer = before["layer"] == after["layer"]
        details.append("reordered" if same_layer else f"from the layer {before['layer']}")
    if "condition" in changes:
        details.append(
            f"condition {' -> '.join(condition_words(s['when']) for s in (before, after))}"
        )
    verb = changes[0] if changes[0] in ("added", "removed", "moved") else "changed"
    return (
        f"{verb:<8} {section['id']} ({', '.join(where)}){': ' * bool(details)}{', '.join(details)}"
    )


def _setting_line(setting: Json) -> str:
    before, after = _value(setting["before"]), _value(setting["after"])
    if min(len(before), len(after)) > _VALUE_CHARACTERS:
        before, after = marked(before, after)
    before, after = (
        text[:_VALUE_CHARACTERS] + "..." * (len(text) > _VALUE_CHARACTERS)
        for text in (before, after)
    )
    return f"{setting['name']}: {before} -> {after}"


def _value(value: Any) -> str:
    if value is None:
        return "none"
    if type(value) is int:
        return f"{value:,}"
    return json.dumps(value, ensure_ascii=False)


def _transition(pair: Json) -> str:
    values = dict.fromkeys(value for value in pair.values() if value is not None)
    return " -> ".join(value if isinstance(value, str) else f"{value:,}" for value in values)


def _fragment_title(fragment: Json) -> str:
    reach = counted(len(fragment["profiles"]), "profile")
    return printable(
        f"{fragment['id']} {_transition(fragment['version'])}: {fragment['change']}, in {reach}"
    )


def _fragment_lines(fragment: Json) -> Iterator[str]:
    shown = {f"version ({text['locale']})" for text in fragment["texts"]}
    for setting in fragment["settings"]:
        if setting["name"] not in shown:
            yield printable(_setting_line(setting))
    for text in fragment["texts"]:
        part = text["part"] if text["variant"] is None else f"variant {text['variant']}"
        tokens = _transition(text["tokens"])
        facts = [text["locale"], part, f"version {_transition(text['version'])}"]
        yield printable("# " + ", ".join(facts + [f"{tokens} tokens"] * bool(tokens)))
        if fragment["change"] != "removed":  # the JSON has the text that went
            yield from _diff_lines(text["diff"])
