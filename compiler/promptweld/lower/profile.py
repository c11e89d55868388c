"""Lowers a profile's bundle to its plan."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from promptweld.format import FORMAT, GIVEN, VARIANT
from promptweld.format.when import either, every, leaves, opposite
from promptweld.lower.bundle import Bundle, Example, Fragment, Section
from promptweld.lower.fragments import Lowered, lower_fragment, shows, uses_of, values_tested
from promptweld.text.cuts import TextCounter

if TYPE_CHECKING:
    from promptweld.format import plan
    from promptweld.format.plan import When


class Lowering:
    """Lowers each fragment once, however many bundles hold it.

    Without a `counter`, text keeps the counts that it has.
    """

    def __init__(self, counter: TextCounter | None) -> None:
        self._counter = counter
        self._lowered: dict[tuple[Fragment, bool], Lowered] = {}
        self._uses: dict[Fragment, list[str]] = {}

    def uses(self, fragment: Fragment) -> list[str]:
        if fragment not in self._uses:
            ids = [id for body in fragment.all_bodies() for id in uses_of(body)]
            self._uses[fragment] = list(dict.fromkeys(ids))
        return self._uses[fragment]

    def lower(self, bundle: Bundle) -> plan.Plan:
        inline = {id for fragment in bundle.fragments.values() for id in self.uses(fragment)}
        lowered = {id: self._fragment(id, bundle, id in inline) for id in bundle.fragments}
        fragments = {id: found.fragment for id, found in lowered.items()}
        system, user = _message(bundle.system, fragments), _message(bundle.user, fragments)
        conditional = [*(bundle.tools or ()), *bundle.system, *bundle.user]
        result: plan.Plan = {
            "format": FORMAT,
            **bundle.header,
            **_declarations(bundle.declared, lowered, conditional),
            "tools": _message(bundle.tools or (), fragments),
            "system": system,
            "examples": [_example(example, fragments) for example in bundle.examples],
            "user": user,
            "fragments": fragments,
        }
        if bundle.tools is None:
            del result["tools"]
        return result

    def _fragment(self, id: str, bundle: Bundle, inline: bool) -> Lowered:
        fragment = bundle.fragments[id]
        if (fragment, inline) not in self._lowered:
            used = {other: self._fragment(other, bundle, True) for other in self.uses(fragment)}
            self._lowered[fragment, inline] = lower_fragment(fragment, used, self._counter, inline)
        return self._lowered[fragment, inline]


def _message(
    sections: Sequence[Section], fragments: Mapping[str, plan.Fragment]
) -> list[plan.Section]:
    selected: list[When] = [section.when for section in sections]
    for position in reversed(range(len(sections))):  # members come after their heading
        if members := sections[position].members:
            included = [every(selected[at], _shows(sections[at], fragments)) for at in members]
            selected[position] = either(selected[position], *included)
    return [_section(*pair, fragments) for pair in zip(sections, selected, strict=True)]


def _example(example: Example, fragments: Mapping[str, plan.Fragment]) -> plan.Example:
    """Half a pair would mislead, so neither is sent. A blank half must still have its values."""

    def half(section: Section, other: Section) -> list[plan.Section]:
        when = either(_shows(other, fragments), opposite(_shows(section, fragments)))
        return [_section(section, when, fragments)]

    return {"user": half(*example), "assistant": half(example.assistant, example.user)}


def _shows(section: Section, fragments: Mapping[str, plan.Fragment]) -> When:
    return section.kind == "index" or shows(section.id, fragments[section.id])


def _section(section: Section, when: When, fragments: Mapping[str, plan.Fragment]) -> plan.Section:
    lowered: plan.Section = {
        "id": section.id,
        "kind": section.kind,
        "layer": section.layer,
        "block": section.block,
        "when": when,
    }
    asked = [leaf[1] for leaf in leaves(when) if isinstance(leaf, list)] if when is not True else []
    if section.kind == "body":
        asked.append(section.id)
    if any("dynamic" in fragments[id] for id in asked):
        lowered["dynamic"] = True
    if section.tool:
        lowered["tool"] = section.tool
    return lowered


def _declarations(
    declared: plan.Declarations, lowered: Mapping[str, Lowered], sections: Iterable[Section]
) -> plan.Declarations:
    """Only what the plan uses, so that no other edit of the settings changes its digest."""
    tested = values_tested(section.when for section in sections if section.when is not True)
    axes, variables = set(tested), set(tested.get(GIVEN, ()))
    for fragment, names in lowered.values():
        axes.update(fragment.get("reads", ()))
        variables |= names
    experiments = {*lowered, *(a.removeprefix(VARIANT) for a in axes if a.startswith(VARIANT))}
    return {
        "locales": declared["locales"],
        "axes": {name: declared["axes"][name] for name in sorted(axes & declared["axes"].keys())},
        "variables": {name: declared["variables"][name] for name in sorted(variables)},
        "experiments": {
            id: declared["experiments"][id]
            for id in sorted(experiments & declared["experiments"].keys())
        },
    }
