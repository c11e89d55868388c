"""Counts tokens in a forked process.

Loading a vocabulary holds the GIL for as long as a small project takes to parse, so the command
line does the two side by side. That takes about a fifth off a first build of 90 or 1,000
fragments. Each list of texts is answered, in order, with a list of counts.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import NamedTuple

from promptweld.driver.child_process import Channel, ChildProcess, can_fork, start_thread
from promptweld.driver.vocabulary import local_vocabulary
from promptweld.text.tokens import Tokenizer, is_loaded


class CountWorker(NamedTuple):
    tokenizer: str
    channel: Channel
    spare_channel: Channel  # for a process that is forked later, and asks for one list at a time


def start_worker(tokenizer: str, stack: ExitStack) -> CountWorker | None:
    """It ends with `stack`. None where it would not help, or forking is not possible or safe."""
    if is_loaded(tokenizer) or not can_fork():
        return None
    try:
        process = ChildProcess(partial(_serve, tokenizer), channels=2)
    except OSError:
        return None
    return CountWorker(tokenizer, *stack.enter_context(closing(process)).channels)


def _serve(name: str, channel: Channel, spare_channel: Channel) -> None:
    from queue import SimpleQueue

    if (vocabulary := local_vocabulary(name)) is None:
        return
    count = Tokenizer(name, vocabulary).count
    received: SimpleQueue[list[str]] = SimpleQueue()

    def answer(asker: Channel, next_texts: Callable[[], list[str]]) -> None:
        while True:
            asker.send(list(map(count, next_texts())))

    # Reading never waits for writing, so neither pipe can fill while the other is full.
    # One thread counts each channel's texts: two on one tokenizer measure slower than one.
    start_thread(lambda: answer(channel, received.get))
    start_thread(lambda: answer(spare_channel, spare_channel.receive))
    while True:
        received.put(channel.receive())
