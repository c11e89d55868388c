"""Brings the emitted files up to date. It decides about all of them before it touches one."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from promptweld.driver.writing import Guard, write_file
from promptweld.emit.record import RECORD_FILE, content_digest, parse_record, record_bytes
from promptweld.emit.targets import Area
from promptweld.errors import SetupError
from promptweld.runtime import as_built


class Change(NamedTuple):
    path: str  # from the project
    # What is there now: no file, one as `emit` left it, one edited since, or someone else's.
    state: Literal["missing", "stale", "edited", "foreign"]
    action: Literal["write", "remove"]

    @property
    def needs_force(self) -> bool:
        return self.state in ("edited", "foreign")


class Update:
    def __init__(self, area: Area, wanted: Mapping[str, bytes], guard: Guard) -> None:
        self._area = area
        self._wanted = wanted
        self._digests = {path: {content_digest(data)} for path, data in wanted.items()}
        stored = self._read(RECORD_FILE)
        self._recorded = parse_record(stored or b"")
        self.changes = [*self._writes(), *self._removals()]
        if wanted and as_built(stored or b"") != record_bytes(self._digests):
            self.changes.append(Change(RECORD_FILE, "stale" if stored else "missing", "write"))
        elif not wanted and stored is not None:
            self.changes.append(Change(RECORD_FILE, "stale", "remove"))
        if objection := area.objection(RECORD_FILE):
            raise SetupError(f"{RECORD_FILE} is a link to a file that {objection}; remove it")
        for change in self.changes:
            guard.check(os.path.relpath(area.path(change.path)))

    def _writes(self) -> Iterator[Change]:
        for path, digests in self._digests.items():
            data = self._read(path)
            if data is None:
                yield Change(path, "missing", "write")
            elif (found := content_digest(data)) in digests:
                continue
            elif path not in self._recorded:
                yield Change(path, "foreign", "write")
            else:
                yield Change(path, "stale" if found in self._recorded[path] else "edited", "write")

    def _removals(self) -> Iterator[Change]:
        present = filter(os.path.exists, map(self._area.path, self._wanted))
        still_wanted = set(map(_identity, present))  # under a name that differs by case or a link
        for path in sorted(self._recorded.keys() - self._wanted.keys()):
            file = self._area.path(path)
            # Anyone can edit the record, so it has no say outside the area.
            if self._area.objection(path) or not os.path.isfile(file) or file.is_symlink():
                continue
            if _identity(file) not in still_wanted:
                is_ours = content_digest(self._read(path) or b"") in self._recorded[path]
                yield Change(path, "stale" if is_ours else "edited", "remove")

    def _read(self, path: str) -> bytes | None:
        file = self._area.path(path)
        if os.path.exists(file) and not os.path.isfile(file):
            kind = "a folder" if os.path.isdir(file) else "not a regular file"
            raise SetupError(f"cannot write {path}: it is {kind}")
        try:
            return file.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise SetupError(f"cannot write {path}: {error.strerror}") from None

    def apply(self) -> None:
        if not self.changes:
            return
        # With both the old digests and the new, a run that is cut short leaves no file disowned.
        both = {path: self._recorded.get(path, set()) | new for path, new in self._digests.items()}
        record = self._area.path(RECORD_FILE)
        write_file(record, record_bytes({**self._recorded, **both}))
        for path, _, action in self.changes:
            if path == RECORD_FILE:
                continue
            if action == "write":
                _replace(self._area.path(path), self._wanted[path])
            else:
                self._remove(path)
        if self._wanted:
            write_file(record, record_bytes(self._digests))
        else:
            self._remove(RECORD_FILE)

    def _remove(self, path: str) -> None:
        """The folders that it leaves empty go too."""
        try:
            self._area.path(path).unlink()
        except OSError as error:
            raise SetupError(f"cannot remove {path}: {error.strerror}") from None
        with suppress(OSError):
            for folder in self._area.real_path(path).parents:
                folder.rmdir()  # the area's top is never empty, so this ends there at the latest


def _identity(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_dev, status.st_ino


def _replace(file: Path, data: bytes) -> None:
    # Python would go on with the old bytecode of a module whose size and second are the same.
    before = int(file.stat().st_mtime) if file.suffix == ".py" and file.exists() else None
    write_file(file, data)
    if before == int(file.stat().st_mtime):
        os.utime(file, (before + 1, before + 1))
