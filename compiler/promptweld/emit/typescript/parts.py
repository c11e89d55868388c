"""A fragment as text, values, choices and loops, before it is written out as statements."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

from promptweld.emit.typescript.source import Code, code
from promptweld.text.values import without_blank_lines

_MOST_COPIED = 2_000  # characters, of one text into the branches of one choice


class Value(NamedTuple):
    text: Code
    fetches: Sequence[Code] = ()


class Block(NamedTuple):
    lines: list[Code]  # they come first, and write no text
    parts: list[Part]


class Branch(NamedTuple):
    fetches: list[Code]
    test: Code | None  # None in the last branch, and only there
    block: Block


class Choice(NamedTuple):
    branches: list[Branch]

    @classmethod
    def only_if(cls, test: Code, block: Block) -> Choice:
        return cls([Branch([], test, block), Branch([], None, Block([], []))])


class Repetition(NamedTuple):
    header: Code
    at: Code  # the item's position
    items: Code
    block: Block


Part: TypeAlias = str | Value | Choice | Repetition | Code  # the last is a statement


def is_visible(part: Part) -> bool:
    return isinstance(part, str) and part != "" and not part.isspace()


def merged(parts: Iterable[Part]) -> list[Part]:
    """With no empty string, and no two side by side."""
    result: list[Part] = []
    for is_fixed, run in groupby(parts, key=lambda part: isinstance(part, str)):
        group: list[Any] = list(run)
        result += filter(None, ["".join(group)]) if is_fixed else group
    return result


def fold(parts: list[Part]) -> None:
    """Moves short texts into the branches beside them, since each piece costs V8 about 15 ns."""
    for at, part in enumerate(parts):  # it grows
        if isinstance(part, Repetition):
            parts[at + 1 : at + 1] = _rotate(part)
            fold(part.block.parts)
        elif isinstance(part, Choice):
            before, after = (_take(parts, n, len(part.branches) - 1) for n in (at - 1, at + 1))
            for _, _, (_, inner) in part.branches:
                inner[:] = merged([before, *inner, after])
                fold(inner)
    parts[:] = merged(parts)


def _rotate(loop: Repetition) -> list[Part]:
    """Moves the text that ends an item to the start of the next. Gives what ends the last."""
    body = loop.block.parts
    if len(body) < 2 or not isinstance(body[0], str) or not isinstance(body[-1], str):
        return []
    first, last = body[0], body[-1]
    if len(first + last) > _MOST_COPIED:
        return []
    body[:] = [Value(code("({} ? {} : {})", loop.at, last + first, first)), *body[1:-1]]
    return [Choice.only_if(code("{}.length", loop.items), Block([], [last]))]


def _take(parts: list[Part], at: int, copies: int) -> str:
    text = parts[at] if 0 <= at < len(parts) else None
    if not isinstance(text, str) or len(text) * copies > _MOST_COPIED:
        return ""
    parts[at] = ""
    return text


def trim_start(parts: list[Part]) -> bool:
    """Drops leading blank lines from fixed text, and tells whether no others can be written."""
    if parts and isinstance(parts[0], Choice):
        results = [trim_start(branch.block.parts) for branch in parts[0].branches]
        return all(results)
    if parts and isinstance(parts[0], str) and is_visible(parts[0]):
        parts[0] = without_blank_lines(parts[0])
        return True
    return False
