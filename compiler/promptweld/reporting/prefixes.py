"""What a cached prefix is made of, in a form that compares across profiles and across builds.

Providers match text, so ids, versions and weights are left out.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from promptweld.core.bundle import Bundle, Section
from promptweld.core.conditions import NEVER, Condition, restrict
from promptweld.core.contexts import ContextSpace
from promptweld.core.placeholders import as_written
from promptweld.core.template import variables_in
from promptweld.core.wording import Wording


def comparable(encoded: Any) -> Hashable:
    """A condition's JSON form, whatever the order of its operands and of the declared values."""
    if isinstance(encoded, dict):
        return frozenset((axis, frozenset(values)) for axis, values in encoded.items())
    if isinstance(encoded, list):
        return encoded[0], frozenset(map(comparable, encoded[1:]))
    return bool(encoded)


def cached_prefixes(
    bundle: Bundle, manifest: dict[str, Any]
) -> Iterator[tuple[dict[str, Any], list[Section]]]:
    """Each breakpoint of the manifest, with the sections that stand before it."""
    for breakpoint in manifest["cache"]["breakpoints"]:
        block = bundle.header["cache"]["after"].index(breakpoint["after"])
        yield breakpoint, [section for section in bundle.messages[0][1] if section.block <= block]


class PrefixReader:
    """Reads one build. Given `other`, it keeps to the contexts that the other build has too."""

    def __init__(self, space: ContextSpace, other: ContextSpace | None = None) -> None:
        self._space = space
        self._unshared = sum(_unshared_bits(space, other)) if other else 0
        self._texts: dict[tuple[str, bool, str], Hashable] = {}
        self._conditions: dict[Condition, Hashable] = {}

    def read(
        self, bundle: Bundle, sections: Sequence[Section], locale: str
    ) -> list[tuple[str, Hashable]]:
        """The id of each section that can stand, with all that decides its text."""
        wording = Wording(bundle, locale)
        return [
            (section.fragment.id, (section.is_index, when, self._text(wording, section)))
            for section in sections
            if (when := self._condition(wording.selected(section)))
        ]

    def _condition(self, when: Condition) -> Hashable:
        if when not in self._conditions:
            shared = restrict(when, self._unshared, self._space.defaults)
            self._conditions[when] = shared != NEVER and comparable(self._space.encode(shared))
        return self._conditions[when]

    def _text(self, wording: Wording, section: Section) -> Hashable:
        key = (section.fragment.id, section.is_index, wording.locale)
        if key not in self._texts:
            declared = wording.bundle.header["variables"]
            self._texts[key] = tuple(
                (
                    self._condition(when),
                    as_written(parts, "\0name\0"),
                    tuple(
                        repr(declared[name][fact])
                        for name in variables_in(parts)
                        for fact in ("default", "list", "item_chars")
                    ),
                )
                for when, parts, _ in wording.texts(section)
                if self._condition(when)
            )
        return self._texts[key]


def _unshared_bits(space: ContextSpace, other: ContextSpace) -> Iterator[int]:
    """Values that no caller of both builds can give. They count as left at their defaults."""
    for axis, declared in space.axes.items():
        if axis in other.axes:
            own = [bit for value, bit in space.bits[axis].items() if value not in other.bits[axis]]
            yield from (bit for bit in own if not bit & space.defaults)
        elif "any_of" in declared or declared["optional"] or declared["default"] is not None:
            yield from space.bits[axis].values()
