"""A pickled prompt. It leaves its build behind, with other contexts' and other tenants' text."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

from promptweld.runtime.prompt import Prompt
from promptweld.runtime.receipt import RenderedSection


class Facts(NamedTuple):
    texts: list[str]
    block_lengths: list[int]
    tokens: int
    header: dict[str, Any]
    sections: tuple[RenderedSection, ...]
    receipt: dict[str, Any]


def facts_of(prompt: Prompt) -> Facts:
    return Facts(
        [prompt.system, *prompt._texts[1:-1], prompt.user],
        list(map(len, prompt._split_system(markers=True)[0])),
        prompt.tokens,
        {key: prompt._header[key] for key in ("budget", "cache", "output_schema")},
        prompt.sections,
        prompt.receipt,
    )


class DetachedPrompt(Prompt):
    __slots__ = ("_facts",)

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._texts = facts.texts
        self._tokens = facts.tokens
        self.system, self.user = facts.texts[0], facts.texts[-1]
        self.tenant = facts.receipt["tenant"]

    @property
    def profile(self) -> str:
        return str(self._facts.receipt["profile"])

    @property
    def locale(self) -> str:
        return str(self._facts.receipt["locale"])

    @property
    def sections(self) -> tuple[RenderedSection, ...]:
        return self._facts.sections

    @property
    def receipt(self) -> dict[str, Any]:
        return deepcopy(self._facts.receipt)

    @property
    def _header(self) -> Mapping[str, Any]:
        return self._facts.header

    def _split_system(self, markers: bool) -> tuple[list[str], str]:
        cached, rest = [], self.system
        for length in self._facts.block_lengths if markers else ():
            cached.append(rest[:length])
            rest = rest[length:]
        return cached, rest
