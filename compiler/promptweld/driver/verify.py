"""Checks a build folder or a release zip, and names every file that is wrong."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from pydantic import ValidationError

from promptweld.driver.atomic import TEMPORARY_PREFIX
from promptweld.driver.format_schemas import format_type
from promptweld.errors import IntegrityError
from promptweld.format import INDEX_FILE, MALFORMED, digest_of
from promptweld.format.contexts import ContextSpace
from promptweld.format.files import Index
from promptweld.format.walk import listed_files
from promptweld.prove.reach import Reach, distinct_locales, space_for
from promptweld.runtime import (
    as_built,
    fits_pin,
    open_files,
    open_release,
    parse,
    parse_index,
    read_index,
)
from promptweld.runtime.archive import Archive
from promptweld.runtime.files import MemoryFiles

if TYPE_CHECKING:
    from promptweld.runtime.files import Files

# What git and file managers leave in any folder, and the build's lock on Windows.
_HOUSEKEEPING = re.compile(
    rf"\.git(keep|ignore|attributes)|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|{re.escape(TEMPORARY_PREFIX)}lock"
)
_MESSAGE_CHARACTERS = 200


class Problem(NamedTuple):
    kind: str  # "digest", "missing", "extra", "truncated", "changed" or "invalid"
    file: str
    message: str


class Verification(NamedTuple):
    digest: str
    profiles: list[str]
    files: int
    problems: list[Problem]


def verify_release(path: str | os.PathLike[str], digest: str | None = None) -> Verification:
    """Raises `IntegrityError` where there is no index to check the files against."""
    files = open_files(path)
    data = read_index(files)
    index, found = parse_index(data, files.name), digest_of(data)
    if not fits_pin(found, digest):
        problem = Problem("digest", INDEX_FILE, f"this is the build {found}, not {digest}")
        return Verification(found, [], 0, [problem])
    if problems := list(_invalid("index", INDEX_FILE, data)):
        return Verification(found, [], 0, problems)

    sizes = files.sizes if isinstance(files, Archive) else _sizes_in(files.name)
    listed = list(listed_files(index))
    intact = {INDEX_FILE: data}
    for name, expected, size in listed:
        content = _read(files, name, sizes.get(name), size, expected)
        if isinstance(content, Problem):
            problems.append(content)
        else:
            intact[name] = content
    for entry in index["profiles"].values():
        for kind, name in (("bundle", entry["bundle"]), ("manifest", entry["manifest"])):
            if name in intact:
                problems += _invalid(kind, name, intact[name])
    if not problems:
        problems += _disagreements(MemoryFiles(files.name, intact), index)
    unlisted = sizes.keys() - {INDEX_FILE, *(file.path for file in listed)}
    extra = [name for name in unlisted if not _HOUSEKEEPING.fullmatch(name.rpartition("/")[2])]
    problems += [Problem("extra", name, "the index does not list it") for name in sorted(extra)]
    return Verification(found, list(index["profiles"]), len(listed) + 1, problems)


def _sizes_in(folder: str) -> dict[str, int]:
    """Anything but a regular file has the size 0, so that it is never opened."""
    sizes = {}
    for parent, folders, names in os.walk(folder):
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        for path in (os.path.join(parent, name) for name in (*names, *links)):
            relative = os.path.relpath(path, folder).replace(os.sep, "/")
            sizes[relative] = os.path.getsize(path) if os.path.isfile(path) else 0
    return sizes


def _read(files: Files, path: str, size: int | None, listed: int, digest: str) -> bytes | Problem:
    if size is None:
        return Problem("missing", path, "the index lists it, and it is not there")
    try:
        data = as_built(files.read(path, size)) if 0 < size <= 2 * listed else b""
    except OSError as error:
        return Problem("missing", path, f"it cannot be read: {error.strerror}")
    except IntegrityError:
        return Problem("changed", path, "the zip's copy of it is damaged")
    if len(data) != listed:
        kind = "truncated" if size < listed else "changed"
        return Problem(kind, path, f"it has {size:,} bytes, and the index says {listed:,}")
    if digest_of(data) != digest:
        return Problem("changed", path, "it does not match its digest in the index")
    return data


def _disagreements(files: Files, index: Index) -> Iterator[Problem]:
    """Each file may be well formed, and still not be the one that the index says it is."""
    try:
        open_release(files, profiles=[]).vocabulary()
    except IntegrityError as error:
        yield Problem("invalid", INDEX_FILE, str(error).removeprefix(f"{files.name}: "))
        return
    release = open_release(files)
    space = ContextSpace(index)
    for profile, entry in index["profiles"].items():
        try:
            plan = release.plan(profile)
            for locale in distinct_locales(plan):  # this follows every condition and every id
                Reach(plan, space_for(plan, space), locale).fragments_included()
        except (IntegrityError, *MALFORMED):
            yield Problem("invalid", entry["bundle"], "it does not fit the index")
        manifest = release.manifest(profile)
        if (manifest["profile"], manifest["digest"]) != (profile, entry["digest"]):
            yield Problem("invalid", entry["manifest"], "it describes another bundle")


def _invalid(kind: str, path: str, data: bytes) -> Iterator[Problem]:
    try:
        format_type(kind).validate_python(parse(kind, data.decode()), strict=True)
        return
    except ValidationError as error:
        deepest = max(error.errors(), key=lambda found: len(found["loc"]))
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in deepest["loc"])
        message = f"${where} does not fit the schema: {deepest['msg']}"
    except (RecursionError, json.JSONDecodeError, UnicodeDecodeError):
        message = "it is not JSON in UTF-8"
    except MALFORMED:
        message = "it does not fit the schema"
    yield Problem("invalid", path, message[:_MESSAGE_CHARACTERS])
