"""Says which value was wrong, by a path such as `skills[2].name`.

A render keeps no paths. After a failure they are worked out from the expression that failed, and
from how far each loop around it had come.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from operator import length_hint
from typing import TYPE_CHECKING, Any

from promptweld.errors import VariableError
from promptweld.runtime.source import GENERATED_FILE

if TYPE_CHECKING:
    from promptweld.format.expressions import Expression, Item
    from promptweld.runtime.templates.scope import LoopLocals


class Site:
    """The expression that gave a value, and the loops around it by depth."""

    def __init__(
        self, expression: Expression, loops: Mapping[int, LoopLocals], included: str | None = None
    ) -> None:
        self.expression = expression
        self.loops = loops
        self.included = included  # the template that holds it, if another includes that one


class WrongValue(Exception):
    """`steps` lead from the site's value to the one that is wrong."""

    def __init__(self, site: Site, problem: str, steps: Iterable[object] = ()) -> None:
        self.site = site
        self.problem = problem
        self.steps = list(steps)


def misuse_error(error: Exception, fragment: str) -> VariableError:
    """For what a value raised itself, as an array does when it is asked whether it is true."""
    return VariableError(f'template "{fragment}" cannot use one of its values: {error}')


def wrong_value_error(error: WrongValue, fragment: str) -> VariableError:
    paths = _Paths(_generated_locals(error)).of(error.site)
    named = " or ".join(f'"{path}{spell(error.steps)}"' for path in dict.fromkeys(paths))
    subject = f"variable {named}" if named else "a value"
    message = f'{subject} {error.problem} (in template "{fragment}")'
    if named and error.site.included:
        message += f'; it is read in the included template "{error.site.included}"'
    return VariableError(message)


def _generated_locals(error: Exception) -> dict[str, Any]:
    found: dict[str, Any] = {}
    entry = error.__traceback__
    while entry:
        if entry.tb_frame.f_code.co_filename == GENERATED_FILE:
            found.update(entry.tb_frame.f_locals)
        entry = entry.tb_next
    return found


def spell(steps: Iterable[object]) -> str:
    """Keys and indexes as they are written after a name."""
    return "".join(
        f".{step}"
        if isinstance(step, str) and step.isidentifier()
        else f"[{json.dumps(step, ensure_ascii=False, default=str)}]"
        for step in steps
    )


class _Paths:
    def __init__(self, generated_locals: Mapping[str, Any]) -> None:
        self._locals = generated_locals

    def of(self, site: Site) -> list[str]:
        """Where the value came from. There are several if the expression chooses among them."""
        expression, loops = site.expression, site.loops
        if expression["op"] == "variable" or expression["op"] == "list_text":
            return [expression["name"]]
        if expression["op"] == "undefined":
            return [expression["name"]] if expression["name"] else []
        if expression["op"] == "item":
            return self._of_item(expression, loops[expression["depth"]])
        steps = [expression["key"]] if expression["op"] == "field" else []
        sources = [Site(source, loops) for source in sources_of(expression)]
        return [path + spell(steps) for source in sources for path in self.of(source)]

    def _of_item(self, item: Item, loop: LoopLocals) -> list[str]:
        items = self._locals[loop.items.source]
        position = len(items) - length_hint(self._locals[loop.iterator.source]) - 1
        over = loop.over["value"]
        steps: list[object] = [position, *([] if item["part"] is None else [item["part"]])]
        if over["op"] == "values":
            steps[0] = list(items.mapping)[position]
        elif over["op"] == "items" and item["part"] == 1:
            steps = [list(items.mapping)[position]]
        elif over["op"] == "sequence":
            over, steps = over["values"][position], steps[1:]
        return [path + spell(steps) for path in self.of(Site(over, loop.outer))]


def sources_of(expression: Expression) -> list[Expression]:
    """The operands that an expression's value is taken from, or made of."""
    match expression:
        case {"op": "repeat"}:
            return []  # its operands read a loop that is not around it
        case {"op": "cases", "cases": list(cases), "otherwise": otherwise}:
            return [*(case["value"] for case in cases), otherwise]  # type: ignore[list-item]
        case {"op": "and" | "or" | "concat" | "sequence" | "mapping", "values": list(values)}:
            return values
        case {"value": dict(value)}:
            return [value]  # type: ignore[list-item]
    return []
