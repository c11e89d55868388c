"""Finds the calls for which two lists of pieces write the same text, and those for which not.

It goes through both lists at once. Equal pieces cancel, whatever their condition. At any other
piece the calls are split by its condition, and they are united again once that plays no more part.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import accumulate, islice
from operator import or_
from typing import NamedTuple

from promptweld.format.conditions import ALWAYS, Condition, all_of, bits_of, lowest_bit, negate
from promptweld.format.contexts import ContextSpace
from promptweld.prove.partial import Partial, satisfy
from promptweld.prove.solver import Tangled
from promptweld.review.compare.pieces import Piece, written

_MOST_STATES = 20_000
_MOST_PARTS = 256  # that are remembered for one state
_MOST_PROBES = 6


class Outcome(NamedTuple):
    is_equal: bool
    calls: list[Partial]


class _State(NamedTuple):
    done: int  # the sum of `positions`, by which states take turns
    positions: tuple[int, int]
    ahead: tuple[str, str]  # what each list has written that the other has not yet; one is ""
    known: Partial  # of what the remaining pieces ask


def outcomes(
    first: Sequence[Piece], second: Sequence[Piece], start: Partial, space: ContextSpace
) -> Iterator[Outcome]:
    """Sorts the calls of `start` into parts. It raises `Tangled` if there are too many."""
    lists = _without_equal_ends(first, second)
    asked = [_asked_from(pieces, space) for pieces in lists]
    queue: list[_State] = []
    calls: dict[_State, list[Partial]] = {}

    def add(a: int, b: int, ahead: tuple[str, str], known: Partial, parts: list[Partial]) -> None:
        while not any(ahead) and lists[0][a : a + 1] == lists[1][b : b + 1] != []:
            a, b = a + 1, b + 1
        later = asked[0][a] | asked[1][b]
        state = _State(a + b, (a, b), ahead, Partial(known.on & later, known.off & later))
        if state not in calls:
            heappush(queue, state)
        for part in parts:
            unite(calls.setdefault(state, []), part, space)

    add(0, 0, ("", ""), start, [start])
    for _ in range(_MOST_STATES):
        if not queue:
            return
        _, (a, b), ahead, known = state = heappop(queue)
        parts = calls.pop(state)
        turn = 1 if ahead[0] or (not ahead[1] and a == len(lists[0])) else 0
        if (a, b)[turn] == len(lists[turn]):
            yield Outcome(not any(ahead), parts)
            continue
        when, text = lists[turn][(a, b)[turn]]
        for case, is_written in known.cases(when, space):
            narrowed = [part | case for part in parts]
            mine, theirs = text if is_written else "", ahead[1 - turn]
            if mine.startswith(theirs) or theirs.startswith(mine):
                left = mine[len(theirs) :], theirs[len(mine) :]
                add(a + 1 - turn, b + turn, (left[turn], left[1 - turn]), case, narrowed)
            else:
                yield Outcome(False, narrowed)
    raise Tangled([])


def _without_equal_ends(first: Sequence[Piece], second: Sequence[Piece]) -> list[list[Piece]]:
    one, other = list(first), list(second)
    for _ in ("end", "start"):
        while one and other and one[-1] == other[-1]:
            del one[-1], other[-1]
        one, other = one[::-1], other[::-1]
    return [one, other]


def _asked_from(pieces: list[Piece], space: ContextSpace) -> list[int]:
    """For each position, the unknowns that the pieces from there on depend on."""
    unknowns = [sum(space.unknowns(bits_of(when))) for when, _ in reversed(pieces)]
    return list(accumulate(unknowns, or_, initial=0))[::-1]


def unite(parts: list[Partial], part: Partial, space: ContextSpace) -> None:
    """Adds a part. Two that differ in only one unknown become one."""
    for at, other in enumerate(parts):
        differing = (part.on ^ other.on) | (part.off ^ other.off)
        if not differing or not differing & ~space.unknown_of(lowest_bit(differing)):
            del parts[at]
            return unite(parts, Partial(part.on & other.on, part.off & other.off), space)
    if len(parts) < _MOST_PARTS:
        parts.append(part)


class Search(NamedTuple):
    """Looks among the calls of `start` that meet `where` and nothing `forbidden`."""

    space: ContextSpace
    forbidden: Sequence[Condition] = ()
    start: Partial = Partial()
    where: Condition = ALWAYS

    def has_calls(self, when: Condition) -> bool:
        """Also where the search is too long."""
        try:
            found = satisfy(all_of(when, self.where), self.forbidden, self.space, self.start)
        except Tangled:
            return True
        return found is not None

    def difference(self, text: list[Piece], *others: list[Piece]) -> Partial | None:
        """Calls whose example makes `text` differ from all the others.

        Where the search is too long, it assumes that there is one: a review must not miss a change.
        """
        if text in others:
            return None
        try:
            return self._probed(text, others) or self._swept(text, others, self.start)
        except Tangled:
            return self.start

    def _probed(self, text: list[Piece], others: Sequence[list[Piece]]) -> Partial | None:
        """Nearly every edit shows as soon as one of the edited pieces is written."""
        old, new = set(text), set(others[0] if others else ())
        edited = [
            p.when for p in (*text, *(others[0] if others else ())) if (p in old) != (p in new)
        ]
        for when in islice(dict.fromkeys(edited), _MOST_PROBES):
            for probe in (when, negate(when)):
                found = satisfy(all_of(probe, self.where), self.forbidden, self.space, self.start)
                if found:
                    context = found.example(self.space)
                    if written(text, context) not in [written(other, context) for other in others]:
                        return found
        return None

    def _swept(
        self, text: list[Piece], others: Sequence[list[Piece]], start: Partial
    ) -> Partial | None:
        if not others:
            return satisfy(self.where, self.forbidden, self.space, start)
        for is_equal, calls in outcomes(text, others[0], start, self.space):
            for part in () if is_equal else calls:
                if found := self._swept(text, others[1:], part):
                    return found
        return None
