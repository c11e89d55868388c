"""The keys of a fragment's frontmatter."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from promptweld.sources.fields import (
    Id,
    Model,
    Name,
    Number,
    Tags,
    Text,
    Version,
    When,
    Words,
    as_list,
    mistake,
)


class Conditional(Model):
    when: When = Field({}, description="Holds if every axis has one of the listed values.")
    unless: When = Field({}, description="The same test, negated.")


class Arm(Model):
    id: Text
    weight: Number | None = Field(None, description="Its share of tenants; equal if none has one.")
    path: Text | None = Field(None, description="The file of its body; without it, this file's.")


class SlotEntry(Conditional):
    text: Text | None = None
    use: Id | None = Field(None, description="A fragment with no slots or variants.")

    @classmethod
    def as_mapping(cls, data: Any) -> Any:
        return {"text": data} if isinstance(data, str) else super().as_mapping(data)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.text is None) == (self.use is None):
            raise mistake("a slot's entry needs either `text` or `use`", 'for nothing, text: ""')
        return self


class Overridable(Model):
    label: Text | None = Field(None, description="Its name in the editor.")
    require: Words = Field([], description="Placeholders that an override must keep.")
    review: bool = Field(False, description="A second person must activate each version.")


def _overridable(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return {} if TypeAdapter(bool).validate_python(value) else None
    except ValueError:
        hint = "write true, or {label: …, require: […], review: true}"
        raise mistake(f'"overridable" cannot be "{value}"', hint) from None


class Frontmatter(Model):
    """The frontmatter of a promptweld fragment."""

    id: Id
    version: Version
    tags: Tags = []
    locale: Text | None = None
    description: Text | None = None
    variants: list[Arm] = []
    overridable: Annotated[
        Overridable | None, BeforeValidator(_overridable, json_schema_input_type=Overridable | bool)
    ] = Field(None, description="Tenants may edit it.")
    slots: dict[Name, Annotated[list[SlotEntry], BeforeValidator(as_list)]] = Field(
        {}, description="Placeholders that the context fills, each by its first entry that holds."
    )
    placeholders: Literal["none"] | None = Field(None, description="none: the body is literal.")
