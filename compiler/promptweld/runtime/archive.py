"""Reads a release zip without unpacking it."""

import zipfile
import zlib
from io import BytesIO

from promptweld.core.errors import IntegrityError
from promptweld.runtime.release import Files

ARCHIVE_BYTES = 2**30
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


class Archive(Files):
    def __init__(self, name: str) -> None:
        self.name = name
        try:
            with open(name, "rb") as file:
                self._zip = zipfile.ZipFile(BytesIO(file.read()))
        except (OSError, *_DAMAGED) as error:
            raise IntegrityError(f"{name} is not a release zip, or is damaged: {error}") from None

    def read(self, path: str, most: int) -> bytes:
        try:
            with self._zip.open(path) as member:
                return member.read(min(most, ARCHIVE_BYTES) + 1)
        except KeyError:
            raise FileNotFoundError(2, "No such file") from None
        except _DAMAGED as error:
            raise IntegrityError(f"{self.name}: {path} is damaged: {error}") from None
