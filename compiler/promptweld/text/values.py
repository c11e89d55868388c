"""Turns what callers pass into inert text: variables, tenants, axis values, locales and arms."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sized
from enum import Enum
from functools import lru_cache
from typing import Any

from promptweld.errors import VariableError

_PLAIN_TYPES = frozenset([str, int, bool, type(None), list, tuple, dict])


class Unusable:
    """Stands in for a wrong value, which is an error only if rendered text needs it."""

    __slots__ = ("problem",)

    def __init__(self, problem: str) -> None:
        self.problem = problem


def byte_length(text: str) -> int:
    return len(text.encode("utf-8", "surrogatepass"))


def without_blank_lines(text: str) -> str:
    """Less those that it starts with."""
    first_visible = len(text) - len(text.lstrip())
    return text[text.rfind("\n", 0, first_visible) + 1 :]


def underlying(value: object) -> object:
    """An enum member's value, a plain `str` or `bool` for their look-alikes, and None for NaN."""
    if type(value) in _PLAIN_TYPES:
        return value
    if isinstance(value, str):
        return str.__str__(value)  # a subclass, such as Markup, may redefine `+`
    if isinstance(value, Enum):
        inner = underlying(value.value)
        return inner if inner is None or has_text(inner) else value.name
    numpy = sys.modules.get("numpy")  # if it is not imported, no value is of its types
    if numpy and isinstance(value, numpy.bool_):
        return bool(value)
    return None if _marks_a_missing_value(value) else value


def usual_text(value: object) -> str | None:
    """What a value prints as, or None if that would be rubbish, such as a list's `repr`."""
    value = underlying(value)
    return str.__str__(str(value)) if has_text(value) else None


def name_text(value: object) -> str | None:
    """A tenant, axis value, locale or arm as text, or None if the value cannot name one."""
    value = underlying(value)
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    from numbers import Integral
    from uuid import UUID

    if isinstance(value, Integral):
        return str(int(value))
    return str(value) if isinstance(value, UUID) else None


def has_text(value: object) -> bool:
    """Whether it is text or a number, or its class says how it prints, as `date` and `Path` do."""
    kind: Any = type(value)
    return _prints_as_text(kind)


@lru_cache(maxsize=256)
def _prints_as_text(kind: type) -> bool:
    from numbers import Number

    if issubclass(kind, str | Number):
        return True
    printer = next(base for base in kind.__mro__ if "__str__" in vars(base))
    if issubclass(printer, Iterable):  # bytes, arrays and models print a dump of their contents
        return printer.__module__.partition(".")[0] not in ("builtins", "numpy", "pydantic")
    return printer is not object


def inspect(declaration: Mapping[str, Any], value: object) -> tuple[str | Unusable, bool]:
    """The value's text, and whether it is given."""
    value = underlying(value)
    if value is None:
        value = declaration["default"]
    if value is None:
        return Unusable("is needed, and has no value"), False
    text = _list_text(declaration, value) if declaration["list"] else _scalar_text(value)
    if isinstance(value, str):
        return text, not value.isspace() and value != ""
    return text, len(value) > 0 if isinstance(value, Sized) else value is not False


def list_items(declaration: Mapping[str, Any], value: object) -> list[str] | Unusable:
    """The items of a `list:` variable, each on one line and cut to `item_chars`."""
    if not isinstance(value, list | tuple):
        return Unusable(f"takes a list of strings, not {type(value).__name__}")
    most = declaration.get("max_items")
    if most is not None and len(value) > most:
        return Unusable(too_many_items(value, most))
    items = []
    for number, item in enumerate(value, 1):
        text = _scalar_text(item)
        if isinstance(text, Unusable):
            return Unusable(f"takes a list of strings, and item {number} is {describe(item)}")
        items.append(" ".join(text.split())[: declaration["item_chars"]])
    return items


def list_text(declaration: Mapping[str, Any], items: Iterable[str]) -> str:
    if declaration["list"] == "numbered":
        return "\n".join([f"{number}. {item}" for number, item in enumerate(items, 1)])
    return "\n".join([f"- {item}" for item in items])


def too_many_items(items: Sized, most: int) -> str:
    return f"has {len(items):,} items, and its `max_items` is {most:,}"


def describe(value: object) -> str:
    """Names a wrong value for a message, which must not quote the value itself."""
    if value is None:
        return "None"
    return "NaN" if _marks_a_missing_value(value) else type(value).__name__


def default_text(declaration: Mapping[str, Any]) -> str:
    text, _ = inspect(declaration, None)
    return text if isinstance(text, str) else ""


def needed_text(name: str, declaration: Mapping[str, Any], value: object) -> str:
    text = value if isinstance(value, Unusable) else inspect(declaration, value)[0]
    if isinstance(text, Unusable):
        raise VariableError(f'variable "{name}" {text.problem}')
    return text


def _marks_a_missing_value(value: Any) -> bool:
    """NaN and its kind for dates, which data frames put in empty cells, differ from themselves."""
    if not has_text(value):
        return False
    try:
        return bool(value != value)
    except ArithmeticError:  # Decimal's signalling NaN
        return True


def _scalar_text(value: object) -> str | Unusable:
    if type(value) is str:
        return value
    # A plain fragment uses a boolean only as a condition.
    text = None if isinstance(underlying(value), bool) else usual_text(value)
    if text is None:
        return Unusable(f"takes text or a number, not {describe(value)}")
    return text


def _list_text(declaration: Mapping[str, Any], value: object) -> str | Unusable:
    items = list_items(declaration, value)
    return items if isinstance(items, Unusable) else list_text(declaration, items)
