"""Writes a template's text as the plan's nodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING

from promptweld.sources.jinja.encoding import Encoder
from promptweld.sources.jinja.filtered_text import without_filters
from promptweld.sources.jinja.values import (
    EMPTY,
    Case,
    Choice,
    Included,
    Known,
    Operation,
    Repeat,
    Text,
    Used,
    Value,
    choice_of,
    pieces_of,
    text_of,
)

if TYPE_CHECKING:
    from promptweld.format import plan


class BodyWriter:
    """For one body. Its labels are numbers, so that a receipt does not change when lines move."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._labels = map("#{}".format, count(1))
        self._places: Counter[str] = Counter()

    def nodes(self, value: Value) -> list[plan.Node]:
        return [node for piece in pieces_of(text_of([value])) for node in self._piece(piece)]

    def _piece(self, piece: Value) -> Iterator[plan.Node]:
        self._encoder.count(piece.size if isinstance(piece, Known) else 1)
        if isinstance(piece, Known) and not piece.fault:
            yield from [self._encoder.checked(piece.value)] if piece.value else []
        elif isinstance(piece, Choice):
            yield from self._choice(piece)
        elif isinstance(piece, Repeat):
            yield self._loop(piece)
        elif isinstance(piece, Included):
            self._encoder.count(Known(piece.header.get("source")).size)
            yield {**piece.header, "nodes": BodyWriter(self._encoder).nodes(piece.text)}
        elif isinstance(piece, Used):
            yield {"op": "use", "id": piece.id}
        elif (plain := without_filters(piece)) is not None:
            yield from self.nodes(plain)
        else:
            yield from self.nodes(_mentions(piece))
            yield self._print(piece)

    def _choice(self, choice: Choice) -> Iterator[plan.Node]:
        cases = list(choice.cases)
        while cases and text_of([cases[-1].value]) == EMPTY:
            cases.pop()
        branches: list[plan.Branch] = []
        for case in cases:
            branch: plan.Branch = {"when": self._encoder.when(case.when), "nodes": []}
            if case.label:
                branch["label"], branch["place"] = next(self._labels), self._unique(case.label)
            branch["nodes"] = self.nodes(case.value)
            branches.append(branch)
        if branches:
            yield {"op": "if", "branches": branches}

    def _loop(self, repeat: Repeat) -> plan.Loop:
        footprints = self._encoder.footprints
        label, place = next(self._labels), self._unique(f"line {repeat.loop.place.line}, for")
        with self._encoder.inside(repeat.loop) as items:
            nodes = self.nodes(repeat.body)
            defaults = footprints.defaults_of_items()
        loop: plan.Loop = {
            "op": "for",
            "over": items,
            "nodes": nodes,
            "otherwise": self.nodes(repeat.otherwise),
            "label": label,
            "place": place,
            "variables": sorted(footprints.of(items["value"]).variables),
        }
        if repeat.loop.names:
            loop["names"] = list(repeat.loop.names)
        if defaults:
            loop["defaults"] = defaults
        if items["most"] is None and (planned := footprints.planned_items(items)) > 1:
            loop["default_items"] = planned
        return loop

    def _print(self, value: Value) -> plan.Node:
        expression = self._encoder.expression(value, as_text=True)
        if expression["op"] == "list_text":
            return {"op": "variable", "name": expression["name"]}
        footprint = self._encoder.footprints.of(expression)
        node: plan.Print = {
            "op": "print",
            "value": expression,
            "variables": sorted(footprint.variables),
            "fixed_bytes": footprint.fixed_bytes,
        }
        if times := {name: n for name, n in sorted(footprint.variables.items()) if n != 1}:
            node["times"] = times
        defaults = self._encoder.footprints.defaults_printed(footprint)
        if defaults and expression["op"] != "variable":
            node["defaults"] = defaults
        return node

    def _unique(self, place: str) -> str:
        self._places[place] += 1
        number = self._places[place]
        return place if number == 1 else f"{place} ({number})"


def _mentions(value: Value) -> Value:
    """The templates whose text a filter takes, each with no text, so that receipts list them."""
    match value:
        case Included():
            return Included(value.header, _mentions(value.text))
        case Choice():
            return choice_of(Case(case.when, _mentions(case.value)) for case in value.cases)
        case Repeat():
            body, otherwise = _mentions(value.body), _mentions(value.otherwise)
            return EMPTY if body == otherwise == EMPTY else Repeat(value.loop, body, otherwise)
        case Text():
            return text_of(map(_mentions, value.pieces))
        case Operation():
            return text_of(map(_mentions, value.operands))
    return EMPTY
