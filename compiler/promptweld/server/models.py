"""The API's requests and replies, from which OpenAPI is written."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from promptweld.overrides import Version
from promptweld.overrides.budgets import Usage
from promptweld.overrides.credentials import Role
from promptweld.overrides.records import NAME_CHARACTERS, NOTE_CHARACTERS
from promptweld.text.differences import Segment

Item = TypeVar("Item")


class StrictRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Draft(StrictRequest):
    key: str = Field(max_length=NAME_CHARACTERS)
    body: str
    locale: str | None = Field(None, max_length=NAME_CHARACTERS, description="null: every locale")


class NewVersion(Draft):
    note: str = Field("", max_length=NOTE_CHARACTERS)


class Activation(StrictRequest):
    replaces: str | None = Field(
        None,
        max_length=NAME_CHARACTERS,
        description="The id of the version believed to be active for the same key and locale, or "
        "null for none. If that is not so, the reply is a 409. Left out, nothing is checked.",
    )


class Diagnostic(BaseModel):
    severity: Literal["error", "warning"]
    code: str
    message: str
    file: str = Field(description="The prompt's key, or the field of the request.")
    line: int
    column: int = Field(description="From 1, in code points.")
    length: int = Field(description="0 if it is about the whole text.")
    hint: str


class Problem(BaseModel):
    code: str
    message: str
    diagnostics: list[Diagnostic]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="Pass it as `after` for the next page; null on the last.")


class Session(BaseModel):
    id: str = Field(description="For the header Promptweld-Caller.")
    tenant: str
    name: str
    role: Role
    locales: list[str] = Field(description="The build's; the first is the default.")


@dataclass(frozen=True)
class SavedVersion(Version):
    behind: bool = False  # the default has changed since it was written
    awaiting_review: bool = False


class Breakage(BaseModel):
    id: str = Field(description="Of an active version that this build's rules refuse.")
    diagnostics: list[Diagnostic]


class PromptStatus(BaseModel):
    key: str
    active: list[SavedVersion] = Field(description="Those that this build serves.")
    broken: list[Breakage]
    awaiting_review: int = Field(description="How many versions.")


class Status(BaseModel):
    prompts: list[PromptStatus] = Field(description="Those with nothing to report are left out.")


class PreviewPart(BaseModel):
    kind: Literal["text", "variable", "slot"]
    text: str = Field(description="The text, or the placeholder's name.")


class Preview(BaseModel):
    ok: bool
    diagnostics: list[Diagnostic]
    parts: list[PreviewPart]
    tokens: int | None = Field(description="Of this text alone, with placeholders unfilled.")
    usage: list[Usage] = Field(description="The profiles with the least room, tightest first.")


class Difference(BaseModel):
    segments: list[Segment]


class Health(BaseModel):
    status: Literal["ok", "degraded"]
