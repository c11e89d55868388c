"""Strict YAML that keeps scalars as text, and knows where each key and value stands."""

from __future__ import annotations

import json
import re
from typing import Any, TypeAlias

import yaml

from promptweld.core import limits
from promptweld.core.diagnostics import Diagnostic, Place, Refusal, diagnose

Path: TypeAlias = tuple[str | int, ...]

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null")
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_LOOKALIKE_COLON = re.compile(r"^[ \t]*(?:- )?[\w-]+ ?(：|:\u00a0|:\u3000)", re.MULTILINE)
_NO_SPACE_AFTER_COLON = re.compile(r"^[\w-]+(:)[^\s/]", re.MULTILINE)
QUOTE_HINT = 'put the value in quotes: key: "value"'


class Document:
    """`data` holds only dicts, lists, text, and None for a key with no value."""

    def __init__(self, text: str, file: str, first_line: int = 1) -> None:
        self.file = file
        self.text = text
        self.first_line = first_line
        self.values: dict[Path, Any] = {}  # the parser's events, for their marks and styles
        self.keys: dict[Path, Any] = {}
        self.duplicates: list[Diagnostic] = []
        self._lines: list[str] = []
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._nodes = 0
        self._deepest = 0
        self.data: Any = None
        try:
            self._parser = _Parser(text)
            self._parse()
        except yaml.YAMLError as error:
            raise Refusal(self._syntax_error(error)) from None
        finally:
            self._parser = None

    def place(self, path: Path = (), key: bool = False) -> Place:
        """Where a value or its key stands; failing that, the nearest one around it."""
        while path and path not in self.values:
            path, key = path[:-1], False
        event = self.values.get(path)
        if path in self.keys and (key or not getattr(event, "value", "")):
            event = self.keys[path]
        return self._place_of(event) if event else self._place_at(0, 0, 1)

    def as_json(self, value: Any, path: Path) -> Any:
        """`value` with JSON's types: a bare true, false, null or number is not text."""
        if isinstance(value, dict):
            return {key: self.as_json(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.as_json(item, (*path, at)) for at, item in enumerate(value)]
        if value and not self.style(path) and _JSON_SCALAR.fullmatch(value):
            return json.loads(value)
        return value

    def style(self, path: Path) -> str:
        """The quote or block indicator of a scalar; empty for a bare one."""
        return getattr(self.values.get(path), "style", None) or ""

    def lookalike_colon(self) -> Diagnostic | None:
        if match := _LOOKALIKE_COLON.search(self.text):
            fullwidth = match[1] == "："
            found = 'a full-width colon "："' if fullwidth else "a colon and an unusual space"
        elif match := _NO_SPACE_AFTER_COLON.search(self.text):
            found = "a colon with no space after it"
        else:
            return None
        line = self.text.count("\n", 0, match.start())
        place = self._place_at(line, match.start(1) - match.start(), 1)
        hint = 'type an ASCII colon and a space: ": "'
        return diagnose("invalid-yaml", f"this key ends in {found}", place, hint)

    def _parse(self) -> None:
        self._parser.get_event()
        while isinstance(self._parser.get_event(), yaml.DocumentStartEvent):
            event = self._parser.get_event()
            if getattr(event, "value", None) != "":
                if self.data is not None:
                    raise self._invalid(event, "a second YAML document starts here", "remove ---")
                self.data = self._node(event, ())
            self._parser.get_event()

    def _node(self, event: Any, path: Path) -> Any:
        self.values[path] = event
        start, outer_depth = self._nodes, self._deepest
        self._deepest = len(path)
        self._nodes += 1
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._invalid(event, f'"*{event.anchor}" is read as an alias', QUOTE_HINT)
            value, nodes, height = self._anchors[str(event.anchor)]
            self._nodes += nodes
            self._deepest += height
            self._check_limits(event)
        else:
            self._check_limits(event)
            if event.tag not in (None, "tag:yaml.org,2002:str"):
                raise self._invalid(event, 'a value that starts with "!" is a tag', QUOTE_HINT)
            value = self._value(event, path)
            if event.anchor:
                self._anchors[event.anchor] = value, self._nodes - start, self._deepest - len(path)
        self._deepest = max(outer_depth, self._deepest)
        return value

    def _value(self, event: Any, path: Path) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            is_null = event.value in _NULLS and not event.style and path in self.keys
            return None if is_null else event.value
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(path)
        items: list[Any] = []
        while not isinstance(item := self._parser.get_event(), yaml.SequenceEndEvent):
            items.append(self._node(item, (*path, len(items))))
        return items

    def _mapping(self, path: Path) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(key := self._parser.get_event(), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._invalid(key, "this is read as a key that is not text", QUOTE_HINT)
            inner = (*path, key.value)
            if key.value in mapping:
                self.duplicates.append(
                    diagnose(
                        "duplicate-key",
                        f'the key "{key.value}" is given twice, on lines '
                        f"{self.place(inner, key=True).line} and {self._place_of(key).line}",
                        self._place_of(key),
                        "keep one of them",
                        (self.place(inner, key=True), "first given here"),
                    )
                )
            self.keys[inner] = key
            mapping[key.value] = self._node(self._parser.get_event(), inner)
        bases = mapping.get("<<")
        bases = bases if isinstance(bases, list) else [bases]
        if all(isinstance(base, dict) for base in bases):
            del mapping["<<"]
            for base in bases:
                mapping = base | mapping
        return mapping

    def _check_limits(self, event: Any) -> None:
        if self._deepest > limits.YAML_DEPTH:
            limit = f"{limits.YAML_DEPTH} levels of nesting"
        elif self._nodes > limits.YAML_NODES:
            limit = f"{limits.YAML_NODES:,} values, with aliases expanded"
        else:
            return
        message = f"this YAML passes the limit of {limit}"
        raise Refusal(diagnose("limit-exceeded", message, self._place_of(event), "simplify it"))

    def _invalid(self, event: Any, message: str, hint: str) -> Refusal:
        return Refusal(diagnose("invalid-yaml", message, self._place_of(event), hint))

    def _syntax_error(self, error: Any) -> Diagnostic:
        if colon := self.lookalike_colon():
            return colon
        if isinstance(error, yaml.reader.ReaderError):
            control = yaml.reader.Reader.NON_PRINTABLE.search(self.text)
            line = self.text.count("\n", 0, control.start() if control else 0)
            message = "not valid YAML: it holds a control character"
            return diagnose("invalid-yaml", message, self._place_at(line, 0, 1), "delete it")
        # An unclosed quote or bracket is noticed late; its start is where to look.
        opened = re.search("quoted scalar|simple key|flow (seq|map)", error.context or "")
        mark = error.context_mark if opened else error.problem_mark
        place = self._place_at(mark.line, mark.column, 1)
        hint = QUOTE_HINT
        if "\t" in place.source[: mark.column + 1]:
            hint = "indent with spaces, not tabs"
        elif "expected ':'" in error.problem or not place.source[: mark.column].strip():
            hint = 'write each line as "key: value", lined up with its neighbours'
        elif opened:
            hint = f"close what opens here, or {QUOTE_HINT}"
        return diagnose("invalid-yaml", f"not valid YAML: {error.problem}", place, hint)

    def _place_of(self, event: Any) -> Place:
        start, end = event.start_mark, event.end_mark
        length = end.column - start.column if end.line == start.line else 1
        return self._place_at(start.line, start.column, max(length, 1))

    def _place_at(self, line: int, column: int, length: int) -> Place:
        self._lines = self._lines or self.text.removesuffix("\n").split("\n")
        line = min(line, len(self._lines) - 1)
        return Place(self.file, self.first_line + line, column + 1, length, self._lines[line])


class Origin:
    """A value's address in its file. Positions are only worked out for a diagnostic."""

    __slots__ = ("document", "path")

    def __init__(self, document: Document, path: Path = ()) -> None:
        self.document = document
        self.path = path

    def inner(self, *path: str | int) -> Origin:
        return Origin(self.document, (*self.path, *path))

    def place(self, *path: str | int) -> Place:
        return self.document.place((*self.path, *path))

    def key_place(self, *path: str | int) -> Place:
        return self.document.place((*self.path, *path), key=True)
