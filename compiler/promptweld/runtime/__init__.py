"""A build and its profiles, read from a folder, a zip or memory. A `Release` is a verified one.

The modules of this package hold what a first render does not need.
"""

from __future__ import annotations

import json
import os
import sys
from importlib import import_module

from promptweld.format import (
    FORMAT,
    GIVEN,
    INDEX_FILE,
    LOCALE,
    MALFORMED,
    VARIANT,
    ContextBits,
    digest_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    import promptweld.runtime.archive
    import promptweld.runtime.arguments
    import promptweld.runtime.files
    import promptweld.runtime.refusals  # noqa: F401
    from promptweld import runtime
    from promptweld.format.files import Index, Manifest, ProfileEntry
    from promptweld.format.plan import Plan, Section, When
    from promptweld.runtime.files import Files
    from promptweld.runtime.templates.evaluation import Templates
else:
    runtime = sys.modules[__name__]

    def __getattr__(name: str) -> object:
        """Imports `runtime.NAME` on first use, so that a first render loads only what it needs.

        An import statement in the function would do too, but costs a third of a render each time.
        """
        if name.startswith("_"):
            raise AttributeError(name)
        return import_module(f"{__name__}.{name}")


INDEX_BYTES = 64 * 2**20
_REREADS = 100
_TAG_BITS = 48  # above the context's, for the state of a tenant's overrides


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
        raise runtime.refusals.damaged_index(name) from None
    if index["format"] != FORMAT:
        raise runtime.refusals.unknown_format(name, index["format"])
    return index


class Release:
    def __init__(
        self, files: Files, data: bytes, digest: str | None, profiles: Iterable[str] | None
    ) -> None:
        self.name = files.name
        self.digest = digest_of(data)
        self.index_bytes = data
        if not fits_pin(self.digest, digest):
            raise runtime.refusals.not_pinned(self.name, self.digest, digest)
        self.index = parse_index(data, self.name)
        self.contents: dict[str, bytes] = {}
        self._plans: dict[str, Plan] = {}
        try:
            self.space = ContextBits(self.index)
            listed = self.index["profiles"]
            self.profiles = tuple(listed if profiles is None else profiles)
            for profile in self.profiles:
                if profile not in listed:
                    raise runtime.arguments.unknown_name("profile", profile, listed)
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
            raise runtime.refusals.unreadable(self.name, path, error) from None
        except MALFORMED:
            raise runtime.refusals.damaged_index(self.name) from None

    def __reduce__(self) -> tuple[Any, ...]:
        """Its files, to be verified again. An open file's descriptor must never be copied."""
        contents = self.contents | {self.index["vocabulary"]["path"]: self._read_vocabulary()}
        files = runtime.files.MemoryFiles(self.name, contents)
        return Release, (files, self.index_bytes, self.digest, self.profiles)

    def _inside(self, path: str) -> str:
        if ".." in path.split("/") or path.startswith("/") or "\\" in path:
            raise runtime.refusals.outside(self.name, path)
        return path

    def _checked(self, path: str, data: bytes, expected: str) -> bytes:
        if digest_of(data := as_built(data)) != expected:
            raise runtime.refusals.changed(self.name, path)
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
                raise runtime.refusals.misfit(self.name, profile)
            self._plans.setdefault(profile, plan)
        return self._plans[profile]

    def _entry(self, profile: str) -> ProfileEntry:
        if profile not in self.profiles:
            raise runtime.arguments.unknown_name("profile", profile, self.profiles)
        return self.index["profiles"][profile]


class Profile:
    """The whole profile, or `only` one of its fragments, which has no budget."""

    def __init__(
        self,
        release: Release,
        name: str,
        only: Section | None,
        with_user: bool,
        with_overrides: bool,
        enforce: bool,
    ) -> None:
        self.release, self.name, self.enforce = release, name, enforce
        self.plan = plan = release.plan(name)
        self.space = space = release.space
        self.has_budget = only is None
        # In the build's tokens, the lowest limit of any locale.
        self.warn = 2**62
        for limits in () if only else plan["budget"].get("scale", {"": plan["budget"]}).values():
            self.warn = min(self.warn, limits["warn"], limits["error"])
        self.warn -= plan.get("output_schema_tokens", 0)  # here once, rather than in each render
        self.tag_bits = (2**_TAG_BITS - 1) << len(space.names) if with_overrides else 0

        self.tools = [] if only else plan.get("tools", [])
        self.messages = [[only] if only else plan["system"]]
        for pair in () if only else plan["examples"]:
            self.messages += pair["user"], pair["assistant"]
        self.messages.append(plan["user"] if with_user and not only else [])
        self.used = 0  # the bits that its text depends on
        self.is_dynamic = False
        for sections in (self.tools, *self.messages):
            for section in sections:
                self.used |= self.section_bits(section)
                self.is_dynamic |= "dynamic" in section

        self.required = 0  # the bits that say that an axis is left out, although it is needed
        for axis, bit in space.no_value.items():
            if self.used & space.exclusive[axis] and not bit & space.exclusive[axis]:
                self.required |= bit
        self.defaults: dict[str, Any] = {}
        self.inspected: dict[str, int] = {}  # lists and tested variables, with their `given` bits
        for variable, declaration in plan["variables"].items():
            self.defaults[variable] = declaration["default"]
            if declaration["list"] or self.used & space.bits[GIVEN][variable]:
                self.inspected[variable] = space.bits[GIVEN][variable]
        self.experiments = [
            id for id in plan["experiments"] if self.used & space.exclusive[VARIANT + id]
        ]
        # `Prompts` keeps these here.
        self.arms: dict[str, int] = {}  # by tenant, the bits that its arms flip
        self.templates: Templates | None = None  # if it is dynamic
        self.walks = 0
        self.generated: Callable[..., Any] | None = None  # once it has been walked often

    def misfit(self) -> Exception:
        return runtime.refusals.misfit(self.release.name, self.name)

    def inspect(self, values: dict[str, Any]) -> int:
        """Turns the inspected values into text, and gives the bits of those that are given."""
        bits = 0
        for name, bit in self.inspected.items():
            value, declaration = values[name], self.plan["variables"][name]
            if type(value) is str and not declaration["list"]:
                given = value != "" and not value.isspace()
            else:
                values[name], given = runtime.arguments.inspect(declaration, value)
            if given:
                bits |= bit
        return bits

    def text_of(self, name: str, values: dict[str, Any]) -> str:
        """A value that is needed, as text. It is kept, since counts are worked out later."""
        if type(values[name]) is not str:
            declaration = self.plan["variables"][name]
            values[name] = runtime.arguments.needed_text(name, declaration, values[name])
        return str(values[name])

    def section_bits(self, section: Section) -> int:
        """All that decides whether a section is included, and its text."""
        is_index = section["kind"] == "index"
        text = self.space.exclusive[LOCALE] if is_index else self.fragment_bits(section["id"])
        return text | self._when_bits(section["when"])

    def fragment_bits(self, id: str) -> int:
        fragment, space = self.plan["fragments"][id], self.space
        bits = 0
        for axis in fragment.get("reads", ()):
            bits |= space.mask(axis, fragment["reads"][axis])
        if self.tag_bits and "editable" in fragment:
            bits |= self.tag_bits | space.exclusive[LOCALE]
            bits |= space.mask(GIVEN, fragment["editable"])
        return bits

    def _when_bits(self, when: When) -> int:
        bits = 0
        if isinstance(when, dict):
            (axis,) = when
            bits = self.space.mask(axis, when[axis])
        elif isinstance(when, list):
            for inner in when[1:]:
                bits |= self.fragment_bits(inner) if when[0] == "shows" else self._when_bits(inner)
        return bits


def _agrees(plan: Any, index: Any) -> bool:
    """Unless it is pinned, nothing else vouches for the index's own declarations."""
    for key in ("axes", "variables", "experiments"):
        if not plan[key].items() <= index[key].items():
            return False
    return all(plan[key] == index[key] for key in ("format", "locales", "tokenizer"))


def open_files(path: str | os.PathLike[str]) -> Files:
    name = os.fspath(path)
    return runtime.archive.Archive(name) if os.path.isfile(name) else Folder(name)


def read_index(files: Files) -> bytes:
    try:
        return as_built(files.read(INDEX_FILE, INDEX_BYTES))
    except OSError as error:
        raise runtime.refusals.no_index(files.name, error) from None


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
        except runtime.refusals.IntegrityError:
            # A rebuild may have swapped the index and removed the old files under us.
            previous, index = index, read_index(files)
            if index == previous:
                raise
    return Release(files, index, digest, profiles)
