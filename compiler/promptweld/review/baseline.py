"""What `diff` and `check --against` compare with: a build, or the project at a commit."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from promptweld.driver.on_demand import Assembled, Revisions
from promptweld.errors import PromptError
from promptweld.format import INDEX_FILE
from promptweld.review.editions import Library, release_library
from promptweld.review.git import BaseFiles, find_commit
from promptweld.runtime import Release, open_release
from promptweld.sources.project import Sources, load_sources
from promptweld.sources.tree import FRAGMENTS, PROFILES, SOURCE_NAMES, SourceTree


class BrokenBase(PromptError):
    """The project does not compile at the base."""


class BuiltBaseline:
    note: str | None = None

    def __init__(self, path: str) -> None:
        self.name = path
        self._release = open_release(path)

    def release(self, revisions: Revisions) -> Release:
        return self._release

    def fragments(self) -> Library:
        return release_library(self._release)


class GitBaseline:
    """`note` is set once the commit turns out to have no project, or no profile."""

    def __init__(self, root: str, ref: str) -> None:
        self._root = root
        self._commit = find_commit(root, ref)
        short = self._commit.id[:7]
        self.name = short if self._commit.id.startswith(ref) else f"{ref} ({short})"
        self.note: str | None = None
        self._sources: Sources | None = None  # once `release` has read them

    @contextmanager
    def _tree(self, known: Iterable[bytes] = ()) -> Iterator[SourceTree]:
        with BaseFiles(self._commit, known) as files:
            if files.is_partial_clone():
                # Only its profiles can say which schemas the base reads. Today's most likely agree.
                today = SourceTree(self._root)
                load_sources(today)
                folders = (f"{FRAGMENTS}/", f"{PROFILES}/")
                others = [path for path in today.paths_read() if not path.startswith(folders)]
                files.prefetch([*SOURCE_NAMES, *others])
            tree = SourceTree(files)
            if not tree.has_project():
                place = self._commit.prefix or "the repository's top folder"
                self.note = f"{self.name} has no project in {place}, so everything is new"
            yield tree

    def release(self, revisions: Revisions) -> Release | None:
        with self._tree(revisions.contents) as tree:
            if not tree.exists(PROFILES):  # as before `adopt`, when the files gave no prompt
                self.note = self.note or f"{self.name} has no profile, so everything is new"
                return None
            assembly = revisions.earlier(tree)
        self._sources = assembly.catalog.sources
        if not assembly.files:
            errors = [found for found in assembly.diagnostics if found.severity == "error"]
            more = f" (and {len(errors) - 1:,} more)" if errors[1:] else ""
            raise BrokenBase(
                f"the project does not compile at {self.name}, so there is nothing to compare "
                f"with: {errors[0].place}: {errors[0].message}{more}. Choose another base"
            )
        return Assembled(assembly, self._root, self.name)

    def fragments(self) -> Sources | None:
        """Read without compiling, so the change that mends a broken base is still checked."""
        if self._sources is not None:
            return self._sources
        with self._tree() as tree:
            return load_sources(tree) if tree.has_project() else None


def find_baseline(root: str, base: str) -> BuiltBaseline | GitBaseline:
    """A file, or a folder with an index, wins over a git ref of the same name."""
    path = os.path.join(root, base)
    if os.path.isfile(path) or (base and os.path.isfile(os.path.join(path, INDEX_FILE))):
        return BuiltBaseline(os.path.normpath(path))
    return GitBaseline(root, base)
