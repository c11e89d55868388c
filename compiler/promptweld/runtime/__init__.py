"""Reads a build from a folder, a zip or memory. Holding a `Release` means it was verified.

The modules of this package render from one.
"""

from __future__ import annotations

import json
import os
from importlib import import_module

from promptweld.format import FORMAT, INDEX_FILE, ContextBits, digest_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from promptweld.format.files import Index, Manifest, ProfileEntry
    from promptweld.format.plan import Plan
    from promptweld.runtime.files import Files
else:

    def __getattr__(name: str) -> object:
        """Imports `runtime.NAME` on first use, so that a first render loads only what it needs.

        An import statement in the function would do too, but costs a third of a render each time.
        """
        if name.startswith("_"):
            raise AttributeError(name)
        return import_module(f"{__name__}.{name}")


INDEX_BYTES = 64 * 2**20
MALFORMED = (AttributeError, LookupError, RecursionError, StopIteration, TypeError, ValueError)
_REREADS = 100


class Folder:
    def __init__(self, name: str) -> None:
        self.name = name
        self._held: list[int] = []

    def read(self, path: str, most: int) -> bytes:
        with open(f"{self.name}/{path}", "rb") as file:
            return file.read(min(most, os.fstat(file.fileno()).st_size) + 1)

    def hold(self, path: str, most: int) -> Callable[[], bytes]:
        if os.name == "nt":  # there, an open file would stop the next build from removing it
            data = self.read(path, most)
            return lambda: data
        self._held.append(os.open(f"{self.name}/{path}", os.O_RDONLY))
        number, size = len(self._held) - 1, min(most, os.fstat(self._held[-1]).st_size)
        return lambda: os.pread(self._held[number], size + 1, 0)

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        for descriptor in self._held:
            close(descriptor)


def _refusal(message: str) -> Exception:
    from promptweld.errors import IntegrityError

    return IntegrityError(message)


def _unknown_profile(name: str, known: Iterable[str]) -> Exception:
    from promptweld.runtime.arguments import unknown_name

    return unknown_name("profile", name, known)


def as_built(data: bytes) -> bytes:
    """Git may check a build out with CRLF, and so up to twice as long. It is built with no CR."""
    return data.replace(b"\r\n", b"\n") if b"\r" in data else data


def fits_pin(digest: str, pin: str | None) -> bool:
    """A pin may be pasted with spaces, in capitals, or without its "sha256:"."""
    return pin is None or pin.strip().lower() in (digest, digest.removeprefix("sha256:"))


def parse(kind: str, data: bytes | str) -> Any:
    """An "index", a "bundle" or a "manifest", in today's format if it is in an older one."""
    document = json.loads(data)
    if document["format"] == 1:
        from promptweld.lower.format1 import upgrade

        return upgrade(kind, document)
    return document


def parse_index(data: bytes, name: str) -> Index:
    try:
        index: Index = parse("index", data)
    except MALFORMED:
        raise _refusal(f"{name}: {INDEX_FILE} is damaged; build again") from None
    if index["format"] != FORMAT:
        raise _refusal(
            f"{name} has format {index['format']!r}, and this promptweld reads formats up to "
            f"{FORMAT}; upgrade promptweld"
        )
    return index


class Release:
    def __init__(
        self, files: Files, data: bytes, digest: str | None, profiles: Iterable[str] | None
    ) -> None:
        self.name = files.name
        self.digest = digest_of(data)
        self.index_bytes = data
        if not fits_pin(self.digest, digest):
            raise _refusal(f"{self.name} is the build {self.digest}, not {digest}")
        self.index = parse_index(data, self.name)
        self.contents: dict[str, bytes] = {}
        self._plans: dict[str, Plan] = {}
        try:
            self.space = ContextBits(self.index)
            listed = self.index["profiles"]
            self.profiles = tuple(listed if profiles is None else profiles)
            for profile in self.profiles:
                if profile not in listed:
                    raise _unknown_profile(profile, listed)
                entry = listed[profile]
                for path, expected, size in (
                    (entry["bundle"], entry["digest"], entry["size"]),
                    (entry["manifest"], entry["manifest_digest"], entry["manifest_size"]),
                ):
                    data = files.read(self._inside(path), 2 * size)
                    self.contents[path] = self._checked(path, data, expected)
            path, size = self.index["vocabulary"]["path"], self.index["vocabulary"]["size"]
            self._read_vocabulary = files.hold(self._inside(path), 2 * size)
        except OSError as error:
            raise _refusal(f"{self.name}: cannot read {path}: {error.strerror}") from None
        except MALFORMED:
            raise _refusal(f"{self.name}: {INDEX_FILE} is damaged; build again") from None

    def __reduce__(self) -> tuple[Any, ...]:
        """Its files, to be verified again. An open file's descriptor must never be copied."""
        from promptweld.runtime.files import MemoryFiles

        contents = self.contents | {self.index["vocabulary"]["path"]: self._read_vocabulary()}
        files = MemoryFiles(self.name, contents)
        return Release, (files, self.index_bytes, self.digest, self.profiles)

    def _inside(self, path: str) -> str:
        if ".." in path.split("/") or path.startswith("/") or "\\" in path:
            raise _refusal(f"{self.name}: {INDEX_FILE} names {path}, outside the build")
        return path

    def _checked(self, path: str, data: bytes, expected: str) -> bytes:
        if digest_of(data := as_built(data)) != expected:
            raise _refusal(f"{self.name}: {path} does not match its digest in {INDEX_FILE}")
        return data

    def vocabulary(self) -> bytes:
        from promptweld.text.tokens import VOCABULARY_SHA256

        expected = f"sha256:{VOCABULARY_SHA256.get(self.index['tokenizer'])}"
        return self._checked(self.index["vocabulary"]["path"], self._read_vocabulary(), expected)

    def manifest(self, profile: str) -> Manifest:
        manifest: Manifest = parse("manifest", self.contents[self._entry(profile)["manifest"]])
        return manifest

    def plan(self, profile: str) -> Plan:
        """Decoded on first use, so that profiles which are never rendered cost only their hash."""
        if profile not in self._plans:
            data = self.contents[self._entry(profile)["bundle"]]
            try:
                plan = parse("bundle", data)
                agrees = plan["profile"] == profile and _agrees(plan, self.index)
            except MALFORMED:
                agrees = False
            if not agrees:
                raise self.misfit(profile)
            self._plans.setdefault(profile, plan)
        return self._plans[profile]

    def misfit(self, profile: str) -> Exception:
        return _refusal(f'{self.name}: the bundle "{profile}" does not fit the index')

    def _entry(self, profile: str) -> ProfileEntry:
        if profile not in self.profiles:
            raise _unknown_profile(profile, self.profiles)
        return self.index["profiles"][profile]


def _agrees(plan: Any, index: Any) -> bool:
    """Unless it is pinned, nothing else vouches for the index's own declarations."""
    return all(plan[key] == index[key] for key in ("format", "locales", "tokenizer")) and all(
        plan[key].items() <= index[key].items() for key in ("axes", "variables", "experiments")
    )


def open_files(path: str | os.PathLike[str]) -> Files:
    name = os.fspath(path)
    if not os.path.isfile(name):
        return Folder(name)
    from promptweld.runtime.archive import Archive

    return Archive(name)


def read_index(files: Files) -> bytes:
    try:
        return as_built(files.read(INDEX_FILE, INDEX_BYTES))
    except OSError as error:
        raise _refusal(
            f"{files.name}: cannot read {INDEX_FILE}: {error.strerror}; "
            "give a folder that `promptweld build` wrote, or a release zip"
        ) from None


def open_release(
    source: str | os.PathLike[str] | Files,
    digest: str | None = None,
    profiles: Iterable[str] | None = None,
) -> Release:
    files = open_files(source) if isinstance(source, (str, os.PathLike)) else source
    if profiles is not None:
        profiles = [profiles] if isinstance(profiles, str) else list(dict.fromkeys(profiles))
    index = read_index(files)
    for _ in range(_REREADS):
        try:
            return Release(files, index, digest, profiles)
        except import_module("promptweld.errors").IntegrityError:
            # A rebuild may have swapped the index and removed the old files under us.
            previous, index = index, read_index(files)
            if index == previous:
                raise
    return Release(files, index, digest, profiles)
