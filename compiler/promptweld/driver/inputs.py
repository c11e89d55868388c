"""A digest of all that compiling one profile reads. Equal digests give equal results."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from hashlib import sha256

from promptweld.assemble.catalog import Catalog
from promptweld.sources.families import Family
from promptweld.sources.profiles import Profile
from promptweld.sources.project import Sources


class ProfileInputs:
    def __init__(self, catalog: Catalog, files: Mapping[str, bytes]) -> None:
        """`files` has the digest of each file that was read."""
        self._catalog = catalog
        self._files = files
        self._included = {id: ids for id, f in catalog.families.items() if (ids := f.included)}
        paths = {id: _paths(family) for id, family in catalog.families.items()}
        self._shared = _shared_by_all(catalog.sources, files, paths.values())
        self._families = {id: self._of_files(paths[id]) for id in paths}
        for id, tool in catalog.sources.tools.items():
            self._families[id] += sha256(ascii(tool.parameters).encode()).digest()

    def digest(self, profile: Profile, reached: set[str]) -> bytes:
        """`reached` has the fragments that the profile selects, and those that they bring in."""
        catalog = self._catalog
        ids = reached.union(*(self._included[id] for id in self._included.keys() & reached))
        schema = profile.output_schema and catalog.sources.output_schemas[profile.output_schema[0]]
        own = (
            profile.name,
            [(path, self._files[path]) for path in profile.paths],
            schema,
            catalog.scales.budget_of(profile),  # it may borrow another profile's scale
            [catalog.matching(entry.use) for entry, _ in (*profile.always, *profile.never)],
            sorted(ids - reached),
        )
        fragments = b"".join(map(self._families.__getitem__, sorted(ids)))
        return sha256(self._shared + ascii(own).encode() + fragments).digest()

    def _of_files(self, paths: list[str]) -> bytes:
        return b"".join([b"%a%b" % (path, self._files[path]) for path in paths])


def _shared_by_all(
    sources: Sources, files: Mapping[str, bytes], fragment_paths: Iterable[list[str]]
) -> bytes:
    """Whatever is not known to concern only some profiles: the settings, constants and lock."""
    families, profiles = sources.families.values(), sources.profiles.values()
    schemas = {
        *sources.output_schemas,
        *(_schema_path(sources.families[id]) for id in sources.tools),
    }
    schemas.discard(str(sources.settings.values.constants))
    own = schemas.union(*fragment_paths, *(profile.paths for profile in profiles))
    # A slot's name decides what is a placeholder in other files, and a tool's what is a mention.
    slots = {name for family in families for file in family.files.values() for name in file.slots}
    tools = {tool.name for tool in sources.tools.values()}
    others = {path: files[path] for path in sorted(files.keys() - own)}
    return sha256(ascii((others, sorted(slots), sorted(tools))).encode()).digest()


def _schema_path(family: Family) -> str:
    tool = family.source.meta.tool
    return tool.parameters if tool and isinstance(tool.parameters, str) else ""


def _paths(family: Family) -> list[str]:
    files = family.files.values()
    variants = [arm.body.place.file for file in files for arm in file.arms if not arm.own]
    return [file.path for file in files] + variants
