"""The names and schemas of the fragments that are tools."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from promptweld.diagnostics import Diagnostic, Refusal, diagnose, has_errors
from promptweld.sources.families import Family
from promptweld.sources.fragment_schema import ToolKeys
from promptweld.sources.json_schemas import checked_schema, read_schema
from promptweld.sources.settings import LoadedSettings
from promptweld.sources.tree import SourceTree
from promptweld.sources.yaml_document import Origin
from promptweld.text.json_schema import compact_json
from promptweld.text.names import candidates

NO_PARAMETERS = {"type": "object", "properties": {}}


class ToolDefinition(NamedTuple):
    name: str
    parameters: str  # a JSON Schema, as compact text
    origin: Origin  # of its `tool` key


def load_tools(
    tree: SourceTree, families: Mapping[str, Family], settings: LoadedSettings
) -> tuple[dict[str, ToolDefinition], list[Diagnostic]]:
    """By id. A family whose tool has a mistake is marked as broken."""
    tools, diagnostics = {}, []
    for family in families.values():
        found = list(_check_translations(family)) if len(family.files) > 1 else []
        if keys := family.source.meta.tool:
            origin = family.source.origin.inner("tool")
            try:
                schema = _parameters(tree, keys, origin.inner("parameters"))
                tools[family.id] = ToolDefinition(keys.name, compact_json(schema), origin)
                found += _check_placeholders(tools[family.id], family, settings)
            except Refusal as refusal:
                found += refusal.diagnostics
        family.broken |= has_errors(found)
        diagnostics += found
    return tools, diagnostics


def _parameters(tree: SourceTree, keys: ToolKeys, origin: Origin) -> dict[str, Any]:
    if keys.parameters is None:
        return NO_PARAMETERS
    if isinstance(keys.parameters, str):
        schema = _read_file(tree, keys.parameters, origin)
    else:
        schema = checked_schema(origin.document.as_json(keys.parameters, origin.path), origin.place)
    if schema and schema.get("type") != "object":
        stated = (
            f"its type is {json.dumps(schema['type'])}" if "type" in schema else "it has no type"
        )
        message = f'the parameters of "{keys.name}" must be an object\'s schema, and {stated}'
        hint = 'give it "type": "object" at the top, with each parameter under "properties"'
        raise Refusal(diagnose("invalid-schema", message, origin.place("type"), hint))
    return schema or NO_PARAMETERS


def _read_file(tree: SourceTree, written: str, origin: Origin) -> dict[str, Any]:
    try:
        return read_schema(tree, written, origin)
    except Refusal as refusal:
        # A variant's path starts at the fragment's folder, so people expect this one to as well.
        beside = posixpath.normpath(
            posixpath.join(posixpath.dirname(origin.document.file), written)
        )
        first = refusal.diagnostics[0]
        is_lost = first.code in ("missing-file", "path-escapes")
        if is_lost and not beside.startswith(("/", "../")) and tree.exists(beside):
            hint = f"the path starts at the project's root: write {beside}"
            raise Refusal(first._replace(hint=hint)) from None
        raise


def _check_placeholders(
    tool: ToolDefinition, family: Family, settings: LoadedSettings
) -> Iterator[Diagnostic]:
    """A schema is sent as it is written, so the model would see the placeholder itself."""
    source = family.source
    if source.meta.placeholders == "none":
        return
    style = "{{name}}" if source.is_template else settings.values.placeholders
    for name, start, end, _ in candidates(tool.parameters, style):
        if name in settings.values.variables or name in settings.constants:
            message = f'"{tool.parameters[start:end]}" is not filled in a tool\'s schema'
            hint = "say it in the description, which is this file's body"
            yield diagnose("unknown-placeholder", message, tool.origin.place("parameters"), hint)


def _check_translations(family: Family) -> Iterator[Diagnostic]:
    source, *translations = family.files.values()
    for file in translations:
        if file.meta.tool not in (None, source.meta.tool) and not source.broken:
            yield diagnose(
                "translation-mismatch",
                "`tool` differs from the source's",
                file.origin.place("tool"),
                "remove the key: a translation inherits it",
                (source.origin.place("tool"), "the source"),
            )
