"""A profile's costliest prompt: the proof's costs beside the runtime's text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from promptweld.assemble.profile import CompiledProfile
from promptweld.driver.on_demand import Assembled
from promptweld.errors import PromptError
from promptweld.format.plan import Body, Section
from promptweld.format.scale import scale_of, scale_words, scaled, scaled_part
from promptweld.format.walk import request_of
from promptweld.prove.reach import Reach
from promptweld.review import Json
from promptweld.review.inclusion import labelled_branches, plain_words
from promptweld.review.report.numbering import Numbering
from promptweld.review.report.rendering import Pieces, Written, worst_sections
from promptweld.review.worst import Trials


class Branch(NamedTuple):
    """A template's branch or a slot's entry."""

    fragment: str
    label: str
    when: str
    taken: bool


class Loop(NamedTuple):
    fragment: str
    label: str
    most: int | None  # items; with no limit it is planned for one


class Anatomy(NamedTuple):
    """How a section's text came about."""

    included: tuple[str, ...]  # the other fragments in it
    branches: tuple[Branch, ...]
    loops: tuple[Loop, ...]


class Extra(NamedTuple):
    """A cost that belongs to no section."""

    kind: str
    tokens: int


class CostliestWriter:
    def __init__(self, release: Assembled, fragment_numbers: dict[str, int]) -> None:
        self._prompts, self._fragment_numbers = Trials(release), fragment_numbers
        self._texts: Numbering[Pieces] = Numbering()
        self._anatomies: Numbering[Anatomy] = Numbering()

    def shared(self) -> Json:
        """The lists that all profiles' rows point into."""
        anatomies = [
            {
                "included": anatomy.included,
                "branches": [branch._asdict() for branch in anatomy.branches],
                "loops": [loop._asdict() for loop in anatomy.loops],
            }
            for anatomy in self._anatomies
        ]
        return {"texts": list(self._texts), "anatomies": anatomies}

    def write(self, profile: CompiledProfile) -> Json:
        plan, worst = profile.plan, profile.worst
        try:
            rendered = worst_sections(self._prompts, plan["profile"])
            written, failure = {id(each.section): each for each in rendered}, None
        except PromptError as error:
            written, failure = {}, str(error)
        reach = Reach(plan, profile.space, worst.locale)
        costs = {id(cost.section): cost.tokens for cost in worst.costs}
        messages: list[Json] = []
        for role, sections in request_of(plan):
            # The proof may join branches that no real values do, so the two can differ.
            rows = [
                self._row(reach, section, costs.get(id(section), 0), written.get(id(section)))
                for section in sections
                if id(section) in costs or id(section) in written
            ]
            if role == "tool" and messages:
                messages[-1]["rows"] += rows
            elif rows:
                messages.append({"role": role, "rows": rows})
        bodies = {
            (body["id"], each.section["kind"]): body["tokens"]
            for each in written.values()
            for body, _ in each.text.bodies
        }
        tools = [each.section["tool"] for each in written.values() if "tool" in each.section]
        definitions = sum(tool["tokens"] for tool in tools)
        scale = scale_of(plan["budget"], worst.locale)
        return {
            "messages": messages,
            "extras": [extra._asdict() for extra in _extras(profile)],
            "segments": list(_segments(profile)),
            "counted": worst.tokens,
            "total": scaled(plan["budget"], worst.locale, worst.tokens),
            "reserved": worst.reserved,
            "scale": scale and scale_words(scale),
            "used": None if failure else sum(bodies.values()) + definitions,
            "failure": failure,
        }

    def _row(self, reach: Reach, section: Section, tokens: int, written: Written | None) -> Json:
        row: Json = {
            "fragment": self._fragment_numbers[section["id"]],
            "layer": section["layer"],
            "block": section["block"],
            "tokens": tokens,
        }
        if "tool" in section:
            row["tool"] = section["tool"]["name"]
        if section["kind"] == "index":
            row["index"] = True
        if written:
            row["text"] = self._texts[written.pieces]
        if any(anatomy := _anatomy(reach, section, written)):
            row["anatomy"] = self._anatomies[anatomy]
        return row


def _anatomy(reach: Reach, section: Section, written: Written | None) -> Anatomy:
    taken = set(written.text.labels if written else ())
    bodies = [body for body, _ in written.text.bodies] if written else []
    served = {(body["id"], body["variant"]) for body in bodies}

    def is_shown(body: Body) -> bool:
        """The branches of other arms, and of includes that are left out, would only be noise."""
        return not written or (body["id"], body["variant"]) in served

    branches = [
        Branch(
            body["id"],
            branch.get("place", branch["label"]),
            plain_words(when, reach.space),
            f"{body['id']} {branch['label']}" in taken,
        )
        for branch, body, when in labelled_branches(reach, section)
        if is_shown(body)
    ]
    loops = [
        Loop(body["id"], node.get("place", node["label"]), node["over"]["most"])
        for _, node, body, *_ in reach.outline(section)
        if not isinstance(node, str) and node["op"] == "for" and body and is_shown(body)
    ]
    included = [body["id"] for body in bodies if body["id"] != section["id"]]
    return Anatomy(
        tuple(dict.fromkeys(included)), tuple(dict.fromkeys(branches)), tuple(dict.fromkeys(loops))
    )


def _extras(profile: CompiledProfile) -> list[Extra]:
    """With the sections' costs, they add up to the bound."""
    worst = profile.worst
    schema = profile.plan.get("output_schema_tokens", 0)
    separators = worst.tokens - sum(cost.tokens for cost in worst.costs) - schema - worst.shared
    held = Extra("schema", schema), Extra("reserve", worst.shared)
    return [*(extra for extra in held if extra.tokens), Extra("separators", separators)]


def _segments(profile: CompiledProfile) -> Iterator[Json]:
    """The parts of its bar, in the budget's unit. Running sums are rounded, so they add up."""
    budget, worst = profile.plan["budget"], profile.worst
    layers: Counter[str] = Counter()
    for cost in worst.costs:
        layers[cost.section["layer"]] += cost.tokens
    parts = [({"layer": layer}, tokens) for layer, tokens in layers.items()]
    parts += [({"extra": extra.kind}, extra.tokens) for extra in _extras(profile) if extra.tokens]
    counted = drawn = 0
    for name, tokens in parts:
        counted += tokens
        end = scaled_part(budget, worst.locale, counted)
        yield {**name, "tokens": end - drawn}
        drawn = end
    if overhead := scaled(budget, worst.locale, counted) - drawn:
        yield {"extra": "overhead", "tokens": overhead}
