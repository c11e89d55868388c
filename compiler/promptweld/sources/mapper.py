"""Lets the driver decide where independent jobs are done."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


class Mapper(Protocol):
    """Like `map`, but `work` may run in another process: only its result is sure to come back."""

    def __call__(
        self, work: Callable[[Job], Result], jobs: Sequence[Job], /
    ) -> Iterable[Result]: ...
