"""When each part of a plan is written, as conditions that the solver takes."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from promptweld.format import LOCALE
from promptweld.format.conditions import ALWAYS, NEVER, Condition, all_of, any_of, negate, restrict
from promptweld.format.contexts import ContextSpace
from promptweld.format.walk import nodes_of, sections_of, text_of

if TYPE_CHECKING:
    from promptweld.format.expressions import Expression
    from promptweld.format.plan import (
        Body,
        Branch,
        Choice,
        Fragment,
        Loop,
        Node,
        Plan,
        Section,
        When,
    )


class Iteration(NamedTuple):
    """One item of a loop. Tests on it are switches of their own. None: it may be either."""

    identity: Hashable
    first: bool | None = None
    last: bool | None = None


Loops: TypeAlias = tuple[Iteration, ...]  # those around a node, outermost first

SectionKey: TypeAlias = Hashable

Branches: TypeAlias = "Sequence[tuple[Condition, Branch | None]]"


class Reached(NamedTuple):
    when: Condition  # besides its section's being included
    node: Node
    body: Body | None  # the innermost one around it
    in_loop: bool
    label: str | None = None  # for each labelled branch of a choice, the choice comes once more

    @property
    def is_wording(self) -> bool:
        """Whether it is a body, a slot's entry or a template's branch."""
        return bool(self.label) or (not isinstance(self.node, str) and self.node["op"] == "body")

    @property
    def variables(self) -> list[str]:
        """Those that the node itself writes or loops over."""
        node = self.node
        if isinstance(node, str):
            return []
        if node["op"] == "print" or node["op"] == "for":
            return node["variables"]
        return [node["name"]] if node["op"] == "variable" else []


class _Sought(NamedTuple):
    text: bool  # fixed text that is not blank
    values: bool  # and all that loops write: only the run-time values tell whether these show


_SURELY = _Sought(text=True, values=False)
_PERHAPS = _Sought(text=False, values=True)
_ANYTHING = _Sought(text=True, values=True)


def space_for(plan: Plan, space: ContextSpace) -> ContextSpace:
    """The build's space, or a copy that can take the tests of the plan's templates."""
    dynamic = any("dynamic" in fragment for fragment in plan["fragments"].values())
    return space.fork() if dynamic else space


def distinct_locales(plan: Plan) -> list[str]:
    """The default locale, and each in which the plan says something else."""
    translated = {
        locale
        for fragment in plan["fragments"].values()
        for locale in fragment.get("reads", {}).get(LOCALE, ())
    }
    default, *others = plan["locales"]
    return [default, *(locale for locale in others if locale in translated)]


class Reach:
    """A plan in one locale. `space` comes from `space_for`."""

    def __init__(
        self,
        plan: Plan,
        space: ContextSpace,
        locale: str,
        outlines: dict[SectionKey, list[Reached]] | None = None,
    ) -> None:
        self._outlines = {} if outlines is None else outlines
        self.plan = plan
        self.space = space
        self.locale = locale
        self._locale_bit = space.bits[LOCALE][locale]
        self._shows: dict[str, Condition] = {}
        self._included: dict[int, Condition] = {}
        # The proof goes through a template many times. Remembering these halves its time.
        self._branches: dict[tuple[int, Loops], tuple[Choice, Branches]] = {}  # by `id()`
        self._conjunctions: dict[tuple[Condition, Condition], Condition] = {}

    def included(self, section: Section) -> Condition:
        """A tool is sent even where its description is blank."""
        return self.condition(section["when"]) if "tool" in section else self.written(section)

    def written(self, section: Section) -> Condition:
        """When the section is selected and its text is not blank."""
        if section["when"] is True and _is_unconditional(self.plan["fragments"][section["id"]]):
            return ALWAYS
        if id(section) not in self._included:
            when = self.condition(section["when"])
            shows = ALWAYS if section["kind"] == "index" else self.shows(section["id"])
            self._included[id(section)] = when if shows == ALWAYS else all_of(when, shows)
        return self._included[id(section)]

    def condition(self, when: When, loops: Loops = ()) -> Condition:
        if when is True:
            return ALWAYS
        decoded = self.space.decode(
            when, lambda kind, of: self.shows(of) if kind == "shows" else self._test(of, loops)
        )
        return restrict(decoded, self.space.exclusive[LOCALE], self._locale_bit)

    def shows(self, id: str) -> Condition:
        """When a fragment's text is not blank."""
        fragment = self.plan["fragments"][id]
        if "template" not in fragment:
            return self.condition(fragment.get("visible", True))
        if id not in self._shows:
            nodes = fragment["nodes"]
            shows = self._writes(nodes, (), _SURELY)
            if shows != ALWAYS and (perhaps := self._writes(nodes, (), _PERHAPS)) != NEVER:
                shows = any_of(shows, all_of(perhaps, self.space.switch(["shows", id])))
            self._shows[id] = shows
        return self._shows[id]

    def _writes(self, nodes: Sequence[Node], loops: Loops, sought: _Sought) -> Condition:
        """When any such node is written. It follows the nesting, as paths can be far more."""
        found = []
        for node in nodes:
            found.append(self._node_writes(node, loops, sought))
            if found[-1] == ALWAYS:
                break
        return any_of(*found)

    def _node_writes(self, node: Node, loops: Loops, sought: _Sought) -> Condition:
        if isinstance(node, str) or node["op"] == "text" or node["op"] == "gap":
            return ALWAYS if sought.text and text_of(node).strip() else NEVER
        if node["op"] == "body" or node["op"] == "join":
            return self._writes(node["nodes"], loops, sought)
        if node["op"] == "use":
            return self._writes(self.plan["fragments"][node["id"]]["nodes"], (), sought)
        if node["op"] == "if":
            ways = [
                (taken, self._writes(branch["nodes"], loops, sought) if branch else NEVER)
                for taken, branch in self.branches(node, loops)
            ]
        elif node["op"] == "for":
            entered, inside = self.has_items(node, loops), (*loops, Iteration(id(node)))
            each = self._writes(node["nodes"], inside, _ANYTHING) if sought.values else NEVER
            otherwise = self._writes(node["otherwise"], loops, sought)
            ways = [(entered, each), (negate(entered), otherwise)]
        else:
            return ALWAYS if sought.values else NEVER
        if all(writes == ALWAYS for _, writes in ways):
            return ALWAYS
        return any_of(*(all_of(taken, writes) for taken, writes in ways))

    def both(self, first: Condition, second: Condition) -> Condition:
        """Less what the axes' own rules settle."""
        if (both := self._conjunctions.get((first, second))) is None:
            both = self._conjunctions[first, second] = self.space.narrow(all_of(first, second))
        return both

    def branches(self, choice: Choice, loops: Loops = ()) -> Branches:
        """Exactly one of the conditions holds. None stands for no branch at all."""
        if known := self._branches.get((id(choice), loops)):
            return known[1]
        found: list[tuple[Condition, Branch | None]] = []
        taken: Condition = NEVER
        for branch in choice["branches"]:
            when = self.condition(branch["when"], loops)
            found.append((self.space.unless(when, taken), branch))
            taken = any_of(taken, when)
        found.append((negate(taken), None))
        possible = [(when, branch) for when, branch in found if self.both(ALWAYS, when) != NEVER]
        self._branches[id(choice), loops] = choice, possible
        return possible

    def has_items(self, loop: Loop, loops: Loops) -> Condition:
        # Only a list or a mapping can be looped over, and those are true if they have items.
        return self._test(loop["over"]["value"], loops)

    def walk(
        self,
        nodes: Sequence[Node],
        when: Condition = ALWAYS,
        body: Body | None = None,
        loops: Loops = (),
        in_loop: bool = False,
    ) -> Iterator[Reached]:
        """Every node that can be written in this locale, in order, also through `use`."""
        for node in nodes:
            yield Reached(when, node, body, in_loop)
            if isinstance(node, str):
                continue
            if node["op"] == "body":
                yield from self.walk(node["nodes"], when, node, loops, in_loop)
            elif node["op"] == "join":
                yield from self.walk(node["nodes"], when, body, loops, in_loop)
            elif node["op"] == "use":
                used = self.plan["fragments"][node["id"]]["nodes"]
                yield from self.walk(used, when, body, (), in_loop)
            elif node["op"] == "if":
                for taken, branch in self.branches(node, loops):
                    if branch and (inner := all_of(when, taken)) != NEVER:
                        if "label" in branch:
                            yield Reached(inner, node, body, in_loop, branch["label"])
                        yield from self.walk(branch["nodes"], inner, body, loops, in_loop)
            elif node["op"] == "for":
                entered = self.has_items(node, loops)
                inside = (*loops, Iteration(id(node)))
                yield from self.walk(node["nodes"], all_of(when, entered), body, inside, True)
                empty = all_of(when, negate(entered))
                yield from self.walk(node["otherwise"], empty, body, loops, in_loop)

    def key_of(self, section: Section) -> SectionKey:
        """Equal for sections of different plans and locales that say the same."""
        fragment = self.plan["fragments"][section["id"]]
        nodes = id(fragment["nodes" if section["kind"] == "body" else "index_line"][0])
        if _is_unconditional(fragment):
            return nodes
        is_translated = "editable" in fragment or LOCALE in fragment.get("reads", ())
        # The bits of a template's tests differ from plan to plan.
        return nodes, is_translated and self.locale, "dynamic" in fragment and self.space

    def outline(self, section: Section) -> list[Reached]:
        """The walk of a section, made only once."""
        key = self.key_of(section)
        if key not in self._outlines:
            self._outlines[key] = list(self.walk(nodes_of(section, self.plan["fragments"])))
        return self._outlines[key]

    def fragments_included(self) -> Mapping[tuple[str, bool], Condition]:
        """When each fragment is in the prompt or, for (id, True), can be loaded from its index."""
        ways: dict[tuple[str, bool], list[Condition]] = {}
        for section in sections_of(self.plan):
            included, is_index = self.included(section), section["kind"] == "index"
            outline = self.outline(section | {"kind": "body"} if is_index else section)
            for when, node, _, _, _ in outline:
                if not isinstance(node, str) and node["op"] == "body":
                    both = included if when == ALWAYS else all_of(included, when)
                    ways.setdefault((node["id"], is_index), []).append(both)
        return {key: any_of(*each) if each[1:] else each[0] for key, each in ways.items()}

    def _test(self, test: Expression, loops: Loops) -> Condition:
        from promptweld.format.expressions import loop_end, loops_read, string_test

        if end := loop_end(test):
            iteration = loops[end["depth"]]
            known = iteration.first if end["name"] == "first" else iteration.last
            if known is not None:
                return ALWAYS if known else NEVER
        scope = loops[: max(loops_read(test), default=-1) + 1]
        compared = string_test(test)
        rivals = compared and json.dumps(compared.value, sort_keys=True)
        return self.space.switch(["test", test], scope, rivals)


def _is_unconditional(fragment: Fragment) -> bool:
    """A quick test for the usual fragment, which has nothing but `nodes`."""
    return len(fragment) == 1
