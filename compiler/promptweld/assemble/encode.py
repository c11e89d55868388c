"""Writes bundles as JSON. Keys keep their order, which the compiler fixes and schemas rely on."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from promptweld.core.bundle import Body, Bundle, Fragment, Section
from promptweld.core.contexts import ContextSpace
from promptweld.core.template import Counted, Parts, Slot, Variable

_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


def compact_json(document: Any) -> bytes:
    return _compact(document).encode()


def readable_json(document: dict[str, Any], rows: str) -> bytes:
    """A key a line, and a line for each item of `rows`, so that it reads and diffs well."""
    lines = [
        f" {_compact(key)}: {_compact(value)}" for key, value in document.items() if key != rows
    ]
    items = document[rows]
    if isinstance(items, dict):
        inner = ",\n".join(f"  {_compact(key)}: {_compact(item)}" for key, item in items.items())
        lines.append(f' "{rows}": {{\n{inner}\n }}')
    else:
        inner = ",\n".join([f"  {_compact(item)}" for item in items])
        lines.append(f' "{rows}": [\n{inner}\n ]')
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


class BundleEncoder:
    """Encodes each fragment once, however many bundles hold it."""

    def __init__(self, space: ContextSpace) -> None:
        self._space = space
        self._fragments: dict[Fragment, bytes] = {}

    def encode(self, bundle: Bundle) -> bytes:
        messages = [
            {"role": role, "sections": self._sections(sections)}
            for role, sections in bundle.messages
        ]
        head = compact_json({**bundle.header, "messages": messages})[:-1]
        fragments = b",\n".join(map(self._fragment, bundle.fragments.values()))
        return b"".join([head, b',"fragments":{\n', fragments, b"\n}}\n"])

    def _sections(self, sections: Sequence[Section]) -> list[dict[str, Any]]:
        positions = {section: position for position, section in enumerate(sections)}
        return [
            {
                "id": section.fragment.id,
                "as": "index" if section.is_index else "body",
                "layer": section.layer,
                "block": section.block,
                "when": self._space.encode(section.when),
            }
            | ({"members": [positions[m] for m in section.members]} if section.members else {})
            for section in sections
        ]

    def _fragment(self, fragment: Fragment) -> bytes:
        if fragment not in self._fragments:
            document: dict[str, Any] = {
                "locales": {locale: self._text(fragment, locale) for locale in fragment.bodies}
            }
            if fragment.overridable:
                document["overridable"] = fragment.overridable
            self._fragments[fragment] = compact_json({fragment.id: document})[1:-1]
        return self._fragments[fragment]

    def _text(self, fragment: Fragment, locale: str) -> dict[str, Any]:
        bodies = fragment.bodies[locale]
        slots = {
            name: [
                {"when": self._space.encode(fill.when)}
                | ({"use": fill.use} if fill.use else {"parts": _parts(fill.parts)})
                for fill in fills
            ]
            for name, fills in bodies[0].slots.items()
        }
        text: dict[str, Any] = {"slots": slots, "bodies": list(map(_body, bodies))}
        if locale in fragment.index_lines:
            text["index_line"] = _body(fragment.index_lines[locale])
        return text


def _body(body: Body) -> dict[str, Any]:
    return {**body.facts, "parts": _parts(body.parts), "edges": body.edges}


def _parts(parts: Parts) -> list[Any]:
    encoded: list[Any] = []
    for part in parts:
        if isinstance(part, Counted):
            encoded.append({"text": part.text, "tokens": part.tokens})
        elif isinstance(part, Variable | Slot):
            encoded.append({"variable" if isinstance(part, Variable) else "slot": part.name})
        elif part:
            encoded.append(part)
    return encoded
