"""The pieces that a template's text is joined from. Fixed ones keep the build's counts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from promptweld.text.values import byte_length, without_blank_lines

if TYPE_CHECKING:
    from promptweld.format.plan import Text


class Fixed(str):
    """A piece with a bound on its tokens. Any other is a value, which is paid for by its bytes."""

    nodes: Sequence[str | Text]
    bound: int

    @classmethod
    def of(cls, nodes: Sequence[str | Text]) -> Fixed:
        piece = cls("".join([node if isinstance(node, str) else node["text"] for node in nodes]))
        piece.nodes = nodes
        piece.bound = sum([byte_length(n) if isinstance(n, str) else n["tokens"] for n in nodes])
        return piece


def extra_bytes(pieces: Iterable[str]) -> int:
    """How many more bytes than characters the values have."""
    extra = 0
    for piece in pieces:
        if type(piece) is str and not piece.isascii():
            extra += byte_length(piece) - len(piece)
    return extra


def counted_nodes(pieces: Iterable[str]) -> list[str | Text]:
    """A render's text as strings and counted texts in turn, with a string first and last."""
    nodes: list[str | Text] = []
    uncounted: list[str] = []
    for piece in pieces:
        for node in piece.nodes if isinstance(piece, Fixed) else [piece]:
            if isinstance(node, str):
                uncounted.append(node)
            else:
                nodes += "".join(uncounted), node
                uncounted = []
    # Counted text lies between cuts, so none of it is among the white space that is trimmed.
    nodes.append("".join(uncounted).rstrip())
    nodes[0] = without_blank_lines(str(nodes[0]))
    return nodes
