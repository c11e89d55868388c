"""Counts tokens in a process of its own.

Loading a vocabulary holds the GIL for as long as a small project takes to parse, so the command
line does the two side by side. Both ends exchange marshalled lists: texts in, counts out.
"""

from __future__ import annotations

import marshal
import os
import sys
from typing import IO, Any

_LENGTH_BYTES = 8


def _send(pipe: IO[bytes], value: Any) -> None:
    data = marshal.dumps(value)
    pipe.write(len(data).to_bytes(_LENGTH_BYTES))
    pipe.write(data)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> Any:
    """Raises `EOFError` when the other end is gone."""
    return marshal.loads(pipe.read(int.from_bytes(pipe.read(_LENGTH_BYTES))))


class CountWorker:
    """Answers come in the order of the batches. A dead worker raises `OSError` or `EOFError`."""

    def __init__(self, tokenizer: str) -> None:
        import subprocess

        self.tokenizer = tokenizer
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({tokenizer!r})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def submit(self, texts: list[str]) -> None:
        assert self._process.stdin
        _send(self._process.stdin, texts)

    def receive(self) -> list[int]:
        assert self._process.stdout
        counts: list[int] = _receive(self._process.stdout)
        return counts

    def close(self) -> None:
        self._process.kill()
        try:
            self._process.communicate()
        except (OSError, ValueError):
            self._process.wait()


def serve(name: str) -> None:
    import gc

    gc.disable()
    from concurrent.futures import Future, ThreadPoolExecutor

    from promptweld.core.tokens import Tokenizer
    from promptweld.project.vocabulary import local_vocabulary

    # A download, and the message if that fails, are left to the main process.
    vocabulary = local_vocabulary(name) or sys.exit()
    count = Tokenizer(name, vocabulary).count

    def answer(counts: Future[list[int]]) -> None:
        try:
            _send(sys.stdout.buffer, counts.result())
        except BaseException:
            os._exit(1)

    # Reading never waits for writing, so neither pipe can fill while the other is full.
    counting, answering = ThreadPoolExecutor(min(os.cpu_count() or 1, 8)), ThreadPoolExecutor(1)
    try:
        while True:
            answering.submit(answer, counting.submit(list, map(count, _receive(sys.stdin.buffer))))
    finally:
        os._exit(0)
