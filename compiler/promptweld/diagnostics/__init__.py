"""A mistake or a warning, as data. Wording it for a terminal or for CI is a separate step."""

from __future__ import annotations

import re
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple

from promptweld.diagnostics.codes import CODES

_LONGEST_QUOTE = 200


class Place(NamedTuple):
    file: str  # relative to the project, with forward slashes
    line: int = 1  # from 1, counted from the top of the file
    column: int = 1  # from 1, in characters
    length: int = 1
    source: str = ""  # the text of that line

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class TextPlaces:
    """Finds the places of ascending offsets in a text, in one pass."""

    def __init__(self, file: str, text: str, first_line: int = 1) -> None:
        self._file = file
        self._text = text
        self._line = first_line
        self._start = 0
        self._source: str | None = None

    def at(self, offset: int, length: int = 1) -> Place:
        text = self._text
        if self._source is None or offset > self._start + len(self._source):
            self._line += text.count("\n", self._start, offset)
            self._start = text.rfind("\n", 0, offset) + 1
            end = text.find("\n", offset)
            self._source = text[self._start : end if end >= 0 else len(text)]
        return Place(self._file, self._line, offset - self._start + 1, length, self._source)


class Diagnostic(NamedTuple):
    severity: str  # "error" or "warning"
    code: str
    message: str
    place: Place
    hint: str
    related: tuple[tuple[Place, str], ...] = ()  # other places, each with a note

    def to_json(self) -> dict[str, Any]:
        return {
            "severity": self.severity,
            "code": self.code,
            "message": self.message,
            "file": self.place.file,
            "line": self.place.line,
            "column": self.place.column,
            "hint": self.hint,
            "related": [
                {"file": place.file, "line": place.line, "column": place.column, "message": note}
                for place, note in self.related
            ],
        }


def diagnose(
    code: str, message: str, place: Place, hint: str, *related: tuple[Place, str]
) -> Diagnostic:
    message, hint = (re.sub(r'"[^"]*"', _shortened, text) for text in (message, hint))
    return Diagnostic(CODES[code].severity, code, message, place, hint, related)


def _shortened(quoted: re.Match[str]) -> str:
    """A user's value stays on one line of a message, and does not flood it."""
    text = quoted[0] if len(quoted[0]) <= _LONGEST_QUOTE else f'{quoted[0][:_LONGEST_QUOTE]}..."'
    return text.replace("\n", "\\n")


class Refusal(Exception):
    """Carries mistakes that end the work on one file or one profile."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(diagnostics[0].message)
        self.diagnostics = diagnostics


_SEVERITY = attrgetter("severity")


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return "error" in map(_SEVERITY, diagnostics)


def in_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """By position, and once each: a mistake in a base is met again by every profile."""
    return sorted(set(diagnostics), key=lambda d: (d.place[:3], d.code, d.message, d.hint))
