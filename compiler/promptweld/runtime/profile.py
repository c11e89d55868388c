"""One profile of a loaded build: its sections, and what a render of them depends on."""

from __future__ import annotations

from promptweld import runtime
from promptweld.format import GIVEN, LOCALE, VARIANT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    import promptweld.runtime.arguments  # noqa: F401
    from promptweld.format.plan import Section, When
    from promptweld.runtime import Release
    from promptweld.runtime.templates.evaluation import Templates

_TAG_BITS = 48  # above the context's, for the state of a tenant's overrides


class Profile:
    """The whole profile, or `only` one of its fragments, which has no budget."""

    # `Prompts` sets these.
    templates: Templates | None = None  # if it is dynamic
    walks = 0
    generated: Callable[..., Any] | None = None  # once it has been walked often

    def __init__(
        self,
        release: Release,
        name: str,
        only: Section | None,
        with_user: bool,
        with_overrides: bool,
        enforce: bool,
    ) -> None:
        self.release, self.name, self.enforce = release, name, enforce
        self.plan = plan = release.plan(name)
        self.space = space = release.space
        self.has_budget = only is None
        # In the build's tokens, the lowest limit of any locale.
        self.warn = 2**62
        for limits in () if only else plan["budget"].get("scale", {"": plan["budget"]}).values():
            self.warn = min(self.warn, limits["warn"], limits["error"])
        self.warn -= plan.get("output_schema_tokens", 0)  # here once, rather than in each render
        self.tag_bits = (2**_TAG_BITS - 1) << len(space.names) if with_overrides else 0

        self.tools = [] if only else plan.get("tools", [])
        self.messages = [[only] if only else plan["system"]]
        for pair in () if only else plan["examples"]:
            self.messages += pair["user"], pair["assistant"]
        self.messages.append(plan["user"] if with_user and not only else [])
        self.used = 0  # the bits that its text depends on
        self.is_dynamic = False
        for sections in (self.tools, *self.messages):
            for section in sections:
                self.used |= self.section_bits(section)
                self.is_dynamic |= "dynamic" in section

        self.required = 0  # the bits that say that an axis is left out, although it is needed
        for axis, bit in space.no_value.items():
            if self.used & space.exclusive[axis] and not bit & space.exclusive[axis]:
                self.required |= bit
        self.defaults: dict[str, Any] = {}
        self.inspected: dict[str, int] = {}  # lists and tested variables, with their `given` bits
        for variable, declaration in plan["variables"].items():
            self.defaults[variable] = declaration["default"]
            if declaration["list"] or self.used & space.bits[GIVEN][variable]:
                self.inspected[variable] = space.bits[GIVEN][variable]
        self.experiments = [
            id for id in plan["experiments"] if self.used & space.exclusive[VARIANT + id]
        ]
        self.arms: dict[str, int] = {}  # by tenant, the bits that its arms flip

    def inspect(self, values: dict[str, Any]) -> int:
        """Turns the inspected values into text, and gives the bits of those that are given."""
        bits = 0
        for name, bit in self.inspected.items():
            value, declaration = values[name], self.plan["variables"][name]
            if type(value) is str and not declaration["list"]:
                given = value != "" and not value.isspace()
            else:
                values[name], given = runtime.arguments.inspect(declaration, value)
            if given:
                bits |= bit
        return bits

    def text_of(self, name: str, values: dict[str, Any]) -> str:
        """A value that is needed, as text. It is kept, since counts are worked out later."""
        if type(values[name]) is not str:
            declaration = self.plan["variables"][name]
            values[name] = runtime.arguments.needed_text(name, declaration, values[name])
        return str(values[name])

    def section_bits(self, section: Section) -> int:
        """All that decides whether a section is included, and its text."""
        is_index = section["kind"] == "index"
        text = self.space.exclusive[LOCALE] if is_index else self.fragment_bits(section["id"])
        return text | self._when_bits(section["when"])

    def fragment_bits(self, id: str) -> int:
        fragment, space = self.plan["fragments"][id], self.space
        bits = 0
        for axis, values in fragment.get("reads", {}).items():
            bits |= space.mask(axis, values)
        if self.tag_bits and "editable" in fragment:
            bits |= self.tag_bits | space.exclusive[LOCALE]
            bits |= space.mask(GIVEN, fragment["editable"])
        return bits

    def _when_bits(self, when: When) -> int:
        bits = 0
        if isinstance(when, dict):
            bits = self.space.mask(*next(iter(when.items())))
        elif isinstance(when, list):
            for inner in when[1:]:
                bits |= self.fragment_bits(inner) if when[0] == "shows" else self._when_bits(inner)
        return bits
