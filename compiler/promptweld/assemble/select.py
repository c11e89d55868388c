"""Turns a profile's entries into ordered sections, and records why each fragment is in or out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from promptweld import limits
from promptweld.assemble.catalog import Catalog
from promptweld.diagnostics import Diagnostic, Place, Refusal, diagnose, has_errors
from promptweld.diagnostics.suggest import did_you_mean, listing
from promptweld.format.conditions import ALWAYS, NEVER, Condition, all_of, any_of
from promptweld.format.walk import TOOLS_LAYER
from promptweld.sources.descriptions import check_index_line
from promptweld.sources.id_patterns import AXIS_PART, other_wildcard
from promptweld.sources.profile_schema import Entry
from promptweld.sources.profiles import Profile
from promptweld.sources.yaml_document import Origin

_OPTIONAL = "correct it, or add `required: false` to the entry"


@dataclass(slots=True, eq=False)
class Placement:
    """A fragment at its first place in a message."""

    id: str
    is_index: bool
    layer: str
    origin: Origin  # the entry that put it there
    when: Condition = NEVER
    members: list[Placement] = field(default_factory=list)  # what it is the heading of


class Decision(NamedTuple):
    """What one entry did with the fragments that it names. Each list narrows the one before."""

    kind: str  # "body", "index", "heading" or "example"
    origin: Origin
    layer: str
    pattern: str  # with `$axis` filled in
    when: Condition
    named: Sequence[str]
    tagged: Sequence[str]
    kept: Sequence[str]
    entry: Entry | None = None


class Selection(NamedTuple):
    messages: list[tuple[str, list[Placement]]]  # system, the examples' turns, user
    decisions: list[Decision]
    diagnostics: list[Diagnostic]
    whole: bool  # every entry could be applied
    never_placed: set[str]  # the ids under conditions that cannot hold
    tools: list[Placement]

    @property
    def placements(self) -> list[Placement]:
        return [*self.tools, *(placed for _, placements in self.messages for placed in placements)]


class _Scope(NamedTuple):
    layer: str
    when: Condition = ALWAYS
    headings: tuple[str, ...] = ()


def select(profile: Profile, catalog: Catalog, filter_by_tags: bool) -> Selection:
    selector = _Selector(catalog, filter_by_tags)
    layers = catalog.settings.layers
    unknown = [layer for layer in profile.system if layer not in layers]
    for layer in unknown:
        for _, origin in profile.system[layer][:1]:
            selector.unknown_layer(layer, origin.document.place(origin.path[:2], key=True))
    for layer, at in profile.breakpoints.items():
        if at and layer not in layers:
            selector.unknown_layer(layer, at.place())
    for at in filter(None, list(profile.breakpoints.values())[limits.CACHE_BREAKPOINTS :][:1]):
        message = f"this passes the limit of {limits.CACHE_BREAKPOINTS} cache breakpoints"
        hint = "remove one: providers allow four, and one is left for the conversation"
        selector.found.append(diagnose("limit-exceeded", message, at.place(), hint))

    tools = selector.message([(TOOLS_LAYER, profile.tools)])
    system = [(layer, profile.system.get(layer, [])) for layer in (*layers, *unknown)]
    messages = [("system", selector.message(system))]
    for example, origin in profile.examples:
        for role, id in (("user", example.user), ("assistant", example.assistant)):
            messages.append((role, selector.example(id, origin.inner(role))))
    messages.append(("user", selector.message([("user", profile.user)])))
    whole = selector.whole and not has_errors(selector.found)
    return Selection(
        messages, selector.decisions, selector.found, whole, selector.never_placed, tools
    )


class _Selector:
    def __init__(self, catalog: Catalog, filter_by_tags: bool) -> None:
        self._catalog = catalog
        self._filter_by_tags = filter_by_tags
        self._placed: dict[tuple[str, bool], Placement] = {}
        self._in_order: list[Placement] = []
        self.decisions: list[Decision] = []
        self.found: list[Diagnostic] = []
        self.whole = True
        self.never_placed: set[str] = set()

    def unknown_layer(self, layer: str, place: Place) -> None:
        hint = did_you_mean(layer, self._catalog.settings.layers)
        self.found.append(diagnose("unknown-layer", f'there is no layer "{layer}"', place, hint))

    def message(self, layers: list[tuple[str, list[tuple[Entry, Origin]]]]) -> list[Placement]:
        self._placed, self._in_order = {}, []
        for layer, entries in layers:
            for entry, origin in entries:
                try:
                    self._apply(entry, origin, _Scope(layer))
                except Refusal as refusal:
                    self.found += refusal.diagnostics
        possible: set[Placement] = set()
        for placement in reversed(self._in_order):
            placement.members = [member for member in placement.members if member in possible]
            if placement.when != NEVER or placement.members:
                possible.add(placement)
        return [placement for placement in self._in_order if placement in possible]

    def example(self, id: str, origin: Origin) -> list[Placement]:
        named = self._named(id, origin.place(), "correct it")
        named = self._of_kind(named, id, "examples", origin)
        self.decisions.append(
            Decision("example", origin, "examples", id, ALWAYS, named, named, named)
        )
        return [Placement(id, False, "examples", origin, ALWAYS) for id in named]

    def _named(self, name: str, place: Place, otherwise: str) -> list[str]:
        ids = self._catalog.matching(name)
        if not ids:
            self.whole = False
            self.found += self._catalog.not_found(name, place, otherwise)
        return ids

    def _of_kind(self, ids: list[str], name: str, layer: str, origin: Origin) -> list[str]:
        """Tools under `tools`, and text elsewhere. A pattern skips the others; an id cannot."""
        wants_tools, catalog = layer == TOOLS_LAYER, self._catalog
        if not (wants_tools or catalog.sources.tools):
            return ids
        fitting = [
            id
            for id in ids
            if (id in catalog.sources.tools) == wants_tools or catalog.families[id].broken
        ]
        if ids and not fitting and "*" not in name:
            self._misplaced(name, wants_tools, origin.place())
        return fitting

    def _misplaced(self, name: str, under_tools: bool, place: Place) -> None:
        self.whole = False
        subject = f'all that "{name}" names' if "*" in name else f'"{name}"'
        message, hint = f"{subject} is a tool, not text", "list it under `tools`"
        if under_tools:
            message = f"{subject} is text, not a tool"
            hint = "add `tool: {name: …, parameters: …}` to the fragment, or list it under `system`"
            if "tool" in self._catalog.settings.extra_keys:
                hint = "remove `tool` from `extra_keys` in promptweld.yaml, so that the key is read"
        self.found.append(diagnose("misplaced-tool", message, place, hint))

    def _apply(self, entry: Entry, origin: Origin, scope: _Scope) -> None:
        if scope.layer == TOOLS_LAYER and (entry.heading or entry.as_ == "index"):
            key = "heading" if entry.heading else "as"
            message = f"an entry under `tools` cannot have `{key}`, since a tool is not text"
            raise Refusal(diagnose("misplaced-tool", message, origin.place(key), "remove it"))
        own, mistakes = self._catalog.condition(entry, origin)
        self.found += mistakes
        if not mistakes and own != ALWAYS and scope.when != NEVER:
            scope = scope._replace(when=all_of(scope.when, own))
            if not self._catalog.is_possible(scope.when, origin):
                scope = scope._replace(when=NEVER)
                place = origin.place("when" if entry.when else "unless")
                hint = "loosen it or its group's, or remove the entry"
                message = "this condition can never hold"
                self.found.append(diagnose("impossible-condition", message, place, hint))
        if entry.group is None:
            self._use(entry, origin, scope)
            return
        heading = None
        if entry.heading and (
            named := self._named(entry.heading, origin.place("heading"), "correct it")
        ):
            self._of_kind(named, entry.heading, scope.layer, origin.inner("heading"))
            heading = self._place(entry.heading, False, origin, scope.layer, NEVER)
            self.decisions.append(
                Decision(
                    "heading", origin, scope.layer, heading.id, scope.when, named, named, named
                )
            )
            if scope.when == NEVER:
                self.never_placed.add(heading.id)
            scope = scope._replace(headings=(*scope.headings, heading.id))
        for position, member in enumerate(entry.group):
            first_new = len(self._in_order)
            self._apply(member, origin.inner("group", position), scope)
            if heading:
                heading.members += self._in_order[first_new:]

    def _use(self, entry: Entry, origin: Origin, scope: _Scope) -> None:
        catalog = self._catalog
        tags_are_known = self._check_tags(entry, origin)
        excluded = {
            id
            for position, name in enumerate(entry.exclude)
            for id in self._named(name, origin.place("exclude", position), "remove it")
        }
        use = entry.use or ""
        if scope.when == NEVER and "$" in use:
            self.never_placed.update(catalog.matching(AXIS_PART.sub("*", use)))
        for pattern, when in catalog.expand(use, origin, scope.when):
            matched = catalog.matching(pattern)
            named = tagged = self._of_kind(matched, pattern, scope.layer, origin.inner("use"))
            if entry.tags and self._filter_by_tags:
                tagged = catalog.tagged(pattern, entry.tags)
                tagged = tagged if named is matched else sorted({*tagged} & {*named})
            # A pattern does not select the heading over it, or that would always be included.
            left_out = excluded.union(scope.headings) if "*" in pattern else excluded
            kept = [id for id in tagged if id not in left_out] if left_out else tagged
            self.decisions.append(
                Decision(entry.as_, origin, scope.layer, pattern, when, named, tagged, kept, entry)
            )
            if matched and not named:
                if entry.required and "*" in pattern:
                    self._misplaced(pattern, scope.layer == TOOLS_LAYER, origin.place("use"))
            elif not named and (entry.required or other_wildcard(pattern, origin.place("use"))):
                self._named(pattern, origin.place("use"), _OPTIONAL)
            elif entry.required and not kept and tags_are_known:
                self._check_emptied(entry, origin, pattern, named, tagged)
            if when == NEVER:
                self.never_placed.update(kept)
            for id in kept:
                if entry.as_ == "index":
                    self.found += check_index_line(catalog.families[id], catalog.sources.settings)
                self._place(id, entry.as_ == "index", origin, scope.layer, when)

    def _check_tags(self, entry: Entry, origin: Origin) -> bool:
        catalog, declared = self._catalog, self._catalog.settings.tags
        if not entry.tags or (declared is None and not (entry.required and self._filter_by_tags)):
            return True
        known = catalog.known_tags
        for position, tag in enumerate(entry.tags):
            if tag in known or (declared is None and catalog.sources.unread.may_have_tag(tag)):
                continue
            message = f'the tag "{tag}" is not declared'
            if declared is None:
                message = f'no fragment has the tag "{tag}"'
            hint = catalog.tag_speller.did_you_mean(tag, "remove it, or add the tag")
            self.found.append(
                diagnose("unknown-tag", message, origin.place("tags", position), hint)
            )
        return known.issuperset(entry.tags)

    def _check_emptied(
        self, entry: Entry, origin: Origin, pattern: str, named: list[str], tagged: list[str]
    ) -> None:
        self.whole = False
        catalog = self._catalog
        if catalog.sources.unread.hides_ids or any(catalog.families[id].broken for id in named):
            return
        cause = f'all that "{pattern}" names is excluded'
        if not tagged:
            tags = listing(entry.tags or []).replace(", ", " or ")
            cause = f'nothing that "{pattern}" names has the tag {tags}'
        message = f"this entry selects nothing: {cause}"
        self.found.append(diagnose("empty-selection", message, origin.place("use"), _OPTIONAL))

    def _place(
        self, id: str, is_index: bool, origin: Origin, layer: str, when: Condition
    ) -> Placement:
        placement = self._placed.get((id, is_index))
        if placement is None:
            placement = self._placed[id, is_index] = Placement(id, is_index, layer, origin, when)
            self._in_order.append(placement)
        else:
            placement.when = any_of(placement.when, when)
        return placement
