"""Finds the few pairs of texts that can ever be equal, so that not all pairs need comparing.

A line that one text always writes must be a line of the other too. There, it is either inside one
piece, or it starts with what some piece has before its first line break or after its last.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from sys import intern

from promptweld.format.conditions import ALWAYS
from promptweld.review.compare.pieces import Piece


def candidate_pairs(texts: Iterable[Sequence[Piece]]) -> Iterator[tuple[int, int]]:
    """Positions in `texts`, in order. No pair that is equal in some context is missing."""
    all_lines: list[set[str]] = []
    certain_lines: list[list[str]] = []
    with_edge: dict[str, int] = defaultdict(int)  # the texts that have it, as bits
    for at, pieces in enumerate(texts):
        all_lines.append(set())
        certain_lines.append([])
        for when, text in pieces:
            lines = text.split("\n")
            for edge in filter(None, (lines[0], lines[-1])):
                with_edge[edge] |= 1 << at
            inner = list(map(intern, filter(None, lines[1:-1])))  # texts share most of their lines
            all_lines[at].update(inner)
            certain_lines[at] += inner if when == ALWAYS else ()
    frequency = Counter(chain.from_iterable(all_lines))
    rarest = [min(lines, key=frequency.__getitem__, default="") for lines in certain_lines]
    with_line = dict.fromkeys(rarest, 0)
    for at, held in enumerate(all_lines):
        for line in held & with_line.keys():
            with_line[line] |= 1 << at
    edge_lengths = {len(edge) for edge in with_edge}

    def can_write(line: str) -> int:
        found = with_line[line] if line else (1 << len(rarest)) - 1
        for length in edge_lengths:
            found |= with_edge.get(line[:length], 0)
        return found

    partners = list(map(can_write, rarest))
    for one, found in enumerate(partners):
        for other in range(one + 1, found.bit_length()):
            if found >> other & 1 and partners[other] >> one & 1:
                yield one, other
