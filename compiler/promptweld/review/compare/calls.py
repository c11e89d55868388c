"""The calls that can be made of two builds, as one space of contexts.

One call can mean different things to each: an axis that it leaves out takes each build's default,
and its tenant may be in different arms. So each argument has options, with a value for each build.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from promptweld.format import GIVEN, LOCALE, VARIANT
from promptweld.format.conditions import each_bit
from promptweld.format.contexts import ContextSpace
from promptweld.format.describe import context_words
from promptweld.format.spelling import truth_words
from promptweld.format.walk import sections_of, values_read
from promptweld.format.when import every, opposite
from promptweld.prove.partial import Partial
from promptweld.text.values import inspect

if TYPE_CHECKING:
    from promptweld.format.plan import AnyOf, Arm, Declarations, OneOf, Plan, When

OLD, NEW = 0, 1
VARIABLE = "variable:"
PASSED, BLANK = "passed", "blank"  # a variable's options, besides being left out


class Option(NamedTuple):
    written: str | None  # in the call; None where it is left out
    values: tuple[str | None, str | None]  # what the old and the new build make of it


def _same(value: str | None) -> Option:
    return Option(value, (value, value))


def values_of(axis: OneOf | AnyOf) -> list[str]:
    return axis["one_of"] if "one_of" in axis else axis["any_of"]


def is_required(axis: OneOf | AnyOf) -> bool:
    return "one_of" in axis and axis["default"] is None and not axis["optional"]


class Calls:
    """With `either`, it also has the calls that name something which only one build declares."""

    def __init__(self, old: Declarations, new: Declarations, either: bool = False) -> None:
        self.declared, self.either = (old, new), either
        self._options: dict[str, list[Option]] = {}  # of which a call has exactly one
        self._members: dict[str, list[str]] = {}  # of an `any_of` axis
        for name in sorted(old["axes"] | new["axes"]):
            self._add_axis(name, old["axes"].get(name), new["axes"].get(name))
        self._add_axis(LOCALE, *map(_locale_axis, self.declared))
        for id in sorted(old["experiments"] | new["experiments"]):
            arms = old["experiments"].get(id, []), new["experiments"].get(id, [])
            self._options[VARIANT + id] = _arm_options(*arms, either)
        for name in sorted(old["variables"] | new["variables"]):
            known = [side["variables"][name] for side in (old, new) if name in side["variables"]]
            options = [_same(PASSED), _same(BLANK), _same(None)]
            has_default = any(variable["default"] is not None for variable in known)
            self._options[VARIABLE + name] = options[-1:] + options[:-1] if has_default else options
        axes: dict[str, OneOf | AnyOf] = {
            f"call {name}": {
                "one_of": list(map(str, range(len(o)))),
                "default": "0",
                "optional": False,
            }
            for name, o in self._options.items()
        }
        axes |= {f"call {name}": {"any_of": values} for name, values in self._members.items()}
        self.space = ContextSpace(
            {"locales": [""], "axes": axes, "variables": {}, "experiments": {}}
        )

    def _add_axis(self, name: str, old: OneOf | AnyOf | None, new: OneOf | AnyOf | None) -> None:
        sides = [axis for axis in (old, new) if axis]
        values = list(dict.fromkeys(value for axis in sides for value in values_of(axis)))
        if not self.either and not (len(sides) == 1 and is_required(sides[0])):
            values = [v for v in values if all(_accepts(axis, v) for axis in (old, new))] or (
                values if all(map(is_required, sides)) else []
            )
        if all("any_of" in axis for axis in sides):
            self._members[name] = values
            return
        defaults = [axis["default"] if axis and "one_of" in axis else None for axis in (old, new)]
        options = []
        for value in sorted(values, key=lambda value: value != defaults[NEW]):
            was, now = (
                value if axis and value in values_of(axis) else default
                for axis, default in zip((old, new), defaults, strict=True)
            )
            options.append(Option(value, (was, now)))
        if defaults[OLD] != defaults[NEW] or defaults[NEW] is None:
            position = len(options) if any(map(is_required, sides)) else 0
            options.insert(position, Option(None, (defaults[OLD], defaults[NEW])))
        self._options[name] = options

    def masks(self, side: int) -> dict[str, dict[str, int]]:
        """By axis and value, the bits of the calls that give it to one build."""
        declared = self.declared[side]
        masks: dict[str, dict[str, int]] = {GIVEN: {}}
        for name in self._options:
            for option, bit in self._each(name):
                if (value := option.values[side]) is not None:
                    masks[name][value] = masks.setdefault(name, {}).get(value, 0) | bit
        for name in self._members:
            masks[name] = self.space.bits[f"call {name}"]
        for name, variable in declared["variables"].items():
            by_default = inspect(variable, None)[1] and self.bits(VARIABLE + name, None)
            masks[GIVEN][name] = self.bits(VARIABLE + name, PASSED) | by_default
        return masks

    def bits(self, name: str, *written: str | None) -> int:
        """Of the calls that write one of these for an axis, or for VARIABLE + a name."""
        return sum(bit for option, bit in self._each(name) if option.written in written)

    def only(self, bits: int) -> Partial:
        """The calls that have one of these options, which are all of one argument."""
        return Partial(off=self.space.unknown_of(bits & -bits) & ~bits)

    def _each(self, name: str) -> Iterable[tuple[Option, int]]:
        return zip(self._options[name], self.space.bits[f"call {name}"].values(), strict=True)

    def describe(self, found: Partial, plans: Sequence[Plan]) -> dict[str, Any]:
        """One such call of a profile. It leaves out variables that are not `given` or `blank`."""
        context = found.example(self.space)
        chosen = {
            name: option
            for name in self._options
            for option, bit in self._each(name)
            if bit & context
        }
        axes: dict[str, Any] = {}
        for name in sorted({name for plan in plans for name in plan["axes"]}):
            if name in self._members:
                axes[name] = [
                    v for v, bit in self.space.bits[f"call {name}"].items() if bit & context
                ]
            elif chosen[name].written is not None:
                axes[name] = chosen[name].written
        arms = {id: chosen[VARIANT + id] for plan in plans for id in plan["experiments"]}
        passed = {n: chosen[VARIABLE + n].written for plan in plans for n in plan["variables"]}
        call: dict[str, Any] = {
            "context": axes,
            "given": [name for name in sorted(passed) if passed[name] == PASSED],
            "blank": [name for name in sorted(passed) if passed[name] == BLANK],
            "locale": chosen[LOCALE].written,
            "variants": {id: arm.written for id, arm in arms.items() if arm.written},
            "tests": [truth_words(test[1], outcome) for test, outcome in self._tests(found)],
        }
        read = {name for plan in plans for name in (*plan["axes"], LOCALE)} & chosen.keys()
        left_out = [
            n.lstrip(":")
            for n in sorted(read)
            if chosen[n].written is None and len({*chosen[n].values}) > 1
        ]
        left_out += [name for name in passed if not passed[name] and self._has_new_default(name)]
        notes = [f"{name} is left out" for name in left_out] + [
            f"{n} is blank" for n in call["blank"]
        ]
        notes += [
            f"{id} goes from {arm.values[OLD] or 'no variant'} to {arm.values[NEW] or 'no variant'}"
            for id, arm in arms.items()
            if not arm.written
        ]
        tested = set().union(*map(_tested, plans))
        given = [name for name in call["given"] if name in tested]
        locale = call["locale"] or "the default"
        return call | {
            "words": context_words(
                call | {"given": given, "locale": locale, "tests": notes + call["tests"]}
            )
        }

    def _has_new_default(self, name: str) -> bool:
        known = [side["variables"][name] for side in self.declared if name in side["variables"]]
        return known[0]["default"] != known[-1]["default"]

    def _tests(self, found: Partial) -> list[tuple[Any, bool]]:
        decided = []
        for bit, test in self.space.tests.items():
            left = self.space.unknown_of(bit) & ~found.off
            if bit & found.on or (left == bit and bit & self.space.exclusive_bits):
                decided.append((test, True))
            elif bit & found.off and not (left.bit_count() == 1 and left in self.space.tests):
                decided.append((test, False))
        return decided

    def when(self, found: Partial, start: Partial) -> When:
        """What it adds to `start`, as a plan's condition. It is for two plans of one build."""
        whens: list[When] = []
        for name, options in self._options.items():
            if not found.off & ~start.off & self.space.exclusive[f"call {name}"]:
                continue
            left = [option.written for option, bit in self._each(name) if not bit & found.off]
            if name.startswith(VARIABLE):
                given: When = {GIVEN: [name.removeprefix(VARIABLE)]}
                whens.append(given if PASSED in left else opposite(given))
            elif None in left:
                excluded = [o.written for o in options if o.written and o.written not in left]
                whens.append(opposite({name: excluded}))
            else:
                whens.append({name: [value for value in left if value]})
        for bit in each_bit((found.on | found.off) & ~self.space.exclusive_bits):
            axis, value = self.space.names[bit.bit_length() - 1]
            if value is not None:
                has: When = {axis.removeprefix("call "): [value]}
                whens.append(has if bit & found.on else opposite(has))
        return every(*whens, *(t if outcome else opposite(t) for t, outcome in self._tests(found)))


def _tested(plan: Plan) -> set[str]:
    return values_read(sections_of(plan), plan["fragments"]).get(GIVEN, set())


def _locale_axis(declared: Declarations) -> OneOf:
    return {"one_of": declared["locales"], "default": declared["locales"][0], "optional": False}


def _accepts(axis: OneOf | AnyOf | None, value: str) -> bool:
    return axis is not None and (value in values_of(axis) or bool(axis.get("open")))


def _arm_options(old: Sequence[Arm], new: Sequence[Arm], either: bool) -> list[Option]:
    """A forced arm, the arms of a call with no tenant, and each move that some tenant makes."""
    was: dict[str | None, int] = {arm["id"]: arm["weight"] for arm in old}
    now: dict[str | None, int] = {arm["id"]: arm["weight"] for arm in new}
    was, now = was or {None: 1}, now or {None: 1}  # a fragment with no experiment has one text
    served = [[arm for arm, weight in weights.items() if weight] for weights in (was, now)]
    moves = [(served[OLD][0], served[NEW][0])]
    # With rendezvous hashing, tenants move only to an arm whose weight has gained on their own.
    moves += [
        (a, b)
        for a in served[OLD]
        for b in served[NEW]
        if now[b] * was[a] > now.get(a, 0) * was.get(b, 0)
    ]
    options = [Option(None, move) for move in moves if move[OLD] != move[NEW]]
    options += [_same(arm) for arm in now if arm in was]
    if either:
        options += [Option(arm, (served[OLD][0], arm)) for arm in now if arm and arm not in was]
        options += [Option(arm, (arm, served[NEW][0])) for arm in was if arm and arm not in now]
    return list(dict.fromkeys(options))


def common_declarations(old: Declarations, new: Declarations, every_value: bool) -> Declarations:
    """One set for both builds, under which their defaults make no difference.

    An axis has the values of either build with `every_value`, and else those of both.
    """
    axes = old["axes"] | new["axes"]
    for name in old["axes"].keys() & new["axes"].keys():
        was, now = old["axes"][name], new["axes"][name]
        shared = [value for value in values_of(now) if value in values_of(was)]
        values = values_of(now) + values_of(was) if every_value or not shared else shared
        values = list(dict.fromkeys(values))
        if "any_of" in was and "any_of" in now:
            axes[name] = {"any_of": values}
        else:
            is_optional = all("any_of" in axis or axis["optional"] for axis in (was, now))
            axes[name] = {
                "one_of": values,
                "default": None if is_optional else values[0],
                "optional": is_optional,
            }
    return {
        "locales": list(dict.fromkeys(new["locales"] + old["locales"])),
        "axes": axes,
        "variables": old["variables"] | new["variables"],
        "experiments": old["experiments"] | new["experiments"],
    }
