"""Where a value came from, for an error that names it as `skills[2].name`."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from promptweld.emit.typescript.scope import Loop, loop_at
from promptweld.emit.typescript.source import Code, code, joined
from promptweld.runtime.templates.errors import sources_of

if TYPE_CHECKING:
    from promptweld.format.expressions import Expression, Item


class Path(NamedTuple):
    name: str
    steps: tuple[str | int | Code, ...] = ()
    tests: tuple[Code, ...] = ()  # it is the value's path only while these hold

    def then(self, *steps: str | int | Code) -> Path:
        return self._replace(steps=self.steps + steps)

    def written(self) -> Code:
        return joined(" && ", [*self.tests, [self.name, *self.steps]])


def paths_of(expression: Expression, loops: tuple[Loop, ...]) -> list[Path]:
    """There are several if the expression chooses among values."""
    if expression["op"] == "variable" or expression["op"] == "list_text":
        return [Path(expression["name"])]
    if expression["op"] == "undefined":
        return [Path(expression["name"])] if expression["name"] else []
    if expression["op"] == "item":
        return _of_item(expression, loop_at(expression["depth"], loops))
    paths = [path for source in sources_of(expression) for path in paths_of(source, loops)]
    if expression["op"] == "field":
        return [path.then(expression["key"]) for path in paths]
    return paths


def _of_item(item: Item, loop: Loop) -> list[Path]:
    over, part = loop.over["value"], item["part"]
    steps: list[int | Code] = [] if part is None else [part]
    if over["op"] == "sequence":
        return [
            Path(name, (*before, *steps), (*tests, code("{} === {}", loop.at, position)))
            for position, value in enumerate(over["values"])
            for name, before, tests in paths_of(value, loop.outer)
        ]
    if loop.keys is None or (loop.is_over_pairs and part != 1):
        steps = [loop.at, *steps]
    else:
        # All of a function's paths are built when one is needed, also where no loop has started.
        steps = [code("{}?.[{}]", loop.keys, loop.at), *([] if loop.is_over_pairs else steps)]
    return [path.then(*steps) for path in paths_of(over, loop.outer)]
