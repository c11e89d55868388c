"""Goes forward through a plan's nodes, and writes down what each costs under which condition.

What a text costs depends on the tail before it, and the tail on the branches that were taken. Each
text is charged at its worst, and a refund says in which contexts it costs less. The charges alone
are a true bound; with all refunds they are exact, unless there were too many tails to tell apart.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from promptweld.format.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    all_of,
    any_of,
    bits_of,
    holds,
    negate,
)
from promptweld.format.contexts import ContextSpace
from promptweld.prove.loops import ItemGroup, asks_for_position, item_groups, loop_levels
from promptweld.prove.reach import Loops, Reach
from promptweld.prove.reserves import VALUE_ALLOWANCE, Holding, Reserves
from promptweld.prove.solver import witness
from promptweld.prove.tails import LEAST, Step, Tail, TailCounter
from promptweld.text.cuts import Count

if TYPE_CHECKING:
    from promptweld.format.plan import Loop, Node, Print, Variable

# Past these, the bound is loosened: first the tails' conditions are forgotten, then the tails.
_MOST_UNKNOWNS = 6
_MOST_CONDITIONS = 256
_MOST_TAILS = 64
_LONGEST_TAIL = 2_000  # characters
_WORTH_PRUNING = 8
_LOOP_ROUNDS = 3  # of trials, to find the tails that an item can follow
# Each level repeats the work on those inside it up to 12 times, so only the innermost are exact.
_EXACT_LOOP_LEVELS = 3


class Tails(NamedTuple):
    """The tails that a context may have at some point."""

    known: Sequence[tuple[Condition, Tail]]  # under conditions that exclude each other
    # Those of all other contexts, each with how far its total is below what was charged.
    others: dict[Tail, int]

    def each(self) -> list[Tail]:
        return [*(tail for _, tail in self.known), *self.others]


def only(tail: Tail) -> Tails:
    return Tails([(ALWAYS, tail)], {})


class Refund(NamedTuple):
    """By how much one charge is too high, for each tail."""

    when: Condition  # the charge's
    known: Sequence[tuple[Condition, int]]
    otherwise: int

    def due(self, context: int) -> int:
        if not holds(self.when, context):
            return 0
        return next((n for when, n in self.known if holds(when, context)), self.otherwise)

    def cases(self) -> Iterator[tuple[Condition, int]]:
        yield from ((all_of(self.when, when), tokens) for when, tokens in self.known if tokens)
        if self.otherwise:
            unknown = negate(any_of(*(when for when, _ in self.known)))
            yield all_of(self.when, unknown), self.otherwise


@dataclass(slots=True)
class Ledger:
    """Charges and refunds are multiplied by the sign, so that the worst is always the largest."""

    charges: dict[Condition, int] = field(default_factory=lambda: defaultdict(int))
    refunds: list[Refund] = field(default_factory=list)
    reserved: list[tuple[Condition, Holding]] = field(default_factory=list)
    default_bytes: Counter[str] = field(default_factory=Counter)  # of each variable that is written
    unlimited_loop: bool = False

    def negated(self) -> Ledger:
        charges = {when: -tokens for when, tokens in self.charges.items()}
        return Ledger(charges, self.refunds, self.reserved, self.default_bytes)


class Place(NamedTuple):
    """Where nodes are."""

    when: Condition = ALWAYS
    loops: Loops = ()
    times: int | None = None  # how often the loops around them repeat them; None outside loops
    in_template: bool = False
    looped: tuple[str, ...] | None = None  # the variables of the outermost loop
    is_inline: bool = False  # in a template that a slot uses


class Accountant:
    """Fills one ledger."""

    def __init__(self, reach: Reach, count: Count, reserves: Reserves, sign: int) -> None:
        self.ledger = Ledger()
        self.counter = TailCounter(count, sign)
        self.has_chosen = False  # among branches, which makes the sign matter
        self._reach = reach
        self._reserves = reserves
        self._sign = sign

    def fragment(self, id: str, tails: Tails, place: Place, is_used: bool = False) -> Tails:
        fragment = self._reach.plan["fragments"][id]
        if "template" not in fragment:
            return self.nodes(fragment["nodes"], tails, place)
        if any(tail.indent is not None for tail in tails.each()):  # in another one's blank start
            tails = self.step(tails, place, self.counter.forget)
        self.has_chosen = True
        tails = self.step(tails, place, lambda tail: (0, tail._replace(indent="")))
        inside = place._replace(loops=(), in_template=True, is_inline=is_used)
        tails = self.nodes(fragment["nodes"], tails, inside)
        return self.step(tails, place, self.counter.trim)

    def nodes(self, nodes: Sequence[Node], tails: Tails, place: Place) -> Tails:
        for node in nodes:
            tails = self._node(node, tails, place)
        return tails

    def _node(self, node: Node, tails: Tails, place: Place) -> Tails:
        counter = self.counter
        if isinstance(node, str):
            return self.step(tails, place, lambda tail: counter.text(tail, node, place.is_inline))
        if node["op"] == "text":
            self._charge(place, node["tokens"])
            return self.step(tails, place, counter.cut)
        if node["op"] == "variable":
            self._reserve(place, node, VALUE_ALLOWANCE)
            return self.step(tails, place, counter.cut if place.in_template else counter.visible)
        if node["op"] == "print" and _is_count(node):
            # Any three digits are one token, so only how many there are can matter.
            digits = "9" * (1 if self._sign == LEAST else node["fixed_bytes"])
            return self.step(tails, place, lambda tail: counter.text(tail, digits))
        if node["op"] == "print":
            self._reserve(place, node, VALUE_ALLOWANCE)
            self._charge(place, 0 if self._sign == LEAST else node["fixed_bytes"])
            return self.step(tails, place, counter.cut)
        if node["op"] == "body":
            return self.nodes(node["nodes"], tails, place)
        if node["op"] == "use":
            tails = self.step(tails, place, counter.close_gap)
            return self.fragment(node["id"], tails, place, is_used=True)
        if node["op"] == "join":
            tails = self.step(tails, place, counter.close_gap)  # a join in a join always writes
            tails = self.step(tails, place, lambda tail: (0, tail._replace(gap=None)))
            tails = self.nodes(node["nodes"], tails, place)
            return self.step(tails, place, lambda tail: (0, tail._replace(gap="")))
        if node["op"] == "gap":
            return self.step(tails, place, lambda tail: (0, _holding(tail, node["text"])))
        if node["op"] == "for":
            return self._loop(node, tails, place)
        branches = self._reach.branches(node, place.loops)
        return self.choose(
            [when for when, _ in branches],
            lambda at, *rest: self.nodes((branches[at][1] or {"nodes": []})["nodes"], *rest),
            tails,
            place,
        )

    def step(self, tails: Tails, place: Place, write: Callable[[Tail], Step]) -> Tails:
        """Writes something after each tail, and charges the most that it may cost."""

        def cost(tail: Tail) -> Step:
            tokens, tail = write(tail)
            # A loop may end early, so nothing in it may be planned to save tokens.
            return self._sign * (tokens if place.times is None else max(tokens, 0)), tail

        times = place.times or 1
        if len(tails.known) == 1 and not tails.others:
            tokens, tail = cost(tails.known[0][1])
            self.ledger.charges[place.when] += tokens * times
            return Tails([(ALWAYS, tail)], {})
        known = [(when, *cost(tail)) for when, tail in tails.known]
        totals: dict[Tail, int] = {}
        for tail, below in tails.others.items():
            tokens, tail = cost(tail)
            totals[tail] = max(tokens - below, totals.get(tail, tokens - below))
        of_others = [max(totals.values())] if totals else []
        worst = max([tokens for _, tokens, _ in known] + of_others, default=0)
        self.ledger.charges[place.when] += worst * times
        refunds = [(when, (worst - tokens) * times) for when, tokens, _ in known]
        otherwise = (worst - of_others[0]) * times if totals else 0
        if otherwise or any(tokens for _, tokens in refunds):
            self.ledger.refunds.append(Refund(place.when, refunds, otherwise))
        following = Tails(
            [(when, tail) for when, _, tail in known],
            {tail: of_others[0] - total for tail, total in totals.items()},
        )
        distinct = set(following.each())
        return only(distinct.pop()) if len(distinct) == 1 else following

    def choose(
        self,
        conditions: Sequence[Condition],
        write: Callable[[int, Tails, Place], Tails],
        tails: Tails,
        place: Place,
    ) -> Tails:
        """Exactly one of the conditions holds, and `write` is told which."""
        self.has_chosen |= len(conditions) > 1
        if len(conditions) > 1 and _is_crowded(tails):
            tails = self.step(tails, place, self.counter.forget)
        both = self._reach.both
        known: list[tuple[Condition, Tail]] = []
        others: dict[Tail, int] = {}
        for at, taken in enumerate(conditions):
            inside = both(place.when, taken)
            possible = [pair for pair in tails.known if both(inside, pair[0]) != NEVER]
            if inside != NEVER and (possible or tails.others):
                after = write(at, Tails(possible, tails.others), Place(inside, *place[1:]))
                known += [(both(taken, when), tail) for when, tail in after.known]
                for tail, below in after.others.items():
                    others[tail] = min(below, others.get(tail, below))
        return self._limited(known, others, place)

    def _limited(
        self, known: list[tuple[Condition, Tail]], others: dict[Tail, int], place: Place
    ) -> Tails:
        if len({*(tail for _, tail in known), *others}) == 1:
            return only(known[0][1] if known else next(iter(others)))
        space = self._reach.space
        kept: list[tuple[Condition, Tail]] = []
        for when, tail in known:
            if _has_many_unknowns(bits_of(when), space) or len(kept) == _MOST_CONDITIONS:
                others[tail] = 0
            elif (
                len(known) <= _WORTH_PRUNING
                or _is_plain_conjunction(when)
                or witness(when, space) is not None
            ):
                kept.append((when, tail))
        return Tails(kept, others)

    def _loop(self, loop: Loop, tails: Tails, place: Place) -> Tails:
        most = loop["over"]["most"]
        self.ledger.unlimited_loop |= most is None

        def write(at: int, tails: Tails, place: Place) -> Tails:
            if at:
                return self.nodes(loop["otherwise"], tails, place)
            if self._sign == LEAST:
                return self.step(tails, place, self.counter.forget)
            self._reserve(place, loop, 0)
            items = loop.get("default_items", 1) if most is None else max(most, 1)
            if place.looped is None:
                place = place._replace(looped=tuple(loop["variables"]))
            return self._items(loop, items, tails, place)

        entered = self._reach.has_items(loop, place.loops)
        return self.choose([entered, negate(entered)], write, tails, place)

    def _items(self, loop: Loop, most: int, tails: Tails, place: Place) -> Tails:
        """Each item is charged as if it might follow any tail that an item can follow."""
        is_exact = loop_levels([loop], self._reach.plan["fragments"]) <= _EXACT_LOOP_LEVELS
        groups = item_groups((id(loop), place.when), most, is_exact and asks_for_position(loop))
        before = self._tails_before_items(loop, groups, tails, place) if is_exact else None
        if is_forgetting := before is None:  # then each item starts and ends with a forgotten tail
            before = set(self.step(tails, place, self.counter.forget).each())
        ends: set[Tail] = set()
        for group in groups:
            inside = _inside(place, group)
            after = self.nodes(loop["nodes"], _one_of(before), inside)
            after = self.step(after, inside, self.counter.forget) if is_forgetting else after
            ends.update(after.each())
        return _one_of(ends)

    def _tails_before_items(
        self, loop: Loop, groups: Sequence[ItemGroup], start: Tails, place: Place
    ) -> set[Tail] | None:
        """None if new ones keep coming, as they do where the body has no cut."""
        found = set(start.each())
        ledger, self.ledger = self.ledger, Ledger()  # a trial, which charges nothing
        try:
            for _ in range(_LOOP_ROUNDS):
                before = _one_of(found)
                for group in groups:
                    found.update(self.nodes(loop["nodes"], before, _inside(place, group)).each())
                if len(found) == len(before.others):
                    return found
            return None
        finally:
            self.ledger = ledger

    def _charge(self, place: Place, tokens: int) -> None:
        self.ledger.charges[place.when] += self._sign * tokens * (place.times or 1)

    def _reserve(self, place: Place, node: Variable | Print | Loop, allowance: int) -> None:
        times = place.times or 1
        holdings = [Holding(None, allowance, times, place.looped)] if allowance else []
        for held in self._reserves.of_node(node):
            holdings.append(Holding(held.variable, held.tokens, times, place.looped))
            self.ledger.default_bytes[held.variable] += held.default_bytes * times
        self._charge(place, sum(holding.tokens for holding in holdings))
        self.ledger.reserved += [(place.when, holding) for holding in holdings]


def _inside(place: Place, group: ItemGroup) -> Place:
    times = group.size * (place.times or 1)
    return place._replace(loops=(*place.loops, group.iteration), times=times)


def _one_of(tails: Iterable[Tail]) -> Tails:
    """In a fixed order, so that every build gives the same bound."""
    return Tails([], dict.fromkeys(sorted(tails, key=repr), 0))


def _is_count(node: Print) -> bool:
    """Whether it writes a number that `max_items` or an axis limits, such as `loop.index`."""
    value = node["value"]
    return value["op"] == "loop" or (value["op"] == "length" and value["value"]["op"] == "axis")


def _holding(tail: Tail, gap: str) -> Tail:
    return tail if tail.gap is None else tail._replace(gap=tail.gap + gap)


def _is_crowded(tails: Tails) -> bool:
    longest = max(len(tail.text or "") for tail in tails.each())
    return len(tails.others) > _MOST_TAILS or longest > _LONGEST_TAIL


def _has_many_unknowns(bits: int, space: ContextSpace) -> bool:
    most = _MOST_UNKNOWNS
    return bits.bit_count() > most and len(space.unknowns(bits, most=most + 1)) > most


def _is_plain_conjunction(when: Condition) -> bool:
    """Of those, `narrow` has already dropped nearly all that cannot hold."""
    if isinstance(when, int) or when[0] != "all":
        return True
    bare = [c[1] if isinstance(c, tuple) and c[0] == "not" else c for c in when[1:]]
    return all(isinstance(c, int) and c.bit_count() == 1 for c in bare)
