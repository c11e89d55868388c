"""What changed besides text."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from promptweld.format.describe import condition_words
from promptweld.format.files import Index, Manifest
from promptweld.format.plan import Plan
from promptweld.format.scale import scale_lines
from promptweld.review import Json


def project_changes(old: Index, new: Index) -> list[Json]:
    def settings(index: Index) -> Json:
        return {
            "tokenizer": index["tokenizer"],
            "locales": index["locales"],
            "variables": index["variables"],
            "context": index["axes"],
            "jinja": index.get("jinja"),
        }

    return list(differences(settings(old), settings(new)))


def profile_changes(old: tuple[Plan, Manifest], new: tuple[Plan, Manifest]) -> list[Json]:
    def settings(plan: Plan, manifest: Manifest) -> Json:
        conditions = plan.get("always_when", {})
        return {
            "budget": {**plan["budget"], "scale": "; ".join(scale_lines(plan["budget"])) or None},
            "cache": plan["cache"],
            "placeholders": plan["placeholders"],
            "expect.always": [
                f"{id} when {condition_words(conditions[id])}" if id in conditions else id
                for id in plan["always"]
            ],
            "description": manifest["description"],
        }

    return [
        *differences(settings(*old), settings(*new)),
        *document_changes("output_schema", old[0]["output_schema"], new[0]["output_schema"]),
        *document_changes("meta", old[0].get("meta", "{}"), new[0].get("meta", "{}")),
    ]


def differences(old: Mapping[str, Any], new: Mapping[str, Any], path: str = "") -> Iterator[Json]:
    """Of our own settings, in which a missing key is the same as null."""
    for key in {**new, **old}:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from differences(before, after, f"{path}{key}.")
        elif before != after:
            yield _change(path + key, before, after)


def document_changes(name: str, old: str | None, new: str | None) -> Iterator[Json]:
    """Of a user's JSON, in which 0 is not false, null is a value, and a model sees the order."""
    return _json_changes(name, json.loads(old or "null"), json.loads(new or "null"))


def _json_changes(path: str, old: Any, new: Any) -> Iterator[Json]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        if json.dumps(old) != json.dumps(new):
            yield _change(path, old, new)
        return
    was, now = [key for key in old if key in new], [key for key in new if key in old]
    if was != now:
        yield _change(f"{path} (order)", was, now)
    for key in new | old:
        if key in old and key in new:
            yield from _json_changes(f"{path}.{key}", old[key], new[key])
        elif old.get(key, new.get(key)) is None:
            yield _change(f"{path}.{key} ({'added' if key in new else 'removed'})", None, None)
        else:
            yield _change(f"{path}.{key}", old.get(key), new.get(key))


def _change(name: str, before: Any, after: Any) -> Json:
    return {"name": name, "before": before, "after": after}
