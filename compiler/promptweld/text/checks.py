"""Checks that hold for every text bound for a model, whether a file or a tenant wrote it."""

import re
import unicodedata

from promptweld import limits
from promptweld.diagnostics import Diagnostic, TextPlaces, diagnose
from promptweld.text.tokens import overlong_whitespace
from promptweld.text.values import without_blank_lines

_MOST_REPORTED = 20
_SUSPECT = re.compile("[\u202a-\u202e\u2066-\u2069\U000e0000-\U000e01ef\ud800-\udfff]+")
# The flags of England, Scotland and Wales are the only emoji spelled with tag characters.
_FLAGS = {
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
}


def normalise_body(text: str) -> tuple[str, int]:
    """The text less its leading blank lines and trailing white space, and the lines dropped."""
    kept = without_blank_lines(text)
    return kept.rstrip(), text.count("\n", 0, len(text) - len(kept))


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def check_text(text: str, file: str, first_line: int = 1) -> list[Diagnostic]:
    found = []
    if (offset := overlong_whitespace(text)) is not None:
        found.append(
            diagnose(
                "limit-exceeded",
                f"a run of white space passes the limit of {limits.WHITESPACE_RUN:,} characters",
                TextPlaces(file, text, first_line).at(offset),
                "remove the padding",
            )
        )
    if text.isascii():
        return found
    places = TextPlaces(file, text, first_line)
    for run in _SUSPECT.finditer(text):
        hidden = run[0]
        # One ideographic variation selector picks a glyph; a row of them carries data.
        if (len(hidden) == 1 and hidden >= "\U000e0100") or (
            text[run.start() - 1 : run.end()] in _FLAGS
        ):
            continue
        name = f"U+{ord(hidden[0]):04X} {unicodedata.name(hidden[0], '')}".rstrip()
        more = f" and {len(hidden) - 1} more" if len(hidden) > 1 else ""
        found.append(
            diagnose(
                "hidden-unicode",
                f"hidden character {name}{more}",
                places.at(run.start(), len(hidden)),
                "delete it: a model reads it, and a reviewer cannot see it",
            )
        )
        if len(found) == _MOST_REPORTED:
            break
    return found
