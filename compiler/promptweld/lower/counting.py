"""Gives a plan's text its token counts, wherever they hold whatever is written around it."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby
from typing import TYPE_CHECKING

from promptweld.text.cuts import TextCounter, ends_at_cut, starts_at_cut

if TYPE_CHECKING:
    from promptweld.format.plan import Node


def count_nodes(
    nodes: Iterable[Node], counter: TextCounter | None, is_trimmed: bool = False
) -> list[Node]:
    """Joins neighbouring strings, and counts each from its first cut to its last.

    `is_trimmed` is for text in the middle of a line. A template loses the white space at its
    ends, also that of a fragment that it includes, and the cuts beside it go too.
    """
    counted: list[Node] = []
    for is_text, run in groupby(nodes, key=lambda node: isinstance(node, str)):
        if not is_text:
            counted += [_count_inside(node, counter, is_trimmed) for node in run]
            continue
        text = "".join(map(str, run))
        kept = text.strip() if is_trimmed else text
        if counter and (split := counter.split(kept)) and split.middle:
            before, _, after = text.partition(kept)
            head, tail = before + split.head, split.tail + after
            middle: Node = {
                "op": "text",
                "text": split.middle,
                "tokens": counter.count(split.middle),
            }
            counted += [node for node in (head, middle, tail) if node]
        elif text:
            counted.append(text)
    return counted


def _count_inside(node: Node, counter: TextCounter | None, is_trimmed: bool) -> Node:
    if isinstance(node, str):
        return node
    if node["op"] == "if":
        branches = [
            b | {"nodes": count_nodes(b["nodes"], counter, is_trimmed)} for b in node["branches"]
        ]
        return {"op": "if", "branches": branches}
    if node["op"] == "for" or node["op"] == "join" or node["op"] == "body":
        node = node.copy()
        node["nodes"] = count_nodes(node["nodes"], counter, is_trimmed)
        if node["op"] == "for":
            node["otherwise"] = count_nodes(node["otherwise"], counter, is_trimmed)
        elif node["op"] == "body" and counter:  # a template that another includes
            node["tokens"] = counter.count(node["source"])
    return node


def count_edges(nodes: list[Node], counter: TextCounter) -> list[Node]:
    """Also counts the first and last words of a text that only line breaks can adjoin."""
    match nodes:
        case [str(head), {"op": "text", "text": str(text), "tokens": int(tokens)}, *rest]:
            if starts_at_cut(head + text[:1]):
                nodes = [text_node(head + text, counter.count(head) + tokens), *rest]
    match nodes:
        case [*rest, {"op": "text", "text": str(text), "tokens": int(tokens)}, str(tail)]:
            if ends_at_cut(tail):
                nodes = [*rest, text_node(text + tail, tokens + counter.count(tail))]
    return nodes


def text_node(text: str, tokens: int) -> Node:
    return {"op": "text", "text": text, "tokens": tokens}
