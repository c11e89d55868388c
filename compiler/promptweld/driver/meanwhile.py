"""Has a forked process do one long job while this one goes on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TypeVar, cast

from promptweld.driver.child_process import DISCONNECTED, ChildProcess, can_fork

Result = TypeVar("Result")


@contextmanager
def meanwhile(work: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Gives a function that waits for the result, or works it out if the process could not."""
    child: ChildProcess | None = None

    def result() -> Result:
        if child:
            with suppress(*DISCONNECTED):
                return cast("Result", child.channels[0].receive())
        return work()

    with ExitStack() as stack:
        if can_fork():
            with suppress(OSError):
                child = stack.enter_context(closing(ChildProcess(lambda to: to.send(work()))))
        yield result
