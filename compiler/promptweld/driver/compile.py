"""Compiles a project in memory. Every command that needs the sources starts here."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from itertools import count
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from promptweld.driver.cache import ProjectCache
from promptweld.driver.count_worker import start_worker
from promptweld.driver.vocabulary import read_vocabulary
from promptweld.errors import SetupError
from promptweld.runtime import Release, open_release
from promptweld.runtime.files import MemoryFiles
from promptweld.sources.tree import SourceTree

if TYPE_CHECKING:
    from promptweld.assemble.project import Assembly, Recall
    from promptweld.sources.files import Files
    from promptweld.sources.mapper import Job, Result
    from promptweld.sources.parsed import ParsedFiles

_DEFAULT_TOKENIZER = "o200k_base"

# Told what is being done, how many are done, and of how many (0 where that is not known yet).
Progress: TypeAlias = Callable[[str, int, int], None]


class Reuse(NamedTuple):
    """What an earlier build spares this one."""

    has_seen: Callable[[str], bool]  # a file as it is now, so that its counts are cached
    recall: Recall
    parsed: ParsedFiles


class Part(NamedTuple):
    """Of a project."""

    profiles: Collection[str]
    fragments: Collection[str]  # ids or patterns, besides those that the profiles name


def open_project(root: str | os.PathLike[str], files: Files | None = None) -> SourceTree:
    tree = SourceTree(files or root)
    if not tree.has_project():
        raise SetupError(
            f"there is no project in {os.path.abspath(root)}: it has no fragments/, profiles/ or "
            "promptweld.yaml. Run `promptweld init`, or give the folder with -C"
        )
    return tree


def compile_project(
    root: str | os.PathLike[str],
    *,
    tag_filter: bool = True,
    parallel: bool = False,
    progress: Progress | None = None,
    tree: SourceTree | None = None,
    reuse: Reuse | None = None,
    part: Part | None = None,
    keep_plans: bool = True,
) -> Assembly:
    """`parallel` uses forked processes, which pays in a process that compiles only once.

    `tree` gives other sources than those in `root`, such as a commit's. They share its cache.
    With a `part`, the assembly has only those profiles, and the fragments that they name.
    Only without `keep_plans` can profiles be compiled on two cores: they are among the `records`.
    """
    tree = tree or open_project(root)
    cache = ProjectCache(root)
    never_freed: list[object] = []
    with ExitStack() as stack:
        # The worker starts on the default vocabulary before the settings can be read.
        worker = start_worker(_DEFAULT_TOKENIZER, stack) if parallel else None
        # Imported only now, so that the worker loads its vocabulary meanwhile.
        from promptweld.assemble.counting import pieces_to_count
        from promptweld.driver.counts import Counts
        from promptweld.driver.second_core import map_on_two_cores
        from promptweld.sources.fragments import SourceText
        from promptweld.sources.project import load_sources
        from promptweld.sources.settings import load_settings
        from promptweld.text.cuts import TextCounter

        loaded = load_settings(tree)
        settings = loaded.values
        if worker and worker.tokenizer != settings.tokenizer:
            stack.close()
            worker = start_worker(settings.tokenizer, stack)
        counts = Counts(settings.tokenizer, cache, worker)
        counter = TextCounter(counts.__getitem__)
        read = count(1)

        def on_text(text: SourceText) -> None:
            if worker and not (reuse and reuse.has_seen(text.place.file)):
                style = settings.placeholders
                counts.prefetch(pieces_to_count(text, style, counter))
            if progress:
                progress("reading", next(read), 0)

        def on_two_cores(work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
            never_freed.append(work)
            return map_on_two_cores(work, jobs, counts)

        if part:
            from promptweld.sources.partial import load_part

            sources = load_part(tree, on_text, loaded, part.profiles, part.fragments)
        else:
            parsed = reuse.parsed if reuse else None
            sources = load_sources(
                tree, on_text, loaded, parsed, mapper=map_on_two_cores if parallel else map
            )
        from promptweld.assemble.project import assemble  # by now the worker has text to count

        on_profile = (lambda done, total: progress("proving", done, total)) if progress else None
        recall, only = reuse.recall if reuse else None, part.profiles if part else None
        mapper = on_two_cores if parallel and not keep_plans else None
        assembly = assemble(sources, counter, tag_filter, on_profile, recall, only, mapper)
    counts.save()
    if parallel:
        # A cycle is left to the collector, which a process that ends soon never runs. Freeing
        # all this piece by piece would take 4% of a large build.
        never_freed += assembly, tree, counts, reuse, never_freed
    return assembly


class _Unwritten(MemoryFiles):
    def __init__(self, name: str, assembly: Assembly) -> None:
        super().__init__(name, {path: b"".join(file) for path, file in assembly.files.items()})
        self._tokenizer = assembly.catalog.settings.tokenizer

    def hold(self, path: str, most: int) -> Callable[[], bytes]:
        return lambda: read_vocabulary(self._tokenizer)


def release_of(assembly: Assembly, name: str = "the sources") -> Release:
    """What `load` would read if the assembly were written. It must have files."""
    return open_release(_Unwritten(name, assembly))
