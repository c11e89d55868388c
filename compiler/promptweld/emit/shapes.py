"""What a variable's value must be like, in no particular language. Equal shapes compare equal."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeAlias


@dataclass(frozen=True)
class Anything:
    """It is only tested, or written as JSON."""


@dataclass(frozen=True)
class Text:
    """Text, a number, or an object with a usual text, such as a date."""

    booleans: bool  # templates write them, and plain fragments refuse them
    only_numbers: bool = False  # a template compares it with one


@dataclass(frozen=True)
class Sized:
    """Text, a list or a mapping, of which only the length or the members are asked."""


@dataclass(frozen=True)
class ListOf:
    item: Shape
    any_iterable: bool = False  # it only goes through `join` or `list`, so a set will do


@dataclass(frozen=True)
class MappingOf:
    value: Shape


@dataclass(frozen=True)
class Field:
    """A record's field, or a variable."""

    name: str
    shape: Shape
    required: bool = False  # without it, every render that reads the record fails
    nullable: bool = True  # some render works with None


@dataclass(frozen=True)
class Record:
    """A mapping or an object. It may have more fields than these."""

    fields: tuple[Field, ...]


@dataclass(frozen=True)
class Either:
    options: tuple[Shape, ...]


Shape: TypeAlias = Anything | Text | Sized | ListOf | MappingOf | Record | Either


def either(options: list[Shape]) -> Shape:
    distinct = tuple(dict.fromkeys(options))
    return Either(distinct) if len(distinct) > 1 else distinct[0] if distinct else Anything()


def both(first: Shape, second: Shape) -> Shape:
    """The shape of a value that serves two readers; where there is none, one that serves either."""
    match first, second:
        case _, Anything():
            return first
        case Anything(), _:
            return second
        case Text(), Text():
            return Text(
                first.booleans and second.booleans, first.only_numbers or second.only_numbers
            )
        case ListOf(), ListOf():
            return ListOf(both(first.item, second.item), first.any_iterable and second.any_iterable)
        case MappingOf(), MappingOf():
            return MappingOf(both(first.value, second.value))
        case Record(), Record():
            return Record(merged_fields([*first.fields, *second.fields]))
        case Sized(), Sized() | ListOf() | MappingOf():
            return second
        case ListOf() | MappingOf(), Sized():
            return first
    pairs = [(one, other) for one in options_of(first) for other in options_of(second)]
    alike = [both(one, other) for one, other in pairs if type(one) is type(other)]
    return either(alike or [*options_of(first), *options_of(second)])


def loosest(shapes: list[Shape]) -> Shape:
    """A shape that holds all of them, with one option of each kind."""
    options = [option for shape in shapes for option in options_of(shape)]
    records = {one for one in options if isinstance(one, Record)}
    if Anything() in options or len(records) > 1:
        return Anything()
    texts = [one for one in options if isinstance(one, Text)]
    lists = [one for one in options if isinstance(one, ListOf)]
    mappings = [one.value for one in options if isinstance(one, MappingOf)]
    merged: list[Shape] = []
    if texts:
        booleans = any(text.booleans for text in texts)
        merged.append(Text(booleans, all(text.only_numbers for text in texts)))
    if lists:
        item = loosest([one.item for one in lists])
        merged.append(ListOf(item, any(one.any_iterable for one in lists)))
    if mappings:
        merged.append(MappingOf(loosest(mappings)))
    return either([*merged, *records, *(one for one in options if isinstance(one, Sized))])


def options_of(shape: Shape) -> tuple[Shape, ...]:
    return shape.options if isinstance(shape, Either) else (shape,)


def merged_fields(fields: list[Field]) -> tuple[Field, ...]:
    """One field of each name, which serves all the readers of that name."""
    merged: dict[str, Field] = {}
    for field in fields:
        known = merged.setdefault(field.name, field)
        if known != field:
            merged[field.name] = replace(
                known,
                shape=both(known.shape, field.shape),
                required=known.required or field.required,
                nullable=known.nullable and field.nullable,
            )
    return tuple(merged.values())
