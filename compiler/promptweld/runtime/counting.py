"""Exact counts at run time. Only values, and the text between cuts beside them, are tokenized."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary, ref

from promptweld.errors import VariableError
from promptweld.runtime import Release
from promptweld.runtime.memory import Memory
from promptweld.runtime.rows import Row
from promptweld.runtime.throttle import Throttle
from promptweld.text.tokens import Tokenizer, UncountableText, overlong_whitespace, tokenizer

if TYPE_CHECKING:
    from promptweld.runtime.templates.evaluation import Evaluation

_SHORT = 100  # characters
_SHORT_COUNTS_BYTES = 2 * 2**20


class _Uncounted(NamedTuple):
    """Text between two cuts."""

    start: str
    rest: Sequence[tuple[str, str]]  # each variable, with the text after it


class _Tally(NamedTuple):
    """A row's tokens, as far as they are the same in every render."""

    tokens: int
    # The first joins the row before, and the last the row after. The others hold values.
    uncounted: Sequence[_Uncounted]


class Meter:
    def __init__(self, release: Release) -> None:
        self.throttle = Throttle()
        self._release: Callable[[], Release | None] = ref(release)
        self._tokenizer: Tokenizer | None = None
        # With a bound of their own, so that values which never repeat do not evict any text.
        self._short: dict[str, int] = {}
        self._short_memory = Memory(_SHORT_COUNTS_BYTES)

    def load_tokenizer(self) -> Tokenizer:
        if self._tokenizer is None:
            release = self._release()
            assert release is not None
            vocabulary = release.vocabulary()
            self._tokenizer = tokenizer(release.index["tokenizer"], lambda: vocabulary)
        return self._tokenizer

    def count(self, text: str) -> int:
        tokens = self.load_tokenizer().count(text) if text else 0
        if 0 < len(text) <= _SHORT:
            self._short_memory.keep(self._short, text, tokens, 120 + 4 * len(text))
        return tokens

    def tokens(
        self, rows: Sequence[Row], values: Mapping[str, str], evaluation: Evaluation | None
    ) -> int:
        known = self._short.get
        total = message = 0
        text = ""
        try:
            for row in rows:
                if row.tally is None:
                    row.tally = self._tally(row)
                total += row.tally.tokens
                at_cut, message = row.message != message, row.message
                for start, rest in row.tally.uncounted:
                    if at_cut and text:
                        total += known(text) or self.count(text)
                        text = ""
                    at_cut = True
                    text += start
                    for name, after in rest:
                        text += values[name] + after
            return total + (known(text) or self.count(text))
        except UncountableText as error:
            padded = {
                f'variable "{name}"': None
                for name, value in printed_values(rows, values, evaluation)
                if overlong_whitespace(value) is not None
            }
            raise VariableError(f"{', '.join(padded) or 'the values'}: {error}") from None

    def _tally(self, row: Row) -> _Tally:
        tokens = 0
        pieces = [[""]]  # in each, texts and the names of variables take turns
        for node in (node for section in row.sections for node in section.nodes):
            if isinstance(node, str):
                pieces[-1][-1] += node
            elif node["op"] == "variable":
                pieces[-1] += node["name"], ""
            else:
                tokens += node["tokens"]
                pieces.append([""])
        uncounted = []
        for position, (text, *rest) in enumerate(pieces):
            if rest or position in (0, len(pieces) - 1):
                uncounted.append(_Uncounted(text, list(zip(rest[::2], rest[1::2], strict=True))))
            else:
                tokens += self._short.get(text) or self.count(text)
        return _Tally(tokens, uncounted)


def printed_values(
    rows: Sequence[Row], values: Mapping[str, str], evaluation: Evaluation | None
) -> list[tuple[str, str]]:
    """Each text that a prompt took from a variable, with its name. This is slow for templates."""
    printed = [(name, values[name]) for row in rows for name, _ in row.values]
    if evaluation:
        printed += evaluation.printed(text for row in rows for text in row.sections)
    return printed


# Weak, so that a build which is no longer served takes its meter with it.
_meters: WeakKeyDictionary[Release, Meter] = WeakKeyDictionary()


def meter_of(release: Release) -> Meter:
    return _meters.get(release) or _meters.setdefault(release, Meter(release))
