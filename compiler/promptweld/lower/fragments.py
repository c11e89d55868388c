"""Lowers a fragment: its choice of locale and arm, its slots, and when it is blank."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from promptweld.format import GIVEN, LOCALE, VARIANT
from promptweld.format.walk import descendants, expressions_of
from promptweld.format.when import either, every, leaves, opposite
from promptweld.lower.bundle import Body, Fill, Fragment
from promptweld.lower.counting import count_edges, count_nodes
from promptweld.lower.slots import SlotLowering, chosen_fill_has, fill_nodes, plain_nodes
from promptweld.text.cuts import TextCounter
from promptweld.text.parts import (
    Constant,
    Counted,
    Parts,
    Slot,
    constants_in,
    has_fixed_text,
    slots_in,
    variables_in,
)

if TYPE_CHECKING:
    from promptweld.format import plan
    from promptweld.format.plan import Node, When


class Lowered(NamedTuple):
    fragment: plan.Fragment
    variables: frozenset[str]  # all that it reads, also through the fragments that it uses


def shows(id: str, fragment: plan.Fragment) -> When:
    """When a fragment is not blank. Where an override or a value decides that, the runtime asks."""
    if "editable" in fragment or fragment.get("dynamic"):
        return ["shows", id]
    return fragment.get("visible", True)


def uses_of(body: Body) -> list[str]:
    """The fragments that a body's slots or includes bring in."""
    if body.template is not None:
        nodes = [node for node in descendants(body.template) if not isinstance(node, str)]
        return [node["id"] for node in nodes if node["op"] == "use"]
    return [fill.use for fills in body.slots.values() for fill in fills if fill.use]


def lower_fragment(
    fragment: Fragment, used: Mapping[str, Lowered], counter: TextCounter | None, inline: bool
) -> Lowered:
    """`used` has what it brings in. An `inline` one may be written in the middle of a line."""
    bodies = fragment.all_bodies()
    choices = _choices(fragment)
    lowered: plan.Fragment = {
        "nodes": _choose([(when, lower_body(body, counter, inline)) for when, body in choices])
    }
    if fragment.index_lines:
        lines = zip(_in_locales(fragment.index_lines), fragment.index_lines.values(), strict=True)
        lowered["index_line"] = _choose([(w, lower_body(b, counter, False)) for w, b in lines])
    inner = [used[id] for id in dict.fromkeys(id for body in bodies for id in uses_of(body))]
    is_template = any(body.template is not None for body in bodies)
    if is_template:
        lowered["template"] = True
    else:
        visible = [visibility(body, lambda id: shows(id, used[id].fragment)) for body in bodies]
        if any(when is not True for when in visible):
            lowered["visible"] = either(*map(every, (when for when, _ in choices), visible))
    if is_template or any(other.fragment.get("dynamic") for other in inner):
        lowered["dynamic"] = True
    reads, variables = _inputs(lowered, inner)
    if reads:
        lowered["reads"] = reads
    editable = [other.fragment["editable"] for other in inner if "editable" in other.fragment]
    if fragment.overridable:
        lowered["overridable"] = fragment.overridable
        editable.append(list(variables))
    if editable:
        lowered["editable"] = sorted(set().union(*editable))
    return Lowered(lowered, variables)


def lower_body(body: Body, counter: TextCounter | None, inline: bool) -> plan.Body:
    if body.template is not None:
        nodes = count_nodes(body.template, counter, is_trimmed=inline)
    else:
        nodes = (
            SlotLowering(body.slots).lower(body.parts) if body.slots else plain_nodes(body.parts)
        )
        nodes = count_nodes(nodes, counter, is_trimmed=inline)
        nodes = count_edges(nodes, counter) if counter and not inline else nodes
    lowered: plan.Body = {
        "op": "body",
        "id": body.fragment,
        "version": body.version,
        "locale": body.locale,
        "variant": body.variant,
        "tokens": body.tokens,
        "digest": body.digest,
        "nodes": nodes,
    }
    if body.own:
        lowered["own"] = True
    if body.source is not None:
        lowered["source"] = body.source
    if body.slots or constants_in(body.parts):
        lowered["parts"] = _as_written(body.parts)
    if body.slots:
        lowered["slots"] = {name: list(map(_entry, fills)) for name, fills in body.slots.items()}
    return lowered


def _entry(fill: Fill) -> plan.SlotEntry:
    entry: plan.SlotEntry = {"when": fill.when, "nodes": fill_nodes(fill)}
    if constants_in(fill.parts):
        entry["parts"] = _as_written(fill.parts)
    return entry


def visibility(body: Body, shows_used: Callable[[str], When]) -> When:
    """When a plain body has more than white space."""

    def of_parts(parts: Parts) -> When:
        if has_fixed_text(parts):
            return True
        names = list(dict.fromkeys(variables_in(parts)))
        slots = [
            chosen_fill_has(body.slots[slot], of_fill) for slot in dict.fromkeys(slots_in(parts))
        ]
        return either({GIVEN: names} if names else False, *slots)

    def of_fill(fill: Fill) -> When:
        return shows_used(fill.use) if fill.use else of_parts(fill.parts)

    return of_parts(body.parts)


def _choices(fragment: Fragment) -> list[tuple[When, Body]]:
    """Each body, under a condition that excludes the others."""
    return [
        (every(in_locale, len(arms) == 1 or {VARIANT + fragment.id: [body.variant or ""]}), body)
        for in_locale, arms in zip(
            _in_locales(fragment.bodies), fragment.bodies.values(), strict=True
        )
        for body in arms
    ]


def _in_locales(locales: Iterable[str]) -> list[When]:
    """The first locale serves all those that have no text of their own."""
    _, *translated = locales
    fallback = opposite({LOCALE: translated}) if translated else True
    return [fallback, *({LOCALE: [locale]} for locale in translated)]


def _choose(choices: Sequence[tuple[When, plan.Body]]) -> list[Node]:
    if len(choices) == 1:
        return [choices[0][1]]
    return [{"op": "if", "branches": [{"when": when, "nodes": [body]} for when, body in choices]}]


def _as_written(parts: Parts) -> list[plan.WrittenPart]:
    written: list[plan.WrittenPart] = []
    for part in parts:
        if isinstance(part, Constant):
            written.append({"op": "constant", "name": part.name, "text": str(part)})
        elif isinstance(part, str | Counted):
            written.append(part if isinstance(part, str) else part.text)
        elif isinstance(part, Slot):
            written.append({"op": "slot", "name": part.name})
        else:
            written.append({"op": "variable", "name": part.name})
    return written


def _inputs(
    fragment: plan.Fragment, used: Sequence[Lowered]
) -> tuple[dict[str, list[str]], frozenset[str]]:
    """The axis values and the variables that a fragment's text depends on."""
    tests: list[When] = [fragment.get("visible", True)]
    variables = {name for other in used for name in other.variables}
    for other in used:
        tests += [{axis: values} for axis, values in other.fragment.get("reads", {}).items()]
    for node in descendants(fragment["nodes"]):
        if isinstance(node, str):
            continue
        if node["op"] == "if":
            tests += [branch["when"] for branch in node["branches"]]
        elif node["op"] == "variable":
            variables.add(node["name"])
        if "template" in fragment:
            from promptweld.format.expressions import walk  # no format-1 build has a template

            for inner in (e for expression in expressions_of(node) for e in walk(expression)):
                if inner["op"] == "axis":
                    tests.append({inner["name"]: inner["values"]})
                elif inner["op"] == "variable" or inner["op"] == "list_text":
                    variables.add(inner["name"])
    reads = values_tested(tests)
    return reads, frozenset(variables.union(reads.get(GIVEN, ())))


def values_tested(conditions: Iterable[When]) -> dict[str, list[str]]:
    tested: dict[str, set[str]] = {}
    for leaf in (leaf for when in conditions for leaf in leaves(when)):
        if isinstance(leaf, dict):
            for axis, values in leaf.items():
                tested.setdefault(axis, set()).update(values)
    return {axis: sorted(values) for axis, values in sorted(tested.items())}
