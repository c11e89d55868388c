"""All of a project's sources, read and checked as far as each can be on its own."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from promptweld.diagnostics import Diagnostic, Refusal
from promptweld.sources.families import Family, check_families, group_families
from promptweld.sources.fragments import FragmentReader, SourceText
from promptweld.sources.id_patterns import check_rule_patterns
from promptweld.sources.json_schemas import check_rules, read_schema
from promptweld.sources.lock import Lock, load_lock
from promptweld.sources.mapper import Mapper
from promptweld.sources.parsed import ParsedFiles
from promptweld.sources.profiles import Profile, load_profiles
from promptweld.sources.settings import LoadedSettings, load_settings
from promptweld.sources.tools import ToolDefinition, load_tools
from promptweld.sources.tree import FRAGMENTS, SourceTree
from promptweld.sources.unread import Unread

# What would be reported only because a wrong key of the settings was read as its default.
_FOLLOWS_FROM = {
    "context": {
        "unknown-axis",
        "unknown-value",
        "unknown-fragment",
        "empty-selection",
        "unknown-placeholder",
        "unsupported-template",
    },
    "variables": {"unknown-placeholder", "unknown-value", "missing-placeholder"},
    "constants": {"unknown-placeholder", "missing-placeholder", "unsupported-template"},
    "placeholders": {"unknown-placeholder", "unused-slot", "missing-placeholder"},
    "locales": {"unknown-locale", "duplicate-id", "orphan-translation"},
    "layers": {"unknown-layer"},
    "tags": {"unknown-tag"},
    "ignore": {"missing-frontmatter", "empty-body"},
    "extra_keys": {"unknown-key"},
}


@dataclass(slots=True)
class Sources:
    settings: LoadedSettings
    families: dict[str, Family]
    profiles: dict[str, Profile]
    output_schemas: dict[str, dict[str, Any]]  # by the path as it was written
    tools: dict[str, ToolDefinition]  # by id
    lock: Lock
    unread: Unread
    diagnostics: list[Diagnostic]

    def is_follow_on(self, diagnostic: Diagnostic) -> bool:
        if diagnostic.place.file == self.settings.origin.document.file:
            return diagnostic.code == "unknown-layer" and "layers" in self.settings.doubtful
        if diagnostic.code == "unknown-key" and not diagnostic.place.file.startswith(FRAGMENTS):
            return False
        return any(diagnostic.code in _FOLLOWS_FROM.get(key, ()) for key in self.settings.doubtful)


def load_sources(
    tree: SourceTree,
    on_text: Callable[[SourceText], None] = lambda text: None,
    settings: LoadedSettings | None = None,
    parsed: ParsedFiles | None = None,
    skipped: Mapping[str, str] | None = None,
    only: Collection[str] | None = None,
    mapper: Mapper = map,
) -> Sources:
    """`on_text` is handed each text as soon as it is parsed. `settings`, if already loaded.

    `parsed` spares work where a project is read again. `skipped` fragments are not read, and
    mistakes in other profiles than the `only` ones are not reported; see partial.py.
    """
    settings = settings or load_settings(tree)
    parsed = parsed or ParsedFiles()
    values = settings.values
    reader = FragmentReader(
        tree, settings, on_text, Unread(skipped), parsed.fragments, parsed.slot_names
    )
    files, in_files = reader.read_all()
    families, in_families = group_families(files, values)
    if any(file.is_template for file in files):
        from promptweld.sources.jinja.project import ProjectTemplates

        in_families += ProjectTemplates(
            families, settings, tree, reader.unread, parsed.templates
        ).compile(mapper)
    in_families += check_families(families, values, reader.unread)
    tools, in_tools = load_tools(tree, families, settings)
    profiles, in_profiles = load_profiles(tree, settings, parsed.profiles)
    wanted = [profile for name, profile in profiles.items() if only is None or name in only]
    if only is not None:
        in_profiles = _concerning(wanted, in_profiles)
    diagnostics = [*settings.diagnostics, *in_files, *in_families, *in_tools, *in_profiles]
    diagnostics += check_rule_patterns(
        settings, {*families, *reader.unread.skipped.values()}, reader.unread
    )
    diagnostics += check_rules(settings, families)
    lock = load_lock(tree)
    diagnostics += lock.diagnostics
    sources = Sources(settings, families, profiles, {}, tools, lock, reader.unread, diagnostics)
    for profile in wanted:
        if profile.output_schema and profile.output_schema[0] not in sources.output_schemas:
            try:
                schema = read_schema(tree, *profile.output_schema)
                sources.output_schemas[profile.output_schema[0]] = schema
            except Refusal as refusal:
                diagnostics += refusal.diagnostics
                profile.broken = True
    return sources


def _concerning(profiles: list[Profile], diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    paths = {path for profile in profiles for path in profile.paths}
    return [
        found
        for found in diagnostics
        if found.place.file in paths or any(place.file in paths for place, _ in found.related)
    ]
