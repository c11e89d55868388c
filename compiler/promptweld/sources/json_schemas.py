"""The JSON Schemas that a project brings: its `rules`, and its profiles' output schemas."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from promptweld.core.diagnostics import Diagnostic, Place, Refusal, diagnose
from promptweld.core.json_schema import schema_mistake, validator_for
from promptweld.core.text_checks import check_text
from promptweld.sources.families import Family
from promptweld.sources.fragments import FragmentFile
from promptweld.sources.settings import LoadedSettings
from promptweld.sources.tree import SourceTree
from promptweld.sources.yaml_document import Origin


def check_rules(settings: LoadedSettings, families: Mapping[str, Family]) -> Iterator[Diagnostic]:
    for pattern, written in settings.values.rules.items():
        origin = settings.origin.inner("rules", pattern)
        schema = origin.document.as_json(written, origin.path)
        if mistake := schema_mistake(schema):
            message = f'the rule for "{pattern}" is not valid JSON Schema: {mistake[1]}'
            yield diagnose("invalid-schema", message, origin.place(*mistake[0]), "correct it")
            continue
        validator = validator_for(schema)
        for family in families.values():
            if family.broken or not fnmatchcase(family.id, pattern):
                continue
            for file in family.files.values():
                errors = list(validator.iter_errors(_normalised(family, file)))
                for error in errors:
                    yield diagnose(
                        "rule-violation",
                        f'the rule for "{pattern}" is broken at {error.json_path}: {error.message}',
                        file.origin.place(*error.absolute_path or ["id"]),
                        "change the frontmatter, or the rule",
                        (origin.place(*error.absolute_schema_path), "the rule"),
                    )
                if errors:
                    break  # translations inherit the mistake


def _normalised(family: Family, file: FragmentFile) -> dict[str, Any]:
    """The frontmatter as the compiler understands it, with what a translation inherits."""
    document, source = file.origin.document, family.source
    ours = source.meta.model_dump(
        include={"tags", "overridable", "description"}, exclude_unset=True
    )
    ours |= file.meta.model_dump(exclude_unset=True, exclude={"tags", "overridable"})
    if "overridable" in ours and isinstance(source.origin.document.data["overridable"], str):
        ours["overridable"] = ours["overridable"] is not None
    for arm in ours.get("variants", ()):
        arm["weight"] = family.weights[arm["id"]]
    written = {key: value for key, value in document.data.items() if value is not None}
    normalised: dict[str, Any] = document.as_json(written, ()) | ours | {"locale": file.locale}
    return normalised


def read_output_schema(tree: SourceTree, written: str, origin: Origin) -> dict[str, Any]:
    path = posixpath.normpath(written.replace("\\", "/"))
    if path.startswith(("/", "../")):
        hint = "give a path from the project's root"
        message = f'"{written}" leads outside the project'
        raise Refusal(diagnose("path-escapes", message, origin.place(), hint))
    try:
        text = tree.read_text(path)
    except Refusal as refusal:
        (found,) = refusal.diagnostics
        about_path = found.code in ("missing-file", "path-escapes")
        raise Refusal(found._replace(place=origin.place()) if about_path else found) from None
    if hidden := check_text(text, path):
        raise Refusal(*hidden)
    place = Place(path)
    try:
        schema = json.loads(text, object_pairs_hook=_without_duplicates)
        json.dumps(schema, allow_nan=False, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        place = Place(path, error.lineno, error.colno, 1, text.split("\n")[error.lineno - 1])
        problem = f"not valid JSON: {error.msg}"
    except (ValueError, RecursionError) as error:
        problem = f"not valid JSON: {error}"
    else:
        mistake = schema_mistake(schema) if isinstance(schema, dict) else ((), "not an object")
        if mistake is None:
            checked: dict[str, Any] = schema
            return checked
        where = "/" + "/".join(map(str, mistake[0]))
        problem = f"not valid JSON Schema at {where}: {mistake[1]}"
    raise Refusal(diagnose("invalid-schema", problem, place, "correct the schema"))


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f'the key "{key}" is given twice')
        mapping[key] = value
    return mapping
