"""Proves that a prompt names only the tools that are sent with it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from promptweld.assemble.catalog import Catalog
from promptweld.assemble.checks.expectations import witness_words
from promptweld.diagnostics import Diagnostic, Place, TextPlaces, diagnose
from promptweld.format.conditions import ALWAYS, NEVER, Condition, all_of, any_of, negate
from promptweld.format.plan import Section
from promptweld.format.walk import sections_of
from promptweld.prove.reach import Reach, Reached

# A code span that is a name or a call: `grep`, `grep(pattern)`. But `grep -r` is a shell command.
_MENTION = re.compile(r"` ?([\w-]{1,64})(?= ?`|\()")
_UNFINISHED = re.compile(r"` ?([\w-]{0,64}) ?\Z")
_VALUE = "\0"  # in place of a run-time value, which no name continues through


class _Text(NamedTuple):
    when: Condition
    text: str
    holders: tuple[str, ...]  # the fragments that it is written in


class MentionCheck:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._names = {tool.name for tool in catalog.sources.tools.values()}
        self._named_in: dict[str, list[str]] = {}  # by text, since profiles share most of theirs
        self._starts = {name[:end] for name in self._names for end in range(len(name) + 1)}

    def check(self, reaches: Sequence[Reach]) -> list[Diagnostic]:
        found: dict[tuple[str, str], Diagnostic] = {}
        for reach in reaches if "tools" in reaches[0].plan else ():
            sent: dict[str, Condition] = dict.fromkeys(self._names, NEVER)
            for section in reach.plan["tools"]:
                name = section["tool"]["name"]
                sent[name] = any_of(sent[name], reach.included(section))
            for section in sections_of(reach.plan):
                for when, name, holders in self._in_section(section, reach):
                    key = holders[-1], name
                    if key in found or self._is_allowed(name, (section["id"], *holders)):
                        continue
                    missing = all_of(reach.included(section), when, negate(sent[name]))
                    if where := witness_words(reach, missing):
                        found[key] = self._warning(reach, holders[-1], name, where)
        return list(found.values())

    def _in_section(self, section: Section, reach: Reach) -> Iterator[_Text]:
        """Each tool's name that the section can hold."""
        yield from self._mentions(_texts(reach.outline(section)))
        if section["kind"] == "index":  # its body is read in the same conversation
            yield from self._mentions(_texts(reach.outline(section | {"kind": "body"})))
        if "tool" in section:
            yield from self._mentions(
                [_Text(ALWAYS, section["tool"]["parameters"], (section["id"],))]
            )

    def _mentions(self, texts: Iterable[_Text]) -> Iterator[_Text]:
        """A span may be put together from several texts, as when a slot chooses the name."""
        unfinished: dict[tuple[str, tuple[str, ...]], Condition] = {}
        for when, text, holders in texts:
            joined = [_Text(when, text, holders)]
            for (start, before), earlier in unfinished.items():
                joined.append(
                    _Text(all_of(earlier, when), start + text, _distinct(before + holders))
                )
            # Where this text is not written, the next one continues the span.
            unfinished = {
                key: skipped
                for key, earlier in unfinished.items()
                if earlier != when and (skipped := all_of(earlier, negate(when))) != NEVER
            }
            for position, candidate in enumerate(joined):
                if candidate.when == NEVER or "`" not in candidate.text:
                    continue
                if position:  # only the span that was begun earlier is new
                    mention = _MENTION.match(candidate.text)
                    named = [mention[1]] if mention and mention[1] in self._names else []
                else:
                    named = self._tools_named(candidate.text)
                yield from (candidate._replace(text=name) for name in named)
                last_span = 0 if position else candidate.text.rfind("`")
                end = _UNFINISHED.match(candidate.text, last_span)
                if end and end[1] in self._starts:
                    key = end[0], candidate.holders
                    unfinished[key] = any_of(unfinished.get(key, NEVER), candidate.when)

    def _tools_named(self, text: str) -> list[str]:
        if text not in self._named_in:
            self._named_in[text] = [name for name in _MENTION.findall(text) if name in self._names]
        return self._named_in[text]

    def _is_allowed(self, name: str, ids: Collection[str]) -> bool:
        files = (file for id in ids for file in self._catalog.families[id].files.values())
        return any(name in file.meta.mentions for file in files)

    def _warning(self, reach: Reach, holder: str, name: str, where: str) -> Diagnostic:
        return diagnose(
            "missing-tool",
            f'"{holder}" names the tool "{name}", which profile "{reach.plan["profile"]}" '
            f"does not send with {where}",
            self._place_of(name, holder, reach.locale),
            f"put the text under the tool's condition, or add `mentions: [{name}]` to allow it",
        )

    def _place_of(self, name: str, holder: str, locale: str) -> Place:
        family = self._catalog.families[holder]
        file = family.files.get(locale, family.source)
        for body in (arm.body for arm in file.arms):
            for mention in _MENTION.finditer(body.text):
                if mention[1] == name:
                    places = TextPlaces(body.place.file, body.text, body.place.line)
                    return places.at(mention.start(1), len(name))
        for fill in (fill for fills in file.slots.values() for fill in fills):
            if fill.text and name in fill.text.text:
                return fill.text.place
        return file.origin.place("id")


def _texts(outline: Iterable[Reached]) -> Iterator[_Text]:
    for found in outline:
        node, holders = found.node, (found.body["id"],) if found.body else ()
        if isinstance(node, str):
            yield _Text(found.when, node, holders)
        elif node["op"] == "text":
            yield _Text(found.when, node["text"], holders)
        elif node["op"] in ("variable", "print"):
            yield _Text(found.when, _VALUE, holders)


def _distinct(ids: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(ids))
