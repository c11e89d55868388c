"""Writes parts as JavaScript statements that add to `text`.

V8 joins a string's pieces when it is first read, so trimming a whole template would copy it once
more. Each statement that may write its end therefore leaves the text so far in `trimmed`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from itertools import groupby
from typing import Any

from promptweld.emit.typescript.parts import (
    Choice,
    Part,
    Repetition,
    Value,
    fold,
    is_visible,
    merged,
    trim_start,
)
from promptweld.emit.typescript.scope import Function
from promptweld.emit.typescript.source import LONGEST_CHAIN, Code, braced, code, joined

_TEXT = Value(code("text"))


class _Ending(Enum):
    """Whether a template's text ends at a place."""

    NEVER = auto()
    MAYBE = auto()
    ALWAYS = auto()


def returning(parts: list[Part], function: Function, is_template: bool) -> list[Code]:
    """The lines that return a whole fragment."""
    if is_template and parts and isinstance(parts[-1], str):
        parts = merged([*parts[:-1], parts[-1].rstrip()])
    fold(parts)
    writer = _Statements(function)
    if is_template and not trim_start(parts):
        lines, result = writer.write(parts, _Ending.NEVER), code("trim(text, true)")
    elif is_template and not is_visible(parts[-1]):
        lines = writer.write(parts, _Ending.ALWAYS)
        result = code("{} ?? trim(text, true)", function.local("trimmed"))
    elif all(map(_is_text, parts)):
        return [*_fetches(parts), code("return {};", _sum(parts))]
    else:
        lines, result = writer.write(parts, _Ending.NEVER), code("text")
    return [code('let text = "";'), *lines, code("return {};", result)]


class _Statements:
    def __init__(self, function: Function) -> None:
        self._function = function

    def write(self, parts: Sequence[Part], ending: _Ending) -> list[Code]:
        last_visible = max((at for at, part in enumerate(parts) if is_visible(part)), default=-1)

        def ending_after(at: int) -> _Ending:
            if at < last_visible or ending is _Ending.NEVER:
                return _Ending.NEVER
            return ending if at == len(parts) - 1 else _Ending.MAYBE

        lines: list[Code] = []
        for is_text, group in groupby(enumerate(parts), key=lambda pair: _is_text(pair[1])):
            run = dict(group)
            if is_text:
                lines += _fetches(run.values())
                lines += self._texts(list(run.values()), ending_after(max(run)))
            else:
                for at, part in run.items():
                    lines += self._statement(part, ending_after(at))
        return lines

    def _texts(self, run: list[Part], ending: _Ending) -> list[Code]:
        """`trimmed` becomes undefined where the end is a value's white space."""
        if ending is _Ending.NEVER:
            return [_added(run)]
        blank, lines = "", []
        if isinstance(last := run[-1], str):
            run, blank = merged([*run[:-1], last.rstrip()]), last[len(last.rstrip()) :]
        trimmed = self._function.local("trimmed")
        if run and isinstance(run[-1], Value):
            held = self._function.local("held")
            lines.append(_added([*run[:-1], Value(code("({} = {})", held, run[-1].text))]))
            lines.append(code("{} = endsVisibly({}) ? text : undefined;", trimmed, held))
        elif run:
            lines.append(code("{} = {}", trimmed, _added(run)))
        return [*lines, _added([blank])] if blank and ending is _Ending.MAYBE else lines

    def _statement(self, part: Any, ending: _Ending) -> list[Code]:
        if isinstance(part, Choice):
            return self._choice(part, ending)
        if isinstance(part, Repetition):
            each = self.write(
                part.block.parts, _Ending.MAYBE if ending is _Ending.ALWAYS else ending
            )
            return [code("{} {}", part.header, braced([*part.block.lines, *each]))]
        return [part] if part.source else []

    def _choice(self, choice: Choice, ending: _Ending) -> list[Code]:
        before, fetches = (
            choice.branches[0].fetches,
            [[], *(b.fetches for b in choice.branches[1:])],
        )
        is_flat = len(fetches) > LONGEST_CHAIN or any(fetches)
        label = self._function.new_name("choice{}") if is_flat else None
        lines: list[Code] = []
        for needed, (_, test, block) in zip(fetches, choice.branches, strict=True):
            body = [*block.lines, *self.write(block.parts, ending)]
            if test:
                body += [code("break {};", label)] if label else []
                lines += [*needed, code("if ({}) {}", test, braced(body))]
            elif body:
                lines.append(braced(body))
        return [*before, code("{}: {}", label, braced(lines)) if label else joined(" else ", lines)]


def _is_text(part: Part) -> bool:
    return isinstance(part, str | Value)


def _fetches(run: Iterable[Part]) -> list[Code]:
    return [line for part in run if isinstance(part, Value) for line in part.fetches]


def _sum(run: Iterable[Part]) -> Code:
    return joined(" + ", [part.text if isinstance(part, Value) else part for part in run] or [""])


def _added(run: Iterable[Part]) -> Code:
    # Not `+=`, which would nest the pieces on the right, where V8 is slower to join them.
    return code("text = {};", _sum([_TEXT, *run]))
