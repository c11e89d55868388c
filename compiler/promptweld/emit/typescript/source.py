"""Builds JavaScript that the sources' text can enter only as escaped constants.

`code` makes source from a string literal of this package. What fills it is either other `Code`, or
data, which is written as a literal.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import LiteralString

LONGEST_CHAIN = 20  # of `else if` or `? :`, which JavaScript's parsers read by recursion
# TypeScript and JavaScript find these on every object.
INHERITED = frozenset(
    [
        *("constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable"),
        *("toLocaleString", "toString", "valueOf"),
    ]
)
# Controls, line separators, direction marks, surrogates, and what would end an HTML script.
_UNSAFE = re.compile(
    "[<\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"
    "(?:(?<!<)|(?=!--|(?i:/script)))"
)
_PLAIN_NAME = re.compile("[A-Za-z][A-Za-z0-9_]*")
_as_json = json.JSONEncoder(ensure_ascii=False).encode


class Code:
    """An expression, or statements. Only this module makes one."""

    __slots__ = ("source",)

    def __init__(self, source: str) -> None:
        self.source = source


def literal(value: object) -> str:
    """A key of a dict must not come from the sources, since `__proto__` is not an ordinary one."""
    if isinstance(value, Code):
        return value.source
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        members = [f"{property_name(key)}: {literal(inner)}" for key, inner in value.items()]
        return f"{{ {', '.join(members)} }}"
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", _as_json(value))


def property_name(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else literal(name)


def code(pattern: LiteralString, *parts: object) -> Code:
    """Fills each `{}`."""
    return Code(pattern.format(*map(literal, parts)))


def joined(separator: LiteralString, parts: Iterable[object]) -> Code:
    return Code(separator.join(map(literal, parts)))


def indented(lines: Iterable[Code]) -> Code:
    """To go between brackets. No literal holds a line break, so none is changed."""
    return Code("".join(f"\n{line.source}" for line in lines).replace("\n", "\n  ") + "\n")


def braced(lines: Iterable[Code]) -> Code:
    return code("{{{}}}", indented(lines))


def present(**fields: object) -> dict[str, object]:
    return {key: value for key, value in fields.items() if value is not None}
