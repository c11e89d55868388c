"""Writes a file so that a kill leaves the old content or the new, never a part."""

from __future__ import annotations

import os
from contextlib import suppress

TEMPORARY_PREFIX = ".promptweld-"


def write_atomically(path: str | os.PathLike[str], data: bytes, *, mode: int | None = None) -> None:
    temporary = os.path.join(os.path.dirname(path), f"{TEMPORARY_PREFIX}{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        if mode is not None:
            os.chmod(temporary, mode)
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
