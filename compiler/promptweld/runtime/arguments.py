"""The forms of `render`'s arguments that it does not look up directly, and all mistakes in them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Set

from promptweld.errors import ContextError, VariableError
from promptweld.format import GIVEN, LOCALE, VARIANT, ContextBits
from promptweld.text.values import inspect, name_text, needed_text, underlying

__all__ = ["inspect", "needed_text"]


def unknown_name(kind: str, name: object, known: Iterable[str]) -> ContextError:
    return ContextError(f'unknown {kind} "{name}"; {_suggestion(name, list(known))}')


def unknown_variable(names: Iterable[object], declared: Collection[str]) -> VariableError:
    name = next(name for name in names if name not in declared)
    return VariableError(f'unknown variable "{name}"; {_suggestion(name, declared)}')


def with_axis(space: ContextBits, context: int, axis: str, value: object) -> int:
    if axis == GIVEN:
        raise ContextError('"given" follows from the variables; leave it out of the context')
    if axis not in space.axes:
        raise unknown_name("axis", axis, space.axes)
    if underlying(value) is None:
        return context
    if not isinstance(value, list | tuple | Set):
        value = [value]
    elif axis in space.exclusive:
        raise ContextError(f'axis "{axis}" takes one value, not a {type(value).__name__}')
    is_open = space.axes[axis].get("open")
    for member in value:
        # What cannot be a name at all, such as a tool's whole definition, is still a mistake.
        if is_open and (text := name_text(member)) is not None and text not in space.bits[axis]:
            continue
        context = _chosen(space, context, axis, member, f"{axis} value")
    return context


def with_locale(space: ContextBits, context: int, locale: object) -> int:
    from promptweld.format.contexts import match_locale

    declared = match_locale(name_text(locale) or "", space.bits[LOCALE])
    return _chosen(space, context, LOCALE, declared or locale, "locale")


def with_variants(space: ContextBits, context: int, variants: Mapping[str, object]) -> int:
    for fragment, arm in variants.items():
        axis = f"{VARIANT}{name_text(fragment)}"
        if axis not in space.bits:
            tested = [a.removeprefix(VARIANT) for a in space.bits if a.startswith(VARIANT)]
            raise unknown_name("fragment with variants", fragment, tested)
        context = _chosen(space, context, axis, arm, f"variant of {fragment}")
    return context


def tenant_text(tenant: object) -> str:
    text = None if isinstance(underlying(tenant), bool) else name_text(tenant)
    if not text:
        raise ContextError(f"a tenant is a string that is not empty, not {tenant!r}")
    return text


def missing_axis(space: ContextBits, profile: str, missing: int) -> ContextError:
    axis = next(axis for axis, bit in space.no_value.items() if bit & missing)
    choices = ", ".join(space.bits[axis])
    return ContextError(f'profile "{profile}" needs the axis "{axis}": {choices}')


def _suggestion(name: object, known: Collection[str]) -> str:
    from promptweld.diagnostics.suggest import did_you_mean  # only a mistake pays for the import

    return did_you_mean(name, known)


def _chosen(space: ContextBits, context: int, axis: str, value: object, kind: str) -> int:
    text = name_text(value)
    if text not in space.bits[axis]:
        raise unknown_name(kind, value if text is None else text, space.bits[axis])
    replaced = space.exclusive.get(axis, 0) | space.no_value.get(axis, 0)
    return context & ~replaced | space.bits[axis][text]
