"""Lines of generated code that run one after another.

They append pieces of text to `out`, and set a bit in `marks` for each branch and fragment that they
write. They keep `surplus` such that, for ASCII values, the text's length plus it bounds the tokens.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from promptweld.runtime.source import Code, Program, code, joined
from promptweld.runtime.templates.pieces import Fixed
from promptweld.text.values import without_blank_lines

if TYPE_CHECKING:
    from promptweld.format.plan import Text

_LONGEST_RUN = 30  # pieces that are appended at once; Python builds a longer tuple from a list


class Block:
    """It gathers neighbouring texts into one piece, and neighbouring pieces into one append."""

    def __init__(self, program: Program) -> None:
        self.marks = 0
        self._program = program
        self._lines: list[Code] = []
        self._texts: list[str | Text] = []
        self._pieces: list[Code] = []
        self._surplus = 0

    @property
    def line_count(self) -> int:
        return len(self._lines)

    def add_text(self, text: str | Text) -> None:
        if isinstance(text, str) and self._texts and isinstance(last := self._texts[-1], str):
            self._texts[-1] = last + text
        else:
            self._texts.append(text)

    def add_piece(self, piece: Code, fetches: Iterable[Code] = ()) -> None:
        self._end_text()
        if len(self._pieces) >= _LONGEST_RUN - 1:
            self._end_run()
        self._lines += fetches
        self._pieces.append(piece)

    def add_lines(self, lines: Iterable[Code]) -> None:
        self._end_text()
        self._end_run()
        self._lines += lines

    def finish(self) -> list[Code]:
        self.add_lines([])
        if self._surplus:
            self._lines.append(code("surplus += {}", self._program.constant(self._surplus)))
        if self.marks:
            self._lines.append(code("marks |= {}", self._program.constant(self.marks)))
        return self._lines

    def _end_text(self) -> None:
        if piece := Fixed.of(self._texts):
            self._surplus += piece.bound - len(piece)
            self._pieces.append(self._program.constant(piece))
        self._texts = []

    def _end_run(self) -> None:
        if len(self._pieces) == 1:
            self._lines.append(code("out.append({})", *self._pieces))
        elif self._pieces:
            self._lines.append(code("out += {}", joined(", ", self._pieces)))
        self._pieces = []


class WholeText(Block):
    """A template's outermost block, which also joins the text, trims it and returns it.

    An end that is fixed text is trimmed now, which saves each render a copy.
    """

    _has_out = False
    _starts_visibly: bool | None = None  # None until the first text has ended

    def finish(self) -> list[Code]:
        if self._texts and isinstance(last := self._texts[-1], str):
            self._texts[-1] = last.rstrip()
        ends_visibly = any(self._texts)
        self.add_lines([])
        surplus, marks = self._program.constant(self._surplus), self._program.constant(self.marks)
        lines = [
            code("surplus = {}; marks = {}", surplus, marks),
            *self._lines,
            code("text = ''.join(out)"),
            code("bound = len(text) + surplus"),
            code("if not text.isascii(): bound += extra_bytes(out)"),
        ]
        if not ends_visibly:
            lines.append(code("text = text.rstrip()"))
        if not self._starts_visibly:
            lines.append(code("if text and text[0].isspace(): text = without_blank_lines(text)"))
        return [*lines, code("return text, bound, marks, out")]

    def _end_text(self) -> None:
        if self._starts_visibly is None:
            if self._texts and isinstance(first := self._texts[0], str):
                self._texts[0] = without_blank_lines(first)
            self._starts_visibly = Fixed.of(self._texts).strip() != ""
        super()._end_text()

    def _end_run(self) -> None:
        if not self._has_out:
            self._lines.append(code("out = [{}]", joined(", ", self._pieces)))
            self._pieces, self._has_out = [], True
        super()._end_run()
