"""The keys of a profile."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from promptweld.sources.fields import (
    Id,
    Model,
    Tags,
    Text,
    Words,
    as_list,
    as_words,
    empty,
    mistake,
    or_text,
)
from promptweld.sources.fragment_schema import Conditional
from promptweld.sources.settings import Budget, Cache


class Entry(Conditional):
    model_config = ConfigDict(json_schema_extra=or_text)

    use: Text | None = Field(None, description="An id, a pattern with *, or an id with $axis.")
    tags: Tags | None = Field(None, description="Keep the fragments that have any of these.")
    exclude: Words = empty(list, "Ids or patterns to leave out.")
    required: bool = Field(True, description="false allows the entry to select nothing.")
    as_: Literal["body", "index"] = Field("body", alias="as", description="index: one line each.")
    heading: Id | None = Field(None, description="Included only when a member of the group is.")
    group: Entries | None = None

    @classmethod
    def as_mapping(cls, data: Any) -> Any:
        # A filter or a condition with no value is kept, to be refused: dropped, it would match all.
        return {"use": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.use is None) == (self.group is None):
            raise mistake("an entry needs either `use` or `group`", "write {use: sop.*, tags: [a]}")
        if self.use is not None and self.heading:
            raise mistake("a heading needs a `group`", "move `use` into group: […]")
        stray = sorted({"tags", "exclude", "required", "as_"} & self.model_fields_set)
        if self.group is not None and stray:
            raise mistake(f"a group cannot have `{stray[0].rstrip('_')}`", "move it to its entries")
        if "tags" in self.model_fields_set and not self.tags:
            raise mistake("this tag filter is empty", "list tags, or remove it to take every tag")
        return self


def _entries(value: Any) -> Any:
    return as_words(value) if isinstance(value, str) else as_list(value)


Entries = Annotated[
    list[Entry], BeforeValidator(_entries, json_schema_input_type=list[Entry] | Entry)
]


class Example(Model):
    user: Id
    assistant: Id


class Expectation(Conditional):
    model_config = ConfigDict(json_schema_extra=or_text)

    use: Text = Field(description="An id, or a pattern with *.")

    @classmethod
    def as_mapping(cls, data: Any) -> Any:
        # A condition with no value is kept, to be refused.
        return {"use": data} if isinstance(data, str) else data


Expectations = Annotated[
    list[Expectation],
    BeforeValidator(as_words, json_schema_input_type=list[Expectation | int | float] | Expectation),
]


class Expect(Model):
    always: Expectations = empty(list, "Included in every context, or `when` says which.")
    never: Expectations = empty(list, "Included in no context, or `when` says which.")


class ProfileKeys(Model):
    """A promptweld profile: what one role's prompt is made of."""

    extends: Words = empty(list, "Bases, applied left to right.")
    description: Text | None = None
    budget: Budget | None = None
    cache: Cache | None = None
    tools: Entries = empty(list, "The tools that are sent, in this order.")
    system: dict[str, Entries] = empty(dict, "Entries by layer.")
    user: Entries = empty(list, "The per-turn message; never cached.")
    examples: list[Example] = empty(list, "Turns between system and user.")
    output_schema: Text | None = Field(None, description="A JSON Schema, from the project's root.")
    expect: Expect | None = None
    meta: dict[str, Any] = empty(dict, "Your own data, for `prompt.meta`.")
