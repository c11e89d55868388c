"""What a profile newly asks of the values that callers pass: a field, no None, or another kind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from promptweld.format.conditions import ALWAYS, Condition, all_of, any_of, combine, negate
from promptweld.format.contexts import ContextSpace
from promptweld.format.walk import sections_of
from promptweld.prove.reach import Loops, Reach
from promptweld.prove.usage import Absence, Tracer, Usage, Use
from promptweld.review.compare.builds import Builds
from promptweld.review.compare.calls import NEW, OLD, PASSED, VARIABLE
from promptweld.review.compare.differences import Search

if TYPE_CHECKING:
    from promptweld.format.plan import Plan, When

_KINDS = {
    Use.PLACEHOLDER: "text",
    Use.PRINTED: "text",
    Use.LOOPED: "a list",
    Use.MAPPED: "a mapping",
}


class Demand(NamedTuple):
    variable: str
    path: str  # such as "services[].region"
    change: str  # the names of profiles follow it


def new_demands(old: Plan, new: Plan, builds: Builds) -> Iterator[Demand]:
    """Only of values that the old plan reads: nothing is known of what else callers pass."""
    if not any("dynamic" in part for plan in (old, new) for part in plan["fragments"].values()):
        return
    calls = builds.calls
    raising = [*builds.old.needs(old).values(), *builds.new.needs(new).values()]
    space = builds.space.fork()
    before, after = (
        _usages(_CallReach(plan, space, calls.masks(side)))
        for side, plan in ((OLD, old), (NEW, new))
    )
    never_passed = [
        all_of(calls.bits(VARIABLE + name, None), after[name].outcomes_without("undefined"))
        for name, variable in new["variables"].items()
        if name not in calls.declared[OLD]["variables"] and variable["default"] is None
    ]
    values = _Values(Search(space, raising))
    for name, variable in new["variables"].items():
        if name not in before or variable["list"] or old["variables"][name]["list"]:
            continue
        passed = all_of(calls.bits(VARIABLE + name, PASSED), *never_passed)
        found = values.in_value(name, before[name], after[name], passed)
        if variable["default"] is None and old["variables"][name]["default"] is None:
            left_out = all_of(calls.bits(VARIABLE + name, None), *never_passed)
            if values.newly_fails(before[name], after[name], "none", left_out):
                found = iter([(name, "may no longer be None in")])
        yield from (Demand(name, path, change) for path, change in found)


class _CallReach(Reach):
    """One build's plan over the calls of both, so that their conditions can be compared."""

    def __init__(
        self, plan: Plan, space: ContextSpace, masks: Mapping[str, Mapping[str, int]]
    ) -> None:
        super().__init__(plan, space, "")  # the locale is an argument like any other
        self._masks = masks

    def condition(self, when: When, loops: Loops = ()) -> Condition:
        if isinstance(when, dict):
            ((axis, values),) = when.items()
            bits = self._masks.get(axis, {})
            return self.space.narrow(sum(bits.get(value, 0) for value in set(values)))
        if isinstance(when, list) and when[0] in ("all", "any", "not"):
            return combine(when[0], [self.condition(operand, loops) for operand in when[1:]])
        holds = super().condition(when, loops)
        if isinstance(when, list) and when[0] == "test" and when[1].get("test") == "defined":
            return any_of(holds, self.condition(["test", when[1]["value"]], loops))  # if true
        return holds


def _usages(reach: Reach) -> defaultdict[str, Usage]:
    usages: defaultdict[str, Usage] = defaultdict(Usage)
    for section in sections_of(reach.plan):
        Tracer(reach, ALWAYS, usages).section(section)
    return usages


class _Values(NamedTuple):
    """What two plans ask of the values in some calls."""

    calls: Search

    def in_value(
        self, path: str, old: Usage, new: Usage, when: Condition
    ) -> Iterator[tuple[str, str]]:
        """Each path at or below one that both plans read, with what changed there."""
        if kind := _new_kind(old, new):
            yield path, f"must now be {kind} in"
            return
        has_items = all_of(when, *old.has_items, *new.has_items)
        if new.item:
            yield from self.in_value(f"{path}[]", old.item or Usage(), new.item, has_items)
        for key, part in new.parts.items():
            is_index = isinstance(key, int)
            below = f"{path}[{key}]" if is_index else f"{path}.{key}"
            known = old.parts.get(key)
            lacks = all_of(when, *map(negate, old.has_key[key] | new.has_key[key]))
            # Tests of a list's truth or length are taken to guard its indexes.
            is_guarded = is_index and (new.implies["undefined"] or Use.MEASURED in new.uses)
            if not is_guarded and self.newly_fails(known or Usage(), part, "undefined", lacks):
                yield below, "is newly needed by"
            elif known and self.newly_fails(known, part, "none", when):
                yield below, "may no longer be None in"
            elif known:
                yield from self.in_value(below, known, part, when)
            elif is_index and old.item:
                yield from self.in_value(below, old.item, part, has_items)

    def newly_fails(self, old: Usage, new: Usage, absence: Absence, when: Condition) -> bool:
        worked, works = old.survives(absence), new.survives(absence)
        if worked == works:
            return False
        fails = all_of(when, new.outcomes_without(absence), negate(works), worked)
        return self.calls.has_calls(fails)


def _new_kind(old: Usage, new: Usage) -> str | None:
    """What the value must now be, if nothing that the old plan expected will do."""
    expected, taken = ({_KINDS[use] for use in side.uses & _KINDS.keys()} for side in (old, new))
    if Use.ITERATED in old.uses:
        expected.add("a list")
    if any(isinstance(key, str) for key in old.parts):
        expected.add("a mapping")
    if Use.LOOPED in new.uses and Use.MAPPED in old.uses:  # a loop goes over its keys
        return None
    is_open = new.parts or new.uses & {Use.ASKED_ITS_KIND, Use.ITERATED}
    if is_open or not expected or expected & taken:
        return None
    return " or ".join(sorted(taken)) or None
