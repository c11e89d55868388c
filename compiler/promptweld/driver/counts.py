"""Token counts for one build: remembered by content, and counted ahead where that helps."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from hashlib import sha256

from promptweld.driver.cache import ProjectCache
from promptweld.driver.child_process import DISCONNECTED
from promptweld.driver.count_worker import CountWorker
from promptweld.driver.vocabulary import read_vocabulary
from promptweld.text.tokens import tokenizer

_BATCH_CHARACTERS = 200_000
_MOST_OLDER = 50_000
_SHORT = 32  # characters; such a text is its own key
_MOST_ROUND_TRIPS = 3_000  # by then, loading the vocabulary here is the cheaper way


class Counts(dict[str, int]):
    """Looking a text up counts it."""

    def __init__(self, name: str, cache: ProjectCache, worker: CountWorker | None) -> None:
        super().__init__({"": 0})
        self._name = name
        self._cache = cache
        self._worker = worker
        self._channel = worker.channel if worker else None
        self._remembered: dict[str | bytes, int] = cache.read(name) or {}
        self._keys: dict[str, str | bytes] = {}
        self._batch: list[str] = []
        self._batch_characters = 0
        self._submitted: deque[list[str]] = deque()
        self._round_trips = 0

    def prefetch(self, texts: Iterable[str]) -> None:
        """Has these counted ahead, since they will be looked up."""
        for text in texts:
            if text not in self._keys and text not in self:
                self._request(text)

    def _request(self, text: str) -> None:
        key = text if len(text) <= _SHORT else sha256(text.encode()).digest()
        self._keys[text] = key
        if key in self._remembered:
            self[text] = self._remembered[key]
        elif self._channel:
            self._batch.append(text)
            self._batch_characters += len(text)
            if self._batch_characters > _BATCH_CHARACTERS:
                self._exchange(None)

    def __missing__(self, text: str) -> int:
        self.prefetch([text])
        if text not in self:
            self._exchange(text)
        if text not in self:
            self[text] = tokenizer(self._name, lambda: read_vocabulary(self._name)).count(text)
        return self[text]

    def await_prefetched(self) -> None:
        """Before a fork, since the other process would never get the answers."""
        last_batch = self._batch or (self._submitted[-1] if self._submitted else None)
        if last_batch:
            self._exchange(last_batch[-1])

    def use_spare_channel(self) -> None:
        """After a fork, so that neither process reads the other's answers."""
        if self._worker and self._channel:
            self._channel = self._worker.spare_channel

    def _exchange(self, wanted: str | None) -> None:
        if self._channel is None:
            return
        try:
            if self._batch:
                self._round_trips += len(self._batch) == 1
                self._channel.send(self._batch)
                self._submitted.append(self._batch)
                self._batch, self._batch_characters = [], 0
            while wanted is not None and wanted not in self:
                self.update(zip(self._submitted.popleft(), self._channel.receive(), strict=True))
        except DISCONNECTED:
            self._channel = None
        if self._round_trips > _MOST_ROUND_TRIPS:
            self._channel = None

    def save(self) -> None:
        """Adds the new counts to the cache. Past a bound, the oldest go."""
        counted = {key: self[text] for text, key in self._keys.items() if text in self}
        if not counted.keys() <= self._remembered.keys():
            older = [(k, n) for k, n in self._remembered.items() if k not in counted]
            self._cache.write(self._name, dict(older[-_MOST_OLDER:]) | counted)
