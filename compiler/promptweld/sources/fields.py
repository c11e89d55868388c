"""Field types that take values as people type them. Every YAML scalar arrives as text."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError

from promptweld.text.names import NAME

ID_PATTERN = re.compile(r"[^\W_][\w-]*(?:\.\w[\w-]*)*")
VERSION_PATTERN = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,9}){1,2}")
_WHOLE_NUMBER = re.compile(r"[0-9][0-9_]{0,14}|[0-9]{1,3}(?:,[0-9]{3}){1,3}")
_COMMA = re.compile("[,，、;；]")
_CURLY_QUOTED = re.compile("[“‘](.*)[”’]")
_SCALAR = {"type": ["string", "number", "boolean"]}


def mistake(message: str, hint: str, code: str = "invalid-value") -> PydanticCustomError:
    return PydanticCustomError("mistake", "{text}", {"text": message, "hint": hint, "code": code})


def at_most(count: int, limit: int, things: str, hint: str) -> None:
    if count > limit:
        raise mistake(f"this passes the limit of {limit:,} {things}", hint, "limit-exceeded")


def empty(kind: type[list[Any] | dict[str, Any]], description: str) -> Any:
    """A field that is empty by default. Pydantic would deep-copy `[]`, a third of its work here."""
    return Field(
        default_factory=kind, description=description, json_schema_extra={"default": kind()}
    )


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _read(cls, data: Any) -> Any:
        return cls.as_mapping(data)

    @classmethod
    def as_mapping(cls, data: Any) -> Any:
        """A known key with no value counts as left out. Models with a short form extend this."""
        if isinstance(data, dict) and None in data.values():
            return {k: v for k, v in data.items() if v is not None or k not in cls.key_names()}
        return {} if data is None else data

    @classmethod
    def key_names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]


def is_id(text: str) -> bool:
    letters = text if text.isascii() else "".join(c for c in text if not is_mark(c))
    return ID_PATTERN.fullmatch(letters) is not None and text == text.lower()


def is_mark(character: str) -> bool:
    """Scripts such as Devanagari and Thai write vowels as marks, which `\\w` does not match."""
    return unicodedata.category(character).startswith("M")


def version_key(version: str) -> tuple[int, ...]:
    """1.10 comes after 1.9, and 1.2 is 1.2.0."""
    return (*map(int, version.split(".")), 0)[:3]


def _must(test: Callable[[str], object], what: str, hint: str) -> AfterValidator:
    def check(value: str) -> str:
        if not test(value):
            raise mistake(f'"{value}" is not {what}', hint)
        return value

    return AfterValidator(check)


def _whole_number(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not _WHOLE_NUMBER.fullmatch(value.strip()):
        raise mistake(f'"{value}" is not a whole number of 0 or more', "write it like 16000")
    return int(re.sub("[_,]", "", value))


def as_list(value: Any) -> Any:
    return [] if value is None else value if isinstance(value, list) else [value]


def as_words(value: Any) -> Any:
    """A list, one word, or words with commas between them."""
    words: list[Any] = []
    for item in as_list(value):
        words += filter(None, map(_word, _COMMA.split(item))) if type(item) is str else [item]
    return words


def _word(text: str) -> str:
    text = text.strip()
    quoted = None if text.isascii() else _CURLY_QUOTED.fullmatch(text)
    return quoted[1] if quoted else text


def _tags(words: list[str]) -> list[str]:
    return list(dict.fromkeys(unicodedata.normalize("NFC", word.lower()) for word in words))


def _distinct(words: list[str]) -> list[str]:
    seen: set[str] = set()
    for word in words:
        if word in seen:
            raise mistake(f'"{word}" is listed twice', "keep one of them")
        seen.add(word)
    return words


def or_text(schema: dict[str, Any]) -> None:
    """Widens the JSON Schema of a model whose short form is text."""
    schema["type"] = ["object", "string"]


_ONE_OR_MANY = WithJsonSchema({"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]})

Text = Annotated[str, WithJsonSchema(_SCALAR)]
Number = Annotated[
    int,
    BeforeValidator(_whole_number),
    WithJsonSchema({"type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9][0-9_,]*$"}),
]
Texts = Annotated[list[str], BeforeValidator(as_list), _ONE_OR_MANY]
Words = Annotated[list[str], BeforeValidator(as_words), _ONE_OR_MANY]
DistinctWords = Annotated[Words, AfterValidator(_distinct)]
Tags = Annotated[Words, AfterValidator(_tags)]
Id = Annotated[
    str,
    _must(is_id, "an id", "use dotted lower-case words with digits, - and _: sop.code-review"),
    WithJsonSchema({"type": ["string", "number"], "pattern": r"^[^\sA-Z]+$"}),
]
Version = Annotated[
    str,
    _must(VERSION_PATTERN.fullmatch, "a version", "use two or three numbers: 1.0 or 1.2.3"),
    WithJsonSchema({"type": ["string", "number"], "pattern": f"^{VERSION_PATTERN.pattern}$"}),
]
Name = Annotated[
    str, _must(re.compile(NAME).fullmatch, "a name", "start with a letter; then digits, - and _")
]
