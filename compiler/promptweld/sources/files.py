"""Where sources come from: the disk, or memory. git.py adds a commit."""

from __future__ import annotations

import errno
import os
import posixpath
import stat
from collections.abc import Mapping
from enum import Enum, auto
from typing import Protocol

_READ_BINARY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_CHUNK_BYTES = 2**16


class Kind(Enum):
    FILE = auto()
    FOLDER = auto()
    LINK = auto()
    OTHER = auto()  # such as a pipe, which must never be opened


class Files(Protocol):
    """Paths start at the project, have forward slashes, and are UTF-8 in any system locale.

    Links are followed. Failures are `OSError`s, as a disk raises them.
    """

    def real_path(self, path: str) -> str:
        """Absolute, and free of links. The path need not exist."""

    def kind(self, path: str) -> Kind | None:
        """None if nothing is there, and LINK only for a link that leads to nothing."""

    def entries(self, folder: str) -> Mapping[str, Kind]:
        """By name. Here every link is a LINK."""

    def size(self, path: str) -> int: ...

    def read(self, path: str) -> bytes: ...


def native_path(path: str) -> str:
    """A source's path as the system spells it."""
    return path if path.isascii() else os.fsdecode(path.encode("utf-8", "surrogateescape"))


def source_path(native: str) -> str:
    path = native if native.isascii() else os.fsencode(native).decode("utf-8", "surrogateescape")
    return path.replace(os.sep, "/")


def not_found() -> OSError:
    return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))


class DiskFiles:
    def __init__(self, root: str | os.PathLike[str]) -> None:
        self._root = os.path.abspath(root)

    def _native(self, path: str) -> str:
        return f"{self._root}/{native_path(path)}"

    def real_path(self, path: str) -> str:
        return source_path(os.path.realpath(self._native(path)))

    def kind(self, path: str) -> Kind | None:
        try:
            mode = os.stat(self._native(path)).st_mode
        except PermissionError:
            return Kind.FILE  # so that reading it names the cause
        except (OSError, ValueError):
            return Kind.LINK if os.path.islink(self._native(path)) else None
        return {stat.S_IFREG: Kind.FILE, stat.S_IFDIR: Kind.FOLDER}.get(
            stat.S_IFMT(mode), Kind.OTHER
        )

    def entries(self, folder: str) -> dict[str, Kind]:
        return {source_path(e.name): _kind_of(e) for e in os.scandir(self._native(folder))}

    def size(self, path: str) -> int:
        return os.path.getsize(self._native(path))

    def read(self, path: str) -> bytes:
        # `open` makes twice the system calls, which costs a rebuild of 3,000 files 5 ms.
        descriptor = os.open(self._native(path), _READ_BINARY)
        try:
            chunks = []
            while chunk := os.read(descriptor, _CHUNK_BYTES):
                chunks.append(chunk)
            return b"".join(chunks)
        finally:
            os.close(descriptor)


def _kind_of(entry: os.DirEntry[str]) -> Kind:
    if entry.is_symlink():
        return Kind.LINK
    if entry.is_dir():
        return Kind.FOLDER
    return Kind.FILE if entry.is_file() else Kind.OTHER


class MemoryFiles:
    """Contents by path: a whole project, or changes laid `over` one that are not written yet."""

    def __init__(self, contents: Mapping[str, bytes], over: Files | None = None) -> None:
        self._contents = contents
        self._under = over
        self._folders: dict[str, dict[str, Kind]] = {}
        for path in contents:
            kind = Kind.FILE
            while path.strip("/"):
                path, name = posixpath.split(path)
                self._folders.setdefault(path, {})[name] = kind
                kind = Kind.FOLDER

    def real_path(self, path: str) -> str:
        return self._under.real_path(path) if self._under else posixpath.normpath(f"/memory/{path}")

    def kind(self, path: str) -> Kind | None:
        if path in self._contents:
            return Kind.FILE
        if path in self._folders:
            return Kind.FOLDER
        return self._under.kind(path) if self._under else None

    def entries(self, folder: str) -> Mapping[str, Kind]:
        entries = self._folders.get(folder, {})
        if self._under and self._under.kind(folder) is Kind.FOLDER:
            return {**entries, **self._under.entries(folder)}
        return entries

    def size(self, path: str) -> int:
        if self._under and path not in self._contents:
            return self._under.size(path)
        return len(self.read(path))

    def read(self, path: str) -> bytes:
        if path in self._contents:
            return self._contents[path]
        if self._under:
            return self._under.read(path)
        raise not_found()
