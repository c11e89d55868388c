"""A Python package that holds a build, and types its `render`."""

from __future__ import annotations

from importlib.resources import files

import jinja2

from promptweld.emit.python.calls import Calls
from promptweld.emit.python.syntax import literal
from promptweld.emit.signatures import Signatures
from promptweld.format import INDEX_FILE
from promptweld.runtime import Release

# Not "build", which .gitignore files and packaging tools leave out.
BUILD_FOLDER = "compiled"


def python_files(release: Release, signatures: Signatures) -> dict[str, bytes]:
    """By path in the package. No file comes before one that it names."""
    build = {
        release.index["vocabulary"]["path"]: release.vocabulary(),
        **release.contents,
        INDEX_FILE: release.index_bytes,
    }
    data = {f"{BUILD_FOLDER}/{path}": content for path, content in build.items()}
    return data | {"__init__.py": _module(release, signatures).encode()}


def _module(release: Release, signatures: Signatures) -> str:
    calls = Calls(signatures)
    source = files(__name__).joinpath("package.py.j2").read_text("utf-8")
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    return environment.from_string(source).render(
        digest=literal(release.digest),
        folder=literal(BUILD_FOLDER),
        definitions=calls.definitions.blocks,
        overloads=calls.overloads,
        requirements=calls.requirements,
    )
