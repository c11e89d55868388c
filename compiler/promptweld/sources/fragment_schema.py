"""The keys of a fragment's frontmatter."""

from __future__ import annotations

import re
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    field_validator,
    model_validator,
)

from promptweld import limits
from promptweld.sources.fields import (
    Id,
    Model,
    Name,
    Number,
    Tags,
    Text,
    Version,
    Words,
    as_list,
    at_most,
    empty,
    mistake,
    or_text,
)


class AllOf(Model):
    all: Words = empty(list, "Holds if the axis has every one of these values.")


@cache
def _words() -> TypeAdapter[list[str]]:
    return TypeAdapter(Words)


def _axis_test(value: Any) -> list[str] | AllOf:
    """Chosen by its shape, since a union would report a mistake once for each of the two."""
    if isinstance(value, dict):
        return AllOf.model_validate(value)
    return _words().validate_python(value)


When = dict[
    str, Annotated[Words | AllOf, PlainValidator(_axis_test, json_schema_input_type=Words | AllOf)]
]


def values_of(test: list[str] | AllOf) -> list[str]:
    return test.all if isinstance(test, AllOf) else test


TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")  # what all five providers accept
# Projects listed these under `extra_keys` before they were ours, and there they stay another's.
YIELDING_KEYS = frozenset(("tool", "mentions"))


class Conditional(Model):
    when: When = empty(dict, "Holds if every axis has one of the listed values.")
    unless: When = empty(dict, "The same test, negated.")


class Arm(Model):
    id: Text
    weight: Number | None = Field(None, description="Its share of tenants; equal if none has one.")
    path: Text | None = Field(None, description="The file of its body; without it, this file's.")


class SlotEntry(Conditional):
    model_config = ConfigDict(json_schema_extra=or_text)

    text: Text | None = Field(None, description="The text; it may hold variables.")
    use: Id | None = Field(None, description="A fragment with no slots or variants.")

    @classmethod
    def as_mapping(cls, data: Any) -> Any:
        # A condition with no value is kept, to be refused: dropped, it would always hold.
        return {"text": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.text is None) == (self.use is None):
            raise mistake("a slot's entry needs either `text` or `use`", 'for nothing, text: ""')
        return self


Fills = Annotated[
    list[SlotEntry], BeforeValidator(as_list, json_schema_input_type=list[SlotEntry] | SlotEntry)
]


class Overridable(Model):
    label: Text | None = Field(None, description="Its name in the editor.")
    require: Words = empty(list, "Placeholders that an override must keep.")
    review: bool = Field(False, description="A second person must activate each version.")


def _overridable(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return {} if TypeAdapter(bool).validate_python(value) else None
    except ValueError:
        hint = "write true, or {label: …, require: […], review: true}"
        raise mistake(f'"overridable" cannot be "{value}"', hint) from None


def as_tool_name(text: str) -> str:
    """The nearest name that all providers accept."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", text)
    return (name if TOOL_NAME.match(name) else f"_{name}")[:64]


class ToolKeys(Model):
    name: Text = Field(description="What the model calls it.")
    parameters: str | dict[str, Any] | None = Field(
        None, description="A JSON Schema, or the path of one from the project's root."
    )

    @field_validator("name")
    @classmethod
    def _accepted_by_all(cls, name: str) -> str:
        if not TOOL_NAME.fullmatch(name):
            rule = "use up to 64 of A-Z, a-z, 0-9, _ and -, with a letter or _ first"
            near = as_tool_name(name)
            hint = f"{rule}: {near}" if near.strip("_") else rule
            raise mistake(f'some providers refuse the tool name "{name}"', hint)
        return name

    @field_validator("parameters", mode="before")
    @classmethod
    def _schema_or_path(cls, value: Any) -> Any:
        if isinstance(value, list):
            hint = "write {type: object, properties: {…}}, or the path of a JSON file"
            raise mistake('"parameters" must be a schema or a path, not a list', hint)
        return value


class Frontmatter(Model):
    """The frontmatter of a promptweld fragment."""

    id: Id = Field(description="Dotted lower-case words. Translations share it.")
    version: Version = Field(description="Two or three numbers.")
    tags: Tags = empty(list, "What profiles filter by.")
    locale: Text | None = Field(None, description="Else the one in the file name, or the default.")
    description: Text | None = Field(None, description="Its line in an index.")
    variants: list[Arm] = empty(list, "The arms of an A/B test.")
    overridable: Annotated[
        Overridable | None, BeforeValidator(_overridable, json_schema_input_type=Overridable | bool)
    ] = Field(None, description="Tenants may edit it.")
    slots: dict[Name, Fills] = empty(
        dict, "Placeholders that the context fills, each by its first entry that holds."
    )
    placeholders: Literal["none", "jinja"] | None = Field(
        None, description="none: the body is literal. jinja: it is a template."
    )
    tool: ToolKeys | None = Field(None, description="Makes it a tool, which its body describes.")
    mentions: Words = empty(list, "Tools that it may name even where they are not sent.")

    @field_validator("variants")
    @classmethod
    def _not_too_many(cls, arms: list[Arm]) -> list[Arm]:
        at_most(len(arms), limits.VARIANTS, "variants", "remove the retired ones")
        return arms

    @field_validator("slots")
    @classmethod
    def _not_too_many_entries(cls, slots: dict[str, Any]) -> dict[str, Any]:
        hint = "make fragments of them, and select those with `$axis` in a profile"
        at_most(sum(map(len, slots.values())), limits.SLOT_ENTRIES, "entries of slots", hint)
        return slots
