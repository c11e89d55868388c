"""`build` and `check`. They compile only what an edit has reached since the last time."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, NamedTuple

from promptweld.diagnostics import Diagnostic, has_errors

if TYPE_CHECKING:
    from promptweld.assemble.catalog import Catalog
    from promptweld.assemble.index import ProfileRecord
    from promptweld.assemble.project import Assembly
    from promptweld.driver.compile import Progress
    from promptweld.driver.memory import Memory
    from promptweld.sources.profiles import Profile


class BuildResult(NamedTuple):
    ok: bool
    diagnostics: list[Diagnostic]
    profiles: list[dict[str, Any]]  # the headline figures of each manifest
    digest: str | None  # of the index; None if the sources do not compile


def result_of(assembly: Assembly, strict: bool = False) -> BuildResult:
    profiles = [record.summary for record in assembly.records.values()]
    return _judged(assembly.diagnostics, profiles, assembly.digest, strict)


def check_project(
    root: str | os.PathLike[str],
    *,
    tag_filter: bool = True,
    strict: bool = False,
    parallel: bool = False,
    progress: Progress | None = None,
) -> BuildResult:
    return _run(root, None, tag_filter, strict, parallel, progress)


def build_project(
    root: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    tag_filter: bool = True,
    strict: bool = False,
    parallel: bool = False,
    progress: Progress | None = None,
    memory: Memory | None = None,
) -> BuildResult:
    """Writes to `out`, by default the project's build/, unless the result is not `ok`."""
    folder = os.path.join(root, "build") if out is None else os.fspath(out)
    return _run(root, folder, tag_filter, strict, parallel, progress, memory)


def _run(
    root: str | os.PathLike[str],
    out: str | None,
    tag_filter: bool,
    strict: bool,
    parallel: bool,
    progress: Progress | None,
    memory: Memory | None = None,
) -> BuildResult:
    from promptweld.driver.cache import ProjectCache
    from promptweld.driver.compile import Reuse, compile_project, open_project
    from promptweld.driver.last_build import LastBuild
    from promptweld.driver.output import MissingFile, holds_build, write_build

    tree = open_project(root, memory.files_in(root) if memory else None)
    cache = ProjectCache(root)
    last = LastBuild(tree, cache, tag_filter, memory.digests if memory else None)
    # A watcher's first build reads everything, so that the first save does not wait for that.
    if (findings := last.findings()) and (memory is None or memory.is_filled):
        result = _judged(*findings, strict)
        if out is None or not result.ok or holds_build(out, result.digest or ""):
            return result

    from promptweld.sources.memo import Memo
    from promptweld.sources.parsed import ParsedFiles

    parsed = (
        memory.parsed if memory else ParsedFiles(templates=Memo(*cache.read("templates") or ()))
    )

    def recall(catalog: Catalog, profile: Profile, reached: set[str]) -> ProfileRecord | None:
        record = last.recall(catalog, profile, reached)
        if record and (out is None or os.path.exists(os.path.join(out, record.entry["manifest"]))):
            return record
        return None

    def attempt(reuse: Reuse | None) -> BuildResult:
        assembly = compile_project(
            root,
            tag_filter=tag_filter,
            parallel=parallel,
            progress=progress,
            tree=tree,
            reuse=reuse,
            keep_plans=False,
        )
        result = result_of(assembly, strict)
        if out is not None and result.ok:
            write_build(out, assembly.files, memory.verified if memory else None)
        last.replace(assembly, (result.diagnostics, result.profiles, result.digest))
        if memory:
            memory.fill(assembly.catalog.settings.tokenizer)
        elif parsed.templates.has_new_values:
            cache.write("templates", parsed.templates.arguments())
        return result

    try:
        return attempt(Reuse(last.has_seen, recall, parsed))
    except MissingFile:  # a file that was to be kept is damaged, or another build removed it
        return attempt(None)


def _judged(
    diagnostics: list[Diagnostic], profiles: list[dict[str, Any]], digest: str | None, strict: bool
) -> BuildResult:
    failed = has_errors(diagnostics) or (strict and bool(diagnostics))
    return BuildResult(not failed, diagnostics, profiles, digest)
