"""The definitions of a prompt's tools. `render` only chooses them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from promptweld.runtime.rows import Row


def definitions(rows: Sequence[Row], values: Mapping[str, str]) -> list[dict[str, Any]]:
    found = []
    for row in rows:
        for text in row.sections:
            parts = list(row.texts)
            for name, texts in row.values:
                parts += values[name], *texts
            tool = text.section["tool"]
            parameters = json.loads(tool["parameters"])
            found.append(
                {"name": tool["name"], "description": "".join(parts), "parameters": parameters}
            )
    return found


def fixed_tokens(rows: Sequence[Row]) -> int:
    """What the tools that are sent cost besides their descriptions."""
    return sum(text.section["tool"]["tokens"] for row in rows for text in row.sections)
