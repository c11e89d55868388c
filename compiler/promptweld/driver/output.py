"""Writes a build into a folder. Content comes first and the index last, under one lock."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TypeAlias

from promptweld.driver.atomic import TEMPORARY_PREFIX, write_atomically
from promptweld.driver.vocabulary import read_vocabulary
from promptweld.errors import IntegrityError, SetupError
from promptweld.format import INDEX_FILE, digest_of
from promptweld.format.walk import listed_files
from promptweld.runtime import open_release

_FOLDERS = ("bundles", "manifests", "vocabulary")
_CONTENT_PATH = re.compile(r"\w+/[\w-]+\.(?P<hash>[0-9a-f]{16})\.(?:json|tiktoken)")
_TEMPORARY_NAME = re.compile(rf"{re.escape(TEMPORARY_PREFIX)}[0-9a-f]{{16}}\.tmp")

Stamp: TypeAlias = tuple[int, ...]  # changes whenever its file is written


class MissingFile(Exception):
    """The index lists a file that is neither among those given nor intact in the folder."""


def holds_build(out: str, digest: str) -> bool:
    """Whether the folder has exactly this build, intact, and no leftovers of another."""
    try:
        release = open_release(out, digest)
        release.vocabulary()
        wanted = {path for path, _, _ in listed_files(release.index)}
        return os.path.isdir(out) and not any(_leftovers(out, wanted, set()))
    except (IntegrityError, OSError):
        return False


def write_build(
    out: str, files: Mapping[str, Sequence[bytes]], verified: dict[str, Stamp] | None = None
) -> None:
    """`verified` notes the files that are intact, so that a later call need not hash them again."""
    index = json.loads(b"".join(files[INDEX_FILE]))
    listed = list(listed_files(index))

    def ensure_once(path: str, digest: str, stamps: dict[str, Stamp]) -> None:
        if path not in stamps or stamps[path] != _stamp(out, path):
            ensure(path, digest)
            stamps[path] = _stamp(out, path)

    def ensure(path: str, digest: str) -> None:
        if digest_of(_content(out, path)) == digest:
            return
        if path == index["vocabulary"]["path"]:
            write_atomically(os.path.join(out, path), read_vocabulary(index["tokenizer"]))
        elif path in files:
            write_atomically(os.path.join(out, path), *files[path])
        else:
            raise MissingFile(path)

    try:
        os.makedirs(out, exist_ok=True)
        with _locked(out):
            previous = _previous_files(out)
            for folder in _FOLDERS:
                os.makedirs(os.path.join(out, folder), exist_ok=True)
            for path, digest, _ in listed:
                if verified is None:
                    ensure(path, digest)
                else:
                    ensure_once(path, digest, verified)
            write_atomically(os.path.join(out, INDEX_FILE), *files[INDEX_FILE])
            for path in list(_leftovers(out, {path for path, _, _ in listed}, previous)):
                if verified:
                    verified.pop(path, None)
                with suppress(OSError):
                    os.unlink(os.path.join(out, path))
    except OSError as error:
        raise SetupError(f"cannot write the build to {out}: {error.strerror}") from None


def _stamp(out: str, path: str) -> Stamp:
    try:
        status = os.stat(f"{out}/{path}")
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _content(out: str, path: str) -> bytes:
    try:
        with open(os.path.join(out, path), "rb") as file:
            return file.read()
    except OSError:
        return b""


def _previous_files(out: str) -> set[str]:
    """What the folder's index lists. Refuses a folder whose index is another program's."""
    path = os.path.join(out, INDEX_FILE)
    try:
        with open(path, "rb") as file:
            index = json.load(file)
    except FileNotFoundError:
        return set()
    except (RecursionError, ValueError):
        # Cut short, or left with a merge conflict. Then only the other files can vouch for it.
        if any(_is_named_by_its_hash(out, name) for name in _names_in(out)):
            return set()
    else:
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            return {listed for listed, _, _ in listed_files(index)}
    raise SetupError(
        f"{path} was not written by promptweld; move it, or choose another folder with --out"
    )


def _names_in(out: str) -> Iterator[str]:
    for folder in ("", *_FOLDERS):
        with suppress(FileNotFoundError):
            yield from (f"{folder}/{name}".lstrip("/") for name in os.listdir(f"{out}/{folder}"))


def _is_named_by_its_hash(out: str, path: str) -> bool:
    if not (name := _CONTENT_PATH.fullmatch(path)):
        return False
    data = _content(out, path).replace(b"\r\n", b"\n")  # git may have changed the line ends
    return digest_of(data).startswith(f"sha256:{name['hash']}")


def _leftovers(out: str, wanted: set[str], previous: set[str]) -> Iterator[str]:
    """Files of earlier builds: those that the last index lists, or that their hash names."""
    for path in _names_in(out):
        if path not in wanted and (
            _TEMPORARY_NAME.fullmatch(os.path.basename(path))
            or (path in previous and _CONTENT_PATH.fullmatch(path))
            or _is_named_by_its_hash(out, path)
        ):
            yield path


@contextmanager
def _locked(out: str) -> Iterator[None]:
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(os.path.join(out, f"{TEMPORARY_PREFIX}lock")):
            yield
    else:
        import fcntl

        # Locking the folder itself leaves no lock file in the build, and ends with the process.
        descriptor = os.open(out, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
