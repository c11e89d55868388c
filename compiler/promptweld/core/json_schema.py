"""JSON Schema validation that never follows a `$ref` out of the schema."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from promptweld.core import limits

if TYPE_CHECKING:
    from jsonschema.protocols import Validator


def validator_for(schema: Any) -> Validator:
    import jsonschema
    from referencing import Registry

    dialect = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    return dialect(schema, registry=Registry())  # a registry with no way to retrieve


def schema_mistake(schema: Any) -> tuple[tuple[str | int, ...], str] | None:
    """The path and the cause of what makes a schema unusable, if anything does."""
    import jsonschema
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if _too_deep(schema, limits.YAML_DEPTH):
        return (), f"it passes the limit of {limits.YAML_DEPTH} levels of nesting"
    if not isinstance(schema.get("$schema", ""), str):
        return ("$schema",), "it must be text"
    try:
        jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator).check_schema(
            schema
        )
    except jsonschema.SchemaError as error:
        return tuple(error.absolute_path), error.message
    dialect = DRAFT202012.detect(schema) if _known_dialect(schema) else DRAFT202012
    root: Resource[Any] = dialect.create_resource(schema)
    for resolver, reference in _references(root, Registry().resolver_with_root(root)):
        seen = set()
        try:
            while reference is not None:
                target = resolver.lookup(reference)
                if id(target.contents) in seen:
                    return (), f'the $ref "{reference}" only leads back to itself'
                seen.add(id(target.contents))
                resolver, reference = target.resolver, _reference(target.contents)
        except Unresolvable:
            return (), f'the $ref "{reference}" is not inside this schema, and nothing is fetched'
    return None


def _known_dialect(schema: Any) -> bool:
    from referencing.jsonschema import specification_with

    return specification_with(schema.get("$schema", ""), None) is not None  # type: ignore[arg-type]


def _reference(contents: Any) -> str | None:
    return contents.get("$ref", contents.get("$dynamicRef")) if isinstance(contents, dict) else None


def _references(resource: Any, resolver: Any) -> Iterator[tuple[Any, str | None]]:
    yield resolver, _reference(resource.contents)
    for inner in resource.subresources():
        yield from _references(inner, resolver.in_subresource(inner))


def _too_deep(value: Any, levels: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels < 0 or any(_too_deep(item, levels - 1) for item in inner)
