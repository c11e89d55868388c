"""For commands that look at a build and write none. They compile only what they look into."""

from __future__ import annotations

import os
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from promptweld.driver.build import result_of
from promptweld.driver.cache import ProjectCache
from promptweld.driver.compile import Progress, Reuse, compile_project
from promptweld.driver.last_build import LastBuild
from promptweld.driver.vocabulary import read_vocabulary
from promptweld.format import INDEX_FILE
from promptweld.runtime import Release, parse_index
from promptweld.runtime.files import MemoryFiles
from promptweld.sources.memo import Memo
from promptweld.sources.parsed import ParsedFiles
from promptweld.sources.tree import SourceTree

if TYPE_CHECKING:
    from promptweld.assemble.profile import CompiledProfile, ProfileCompiler
    from promptweld.assemble.project import Assembly
    from promptweld.format.files import Manifest
    from promptweld.format.plan import Plan
    from promptweld.sources.fragments import FragmentFile


class _PlainFiles(Memo["FragmentFile"]):
    """A template's file is filled in by each reading, so two that are in use cannot share it."""

    def keep(self, path: str, content: object, value: FragmentFile) -> None:
        if not value.is_template:
            super().keep(path, content, value)


class Revisions:
    """Assembles a project as it is, and then as it was. What is equal is worked out only once.

    A profile whose inputs the last build had is only among an assembly's `records`.
    """

    def __init__(
        self, root: str | os.PathLike[str], tag_filter: bool, keep_plans: bool = True
    ) -> None:
        """`keep_plans` is for `compile_project`. Go without it if few profiles will be read."""
        self._root, self._tag_filter, self._keep_plans = root, tag_filter, keep_plans
        self._cache = ProjectCache(root)
        templates: Memo[bytes] = Memo(*self._cache.read("templates") or ())
        self._parsed = ParsedFiles(fragments=_PlainFiles(), templates=templates)
        self.contents: list[bytes] = []  # of the files that `current` has read

    def current(self, tree: SourceTree, progress: Progress | None = None) -> Assembly:
        """It becomes the last build, as with `check`."""
        assembly, last = self._assemble(tree, progress, parallel=True)
        answers = [tree.request(*request) for request in list(tree.requests)]
        self.contents = [answer for answer in answers if isinstance(answer, bytes)]
        result = result_of(assembly)
        last.replace(assembly, (result.diagnostics, result.profiles, result.digest))
        if self._parsed.templates.has_new_values:
            self._cache.write("templates", self._parsed.templates.arguments())
        return assembly

    def earlier(self, tree: SourceTree) -> Assembly:
        """In one process, since a fork would share the pipes through which git is read."""
        return self._assemble(tree, None, parallel=False)[0]

    def _assemble(
        self, tree: SourceTree, progress: Progress | None, parallel: bool
    ) -> tuple[Assembly, LastBuild]:
        last = LastBuild(tree, self._cache, self._tag_filter)
        assembly = compile_project(
            self._root,
            tag_filter=self._tag_filter,
            parallel=parallel,
            progress=progress,
            tree=tree,
            reuse=Reuse(last.has_seen, last.recall, self._parsed),
            keep_plans=self._keep_plans,
        )
        return assembly, last


class Assembled(Release):
    """An assembly that has files, for the runtime and for reviews. It has no `contents`.

    Its plans are the compiler's own, which share their fragments. Decoding each from its file
    would take a third as long as the build, and double the memory.
    """

    def __init__(
        self, assembly: Assembly, root: str | os.PathLike[str] = ".", name: str = "the sources"
    ) -> None:
        index = b"".join(assembly.files[INDEX_FILE])
        unread = {parse_index(index, name)["vocabulary"]["path"]: b""}
        super().__init__(MemoryFiles(name, unread), index, None, ())
        self.profiles = tuple(assembly.records)
        self.assembly = assembly
        self._root = root
        self._compiled = dict(assembly.profiles)

    def vocabulary(self) -> bytes:
        return read_vocabulary(self.index["tokenizer"])

    def plan(self, profile: str) -> Plan:
        return self._profile(profile).plan

    def manifest(self, profile: str) -> Manifest:
        return self._profile(profile).manifest

    def holders(self, fragments: Collection[str]) -> list[str]:
        """The profiles that have any of these. None is compiled to find out."""
        wanted, records = set(fragments), self.assembly.records
        return [name for name in records if not wanted.isdisjoint(records[name].fragments)]

    def _profile(self, name: str) -> CompiledProfile:
        if name not in self._compiled:
            self._entry(name)  # refuses an unknown name
            catalog, selection = self.assembly.catalog, self.assembly.selections[name]
            reached = self.assembly.fragments.reached(p.id for p in selection.placements)
            outcome = self._compiler.compile(catalog.sources.profiles[name], selection, reached)
            assert outcome.profile, "the same inputs compiled before"
            self._compiled[name] = outcome.profile
        return self._compiled[name]

    @cached_property
    def _compiler(self) -> ProfileCompiler:
        """With counts of its own, since the assembly's process for counting has ended."""
        from promptweld.assemble.fragments import FragmentCompiler
        from promptweld.assemble.profile import ProfileCompiler
        from promptweld.assemble.slots import check_slots
        from promptweld.driver.counts import Counts
        from promptweld.text.cuts import TextCounter

        catalog = self.assembly.catalog
        counts = Counts(catalog.settings.tokenizer, ProjectCache(self._root), None)
        counter = TextCounter(counts.__getitem__)
        fragments = FragmentCompiler(catalog, check_slots(catalog), counter)
        return ProfileCompiler(catalog, fragments, counter)
