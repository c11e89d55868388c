"""`build` and `check`. When no source has changed, the last result is given without compiling."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, NamedTuple

from promptweld.core.bundle import INDEX_FILE, digest_of
from promptweld.core.diagnostics import Diagnostic, Place, has_errors

if TYPE_CHECKING:
    from promptweld.assemble.project import Assembly
    from promptweld.project.compiling import Progress

_SUMMARY = ("profile", "digest", "contexts", "budget", "tokens")


class BuildResult(NamedTuple):
    ok: bool
    diagnostics: list[Diagnostic]
    profiles: list[dict[str, Any]]  # the headline figures of each manifest
    digest: str | None  # of the index; None if the sources do not compile


def result_of(assembly: Assembly, strict: bool = False) -> BuildResult:
    profiles = [
        {key: profile.manifest[key] for key in _SUMMARY}
        | {"sections": sum(len(sections) for _, sections in profile.bundle.messages)}
        for profile in assembly.profiles.values()
    ]
    digest = digest_of(assembly.files[INDEX_FILE]) if assembly.files else None
    return _judged(assembly.diagnostics, profiles, digest, strict)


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
) -> BuildResult:
    """Writes to `out`, by default the project's build/, unless the result is not `ok`."""
    folder = os.path.join(root, "build") if out is None else os.fspath(out)
    return _run(root, folder, tag_filter, strict, parallel, progress)


def _run(
    root: str | os.PathLike[str],
    out: str | None,
    tag_filter: bool,
    strict: bool,
    parallel: bool,
    progress: Progress | None,
) -> BuildResult:
    from promptweld.project.cache import ProjectCache
    from promptweld.project.compiling import compile_project, open_project
    from promptweld.project.output import holds_build, write_build

    tree, cache = open_project(root), ProjectCache(root)
    entry = "result" if tag_filter else "result-unfiltered"
    if last := cache.read(entry):
        for request in last["requests"]:
            tree.request(*request)
        if tree.fingerprint() == last["fingerprint"]:
            diagnostics = [_thaw(*frozen) for frozen in last["diagnostics"]]
            result = _judged(diagnostics, last["profiles"], last["digest"], strict)
            if out is None or not result.ok or holds_build(out, last["digest"]):
                return result
        tree.requests.clear()

    assembly = compile_project(
        root, tag_filter=tag_filter, parallel=parallel, progress=progress, tree=tree
    )
    result = result_of(assembly, strict)
    if out is not None and result.ok:
        write_build(out, assembly.files)
    cache.write(
        entry,
        {
            "requests": list(tree.requests),
            "fingerprint": tree.fingerprint(),
            "diagnostics": [_freeze(diagnostic) for diagnostic in result.diagnostics],
            "profiles": result.profiles,
            "digest": result.digest,
        },
    )
    return result


def _judged(
    diagnostics: list[Diagnostic], profiles: list[dict[str, Any]], digest: str | None, strict: bool
) -> BuildResult:
    failed = has_errors(diagnostics) or (strict and bool(diagnostics))
    return BuildResult(not failed, diagnostics, profiles, digest)


def _freeze(value: Any) -> Any:
    """Named tuples as plain ones, which is all that `marshal` takes."""
    return tuple(map(_freeze, value)) if isinstance(value, tuple) else value


def _thaw(
    severity: str, code: str, message: str, place: Any, hint: str, related: Any
) -> Diagnostic:
    others = tuple((Place(*other), note) for other, note in related)
    return Diagnostic(severity, code, message, Place(*place), hint, others)
