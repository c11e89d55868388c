"""Renders a template's plan, by turning it into one Python function.

No template engine runs here. `source` shows why nothing in a build can become code.

A first render waits for this package's import. So its records are plain classes, and its protocols
exist only for the type checker: `NamedTuple` and `Protocol` would add half to that time.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from promptweld.runtime.source import Program, block, code
from promptweld.runtime.templates import errors, filters, operations, pieces, variables
from promptweld.runtime.templates.expressions import Expressions
from promptweld.runtime.templates.statements import Mark, Statements
from promptweld.text.values import needed_text, without_blank_lines

if TYPE_CHECKING:
    from promptweld.format.plan import Declarations, Fragment

    # Writes the fragment with that id, and bounds its tokens.
    Include: TypeAlias = Callable[[str], tuple[pieces.Fixed, int]]
    # The text, a bound on its tokens, marks for `Template.written`, and the pieces of the text.
    Rendered: TypeAlias = tuple[str, int, int, list[str]]
    Render: TypeAlias = Callable[[int, Mapping[str, Any], Include | None], Rendered]

    class Masks(Protocol):
        def mask(self, axis: str, values: Iterable[str]) -> int: ...


# All that generated code can name, besides its constants. It has no other built-ins.
_HELPERS: Mapping[str, object] = {
    **{builtin.__name__: builtin for builtin in (dict, isinstance, iter, len, list, str, type)},
    "MISUSE": (TypeError, ValueError),
    "Mapping": Mapping,
    "NOTHING": operations.NOTHING,
    "SEQUENCES": frozenset([list, tuple]),
    "SIZED": frozenset([list, tuple, dict, str]),
    "UNDEFINED": operations.UNDEFINED,
    "Undefined": operations.Undefined,
    "WrongValue": errors.WrongValue,
    "as_dict": operations.as_dict,
    "axis_values": operations.axis_values,
    "contains": operations.contains,
    "escape": filters.escape,
    "extra_bytes": pieces.extra_bytes,
    "indent": filters.indent,
    "iterable": operations.iterable,
    "join": filters.join,
    "length": operations.length,
    "less": operations.less,
    "limited": variables.limited,
    "loop_items": operations.loop_items,
    "misuse_error": errors.misuse_error,
    "needed": operations.needed,
    "needed_text": needed_text,
    "overlong": operations.overlong,
    "printed_list": variables.printed_list,
    "tested_text": operations.tested_text,
    "tojson": filters.tojson,
    "unpacked": operations.unpacked,
    "without_blank_lines": without_blank_lines,
    "written_text": operations.written_text,
    "wrong_value_error": errors.wrong_value_error,
}


class Template:
    """`render(bits, variables, use)` takes the context's bits and the caller's own variables."""

    def __init__(
        self, id: str, fragments: Mapping[str, Fragment], declarations: Declarations, space: Masks
    ) -> None:
        self._id = id
        self._nodes = fragments[id]["nodes"]
        self._declarations = declarations["variables"]
        self._mask = space.mask
        self.render, self._marked = self._generate(None)
        nodes = [mark.what for mark in self._marked if not isinstance(mark.what, str)]
        self.uses = list(dict.fromkeys(node["id"] for node in nodes if node["op"] == "use"))

    def written(self, marks: int) -> list[Mark]:
        """The fragments that a render wrote, and the branches that it took outside loops."""
        flags = reversed(f"{marks:b}")
        return [mark for mark, flag in zip(self._marked, flags, strict=False) if flag == "1"]

    def printed(
        self, bits: int, variables: Mapping[str, Any], use: Include | None
    ) -> dict[str, list[str]]:
        """The texts that a render takes from each variable, before filters. This is slow."""
        texts = defaultdict(list)

        def on_print(name: str, text: str) -> str:
            texts[name].append(text)
            return text

        render, _ = self._generate(on_print)
        render(bits, variables, use)
        return dict(texts)

    def _generate(self, on_print: Callable[[str, str], str] | None) -> tuple[Render, list[Mark]]:
        program = Program(_HELPERS)
        expressions = Expressions(program, self._declarations, self._mask, on_print)
        statements = Statements(program, expressions, self._mask)
        id = program.constant(self._id)
        lines = [
            *block(code("try:"), statements.write(self._nodes)),
            code("except WrongValue as error: raise wrong_value_error(error, {}) from None", id),
            code("except MISUSE as error: raise misuse_error(error, {}) from error", id),
        ]
        function = program.define([code("bits, variables, use")], lines)
        return program.load(function), statements.marked
