"""Tries a template's expression on particular values, with the code that production runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from promptweld.errors import VariableError
from promptweld.runtime.templates import Template

if TYPE_CHECKING:
    from promptweld.format.expressions import Expression, Items
    from promptweld.format.plan import Declarations, Node
    from promptweld.runtime.templates import Masks

# From a context's bits and the variables to the text, or to None where `render` would raise.
Writes = Callable[[int, Mapping[str, Any]], str | None]


def writer_of(node: Node, declared: Declarations, space: Masks) -> Writes:
    nodes = ["<", node, ">"]  # so that none of its text is trimmed
    template = Template("", {"": {"nodes": nodes}}, declared, space)

    def write(bits: int, variables: Mapping[str, Any]) -> str | None:
        try:
            return template.render(bits, variables, None)[0][1:-1]
        except VariableError:
            return None

    return write


def variables_among(reads: Iterable[Expression]) -> list[str]:
    return sorted({e["name"] for e in reads if e["op"] == "variable" or e["op"] == "list_text"})


def truth_node(test: Expression) -> Node:
    """Writes "x" if the test is true."""
    return {"op": "if", "branches": [{"when": ["test", test], "nodes": ["x"]}]}


def tally_node(over: Items) -> Node:
    """Writes an "x" for each item."""
    return {
        "op": "for",
        "over": over,
        "nodes": ["x"],
        "otherwise": [],
        "label": "",
        "variables": [],
    }


def with_item_names(data: Any, names: Mapping[int, Sequence[str]] | None = None) -> Any:
    """Nodes to be put in words, whose items have the template's own names. `names` are by depth."""
    known = names or {}

    def replacement(read: Any) -> Any:
        if read["op"] == "item" and read["depth"] in known:
            return read | {"name": known[read["depth"]][read["part"] or 0]}
        if read["op"] != "for" or "names" not in read:
            return None
        inside = {**known, read["over"]["depth"]: read["names"]}
        named = {key: with_item_names(read[key], known) for key in ("over", "otherwise")}
        return read | named | {"nodes": with_item_names(read["nodes"], inside)}

    return replaced(data, replacement)


def replaced(data: Any, replacement: Callable[[Any], Expression | None]) -> Any:
    """An expression, or a node with one, in which `replacement` had a say on each expression."""
    if isinstance(data, list):
        return [replaced(inner, replacement) for inner in data]
    if not isinstance(data, dict):
        return data
    found = replacement(data) if "op" in data else None
    return found or {key: replaced(inner, replacement) for key, inner in data.items()}
