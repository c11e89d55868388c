"""Parses a template with Jinja2's own parser, keeping the column of every node."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.lexer import Lexer, TokenStream
from jinja2.parser import Parser

from promptweld import limits
from promptweld.diagnostics import Place, Refusal, diagnose
from promptweld.sources.jinja.advice import for_syntax_error
from promptweld.sources.jinja_text import PlacedText

_WORD = re.compile(r"""\w+|\{[{%#]|[%}#]\}|"[^"\n]{0,200}"|'[^'\n]{0,200}'""")
_END_TAG = re.compile(r"end(?!raw)\w+")
_BLOCK_TAGS = {"if", "for", "macro", "call", "filter", "block", "with", "autoescape"}


class Options(NamedTuple):
    trim_blocks: bool = False
    lstrip_blocks: bool = False


class _Lexer(Lexer):
    """Jinja's, less two passes over each character of the text: half the time to parse prose."""

    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        self.environment = environment
        # Jinja tries for a tag at every character. One can only start at a brace.
        rule = self.rules["root"][0]
        skipping = rule.pattern.pattern.replace("(.*?)", r"([^{]*+(?:\{[^{]*+)*?)", 1)
        self.rules["root"][0] = rule._replace(pattern=re.compile(skipping, rule.pattern.flags))

    def _normalize_newlines(self, value: str) -> str:
        return value  # they are LF already


class ParsedTemplate:
    """Each node's `lineno` is its offset in the text, since Jinja's nodes have no column.

    Raises `Refusal` unless `text`, which has LF line ends, is valid Jinja.
    """

    def __init__(self, text: str, file: str, first_line: int, options: Options) -> None:
        self.file = file
        self._text = text
        self._first_line = first_line
        self._lines = text.split("\n")
        self._line_starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._offset = 0  # of the token that was read last
        self._open_tags: list[int] = []
        self.root, self._statements = self._parse(_lexer(options))
        self.has_assignments = any(
            isinstance(node, nodes.Assign | nodes.AssignBlock) for node in self._statements
        )

    def place(self, offset: int) -> Place:
        row = bisect_right(self._line_starts, offset) - 1
        word = _WORD.match(self._text, offset)
        column = offset - self._line_starts[row] + 1
        length = len(word[0]) if word else 1
        return Place(self.file, self._first_line + row, column, length, self._lines[row])

    def included_names(self) -> list[PlacedText]:
        """Those that are written out in `include` tags."""
        names = [tag.template for tag in self._statements if isinstance(tag, nodes.Include)]
        written = [name for name in names if isinstance(name, nodes.Const)]
        return [PlacedText(str(name.value), self.place(name.lineno)) for name in written]

    def _parse(self, lexer: _Lexer) -> tuple[nodes.Template, list[nodes.Stmt]]:
        try:
            parser = Parser(lexer.environment, "")
            tokens = lexer.wrap(self._tokens(lexer))
            parser.stream = TokenStream(tokens, None, None)
            root = parser.parse()
            statements = _statements_in(root)
        except TemplateSyntaxError as error:
            raise self._syntax_error(error.message or "", error.lineno) from None
        except ValueError:  # Python reads no integer of thousands of digits
            raise self._syntax_error("this number is too long", self._offset) from None
        except RecursionError:
            message = f"this template passes the limit of {limits.TEMPLATE_DEPTH} levels of nesting"
            place = self.place(self._offset)
            raise Refusal(diagnose("limit-exceeded", message, place, "flatten it")) from None
        for wrapper in statements:
            if isinstance(wrapper, nodes.Scope):  # around `autoescape`, and with no place
                wrapper.lineno = wrapper.body[0].lineno
        return root, statements

    def _tokens(self, lexer: Lexer) -> Iterator[tuple[int, str, str]]:
        end = 0
        tag_start: int | None = None
        try:
            for _, kind, written in lexer.tokeniter(self._text, None):
                self._offset = self._text.index(written, end)  # `-` skips white space
                end = self._offset + len(written)
                if kind == "block_begin":
                    tag_start = self._offset
                elif tag_start is not None and kind != "whitespace":
                    self._track_tag(written, tag_start)
                    tag_start = None
                yield self._offset, kind, written
        except TemplateSyntaxError as error:
            is_unclosed = "Missing end" in (error.message or "")
            message = re.sub(r" at \d+$", "", error.message or "")
            raise self._syntax_error(message, self._offset if is_unclosed else end) from None

    def _track_tag(self, name: str, start: int) -> None:
        if name in _BLOCK_TAGS:
            self._open_tags.append(start)
        elif name != "endset" and _END_TAG.fullmatch(name) and self._open_tags:
            self._open_tags.pop()

    def _syntax_error(self, message: str, offset: int) -> Refusal:
        if message.startswith("Unexpected end of template") and self._open_tags:
            offset = self._open_tags[-1]
        place = self.place(min(offset, len(self._text)))
        stated = f"this is not valid Jinja: {message[:1].lower()}{message[1:].rstrip('.')}"
        return Refusal(diagnose("unsupported-template", stated, place, for_syntax_error(message)))


@cache
def _lexer(options: Options) -> _Lexer:
    return _Lexer(Environment(trim_blocks=options.trim_blocks, lstrip_blocks=options.lstrip_blocks))


def _statements_in(node: nodes.Node, depth: int = 0) -> list[nodes.Stmt]:
    """All of them, in order. Raises `RecursionError` if any node is nested too deeply."""
    if depth > limits.TEMPLATE_DEPTH:
        raise RecursionError
    found = [node] if isinstance(node, nodes.Stmt) else []
    for child in node.iter_child_nodes():
        # A long `a or b or c` is nested only in Jinja's tree.
        is_chain = isinstance(node, (nodes.And, nodes.Or)) and type(child) is type(node)
        found += _statements_in(child, depth + (not is_chain))
    return found
