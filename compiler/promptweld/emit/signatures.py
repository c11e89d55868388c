"""What `render` takes for each profile of a build. The types of every language are made from it.

A type is as strict as it can be without refusing a call that works in some context. So something
is required only if the solver finds no context that renders without it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from promptweld.emit import shapes
from promptweld.emit.plans import each_plan
from promptweld.emit.shapes import Anything, Field, ListOf, MappingOf, Record, Shape, Sized, Text
from promptweld.format import GIVEN, LOCALE
from promptweld.format.conditions import ALWAYS, Condition, all_of, any_of, negate
from promptweld.format.contexts import INTEGER_VALUE, ContextSpace
from promptweld.format.walk import axes_read, sections_of
from promptweld.prove.reach import Reach, distinct_locales
from promptweld.prove.solver import Tangled, witness
from promptweld.prove.usage import Tracer, Usage, Use

if TYPE_CHECKING:
    from promptweld.format.plan import AnyOf, OneOf, Plan, Section, VariableDeclaration
    from promptweld.runtime import Release


@dataclass(frozen=True)
class Axis:
    name: str
    values: tuple[str, ...]
    is_list: bool  # `any_of`: it takes a collection of values, or one alone
    is_open: bool  # it takes any other string too

    @property
    def literals(self) -> tuple[str | bool | int, ...]:
        """The values, and the booleans and integers that stand for some of them."""
        booleans = [value == "true" for value in self.values if value in ("true", "false")]
        return (*self.values, *booleans, *map(int, filter(INTEGER_VALUE.fullmatch, self.values)))


@dataclass(frozen=True)
class Call:
    """Each profile takes every declared axis and variable. This is what it asks besides."""

    required_axes: tuple[str, ...]
    required_axes_without_user: tuple[str, ...]  # with `user=False`
    variables: tuple[Field, ...]  # those that it reads; the others may be anything
    variables_without_user: tuple[Field, ...]
    indexed: tuple[str, ...]  # the ids that `fragment` gives


@dataclass(frozen=True)
class Signatures:
    axes: tuple[Axis, ...]
    variables: tuple[str, ...]
    locales: tuple[str, ...]
    variants: dict[str, tuple[str, ...]]  # the arms, by fragment
    profiles: dict[str, Call]
    shared: Call  # for a `context` and `variables` that serve all profiles


def signatures_of(release: Release) -> Signatures:
    index = release.index
    space = ContextSpace(index)
    calls = dict(sorted((plan["profile"], _call(plan, space)) for plan in each_plan(release)))
    return Signatures(
        axes=tuple(_axis(name, axis) for name, axis in index["axes"].items()),
        variables=tuple(index["variables"]),
        locales=tuple(index["locales"]),
        variants={id: tuple(a["id"] for a in arms) for id, arms in index["experiments"].items()},
        profiles=calls,
        shared=_shared(list(calls.values())),
    )


def variables_of(plan: Plan, space: ContextSpace) -> tuple[Field, ...]:
    """Those that one profile reads."""
    return _variables(plan, sections_of(plan), space)


def _axis(name: str, axis: OneOf | AnyOf) -> Axis:
    if "one_of" in axis:
        return Axis(name, tuple(axis["one_of"]), is_list=False, is_open=False)
    return Axis(name, tuple(axis["any_of"]), is_list=True, is_open=bool(axis.get("open")))


def _call(plan: Plan, space: ContextSpace) -> Call:
    sections = sections_of(plan)
    others = sections_of(plan | {"user": []})
    variables = _variables(plan, sections, space)
    return Call(
        required_axes=_required_axes(plan, sections, space),
        required_axes_without_user=_required_axes(plan, others, space),
        variables=variables,
        variables_without_user=_variables(plan, others, space) if plan["user"] else variables,
        indexed=tuple(sorted({s["id"] for s in sections if s["kind"] == "index"})),
    )


def _shared(calls: list[Call]) -> Call:
    return Call(
        required_axes=_union(call.required_axes for call in calls),
        required_axes_without_user=_union(call.required_axes_without_user for call in calls),
        variables=shapes.merged_fields([field for call in calls for field in call.variables]),
        variables_without_user=shapes.merged_fields(
            [field for call in calls for field in call.variables_without_user]
        ),
        indexed=_union(call.indexed for call in calls),
    )


def _union(names: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(sorted(set[str]().union(*names)))


def _required_axes(plan: Plan, sections: list[Section], space: ContextSpace) -> tuple[str, ...]:
    """Those that the sections ask about, and that have no default and are not optional."""
    asked = axes_read(sections, plan["fragments"])
    must_have = (axis for axis, bit in space.no_value.items() if not bit & space.exclusive[axis])
    return tuple(axis for axis in must_have if axis in asked)


def _variables(plan: Plan, sections: list[Section], space: ContextSpace) -> tuple[Field, ...]:
    if not plan["variables"]:
        return ()
    space = space.fork()
    usages: defaultdict[str, Usage] = defaultdict(Usage)
    default, *translated = distinct_locales(plan)
    for locale in (default, *translated):
        # The default locale's text also serves each locale that has no text of its own.
        served = set(plan["locales"]) - set(translated) if locale == default else {locale}
        in_locale = space.narrow(space.mask(LOCALE, served))
        reach = Reach(plan, space, locale)
        for section in sections:
            Tracer(reach, in_locale, usages).section(section)
    judge = _Judge(space)
    return tuple(
        judge.variable(name, declaration, usages[name])
        for name, declaration in plan["variables"].items()
    )


class _Judge:
    """Turns what a plan does with a value into what the value must be."""

    def __init__(self, space: ContextSpace) -> None:
        self._space = space

    def variable(self, name: str, declaration: VariableDeclaration, usage: Usage) -> Field:
        for implied in usage.implies.values():
            implied.add(negate(self._space.bits[GIVEN][name]))
        if declaration["default"] is None:
            field = self._field(name, usage, ALWAYS)
        else:
            field = Field(name, self._shape(usage))
        return replace(field, shape=ListOf(Text(booleans=False))) if declaration["list"] else field

    def _field(self, name: str, usage: Usage, when: Condition) -> Field:
        return Field(
            name,
            self._shape(usage),
            required=not self._is_possible(all_of(when, usage.survives("undefined"))),
            nullable=self._is_possible(all_of(when, usage.survives("none"))),
        )

    def _shape(self, usage: Usage) -> Shape:
        uses, options = usage.uses, list[Shape]()
        if self._is_always_a_number(usage):
            options.append(Text(booleans=Use.PLACEHOLDER not in uses, only_numbers=True))
        elif uses & {Use.PLACEHOLDER, Use.PRINTED}:
            options.append(Text(booleans=Use.PRINTED in uses))
        indexed = [part for key, part in usage.parts.items() if isinstance(key, int)]
        # A pair's parts may differ, so only an index that is alone speaks for all the items.
        item = usage.item or (indexed[0] if len(indexed) == 1 else None)
        item_shape = self._shape(item) if item else Anything()
        is_scalar = isinstance(item_shape, Anything | Text)
        if indexed or uses & {Use.LOOPED, Use.ITERATED}:
            options.append(ListOf(item_shape, any_iterable=not indexed and Use.LOOPED not in uses))
        if Use.MAPPED in uses:
            options.append(MappingOf(item_shape))
        elif Use.LOOPED in uses and is_scalar:  # a loop goes over a mapping's keys too
            options.append(MappingOf(Anything()))
        if names := [key for key in usage.parts if isinstance(key, str)]:
            read = any_of(*usage.read)
            fields = [self._field(name, usage.parts[name], read) for name in names]
            if not self._is_possible(read):  # only text that is never written reads them
                fields = [Field(field.name, Anything()) for field in fields]
            options.append(Record(tuple(fields)))
            if Use.MEASURED in uses and Use.MAPPED not in uses:  # as in `if "key" in value`
                options.append(MappingOf(Anything()))
        if indexed and not usage.item and is_scalar:  # such as a name's first letter
            options.append(Text(booleans=False))
        if Use.ASKED_ITS_KIND in uses:  # the template tells kinds apart, so it expects any
            return Anything()
        return Sized() if not options and Use.MEASURED in uses else shapes.either(options)

    def _is_always_a_number(self, usage: Usage) -> bool:
        """Whether each render that needs it also compares it with a number."""
        compared = any_of(*usage.as_number)
        if not usage.as_number or not self._is_possible(compared):
            return False
        needed = any_of(*usage.read, *usage.fails["undefined"])
        return not self._is_possible(all_of(needed, negate(compared)))

    def _is_possible(self, condition: Condition) -> bool:
        try:
            return witness(condition, self._space) is not None
        except Tangled:
            return True
