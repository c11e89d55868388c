"""A compiled template as bytes, with what must still hold for a later build to use it."""

from __future__ import annotations

import marshal
from typing import NamedTuple

from promptweld.diagnostics import Place
from promptweld.sources.jinja_text import CompiledTemplate


class StoredTemplate(NamedTuple):
    compiled: CompiledTemplate
    named: set[str]
    constants: set[str]  # that it looked up
    # For each name that it tried to include, and the file of the tag: a digest of what was found.
    lookups: dict[tuple[str, str], bytes]

    def encode(self) -> bytes | None:
        """None if it holds a value that would not come back as the same type."""
        written = {name: tuple(place) for name, place in self.compiled.written.items()}
        compiled = self.compiled._asdict() | {"written": written}
        try:
            return marshal.dumps((compiled, self.named, self.constants, self.lookups))
        except ValueError:
            return None


def decode(data: bytes) -> StoredTemplate:
    compiled, named, constants, lookups = marshal.loads(data)
    compiled["written"] = {name: Place(*place) for name, place in compiled["written"].items()}
    return StoredTemplate(CompiledTemplate(**compiled), named, constants, lookups)
