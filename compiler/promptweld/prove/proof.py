"""Bounds the tokens of every prompt that a plan can render.

The solver finds the context in which the charges are highest. If refunds are due there, they are
added to the sum and it solves again, until the bound is what that context really costs.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

from promptweld.format import LOCALE
from promptweld.format.conditions import ALWAYS, Condition, all_of, bits_of, holds
from promptweld.format.contexts import ContextSpace
from promptweld.format.walk import request_of
from promptweld.prove.costs import Costs
from promptweld.prove.ledger import Refund
from promptweld.prove.loose import LooseReach
from promptweld.prove.messages import Entry, MessageCost, SeparatorRefund
from promptweld.prove.reach import Reach, distinct_locales, space_for
from promptweld.prove.reserves import Holding
from promptweld.prove.solver import Tangled, maximise
from promptweld.prove.tails import LEAST, MOST

if TYPE_CHECKING:
    from promptweld.format.plan import Plan, Section

__all__ = ["LEAST", "MOST", "Cost", "Extreme", "Proof"]

# Tokens by which a bound may stay above the count, round by round. Most end exact in the first two.
_TOLERANCES = (0, 0, 0, *[2] * 23)


class Cost(NamedTuple):
    section: Section
    tokens: int  # with what is reserved in it, and without its separator


class Extreme(NamedTuple):
    """The costliest or the cheapest prompt."""

    tokens: int
    reserved: int  # the part of `tokens` that is held for values
    locale: str
    context: int  # over the proof's space
    costs: list[Cost]  # of the sections that are included there
    shared: int = 0  # the part of `reserved` that is in no section's cost: `budget.reserve`
    holdings: Sequence[tuple[str, Holding]] = ()  # the rest of `reserved`, each with its section


class Proof:
    """Bounds a whole request: tools, messages, the output schema and the shared reserve."""

    def __init__(
        self, plan: Plan, space: ContextSpace, costs: Costs, locales: Sequence[str] | None = None
    ) -> None:
        self.plan, self._costs = plan, costs
        self.space = space_for(plan, space)
        self.reaches = [
            Reach(plan, self.space, locale, costs.outlines)
            for locale in locales or distinct_locales(plan)
        ]
        self._messages: Sequence[Sequence[Section]] = [m.sections for m in request_of(plan)]
        self._is_whole = True
        self._sums: dict[int, list[_Sum]] = {}

    def of_part(self, sections: Sequence[Section]) -> Proof:
        """The proof for only these sections. Those that are not tools make one message."""
        messages = [[section] for section in sections if "tool" in section]
        messages.append([section for section in sections if "tool" not in section])
        part = copy(self)
        part._is_whole = False
        if _identities(messages) != _identities(self._messages):  # or else it is solved already
            part._messages, part._sums = messages, {}
        return part

    def reach_in(self, locale: str) -> Reach:
        """The default locale's, for a locale in which the plan says the same."""
        return next((reach for reach in self.reaches if reach.locale == locale), self.reaches[0])

    def of_locale(self, locale: str) -> Proof:
        """The proof for only this locale."""
        at = self.reaches.index(self.reach_in(locale))
        part = copy(self)
        part.reaches = [self.reaches[at]]
        part._sums = {sign: [sums[at]] for sign, sums in self._sums.items()}
        return part

    @property
    def used(self) -> int:
        """The bits of the axes that make a difference."""
        bits = 0
        for section in (section for sections in self._messages for section in sections):
            for reach in self.reaches:
                bits |= bits_of(reach.included(section))
            reads = self.plan["fragments"][section["id"]].get("reads")
            for axis, values in reads.items() if reads and section["kind"] == "body" else ():
                bits |= 0 if axis == LOCALE else self.space.mask(axis, values)
        return bits

    @property
    def has_unlimited_loop(self) -> bool:
        """Whether some loop has no `max_items`, and so is planned for one item."""
        return any(
            entry.ledger.unlimited_loop for total in self._of(MOST) for entry in total.entries
        )

    def extreme(self, sign: int) -> Extreme:
        found = max((total.extreme() for total in self._of(sign)), key=lambda e: sign * e.tokens)
        declared = self.plan["variables"]
        sharing = [
            {
                name: size
                for name, size in total.default_bytes().items()
                if declared[name]["reserve"] is None
            }
            for total in (self._of(MOST) if self._is_whole and declared else ())
        ]
        shared = self.plan["budget"]["reserve"] if any(sharing) else 0
        found = found._replace(
            tokens=max(found.tokens, 0) + shared, reserved=found.reserved + shared, shared=shared
        )
        # The defaults alone may need more than the reserve that they share.
        for reach, sizes in zip(self.reaches, sharing if sign == MOST else (), strict=False):
            if sum(sizes.values()) > shared:
                costs = Costs(self._costs.count, declared, all_defaults=True)
                with_defaults = _Sum(self._messages, reach, costs, MOST).extreme()
                found = max(found, with_defaults, key=lambda extreme: extreme.tokens)
        schema = self.plan.get("output_schema_tokens", 0) if self._is_whole else 0
        return found._replace(tokens=found.tokens + schema)

    def _of(self, sign: int) -> list[_Sum]:
        if sign not in self._sums:
            self._sums[sign] = [_Sum(self._messages, r, self._costs, sign) for r in self.reaches]
        return self._sums[sign]


def _identities(messages: Sequence[Sequence[Section]]) -> list[list[int]]:
    return [list(map(id, sections)) for sections in messages if sections]


def _both(included: Condition, inner: Condition) -> Condition:
    """A template may show if any of its many tests holds. A charge under one of them implies it."""
    if inner == ALWAYS:
        return included
    if isinstance(included, int) and isinstance(inner, int) and not inner & ~included:
        return inner
    return all_of(included, inner)


class _Due(NamedTuple):
    """A refund that the last context should have had."""

    number: int
    when: Condition  # its ledger's
    refund: Refund | SeparatorRefund
    tokens: int


class _Sum:
    """The cost of the messages in one locale."""

    def __init__(
        self, messages: Sequence[Sequence[Section]], reach: Reach, costs: Costs, sign: int
    ) -> None:
        self._messages, self._reach, self._costs, self._sign = messages, reach, costs, sign
        self._tools = [sections[0] for sections in messages if sections and "tool" in sections[0]]
        self._extreme: Extreme | None = None
        self.entries: list[Entry] = []
        self._refunds: list[tuple[Condition, Refund | SeparatorRefund]] = []
        for sections in filter(None, messages):
            message = MessageCost(sections, reach, costs, sign)
            self.entries += message.entries
            self._refunds += [(ALWAYS, refund) for refund in message.separator_refunds]
        self._refunds += [(e.when, refund) for e in self.entries for refund in e.ledger.refunds]

    def default_bytes(self) -> Counter[str]:
        """For each variable that can be written, the most that its default can come to."""
        sizes: Counter[str] = Counter()
        for entry in self.entries:
            if entry.ledger.default_bytes:
                sizes.update(entry.ledger.default_bytes)
        return sizes

    def extreme(self) -> Extreme:
        self._extreme = self._extreme or self._tightest()
        return self._extreme

    def _tightest(self) -> Extreme:
        """Branches inside sections may loosen the bound, but never make it unprovable."""
        with suppress(Tangled):
            return self._solved()
        with suppress(Tangled):
            return self._loosened(by_axes=True)
        return self._loosened(by_axes=False)

    def _loosened(self, by_axes: bool) -> Extreme:
        reach = LooseReach(self._reach, by_axes)
        found = _Sum(self._messages, reach, self._costs.afresh(), self._sign)._solved()
        return found._replace(context=found.context & ((1 << self._reach.space.width) - 1))

    def _solved(self) -> Extreme:
        terms: dict[Condition, int] = defaultdict(int)
        for _, when, ledger in self.entries:
            for inner, tokens in ledger.charges.items():
                terms[_both(when, inner)] += tokens
        for tool in self._tools:
            terms[self._reach.included(tool)] += self._sign * tool["tool"]["tokens"]
        bound, context = self._refined(terms)
        costs: list[Cost] = []
        holdings: list[tuple[str, Holding]] = []
        for section, when, ledger in self.entries:
            if not section or not (when == ALWAYS or holds(when, context)):
                continue
            for inner, holding in ledger.reserved:
                if holds(inner, context):
                    holdings.append((section["id"], holding))
            if len(ledger.charges) == 1 and ALWAYS in ledger.charges and not ledger.refunds:
                costs.append(Cost(section, self._sign * ledger.charges[ALWAYS]))
            else:
                tokens = sum([n for inner, n in ledger.charges.items() if holds(inner, context)])
                tokens -= sum([refund.due(context) for refund in ledger.refunds])
                if holds(self._reach.included(section), context):
                    costs.append(Cost(section, self._sign * tokens))
        costs = self._with_tools(costs, context) if self._tools else costs
        reserved = sum(holding.tokens * holding.times for _, holding in holdings)
        locale = self._reach.locale
        return Extreme(self._sign * bound, reserved, locale, context, costs, holdings=holdings)

    def _with_tools(self, costs: list[Cost], context: int) -> list[Cost]:
        """Each tool that is sent costs its name and schema, besides any description."""
        described = {id(cost.section): cost.tokens for cost in costs}
        tools = [
            Cost(section, section["tool"]["tokens"] + described.get(id(section), 0))
            for section in self._tools
            if holds(self._reach.included(section), context)
        ]
        return tools + [cost for cost in costs if "tool" not in cost.section]

    def _refined(self, terms: dict[Condition, int]) -> tuple[int, int]:
        space = self._reach.space
        bound, context = maximise(terms, space)
        granted: dict[tuple[int, Condition], int] = {}  # by refund and case
        thorough = True
        for tolerance in _TOLERANCES if self._refunds else ():
            due = list(self._due(context))
            given = sum(tokens for (_, when), tokens in granted.items() if holds(when, context))
            if sum(found.tokens for found in due) - given <= tolerance:
                break
            attempt = granted | {
                (number, all_of(when, case)): tokens
                for number, when, refund, _ in due
                for case, tokens in refund.cases()
                if thorough or holds(case, context)
            }
            corrected = terms.copy()
            for (_, when), tokens in attempt.items():
                corrected[when] -= tokens
            try:
                bound, context = maximise(corrected, space)
                granted = attempt
            except Tangled:
                if not thorough:
                    break  # the last bound is looser, but it holds
                # All of a refund's cases at once save rounds, but may tie too much together.
                thorough, granted = False, {}
        return bound, context

    def _due(self, context: int) -> Iterator[_Due]:
        for number, (when, refund) in enumerate(self._refunds):
            if holds(when, context) and (tokens := refund.due(context)):
                yield _Due(number, when, refund, tokens)
