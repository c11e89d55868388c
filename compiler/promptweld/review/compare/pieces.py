"""Flattens a plan to pieces of text, each under a condition on the call.

A value that the call passes is a symbol. Separators, gaps and trimmed white space are pieces like
any other, so two lists write the same for a call exactly if the prompts are the same.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from promptweld.format.conditions import ALWAYS, NEVER, Condition, all_of, any_of, holds, negate
from promptweld.format.expressions import Expression, loops_read, operands, string_test, walk
from promptweld.format.spelling import expression_words, loop_words
from promptweld.format.walk import axes_read, request_of, sections_of
from promptweld.review.compare.calls import BLANK, PASSED, VARIABLE, Calls, is_required
from promptweld.review.evaluation import (
    replaced,
    tally_node,
    truth_node,
    variables_among,
    writer_of,
)

if TYPE_CHECKING:
    from promptweld.format.plan import Fragment, Kind, Loop, Node, Plan, Section, When

_MOST_LOOKAHEAD = 20  # pieces in which to look for the end of a blank first line
_SYMBOL = re.compile("\0([^\0]*)\0[^\0]*\0")


class Piece(NamedTuple):
    when: Condition
    text: str


class Flat(NamedTuple):
    pieces: list[Piece]
    needs: list[tuple[str, Condition]]  # a variable, and when leaving it out raises


def symbol(shown: str, facts: object = None) -> str:
    """Stands for text that is not known. No source holds a NUL."""
    return f"\0{shown}\0{json.dumps(facts, sort_keys=True)}\0"


def written(pieces: Iterable[Piece], context: int) -> str:
    return "".join([text for when, text in pieces if holds(when, context)])


def readable(text: str) -> str:
    return _SYMBOL.sub(r"\1", text)


def merged(pieces: Iterable[Piece]) -> list[Piece]:
    runs = groupby((p for p in pieces if p.when != NEVER and p.text), key=lambda p: p.when)
    return [Piece(when, "".join(piece.text for piece in run)) for when, run in runs]


class _Place(NamedTuple):
    fragments: Mapping[str, Fragment] | None  # None: other fragments are symbols
    when: Condition = ALWAYS
    loops: tuple[str, ...] = ()


class Flattener:
    """Reads the plans of one of the two builds."""

    def __init__(self, calls: Calls, side: int) -> None:
        self._calls, self._space = calls, calls.space
        self._declared, self._other = calls.declared[side], calls.declared[1 - side]
        self._masks = calls.masks(side)
        self._fragments: dict[tuple[str, str], Flat] = {}  # an id means the same in every plan
        self._results: dict[tuple[str, str | None], str | None] = {}

    def request(self, plan: Plan) -> list[Piece]:
        """All that is sent."""
        pieces: list[Piece] = []
        for role, sections in request_of(plan):
            text = self.message(plan, sections)
            if role in ("user", "assistant"):
                sent = any_of(*(self.included(plan, section) for section in sections))
                pieces.append(Piece(sent, symbol(f"\n\n--- {role} ---")))
            pieces += text
        schema = json.dumps(json.loads(plan["output_schema"] or "null"))
        return merged([*pieces, Piece(ALWAYS, symbol("", schema))])

    def message(self, plan: Plan, sections: Iterable[Section]) -> list[Piece]:
        """Even the first section gets a separator, which spares each a condition on all before."""
        pieces: list[Piece] = []
        after_index: Condition = NEVER
        for section in sections:
            included = self.included(plan, section)
            if section["kind"] == "index":
                pieces.append(Piece(all_of(included, negate(after_index)), "\n"))
                after_index = any_of(after_index, included)
            else:
                pieces.append(Piece(included, "\n"))
                after_index = all_of(after_index, negate(included))
            pieces += Piece(included, "\n"), *self.section(plan, section)
        return merged(pieces)

    def section(self, plan: Plan, section: Section) -> list[Piece]:
        id, fragments = section["id"], plan["fragments"]
        when = self.condition(plan, section["when"])
        pieces = []
        if tool := section.get("tool"):
            pieces.append(Piece(when, symbol(f"--- tool {tool['name']} ---\n", tool["parameters"])))
        if section["kind"] == "body" and "template" not in fragments[id]:
            when = all_of(when, self._shows(id, fragments))  # a blank template writes nothing
        text = self._fragment(id, section["kind"], fragments).pieces
        return pieces + (text if when == ALWAYS else [Piece(all_of(when, w), t) for w, t in text])

    def included(self, plan: Plan, section: Section) -> Condition:
        when = self.condition(plan, section["when"])
        if section["kind"] == "index" or "tool" in section:
            return when
        return all_of(when, self._shows(section["id"], plan["fragments"]))

    def condition(self, plan: Plan, when: When) -> Condition:
        return self._condition(when, _Place(plan["fragments"]), [])

    def alone(self, nodes: Sequence[Node], is_template: bool) -> list[Piece]:
        """One body's own text, in which other fragments are symbols."""
        pieces = list(self._nodes(nodes, _Place(None), []))
        return merged(_trimmed(merged(pieces)) if is_template else pieces)

    def needs(self, plan: Plan) -> dict[str, Condition]:
        """By axis, and by VARIABLE + name: the calls that raise because they leave it out."""
        used = axes_read(sections_of(plan), plan["fragments"])
        ways: dict[str, list[Condition]] = {
            name: [ALWAYS]
            for name, axis in plan["axes"].items()
            if name in used and is_required(axis)
        }
        for section in sections_of(plan):
            for name, when in self._fragment(
                section["id"], section["kind"], plan["fragments"]
            ).needs:
                selected = self.condition(plan, section["when"])
                ways.setdefault(VARIABLE + name, []).append(all_of(selected, when))
        return {name: all_of(self._calls.bits(name, None), any_of(*w)) for name, w in ways.items()}

    def forbidden(self, plan: Plan) -> list[Condition]:
        """Calls that raise, or that needlessly pass a variable which only this build knows."""
        needs = self.needs(plan)
        forbidden = list(needs.values())
        for name in (
            () if self._calls.either else plan["variables"].keys() - self._other["variables"].keys()
        ):
            left_out = self._calls.only(self._calls.bits(VARIABLE + name, None))
            is_needed = left_out.simplify(needs.get(VARIABLE + name, NEVER), self._space)
            forbidden.append(all_of(left_out.off, negate(is_needed)))
        return sorted(forbidden, key=repr)

    def _fragment(self, id: str, kind: Kind, fragments: Mapping[str, Fragment]) -> Flat:
        if (id, kind) not in self._fragments:
            needs: list[tuple[str, Condition]] = []
            nodes = fragments[id]["index_line" if kind == "index" else "nodes"]
            pieces = merged(self._nodes(nodes, _Place(fragments), needs))
            if "template" in fragments[id] and kind == "body":
                pieces = merged(_trimmed(pieces))
            self._fragments[id, kind] = Flat(pieces, needs)
        return self._fragments[id, kind]

    def _shows(self, id: str, fragments: Mapping[str, Fragment]) -> Condition:
        if "template" not in fragments[id]:
            return self._condition(fragments[id].get("visible", True), _Place(fragments), [])
        return any_of(
            *(w for w, text in self._fragment(id, "body", fragments).pieces if text.strip())
        )

    def _nodes(self, nodes: Iterable[Node], at: _Place, needs: list[Any]) -> Iterator[Piece]:
        for node in nodes:
            if isinstance(node, str):
                yield Piece(at.when, node)
            elif node["op"] == "text":
                yield Piece(at.when, node["text"])
            elif node["op"] == "gap":
                yield Piece(at.when, _Gap(node["text"]))
            elif node["op"] == "join":
                yield from _with_gaps_decided(list(self._nodes(node["nodes"], at, needs)))
            elif node["op"] == "variable" or node["op"] == "print":
                yield from self._value(node, at, needs)
            elif node["op"] == "for":
                yield from self._loop(node, at, needs)
            elif node["op"] == "if":
                left = at
                for branch in node["branches"]:
                    when = self._condition(branch["when"], left, needs)
                    yield from self._nodes(branch["nodes"], self._under(when, left), needs)
                    left = self._under(negate(when), left)
            elif at.fragments is None:
                yield Piece(at.when, symbol(node["id"]))
            elif node["op"] == "body":
                yield from self._nodes(node["nodes"], at, needs)
            else:
                used = self._fragment(node["id"], "body", at.fragments)
                needs += [(name, all_of(at.when, when)) for name, when in used.needs]
                yield from (Piece(all_of(at.when, when), text) for when, text in used.pieces)

    def _under(self, when: Condition, at: _Place) -> _Place:
        return at._replace(when=self._space.narrow(all_of(at.when, when)))

    def _condition(self, when: When, at: _Place, needs: list[Any]) -> Condition:
        if isinstance(when, bool):
            return ALWAYS if when else NEVER
        if isinstance(when, dict):
            return self._space.narrow(self._mask(*next(iter(when.items()))))
        if when[0] == "shows":
            return self._shows(when[1], at.fragments or {})
        if when[0] == "test":
            return self._test(when[1], at, needs)
        goes_on: Condition = ALWAYS  # no operand so far has decided it
        for operand in when[1:]:
            inner = self._condition(operand, at._replace(when=all_of(at.when, goes_on)), needs)
            goes_on = all_of(goes_on, inner if when[0] == "all" else negate(inner))
        return self._space.narrow(negate(goes_on) if when[0] == "any" else goes_on)

    def _mask(self, axis: str, values: Iterable[str]) -> int:
        return sum(self._masks.get(axis, {}).get(value, 0) for value in set(values))

    def _loop(self, loop: Loop, at: _Place, needs: list[Any]) -> Iterator[Piece]:
        """One item stands for all, between symbols that say what the loop goes over."""
        over, words = loop["over"]["value"], loop_words(loop["over"])
        has_items = self._test(over, at, [])
        inside = self._under(has_items, at)._replace(loops=(*at.loops, words))
        body = list(self._nodes(loop["nodes"], inside, needs))
        for when, result, facts in self._outcomes(tally_node(loop["over"]), over, at, needs):
            is_default = result not in (None, "")
            yield Piece(all_of(inside.when, when), symbol(f"{{% {words} %}}", (facts, is_default)))
        yield from body
        yield Piece(inside.when, symbol("{% endfor %}"))
        yield from self._nodes(loop["otherwise"], self._under(negate(has_items), at), needs)

    def _value(self, node: Any, at: _Place, needs: list[Any]) -> Iterator[Piece]:
        value = node.get("value", node)
        for when, text, facts in self._outcomes(node, value, at, needs):
            if text is None:
                text = symbol(f"{{{{ {expression_words(_if_passed(value))} }}}}", facts)
            yield Piece(all_of(at.when, when), text)

    def _test(self, test: Expression, at: _Place, needs: list[Any]) -> Condition:
        ways = []
        for when, result, facts in self._outcomes(truth_node(test), test, at, needs):
            if result is None:
                sides = string_test(test)
                scope = json.dumps([at.loops[: max(loops_read(test), default=-1) + 1], facts])
                is_known = _if_passed(test) == {"op": "constant", "value": True}
                rivals = sides and expression_words(sides.value)
                ways.append(
                    all_of(when, is_known or self._space.switch(["test", test], scope, rivals))
                )
            elif result:
                ways.append(when)
        return any_of(*ways)

    def _outcomes(
        self, node: Node, expression: Expression, at: _Place, needs: list[Any]
    ) -> Iterator[tuple[Condition, str | None, Any]]:
        """The cases of an expression: what its node writes, or None and what that depends on."""
        reads = list(walk(expression))
        names = variables_among(reads)
        declared = [self._declared["variables"][name] for name in names]
        facts = [[variable["list"], variable["item_chars"]] for variable in declared]
        defaults = [variable["default"] for variable in declared]
        axes = [
            [self._mask(e["name"], [v]) for v in e["values"]] for e in reads if e["op"] == "axis"
        ]
        if len(names) != 1 or axes or loops_read(expression):
            if not isinstance(node, str) and node["op"] != "if":
                needed = variables_among(_always_read(expression))
                needs += [
                    (n, at.when)
                    for n, d in zip(names, defaults, strict=True)
                    if n in needed and d is None
                ]
            yield ALWAYS, None, [facts, defaults, [list(filter(None, bits)) for bits in axes]]
            return
        (name,) = names
        yield self._calls.bits(VARIABLE + name, PASSED), None, facts
        yield self._calls.bits(VARIABLE + name, BLANK), self._result(node, name, BLANK) or "", None
        by_default = self._result(node, name, None)
        needs += [(name, at.when)] if by_default is None else []
        yield self._calls.bits(VARIABLE + name, None), by_default or "", defaults

    def _result(self, node: Node, name: str, written: str | None) -> str | None:
        key = json.dumps(node), written
        if key not in self._results:
            write = writer_of(node, self._declared, self._space)
            trials: list[Any] = [{name: ""}, {name: []}] if written else [{}]
            results = (write(0, variables) for variables in trials)
            self._results[key] = next((text for text in results if text is not None), None)
        return self._results[key]


def _always_read(expression: Expression) -> Iterator[Expression]:
    yield expression
    if expression["op"] not in ("cases", "and", "or", "repeat"):
        for operand in operands(expression):
            yield from _always_read(operand)


def _if_passed(expression: Expression) -> Expression:
    """Less what an expression of one variable says of its being left out."""

    def replacement(read: Any) -> Any:
        if read["op"] == "is" and (read["test"], read["value"]["op"]) == ("defined", "variable"):
            return {"op": "constant", "value": True}
        if read["op"] == "cases" and replacement(read["cases"][0]["test"]):
            return _if_passed(read["cases"][0]["value"])
        return None

    is_single = len(variables_among(walk(expression))) == 1 and not loops_read(expression)
    return replaced(expression, replacement) if is_single else expression


class _Gap(str):
    pass


def _with_gaps_decided(pieces: list[Piece]) -> list[Piece]:
    """A gap is written only between two texts."""
    for _ in ("forwards", "backwards"):
        seen: Condition = NEVER
        for at, (when, text) in enumerate(pieces):
            if isinstance(text, _Gap):
                pieces[at] = Piece(all_of(when, seen), text)
            else:
                seen = any_of(seen, when)
        pieces.reverse()
    return [Piece(when, str.__str__(text)) for when, text in pieces]


def _trimmed(pieces: list[Piece]) -> list[Piece]:
    """A template's text loses its leading blank lines and trailing white space."""
    split = []
    for when, text in pieces:
        core = text.strip()
        start = text[: text.index(core)] if core else text
        lines = start[: start.rfind("\n") + 1]
        parts = lines, start[len(lines) :], core, text[len(start) + len(core) :]
        split += [Piece(when, part) for part in parts if part]
    before, after = _visible_before(split), _visible_before(split[::-1])[::-1]
    trimmed = []
    for at, (when, text) in enumerate(split):
        if text.isspace():
            opens: Condition = NEVER  # it is the indent of the first line that is not blank
            if before[at] != ALWAYS and not text.endswith("\n"):
                opens = negate(_line_ends_first(split[at + 1 : at + _MOST_LOOKAHEAD]))
            when = all_of(when, any_of(before[at], opens), after[at])
        trimmed.append(Piece(when, text))
    return trimmed


def _visible_before(pieces: list[Piece]) -> list[Condition]:
    """For each piece, when more than white space has come before, given that it is written."""
    found, seen = [], set()
    visible: Condition = NEVER
    for when, text in pieces:
        found.append(ALWAYS if when in seen else visible)
        if not text.isspace():
            visible = any_of(visible, when)
            seen.add(when)
    return found


def _line_ends_first(pieces: list[Piece]) -> Condition:
    ends: Condition = NEVER
    for when, text in reversed(pieces):
        if not text.isspace():
            ends = all_of(negate(when), ends)
        elif "\n" in text:
            ends = any_of(when, ends)
    return ends
