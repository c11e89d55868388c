"""The part of index.d.ts that depends on the build: what `render` takes for each profile."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from promptweld.emit.shapes import Anything, Either, Field, ListOf, MappingOf, Shape, Sized, Text
from promptweld.emit.signatures import Axis, Signatures
from promptweld.emit.typescript.source import INHERITED, literal, property_name

_PROMPTS = """\
type Calls<User> = [User] extends [false] ? CallsWithoutUser : WholeCalls;
/** `render`'s second argument for a profile, or for whichever of several it is given. */
export type Keywords<Name extends ProfileName, User extends boolean = true> =
  (Name extends unknown ? (keywords: Calls<User>[Name]) => void : never) extends
  (keywords: infer All) => void ? All : never;

interface FragmentKeywords extends CommonKeywords {
  context?: AnyContext | undefined;
  variables?: Partial<Variables> | undefined;
}

export interface Prompts {
  /** Identifies the build. */
  readonly digest: string;
  readonly profiles: readonly ProfileName[];
  /** The profile's prompt in one context. It is within its budget, or this throws. */
  render<Name extends ProfileName, User extends boolean = true>(
    profile: Name,
    keywords: Keywords<Name, User> & { user?: User },
  ): Prompt;
  render(profile: ProfileThatNeedsNoArguments): Prompt;
  /** The body of a fragment that `profile` lists in an index. The id may come from a model. */
  fragment(id: string, keywords: FragmentKeywords & { profile: ProfileName }): string;
  /** The body of an indexed fragment. */
  fragment(id: IndexedId, keywords?: FragmentKeywords): string;
  /** Prepares every profile now, so that no request waits for it. */
  warm(): void;
}

export declare function load(options: LoadOptions): Prompts;
"""


def declarations(signatures: Signatures) -> str:
    return _Declarations(signatures).write()


def _union(values: Iterable[object]) -> str:
    return " | ".join(map(literal, values)) or "never"


def _member(name: str, type: str, required: bool = False, nullable: bool = False) -> str:
    if type != "unknown":
        type += " | null" * nullable + " | undefined" * (not required)
        # Leaving out what every object has must not look like a wrong value.
        type += f" | Object[{literal(name)}]" * (name in INHERITED and not required)
    elif required:
        type = "{}" + " | null" * nullable
    return f"{property_name(name)}{'' if required else '?'}: {type}"


def _field(field: Field) -> str:
    return _member(field.name, _type(field.shape), field.required, field.nullable)


def _axis(axis: Axis, required: bool = False) -> str:
    type = _union(axis.literals) + " | (string & {})" * axis.is_open
    type = f"Many<{type}> | {type}" if axis.is_list else type
    return _member(axis.name, type, required, nullable=not required)


def _type(shape: Shape) -> str:
    match shape:
        case Anything():
            return "unknown"
        case Text():
            type = "number | bigint" if shape.only_numbers else "Text"
            return f"{type} | boolean" if shape.booleans else type
        case Sized():
            return "string | Many<unknown> | Mapping<unknown>"
        case ListOf():
            return f"{'Many' if shape.any_iterable else 'ReadonlyArray'}<{_type(shape.item)}>"
        case MappingOf():
            return f"Mapping<{_type(shape.value)}>"
        case Either():
            return " | ".join(map(_type, shape.options))
    return f"{{ {'; '.join(map(_field, shape.fields))} }}"


def _interface(name: str, members: Sequence[str], base: str | None = None) -> str:
    if not members:  # TypeScript lets any key into an empty interface
        return f"type {name} = {base or 'Record<string, never>'};\n"
    lines = "".join(f"  {member};\n" for member in members)
    return f"interface {name}{f' extends {base}' if base else ''} {{\n{lines}}}\n"


class _Declarations:
    def __init__(self, signatures: Signatures) -> None:
        self._signatures = signatures
        self._written: list[str] = []
        self._names: dict[tuple[str, ...], str] = {}  # by base and members
        self._taken = {"AnyContext", "AnyVariables"}

    def write(self) -> str:
        signatures = self._signatures
        arms = [_member(id, _union(arms)) for id, arms in signatures.variants.items()]
        common = [
            _member("locale", _union(signatures.locales), nullable=True),
            _member("tenant", "string | number | bigint", nullable=True),
            _member("variants", "Variants"),
        ]
        whole, without_user, without_arguments = [], [], []
        for name, call in signatures.profiles.items():
            whole.append(self._call(name, "", call.required_axes, call.variables))
            needed = call.required_axes_without_user, call.variables_without_user
            without_user.append(self._call(name, "WithoutUser", *needed))
            if not call.required_axes and not any(field.required for field in call.variables):
                without_arguments.append(name)
        shared = signatures.shared
        return "\n".join(
            [
                f"export type ProfileName = {_union(signatures.profiles)};",
                "// The last member makes errors show this type's name.",
                f"type ProfileThatNeedsNoArguments = {_union(without_arguments)} | {{ _: never }};",
                f"export type IndexedId = {_union(shared.indexed)};\n",
                _interface("AnyContext", [_axis(axis) for axis in signatures.axes]),
                _interface("AnyVariables", [_member(n, "unknown") for n in signatures.variables]),
                "export " + _interface("Variants", arms),
                _interface("CommonKeywords", common),
                "/** A context that serves every profile. */",
                "export "
                + _interface("Context", self._required_axes(shared.required_axes), "AnyContext"),
                "/** Variables that serve every profile. */",
                "export "
                + _interface("Variables", [*map(_field, shared.variables)], "AnyVariables"),
                *self._written,
                _interface("WholeCalls", whole),
                _interface("CallsWithoutUser", without_user),
                _PROMPTS,
            ]
        )

    def _required_axes(self, names: Sequence[str]) -> list[str]:
        axes = [axis for axis in self._signatures.axes if axis.name in names]
        return [_axis(axis, required=True) for axis in axes]

    def _call(self, profile: str, kind: str, axes: Sequence[str], fields: Sequence[Field]) -> str:
        stem = "".join(word[0].upper() + word[1:] for word in re.findall("[A-Za-z0-9]+", profile))
        stem = (stem if stem[:1].isalpha() else f"Profile{stem}") + kind
        context = self._named(f"{stem}Context", self._required_axes(axes), "AnyContext")
        variables = self._named(f"{stem}Variables", [*map(_field, fields)], "AnyVariables")
        members = [
            _member("context", context, bool(axes)),
            _member("variables", variables, any(field.required for field in fields)),
        ]
        return _member(profile, self._named(f"{stem}Call", members, "CommonKeywords"), True)

    def _named(self, name: str, members: Sequence[str], base: str) -> str:
        """Declares an interface, unless an equal one is declared. Errors show its name."""
        if not members:
            return base
        if (base, *members) not in self._names:
            while name in self._taken:
                name += "_"
            self._taken.add(name)
            self._names[base, *members] = name
            self._written.append(_interface(name, members, base))
        return self._names[base, *members]
