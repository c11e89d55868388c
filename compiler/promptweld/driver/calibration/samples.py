"""The requests that are measured. They hold a plan's fixed text and defaults, and no other data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import dropwhile
from typing import NamedTuple

from promptweld.format.conditions import ALWAYS, Condition, all_of, holds, negate
from promptweld.format.plan import Kind, Loop, Node, Section
from promptweld.format.walk import nodes_of, sections_of, text_of
from promptweld.prove.reach import Iteration, Loops, Reach
from promptweld.text.values import default_text, without_blank_lines

FILLER = "x"  # one token in any tokenizer; it stands for a value that has no default
_LONGEST_LOOP = 1_000_000  # characters; fewer items are written past that


class Tool(NamedTuple):
    name: str
    description: str
    parameters: str  # compact JSON


class Sample(NamedTuple):
    """One whole request."""

    system: str = ""
    examples: tuple[tuple[str, str], ...] = ()
    user: str = ""
    tools: tuple[Tool, ...] = ()
    output_schema: str | None = None

    def texts(self) -> list[str]:
        """All that is sent, in the pieces that a budget counts alone."""
        texts = [self.system, self.user, self.output_schema or ""]
        return texts + [text for group in (*self.examples, *self.tools) for text in group]

    def skeleton(self) -> Sample:
        """The least request with the same parts, whose cost is nearly all the provider's own."""
        empty_object = '{"type":"object","properties":{},"additionalProperties":false}'
        return Sample(
            system=self.system and FILLER,
            examples=((FILLER, FILLER),) * len(self.examples),
            user=self.user and FILLER,
            tools=(Tool(FILLER, FILLER, empty_object),) if self.tools else (),
            output_schema=self.output_schema and empty_object,
        )


def sample_of(reach: Reach, context: int) -> Sample:
    """`context` also says how each test on values comes out, so no values are needed."""
    plan, writer = reach.plan, _Writer(reach, context)
    turns = [(writer.message(e["user"]), writer.message(e["assistant"])) for e in plan["examples"]]
    return Sample(
        system=writer.message(plan["system"]),
        examples=tuple(pair for pair in turns if all(pair)),
        user=writer.message(plan["user"]),
        tools=tuple(
            Tool(section["tool"]["name"], writer.message([section]), section["tool"]["parameters"])
            for section in plan.get("tools", ())
            if holds(reach.included(section), context)
        ),
        output_schema=plan["output_schema"],
    )


def optional_texts(reach: Reach) -> dict[Condition, str]:
    """The text that only some contexts send, joined by the condition under which they do."""
    texts: dict[Condition, list[str]] = {}
    for section in sections_of(reach.plan):
        pieces = list(_Writer(reach, None).section(section))
        if "tool" in section:
            pieces.append(_Piece(ALWAYS, " {name} {parameters}".format(**section["tool"])))
        own: dict[Condition, list[str]] = {}
        for piece in pieces:
            own.setdefault(all_of(reach.included(section), piece.when), []).append(piece.text)
        for when, parts in own.items():
            texts.setdefault(when, []).append("".join(parts))
    return {when: "\n\n".join(parts) for when, parts in texts.items() if when != ALWAYS}


class _Piece(NamedTuple):
    when: Condition
    text: str
    is_gap: bool = False


class _Writer:
    """Writes the branches that one context takes or, with no context, all of them."""

    def __init__(self, reach: Reach, context: int | None) -> None:
        self._reach, self._context = reach, context
        self._fragments, self._variables = reach.plan["fragments"], reach.plan["variables"]

    def message(self, sections: Sequence[Section]) -> str:
        parts: list[str] = []
        after: Kind | None = None
        for section in sections:
            if not self._takes(self._reach.included(section)):
                continue
            text = "".join(piece.text for piece in self.section(section))
            if section["kind"] == "body" and "template" in self._fragments[section["id"]]:
                text = without_blank_lines(text).rstrip()
            if text.strip():
                parts += "\n" if after == section["kind"] == "index" else "\n\n" * bool(after), text
                after = section["kind"]
        return "".join(parts)

    def section(self, section: Section) -> Iterator[_Piece]:
        return self._nodes(nodes_of(section, self._fragments), ALWAYS, ())

    def _takes(self, when: Condition) -> bool:
        return self._context is None or holds(when, self._context)

    def _nodes(self, nodes: Sequence[Node], when: Condition, loops: Loops) -> Iterator[_Piece]:
        for node in nodes if self._takes(when) else ():
            if isinstance(node, str) or node["op"] == "text":
                yield _Piece(when, text_of(node))
            elif node["op"] == "gap":
                yield _Piece(when, node["text"], is_gap=True)
            elif node["op"] == "variable":
                yield _Piece(when, self._value([node["name"]]))
            elif node["op"] == "print":
                yield _Piece(when, self._value(node["variables"]))
            elif node["op"] == "body":
                yield from self._nodes(node["nodes"], when, loops)
            elif node["op"] == "use":
                yield from self._nodes(self._fragments[node["id"]]["nodes"], when, ())
            elif node["op"] == "join":
                pieces = list(self._nodes(node["nodes"], when, loops))
                for _ in ("start", "end"):
                    pieces = list(dropwhile(lambda piece: piece.is_gap, pieces))[::-1]
                yield from (piece._replace(is_gap=False) for piece in pieces)
            elif node["op"] == "if":
                for taken, branch in self._reach.branches(node, loops):
                    if branch:
                        yield from self._nodes(branch["nodes"], all_of(when, taken), loops)
            else:
                yield from self._loop(node, when, loops)

    def _loop(self, loop: Loop, when: Condition, loops: Loops) -> Iterator[_Piece]:
        """As many items as the budget plans for, so that the body has its true share."""
        entered = self._reach.has_items(loop, loops)
        inside = (*loops, Iteration(id(loop)))
        item = list(self._nodes(loop["nodes"], all_of(when, entered), inside))
        room = _LONGEST_LOOP // max(sum(len(piece.text) + 1 for piece in item), 1)
        yield from item * max(min(loop["over"]["most"] or 1, room), 1)
        yield from self._nodes(loop["otherwise"], all_of(when, negate(entered)), loops)

    def _value(self, names: Sequence[str]) -> str:
        declared = [self._variables[name] for name in names]
        defaults = [default_text(v) for v in declared if v["default"] is not None]
        return "".join(defaults) if defaults else FILLER
