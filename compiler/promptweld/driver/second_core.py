"""Shares a long list of jobs with a forked process, which works from the end of the list."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import takewhile
from mmap import mmap
from time import process_time

from promptweld.driver.child_process import (
    DISCONNECTED,
    Channel,
    ChildProcess,
    can_fork,
    start_thread,
)
from promptweld.driver.counts import Counts
from promptweld.sources.mapper import Job, Result

# Both processes copy each page of memory that they touch, so less work than this is not shared.
_WORTH_SHARING_SECONDS = 0.1
_SAMPLE_SECONDS = 0.02  # of work, from which the rest is estimated


def map_on_two_cores(
    work: Callable[[Job], Result], jobs: Sequence[Job], counts: Counts | None = None
) -> Iterator[Result]:
    """Like `map`, for `work` whose only effect is its result. Give the `counts` that it uses."""
    start = process_time()
    for done, job in enumerate(jobs):
        spent = process_time() - start
        if spent >= _SAMPLE_SECONDS and spent * (len(jobs) - done) >= _WORTH_SHARING_SECONDS * done:
            rest = jobs[done:]
            yield from (
                _shared(work, rest, counts) if can_fork() and _cores() > 1 else map(work, rest)
            )
            return
        yield work(job)


def _shared(
    work: Callable[[Job], Result], jobs: Sequence[Job], counts: Counts | None
) -> Iterator[Result]:
    def is_free(at: int) -> bool:
        """And takes it. If both processes take a job at once, it is only done twice."""
        was_taken, taken[at] = taken[at], True
        return not was_taken

    def work_from_the_end(parent: Channel) -> None:
        start_thread(parent.receive)  # nothing is sent, so this returns when the parent is gone
        if counts:
            counts.use_spare_channel()
        positions = takewhile(is_free, reversed(range(len(jobs))))
        parent.send({at: work(jobs[at]) for at in positions})

    if counts:
        counts.await_prefetched()
    done = 0
    results: dict[int, Result] = {}
    with ExitStack() as stack:
        child = None
        with suppress(OSError):
            taken = stack.enter_context(mmap(-1, len(jobs)))  # in memory that both see
            child = stack.enter_context(closing(ChildProcess(work_from_the_end)))
        while child and done < len(jobs):
            if not is_free(done):
                with suppress(*DISCONNECTED):
                    results = child.channels[0].receive()
                break
            yield work(jobs[done])
            done += 1
    for at in range(done, len(jobs)):
        yield results[at] if at in results else work(jobs[at])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
