"""Rewrites a plan so that it tests nothing but axes, where each shape's candidates are an axis.

Every context of the new plan then stands for real arguments of `render`. The proof's switches do
not: they let `n > 5` be true while `n > 3` is false.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from promptweld.format import GIVEN
from promptweld.format.conditions import NEVER, Condition, all_of
from promptweld.format.contexts import ContextSpace
from promptweld.format.describe import context_json
from promptweld.format.expressions import Expression, loops_read, walk
from promptweld.format.walk import children, descendants, expressions_of, sections_of
from promptweld.format.when import either, every, opposite
from promptweld.lower.counting import text_node
from promptweld.prove.reach import Reach
from promptweld.review.evaluation import tally_node, truth_node, variables_among, writer_of
from promptweld.review.samples.shapes import Reader, Round, Samples, Shape, Style, at_round
from promptweld.text.values import inspect

if TYPE_CHECKING:
    from promptweld.format.plan import Body, Branch, Loop, Node, Plan, When

_RAISES = "raises"  # the label of a branch in which `render` would raise
_MOST_TRIALS = 1024  # of one expression. Past this, only pairs of candidates are tried together
_MOST_ROUNDS = 8  # of a loop that reads its position; the last but one stands for the rest
_DEEPEST_ROUNDS = 2


class _Option(NamedTuple):
    """One value of something that an expression depends on: a shape, or a value of an axis."""

    when: When
    chosen: Mapping[Shape, int]
    bits: int


class _Place(NamedTuple):
    rounds: Mapping[int, Round]
    times: int = 1  # how many rounds these stand for


class _Space(ContextSpace):
    given_bits: Mapping[str, int]  # by variable, the candidates with which it is given

    def mask(self, axis: str, values: Iterable[str]) -> int:
        if axis == GIVEN:
            return sum(self.given_bits[name] for name in set(values))
        return super().mask(axis, values)


class FinitePlan:
    """The new plan's texts have the tokens that they add to a prompt, if `count` is given."""

    def __init__(self, plan: Plan, style: Style, count: Callable[[str], int] | None = None) -> None:
        self._original, self._count = plan, count or (lambda text: 0)
        self._shapes = {name: Shape(None) for name in plan["variables"]}
        nodes = [node for fragment in plan["fragments"].values() for node in fragment["nodes"]]
        self._infer(nodes, {})
        while sum(shape.forget_parts_of_lists() for shape in self._shapes.values()):
            self._infer(nodes, {})
        for name in plan["variables"].keys() - self._read_by_templates():
            self._shapes[name].is_text = True
        self._samples = Samples(self._shapes, plan["variables"], style)
        self._axes = {shape: f"value:{at}" for at, shape in enumerate(self._samples.candidates)}
        self.space = self._new_space()
        self._outcomes: dict[str, dict[Any, When]] = {}
        self.tests: list[tuple[Expression, When]] = []  # when each test outside loops is true
        fragments = {
            id: fragment | {"nodes": self._nodes(fragment["nodes"], _Place({}))}
            for id, fragment in plan["fragments"].items()
        }
        self.plan: Plan = plan | {"fragments": fragments}

    def faults(self, reach: Reach) -> list[Condition]:
        """The conditions under which `render` would raise."""
        found = [
            all_of(reach.condition(section["when"]), reached.when)
            for section in sections_of(self.plan)
            for reached in reach.outline(section)
            if reached.label == _RAISES
        ]
        return [when for when in dict.fromkeys(found) if when != NEVER]

    def keywords(self, context: int, locale: str) -> dict[str, Any]:
        space, plan = self.space, self._original
        used = sum(sum(bits.values()) for axis, bits in space.bits.items() if axis != GIVEN)
        described = context_json(space, context, used, locale)
        chosen = {shape: int(space.value(axis, context)) for shape, axis in self._axes.items()}
        return {
            "context": {a: value for a, value in described["context"].items() if a in plan["axes"]},
            "variables": self._samples.variables(chosen, plan["variables"], all_different=True),
            "locale": locale,
            "variants": described["variants"],
        }

    def _read_by_templates(self) -> list[str]:
        nodes = descendants(n for f in self._original["fragments"].values() for n in f["nodes"])
        return variables_among(r for node in nodes for e in expressions_of(node) for r in walk(e))

    def _infer(self, nodes: Sequence[Node], rounds: Mapping[int, Round]) -> None:
        for node in nodes:
            if isinstance(node, str):
                continue
            if node["op"] == "for":
                over = at_round(node["over"], rounds)
                self._read(tally_node(over))
                self._infer(node["nodes"], {**rounds, over["depth"]: Round(over)})
                self._infer(node["otherwise"], rounds)
                continue
            if node["op"] == "variable" or node["op"] == "print":
                self._read(at_round(node, rounds))
            elif node["op"] == "if":
                for test in expressions_of(node):
                    self._read(truth_node(at_round(test, rounds)))
            for inner in children(node):
                self._infer(inner, rounds)

    def _read(self, node: Any) -> list[Shape]:
        reader = Reader(self._shapes)
        if node["op"] == "for":
            reader.items(node["over"])
        elif node["op"] == "if":
            reader.value(*expressions_of(node))
        else:
            reader.text(node.get("value", node))
        return list(reader.touched)

    def _new_space(self) -> _Space:
        plan, candidates = self._original, self._samples.candidates
        axes = dict(plan["axes"])
        for shape, axis in self._axes.items():
            numbers = list(map(str, range(len(candidates[shape]))))
            axes[axis] = {"one_of": numbers, "default": "0", "optional": False}
        space = _Space(plan | {"axes": axes})

        def is_given(name: str, at: int) -> bool:
            value = self._samples.variables({self._shapes[name]: at}, [name]).get(name)
            return inspect(plan["variables"][name], value)[1]

        space.given_bits = {
            name: sum(
                b for at, b in space.bits[self._axes[shape]].items() if is_given(name, int(at))
            )
            for name, shape in self._shapes.items()
        }
        return space

    def _nodes(self, nodes: Sequence[Node], place: _Place) -> list[Node]:
        return [new for node in nodes for new in self._node(node, place)]

    def _node(self, node: Node, place: _Place) -> list[Node]:
        if isinstance(node, str):
            return [text_node(node, self._count(node) * place.times)]
        if node["op"] == "text":
            return [text_node(node["text"], node["tokens"] * place.times)]
        if node["op"] == "body" or node["op"] == "join":
            nodes = self._nodes(node["nodes"], place)
            nodes += _empty_slots(node) if node["op"] == "body" else []
            return [cast("Node", {**node, "nodes": nodes})]
        if node["op"] == "variable" or node["op"] == "print":
            outcomes = self._try(at_round(node, place.rounds), lambda text: text.strip() != "")
            names = node["variables"] if node["op"] == "print" else [node["name"]]
            value = text_node("x", (1 + self._reserves(names)) * place.times)
            shown: Branch = {"when": outcomes.get(True, False), "nodes": [value]}
            return [_choice([_raises(outcomes.get(None, False)), shown])]
        if node["op"] == "for":
            return [self._loop(node, place)]
        if node["op"] == "if":
            branches: list[Branch] = []
            for branch in node["branches"]:
                when, raises = self._condition(branch["when"], place)
                nodes = self._nodes(branch["nodes"], place)
                branches += _raises(raises), branch | {"when": when, "nodes": nodes}
            last = node["branches"][-1:]
            if (
                last and "place" in last[0] and last[0]["when"] is not True
            ):  # an `if` with no `else`
                branches.append({"when": True, "nodes": [], "label": f"{last[0]['label']}, else"})
            return [_choice(branches)]
        return [node] * (min(place.times, _MOST_ROUNDS) if node["op"] == "use" else 1)

    def _reserves(self, names: Iterable[str]) -> int:
        return sum(self._original["variables"][name]["reserve"] or 0 for name in names)

    def _loop(self, loop: Loop, place: _Place) -> Node:
        over = at_round(loop["over"], place.rounds)
        lengths = self._try(tally_node(over), len)
        inside = [e for node in descendants(loop["nodes"]) for e in expressions_of(node)]
        reads_position = over["depth"] < _DEEPEST_ROUNDS and any(
            read["op"] == "loop" and read["depth"] == over["depth"]
            for expression in inside
            for read in walk(expression)
        )
        branches = [_raises(lengths.get(None, False))]
        for length in filter(None, lengths):
            positions = (
                [*range(min(length, _MOST_ROUNDS) - 1), length - 1] if reads_position else [0]
            )
            nodes: list[Node] = [text_node("", self._reserves(loop["variables"]))]
            for at, following in zip(positions, [*positions[1:], length], strict=True):
                rounds = {**place.rounds, over["depth"]: Round(over, at, length)}
                nodes += self._nodes(loop["nodes"], _Place(rounds, place.times * (following - at)))
            branches.append({"when": lengths[length], "nodes": nodes, "label": loop["label"]})
        nodes = self._nodes(loop["otherwise"], place)
        branches.append({"when": True, "nodes": nodes, "label": f"{loop['label']}, else"})
        return _choice(branches)

    def _condition(self, when: When, place: _Place) -> tuple[When, When]:
        """When it holds, and when evaluating it raises."""
        if not isinstance(when, list) or when[0] == "shows":
            return when, False
        if when[0] == "test":
            outcomes = self._try(truth_node(at_round(when[1], place.rounds)), bool)
            if not loops_read(when[1]):
                self.tests.append((when[1], outcomes.get(True, False)))
            return outcomes.get(True, False), outcomes.get(None, False)
        goes_on: When = True  # no operand so far has decided it
        raises: When = False
        for operand in when[1:]:
            holds, fails = self._condition(operand, place)
            raises = either(raises, every(goes_on, fails))
            goes_on = every(goes_on, holds if when[0] == "all" else opposite(holds))
        return opposite(goes_on) if when[0] == "any" else goes_on, raises

    def _try(self, node: Node, outcome_of: Callable[[str], Any]) -> dict[Any, When]:
        """When the node's text has each outcome. None is the outcome where it raises."""
        key = json.dumps(node, sort_keys=True)
        if key in self._outcomes:
            return self._outcomes[key]
        write = writer_of(node, self._original, self.space)
        shapes = [shape for shape in self._read(node) if shape in self._axes]
        names = [name for name, shape in self._shapes.items() if shape in shapes]
        unknowns = [*map(self._options, shapes), *self._axis_options(node)]

        def decide(at: int, chosen: Mapping[Shape, int], bits: int, spare: int) -> dict[Any, When]:
            if at == len(unknowns) or not spare:
                text = write(bits, self._samples.variables(chosen, names))
                return {None if text is None else outcome_of(text): True}
            ways: dict[str, tuple[dict[Any, When], list[When]]] = {}
            for number, (when, choice, bit) in enumerate(unknowns[at]):
                rest = decide(at + 1, {**chosen, **choice}, bits | bit, spare - bool(number))
                ways.setdefault(repr(rest), (rest, []))[1].append(when)
            outcomes: dict[Any, When] = {}
            for rest, whens in ways.values():
                for outcome, when in rest.items():
                    way = every(len(ways) == 1 or either(*whens), when)
                    outcomes[outcome] = either(outcomes.get(outcome, False), way)
            return outcomes

        is_small = prod(map(len, unknowns)) <= _MOST_TRIALS
        spare = len(unknowns) if is_small else 2 if sum(map(len, unknowns)) <= 60 else 1
        self._outcomes[key] = decide(0, {}, 0, spare)
        return self._outcomes[key]

    def _options(self, shape: Shape) -> list[_Option]:
        positions = range(len(self._samples.candidates[shape]))
        return [_Option({self._axes[shape]: [str(at)]}, {shape: at}, 0) for at in positions]

    def _axis_options(self, node: Node) -> list[list[_Option]]:
        reads = [e for outer in expressions_of(node) for e in walk(outer) if e["op"] == "axis"]
        options = []
        for axis, value in dict.fromkeys(
            (e["name"], value) for e in reads for value in e["values"]
        ):
            has: When = {axis: [value]}
            bit = self.space.bits[axis][value]
            options.append([_Option(opposite(has), {}, 0), _Option(has, {}, bit)])
        return options


def _empty_slots(body: Body) -> list[Node]:
    """For each slot, a branch that is taken where none of its entries is."""
    unfilled = {
        name: opposite(either(*(entry["when"] for entry in entries)))
        for name, entries in body.get("slots", {}).items()
    }
    return [
        _choice([{"when": when, "nodes": [], "label": f"{name}, empty"}])
        for name, when in unfilled.items()
    ]


def _raises(when: When) -> Branch:
    return {"when": when, "nodes": [], "label": _RAISES}


def _choice(branches: Iterable[Branch]) -> Node:
    return {"op": "if", "branches": [branch for branch in branches if branch["when"] is not False]}
