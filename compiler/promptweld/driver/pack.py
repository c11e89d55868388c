"""Writes a release zip whose bytes depend on the build alone."""

from __future__ import annotations

import zipfile
from collections.abc import Mapping
from io import BytesIO

from promptweld.errors import IntegrityError
from promptweld.format import INDEX_FILE
from promptweld.runtime import Release
from promptweld.runtime.archive import ARCHIVE_BYTES, ARCHIVE_MEMBERS

_UNIX = 3
_REGULAR_FILE = 0o100644


def pack_release(release: Release) -> bytes:
    vocabulary = {release.index["vocabulary"]["path"]: release.vocabulary()}
    files = {INDEX_FILE: release.index_bytes} | release.contents | vocabulary
    data = zip_bytes(files)
    if len(data) > ARCHIVE_BYTES or len(files) > ARCHIVE_MEMBERS:
        raise IntegrityError(
            f"the release passes the limit of {ARCHIVE_BYTES >> 20:,} MiB or "
            f"{ARCHIVE_MEMBERS:,} files for a zip; ship the build folder instead"
        )
    return data


def zip_bytes(files: Mapping[str, bytes]) -> bytes:
    buffer = BytesIO()
    # Stored, since deflated bytes differ between builds of zlib.
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_STORED) as archive:
        for path in sorted(files):
            member = zipfile.ZipInfo(path, date_time=(1980, 1, 1, 0, 0, 0))
            member.create_system = _UNIX
            member.external_attr = _REGULAR_FILE << 16
            archive.writestr(member, files[path])
    return buffer.getvalue()
