"""A project's entries in the user's cache folder. Losing or damaging them only costs time."""

from __future__ import annotations

import marshal
import os
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import Any

from promptweld.driver.atomic import write_atomically

_DIGEST_BYTES = 32


@cache
def _compiler_identity() -> bytes:
    """Changes with any file of promptweld, so that no other compiler's results are trusted."""
    package = os.path.dirname(os.path.dirname(__file__))
    stamps = []
    for folder, inner, names in os.walk(package):
        inner[:] = [name for name in inner if name != "__pycache__"]
        for path in (os.path.join(folder, name) for name in names if name.endswith(".py")):
            status = os.stat(path)
            stamps.append((path, status.st_mtime, status.st_size))
    with open(os.path.join(package, "__init__.py"), "rb") as version:
        return version.read() + ascii((sys.version, sorted(stamps))).encode()


class ProjectCache:
    def __init__(self, root: str | os.PathLike[str]) -> None:
        folder = os.environ.get("PROMPTWELD_CACHE_DIR")
        if not folder:
            from platformdirs import user_cache_dir

            folder = user_cache_dir("promptweld", appauthor=False)
        self._stem = os.path.join(
            folder, sha256(os.fsencode(os.path.abspath(root))).hexdigest()[:24]
        )

    def read(self, name: str) -> Any:
        try:
            with open(f"{self._stem}.{name}", "rb") as file:
                digest, data = file.read(_DIGEST_BYTES), file.read()
        except OSError:
            return None
        return marshal.loads(data) if digest == _seal(data) else None

    def write(self, name: str, value: Any) -> None:
        data = marshal.dumps(value)
        with suppress(OSError):
            os.makedirs(os.path.dirname(self._stem), mode=0o700, exist_ok=True)
            write_atomically(f"{self._stem}.{name}", _seal(data) + data)


def _seal(data: bytes) -> bytes:
    return sha256(_compiler_identity() + data).digest()
