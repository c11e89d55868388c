"""A forked process, and pipes to talk to it. Whatever it does, its parent can also do alone."""

from __future__ import annotations

import atexit
import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

# A pipe of the usual size fills while the vocabulary loads, and parsing waits about 60 ms longer.
_PIPE_BYTES = 2**20
_KILL = 9

# What a channel raises when its other end is gone.
DISCONNECTED = (OSError, EOFError, pickle.UnpicklingError)


class Channel(NamedTuple):
    """One end of a pair of pipes."""

    incoming: BinaryIO
    outgoing: BinaryIO

    def send(self, value: object) -> None:
        pickle.dump(value, self.outgoing)
        self.outgoing.flush()

    def receive(self) -> Any:
        return pickle.load(self.incoming)

    def close(self) -> None:
        for pipe in self:
            with suppress(OSError):
                pipe.close()


def can_fork() -> bool:
    """A fork copies the locks of other threads, which nothing would then release."""
    return hasattr(os, "fork") and threading.active_count() == 1


class ChildProcess:
    """Calls `run` with the other ends of its `channels`. Raises `OSError` if it cannot start."""

    def __init__(self, run: Callable[..., object], channels: int = 1) -> None:
        self.channels, other_ends = zip(*(_both_ends() for _ in range(channels)), strict=True)
        self._pid = os.fork()
        if self._pid == 0:
            try:
                _close_all(self.channels)
                run(*other_ends)
            finally:  # silently: on a failure the parent does the work, and words the error
                os._exit(0)
        _close_all(other_ends)

    def close(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._pid, _KILL)
        _close_all(self.channels)
        atexit.register(self._reap)  # waiting now, while its memory is freed, would cost 10 ms

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            os.waitpid(self._pid, 0)


def start_thread(run: Callable[[], object]) -> None:
    """In a child process, which ends when `run` does."""

    def run_and_exit() -> None:
        try:
            run()
        finally:
            os._exit(0)

    threading.Thread(target=run_and_exit).start()


def _both_ends() -> tuple[Channel, Channel]:
    (near_in, far_out), (far_in, near_out) = _pipe(), _pipe()
    return Channel(near_in, near_out), Channel(far_in, far_out)


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")


def _close_all(channels: tuple[Channel, ...]) -> None:
    for channel in channels:
        channel.close()
