"""Finds the commit that a user names as a base, or says how to get it; and reads its files."""

from __future__ import annotations

from collections.abc import Iterable
from hashlib import sha1, sha256

from promptweld.errors import SetupError
from promptweld.sources.git import Commit, CommitFiles, GitFailure, git

_SHA1_DIGITS = 40
_SHALLOW = (
    "this is a shallow clone, which may lack it. Run `git fetch --unshallow origin "
    "'+refs/heads/*:refs/remotes/origin/*'`, or set `fetch-depth: 0` on GitHub and "
    "`GIT_DEPTH: 0` on GitLab"
)


class BaseFiles(CommitFiles):
    """Asks git only for contents that are not `known`. Asking for 3,000 files takes 0.4 s."""

    def __init__(self, commit: Commit, known: Iterable[bytes]) -> None:
        super().__init__(commit)
        hash_of = sha1 if len(commit.id) == _SHA1_DIGITS else sha256
        self._by_id = {
            hash_of(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest(): data
            for data in known
        }
        self._by_path: dict[str, bytes | None] = {}

    def size(self, path: str) -> int:
        return super().size(path) if (data := self._known(path)) is None else len(data)

    def read(self, path: str) -> bytes:
        return super().read(path) if (data := self._known(path)) is None else data

    def _known(self, path: str) -> bytes | None:
        if path not in self._by_path:
            self._by_path[path] = self._by_id.get(self._file(path).id)
        return self._by_path[path]


def find_commit(root: str, ref: str) -> Commit:
    """`A...` and `A...B` name the commit at which B, by default HEAD, left A."""
    unknown = f'"{ref}" is not a build folder, a release zip or a git ref'
    try:
        top = git(root, "rev-parse", "--show-toplevel")
    except GitFailure as failure:
        raise SetupError(f"{unknown} ({failure})") from None

    def resolve(name: str) -> str:
        try:
            named = git(root, "rev-parse", "--verify", "--end-of-options", name)
            return git(root, "rev-parse", "--verify", f"{named}^{{commit}}")
        except GitFailure:
            raise SetupError(f"{unknown}; {_how_to_find(root, name)}") from None

    first, forked, second = ref.partition("...")
    if forked:
        first, second = first or "HEAD", second or "HEAD"
        try:
            id = git(root, "merge-base", resolve(first), resolve(second))
        except GitFailure:
            remedy = _SHALLOW if _is_shallow(root) else f'compare with "{first}" itself'
            raise SetupError(f"{first} and {second} have no commit in common; {remedy}") from None
    else:
        id = resolve(ref)
    return Commit(top, git(root, "rev-parse", "--show-prefix"), id)


def _is_shallow(root: str) -> bool:
    return git(root, "rev-parse", "--is-shallow-repository") == "true"


def _how_to_find(root: str, ref: str) -> str:
    from promptweld.diagnostics.suggest import did_you_mean

    names = git(root, "for-each-ref", "--format=%(refname:short)").splitlines()
    if f"origin/{ref}" in names and ref not in names:
        return f'did you mean "origin/{ref}"?'
    if ref == "build" or ref.endswith(".zip"):
        return f"`promptweld {'build' if ref == 'build' else 'pack'}` writes it"
    if ".." in ref and "../" not in ref:
        return f'give the base alone, as in "{ref.partition("..")[0] or "HEAD"}"'
    if _is_shallow(root):
        return _SHALLOW
    if not names and ref == "HEAD":
        return "this repository has no commit yet"
    return did_you_mean(ref, names, "check the name, or run `git fetch`")
