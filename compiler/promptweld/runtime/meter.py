"""Exact counts and the budget at run time. Only seams and values reach the tokenizer."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from time import monotonic
from typing import TYPE_CHECKING

from promptweld.core.errors import BudgetError, VariableError
from promptweld.core.template import Variable
from promptweld.core.tokens import Tokenizer, UncountableText, overlong_whitespace, tokenizer
from promptweld.runtime.passage import Passage
from promptweld.runtime.release import Release

if TYPE_CHECKING:
    from promptweld.runtime.prompt import Prompt

QUIET_SECONDS = 60
_LARGEST_SHOWN = 3
_log = logging.getLogger("promptweld")


class Meter:
    def __init__(self, release: Release) -> None:
        self._release = release
        self._tokenizer: Tokenizer | None = None
        self._quiet_until: dict[str, float] = {}

    def load_tokenizer(self) -> Tokenizer:
        if self._tokenizer is None:
            vocabulary = self._release.vocabulary()
            self._tokenizer = tokenizer(self._release.index["tokenizer"], lambda: vocabulary)
        return self._tokenizer

    def count(self, text: str) -> int:
        return self.load_tokenizer().count(text) if text else 0

    def message_tokens(self, passages: Iterable[Passage], values: Mapping[str, str]) -> int:
        total = 0
        seam = ""
        known: Mapping[str, int] = {}
        try:
            for passage in passages:
                seam += passage.separator
                total += passage.counted
                for position, parts in enumerate(passage.seams):
                    if position or passage.at_cut:
                        total += known.get(seam) or self.count(seam)
                        seam = ""
                    known = passage.bodies[0].edges
                    for part in parts:
                        seam += values[part.name] if isinstance(part, Variable) else str(part)
            return total + (known.get(seam) or self.count(seam))
        except UncountableText as error:
            padded = [
                f'variable "{name}"'
                for name, value in values.items()
                if isinstance(value, str) and overlong_whitespace(value) is not None
            ]
            raise VariableError(f"{', '.join(padded) or 'the values'}: {error}") from None

    def check(self, prompt: Prompt, bound: int, enforce: bool) -> None:
        """For a prompt that `bound`, which needs no tokenizer, does not prove within `warn`."""
        budget = prompt.budget
        enforced = enforce and budget["enforce"]
        quiet = monotonic() < self._quiet_until.get(prompt.profile, 0)
        if quiet and (not enforced or bound <= budget["error"]):
            return
        tokens = prompt.tokens
        if enforced and tokens > budget["error"]:
            raise self._refusal(prompt, tokens, budget["error"])
        limit = min(budget["warn"], budget["error"])
        if tokens > limit and not quiet:
            self._quiet_until[prompt.profile] = monotonic() + QUIET_SECONDS
            _log.warning(
                "prompt.budget.warn: profile %r rendered %d tokens, over its budget of %d",
                *(prompt.profile, tokens, limit),
                extra={"profile": prompt.profile, "tokens": tokens, "limit": limit},
            )

    def _refusal(self, prompt: Prompt, tokens: int, limit: int) -> BudgetError:
        uses = Counter(name for m in prompt._passages() for p in m for name in p.names)
        sizes = Counter({name: n * self.count(prompt._values[name]) for name, n in uses.items()})
        largest = sizes.most_common(_LARGEST_SHOWN)
        message = (
            f'profile "{prompt.profile}" came to {tokens:,} tokens, over its budget of {limit:,}'
        )
        if largest:
            message += "; the largest values are " + ", ".join(
                f"{name} ({size:,} tokens)" for name, size in largest
            )
        return BudgetError(message, tokens, limit, largest)
