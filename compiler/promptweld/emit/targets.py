"""The files that the `emit` settings ask for, and where they may go."""

from __future__ import annotations

import os
import posixpath
from pathlib import Path
from typing import NamedTuple

from promptweld import Prompts
from promptweld.diagnostics import Diagnostic, Place, Refusal, diagnose, in_order
from promptweld.emit.agent_files import agent_file
from promptweld.emit.record import RECORD_FILE
from promptweld.runtime import Release
from promptweld.sources.files import native_path
from promptweld.sources.settings import LoadedSettings


class Area:
    """The project's repository or, where there is none, its folder."""

    def __init__(self, root: str) -> None:
        self.root = Path(root).resolve()
        tops = (top for top in (self.root, *self.root.parents) if (top / ".git").exists())
        self._repository = next(tops, None)
        self.top = self._repository or self.root

    def path(self, relative: str) -> Path:
        return self.root / native_path(relative)

    def real_path(self, relative: str) -> Path:
        return Path(os.path.realpath(self.path(relative)))

    def objection(self, relative: str) -> str | None:
        """Why no file may be there. Links are followed."""
        real = self.real_path(relative)
        if not real.is_relative_to(self.top):
            return f"is outside the {'repository' if self._repository else 'project'}"
        if any(part.lower() == ".git" for part in real.relative_to(self.top).parts):
            return "is inside git's own folder"
        return None


class _Target(NamedTuple):
    name: str  # the path in the settings
    place: Place
    files: dict[str, bytes]


def wanted_files(area: Area, release: Release, settings: LoadedSettings) -> dict[str, bytes]:
    """By path from the project, in the order to write them. Raises `Refusal`."""
    emit, origin = settings.values.emit, settings.origin.inner("emit")
    targets = []
    if emit.python or emit.typescript:
        from promptweld.emit.signatures import signatures_of

        signatures = signatures_of(release)
    if emit.python:
        from promptweld.emit.python import python_files

        package = python_files(release, signatures)
        targets.append(_folder(emit.python, origin.place("python"), package))
    if emit.typescript:
        from promptweld.emit.typescript import typescript_files

        module = typescript_files(release, signatures)
        targets.append(_folder(emit.typescript, origin.place("typescript"), module))
    mistakes: list[Diagnostic] = []
    prompts = Prompts(release)
    for number, entry in enumerate(emit.files):
        try:
            text = agent_file(prompts, entry, origin.inner("files", number))
        except Refusal as refusal:
            mistakes += refusal.diagnostics
        else:
            place = origin.place("files", number, "to")
            targets.append(_Target(entry.to, place, {entry.to: text.encode()}))
    if mistakes := mistakes + _misplaced(area, targets):
        raise Refusal(*in_order(mistakes))
    return {path: data for target in targets for path, data in target.files.items()}


def _folder(name: str, place: Place, files: dict[str, bytes]) -> _Target:
    inside = {posixpath.normpath(f"{name}/{path}"): data for path, data in files.items()}
    return _Target(name, place, inside)


def _misplaced(area: Area, targets: list[_Target]) -> list[Diagnostic]:
    """One mistake for each target that leaves the area, or that is in the way of another."""
    mistakes: dict[Place, Diagnostic] = {}
    # In lower case, since the files are also checked out where case does not count.
    files = {_folded(area.real_path(RECORD_FILE)): RECORD_FILE}
    folders: dict[Path, str] = {}
    for name, place, contents in targets:
        for path in contents:
            real = _folded(area.real_path(path))
            above = (files[parent] for parent in real.parents if parent in files)
            if objection := area.objection(path):
                hint = f"choose a path inside {area.top}, and no link that leads out"
                mistakes[place] = diagnose("path-escapes", f"{name} {objection}", place, hint)
            elif other := files.get(real) or folders.get(real) or next(above, None):
                message = f"{name} would be written over {other}"
                hint = "give each target a path of its own; a link to a target needs no entry"
                mistakes[place] = diagnose("invalid-value", message, place, hint)
            files[real] = name
            folders.update(dict.fromkeys(real.parents, name))
    return list(mistakes.values())


def _folded(path: Path) -> Path:
    return Path(str(path).lower())
