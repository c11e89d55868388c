"""The values of `--var`, which are text unless a list or a template needs more."""

from __future__ import annotations

import json
from typing import Any

from promptweld.cli.files import reading
from promptweld.errors import SetupError
from promptweld.format.expressions import walk
from promptweld.format.walk import descendants, expressions_of
from promptweld.runtime import Release


def read_variables(pairs: list[tuple[str, str]], release: Release, profile: str) -> dict[str, Any]:
    """A name that ends in a colon was written NAME:=JSON."""
    declared = release.index["variables"]
    values: dict[str, Any] = {}
    texts: dict[str, str] = {}
    for name, text in pairs:
        if text.startswith("@@"):
            text = text[1:]
        elif text.startswith("@"):
            with reading(text[1:], "@@ is a literal @") as file:
                text = file.read().removesuffix("\n")
        if name.endswith(":"):
            texts.pop(name[:-1], None)
            values[name[:-1]] = _json_of(name[:-1], text)
        elif name in declared and declared[name]["list"]:
            earlier = values.get(name)
            values[name] = (earlier if isinstance(earlier, list) else []) + _items(text)
        else:
            values[name] = texts[name] = text
    if texts and profile in release.profiles:
        values |= _as_templates_need(texts, release, profile)
    return values


def _as_templates_need(texts: dict[str, str], release: Release, profile: str) -> dict[str, Any]:
    """JSON is read as JSON, except for a variable that is written as text, such as a document."""
    plan = release.plan(profile)
    read = {
        part["name"]
        for fragment in plan["fragments"].values()
        if "template" in fragment
        for node in descendants(fragment["nodes"])
        if not isinstance(node, str)
        for expression in expressions_of(node)
        for part in walk(expression)
        if part["op"] == "variable"
    }
    if read.isdisjoint(texts):
        return {}
    from promptweld.emit.shapes import Anything, Sized, Text, options_of
    from promptweld.emit.signatures import variables_of
    from promptweld.format.contexts import ContextSpace

    values = {}
    for field in variables_of(plan, ContextSpace(release.index)):
        name, shapes = field.name, options_of(field.shape)
        if name not in read or name not in texts or any(isinstance(s, Text) for s in shapes):
            continue
        try:
            values[name] = _json_of(name, texts[name])
        except SetupError:
            if not any(isinstance(shape, Anything | Sized) for shape in shapes):
                raise
    return values


def _json_of(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SetupError(f'the value of "{name}" must be JSON: {error}') from None


def _items(text: str) -> list[Any]:
    try:
        items = json.loads(text)
    except (ValueError, RecursionError):
        items = None
    return items if isinstance(items, list) else text.split("\n") if text else []
