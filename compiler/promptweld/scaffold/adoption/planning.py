"""Plans the edits that make a folder of prompt files a project, then writes them."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from promptweld import limits
from promptweld.diagnostics import Diagnostic, has_errors, in_order
from promptweld.diagnostics.suggest import listing
from promptweld.driver.second_core import map_on_two_cores
from promptweld.driver.writing import write_file
from promptweld.errors import SetupError
from promptweld.scaffold.adoption.file import AdoptedFile, Note
from promptweld.scaffold.adoption.ids import assign_ids
from promptweld.scaffold.adoption.intake import ignore_pattern, passed_over, read_files, system_path
from promptweld.scaffold.adoption.keys import (
    OUR_KEYS,
    fit_keys,
    fit_template_keys,
    is_ours,
    is_safely_mended,
    yielded_keys,
)
from promptweld.scaffold.adoption.templates import (
    Findings,
    before_adoption,
    failure_notes,
    find_failures,
    find_names,
    keeps_jinja_as_text,
    plain_includes,
)
from promptweld.scaffold.adoption.yaml_edits import extend_list, extend_mapping, scalar
from promptweld.scaffold.starter import missing_gitignore
from promptweld.sources.files import DiskFiles, MemoryFiles
from promptweld.sources.fragments import paths_mentioned, variant_path
from promptweld.sources.parsed import ParsedFiles
from promptweld.sources.project import Sources, load_sources
from promptweld.sources.settings import LoadedSettings, Settings, load_settings
from promptweld.sources.suffixes import (
    apparent_locale,
    has_template_suffix,
    locale_in_name,
    without_suffix,
)
from promptweld.sources.tree import FRAGMENTS, PROFILES, SourceTree
from promptweld.text.lookalikes import first_template_tag

PROFILE = f"{PROFILES}/all.yaml"
_PROFILE_TEXT = """\
# Every fragment, in order of id. Narrow it, or copy it for each role.
budget: {enforce: false}  # Only warns. Remove this line to fail the build when over budget.
description: Every fragment.
cache: {after: []}
"""


@dataclass(slots=True)
class Plan:
    # In the order of writing. The settings and the profile are last, so that a run which was
    # cut short is taken up again under the same rules.
    writes: dict[str, bytes] = field(default_factory=dict)
    added: dict[str, dict[str, str]] = field(default_factory=dict)  # by each edited fragment
    unchanged: int = 0
    has_tools: bool = False
    has_text: bool = False  # a fragment that is not a tool
    extra_keys: list[str] = field(default_factory=list)
    new_files: set[str] = field(default_factory=set)  # those that were not fragments before
    templates: set[str] = field(default_factory=set)  # their paths
    variables: list[str] = field(default_factory=list)  # that it declares for them
    notes: list[Note] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)  # what is left for a person

    @property
    def ok(self) -> bool:
        return not self.diagnostics


class _Job(NamedTuple):
    root: str | os.PathLike[str]
    tree: SourceTree
    settings: LoadedSettings
    is_working: bool  # the project has a profile already
    jinja: bool
    findings: Findings
    parsed: ParsedFiles  # from one try to the next

    def is_template(self, path: str) -> bool:
        is_included = path in self.findings.included or path in self.findings.made_templates
        is_asked_for = self.jinja and path.lower().endswith(".md")
        return has_template_suffix(path) or is_included or is_asked_for


def plan_adoption(root: str | os.PathLike[str], jinja: bool = False) -> Plan:
    """With `jinja`, Markdown files are templates too."""
    tree = SourceTree(root)
    loaded = load_settings(tree)
    paths, problems = tree.files(FRAGMENTS, loaded.values.ignore)
    if has_errors(loaded.diagnostics) or (problems and not paths):
        return Plan(diagnostics=in_order([*loaded.diagnostics, *problems]))
    if not paths and not loaded.values.ignore:
        raise _nothing_to_adopt(root, tree)
    is_working = any(posixpath.basename(path)[0] != "_" for path in tree.files(PROFILES)[0])
    job = _Job(root, tree, loaded, is_working, jinja, Findings(), ParsedFiles())

    plan, sources = _try_until_templates_compile(job)
    if jinja:  # a fragment may be literal on purpose, so its author decides
        files = [file for family in sources.families.values() for file in family.files.values()]
        literal = [file.path for file in files if keeps_jinja_as_text(file)]
        plan.notes += [Note("still-literal", path) for path in literal if path not in plan.added]
    errors = [d for d in sources.diagnostics if d.severity == "error"]
    if job.findings.failures and not (plan.added or plan.unchanged or is_working):
        errors = list(
            {e.place: e for each in job.findings.failures.values() for e in each}.values()
        )
    # The profile comes with the first file that can be adopted.
    plan.diagnostics = in_order([d for d in errors if d.code != "no-profiles"] or errors)
    return plan


def _try_until_templates_compile(job: _Job) -> tuple[Plan, Sources]:
    """They are compiled as they would be written. Ignoring one can change what the rest come to."""
    findings = job.findings
    plan, sources = _try_with_includes(job)

    def added_lines(path: str) -> int:
        before = job.tree.read_bytes(path, FRAGMENTS)
        return len(plan.writes.get(path, before).splitlines()) - len(before.splitlines())

    while failures := find_failures(sources, plan.templates):
        for path, errors in failures.items():
            findings.failures[path] = [before_adoption(error, added_lines) for error in errors]
        findings.made_templates.clear()  # a template that is left out changes no fragment
        plan, sources = _try_with_includes(job)
    adopted = plan.templates | findings.made_templates
    findings.variables, findings.partials = find_names(sources, adopted)
    is_changed = findings.variables or (findings.partials and not job.is_working)
    return _try(job) if is_changed else (plan, sources)


def _try_with_includes(job: _Job) -> tuple[Plan, Sources]:
    """Each file that becomes a template may include more."""
    findings = job.findings
    while True:
        plan, sources = _try(job)
        new = {file.path for file in plain_includes(sources, None) if file.path in plan.new_files}
        includers = None if job.jinja else plan.templates | findings.made_templates
        literal = {f.path for f in plain_includes(sources, includers) if keeps_jinja_as_text(f)}
        literal -= new
        if new <= findings.included and literal <= findings.made_templates:
            return plan, sources
        findings.included |= new
        findings.made_templates |= literal


def _try(job: _Job) -> tuple[Plan, Sources]:
    """A plan, and the sources as they would be after it."""
    plan, tree, settings = Plan(), job.tree, job.settings.values
    left_out = _plan_fragments(plan, job)
    _extend_settings(plan, job, "extra_keys", plan.extra_keys, extend_list)
    plan.variables = job.findings.variables
    _extend_settings(plan, job, "variables", plan.variables, extend_mapping)
    has_fragments = bool(plan.added or plan.unchanged)
    # With no other file there would be no build to save, so their mistakes are left to be reported.
    if has_fragments or job.is_working:
        kept = set(tree.files(FRAGMENTS, settings.ignore)[0]) - {note.file for note in left_out}
        patterns = {n: pattern for n in left_out if (pattern := ignore_pattern(n.file, kept))}
        _extend_settings(plan, job, "ignore", list(dict.fromkeys(patterns.values())), extend_list)
        plan.notes += patterns
    if has_fragments and not job.is_working:
        partials = ", ".join(map(scalar, job.findings.partials))
        entry = f'{{use: "*", exclude: [{partials}]}}  # Templates include those.'
        profile, everything = _PROFILE_TEXT, entry if partials else '"*"'
        if plan.has_tools:
            profile += 'tools: ["*"]\n'
        if plan.has_text:
            profile += f"system:\n  {scalar(settings.layers[0])}:\n    - {everything}\n"
        plan.writes[PROFILE] = profile.encode()
        plan.writes = missing_gitignore(job.root) | plan.writes
    plan.notes += passed_over(job.root, tree.other_files(FRAGMENTS, settings.ignore))
    planned = SourceTree(MemoryFiles(plan.writes, over=DiskFiles(job.root)))
    return plan, load_sources(planned, parsed=job.parsed, mapper=map_on_two_cores)


def _plan_fragments(plan: Plan, job: _Job) -> list[Note]:
    """Gives the files to list under `ignore`."""
    settings, failures = job.settings.values, job.findings.failures
    files, left_out = read_files(job.root, job.tree, settings, job.is_working, job.is_template)
    files = [file for file in files if file.path not in failures]
    left_out += [note for path in failures for note in failure_notes(path, failures[path])]
    # In a working project, a mistake in a fragment is for its author to mend, not to be hidden.
    settled = {file for file in files if job.is_working and is_ours(file, settings)}
    yielded = yielded_keys(files, settings)
    plan.new_files = {file.path for file in files if not is_ours(file, settings)}
    for file in files:
        if file not in settled:
            fit_keys(file, job.settings, job.tree, job.findings.variables, yielded)
        elif not is_safely_mended(file):
            file.notes.clear()
        if file.path in job.findings.made_templates:
            fit_template_keys(file)
        if file.path in job.findings.included or file.path in job.findings.made_templates:
            file.note("included-template")
    bodies = _variant_files(files, settled)
    files = [file for file in files if file.path not in bodies]
    # Another template may include an empty one.
    empty = {file for file in files if not (file.body or file.is_template or file in settled)}
    tools = {file for file in files if file.keys.get("tool") and "tool" not in yielded}
    empty -= tools  # they need no description
    left_out += [Note("ignored", file.path, "no text") for file in empty]
    files = [file for file in files if (file.keys if file in settled else file not in empty)]
    plan.templates = {file.path for file in files if file.is_template and file not in settled}
    assign_ids(files, settled, settings.locales)
    ids = {file: file.added.get("id") or str(file.keys.get("id")) for file in files}
    tool_ids = {id for file, id in ids.items() if file in tools}  # translations inherit the key
    plan.has_tools, plan.has_text = bool(tool_ids), not tool_ids.issuperset(ids.values())

    for file in files:
        if not (file.added or file.notes):
            plan.unchanged += 1
        elif len(data := file.encode()) > limits.FILE_BYTES:
            cause = f"passes the limit of {limits.FILE_BYTES >> 20} MiB, with frontmatter"
            left_out += [Note("unusable", file.path, cause)] * (file not in settled)
        else:
            plan.writes[file.path] = data
            plan.added[file.path] = file.added
            plan.notes += [*file.notes, *_template_tags(file, settings)]
    foreign = {key for file in files if file not in settled for key in file.keys}
    plan.extra_keys = sorted(foreign - (set(OUR_KEYS) - yielded) - set(settings.extra_keys))
    plan.notes += _undeclared_translations(files, plan, settings)
    return sorted((note for note in left_out if note.file not in bodies), key=lambda n: n.file)


def _template_tags(file: AdoptedFile, settings: Settings) -> list[Note]:
    if file.is_template:
        return []
    is_literal = "placeholders" in file.added or file.keys.get("placeholders") == "none"
    if not is_literal and settings.placeholders == "{{name}}":
        return []
    tag = first_template_tag(file.body)
    return [Note("template-tags", file.path, " ".join(tag.split()))] if tag else []


def _nothing_to_adopt(root: str | os.PathLike[str], tree: SourceTree) -> SetupError:
    remedy = "Copy your .md and .mdc files, or .j2 templates, there, or run `promptweld init`"
    unread = passed_over(root, tree.other_files(FRAGMENTS))
    if others := [f"{note.file} ({note.detail})" for note in unread]:
        remedy = f"Rename what was ignored: {listing(others, most=3)}"
    folder = os.path.abspath(os.path.join(root, FRAGMENTS))
    return SetupError(f"there is nothing to adopt in {folder}. {remedy}")


def apply_adoption(root: str | os.PathLike[str], writes: Mapping[str, bytes]) -> None:
    for path, data in writes.items():
        try:
            write_file(os.path.normpath(system_path(root, path)), data)
        except SetupError as error:
            raise SetupError(f"{error}. Nothing is lost: run it again later") from None


def _extend_settings(
    plan: Plan,
    job: _Job,
    key: str,
    items: list[str],
    extend: Callable[[bytes, str, list[str]], bytes | None],
) -> None:
    if not items:
        return
    tree, path = job.tree, job.settings.origin.document.file
    old = plan.writes.get(path) or (tree.read_bytes(path) if tree.exists(path) else b"")
    if (new := extend(old, key, items)) is None:
        raise SetupError(
            f"cannot add to `{key}` in {path} without changing what else it says, so nothing was "
            f"written. Add these yourself, and run this again: {', '.join(items)}"
        )
    plan.writes[path] = new


def _variant_files(files: Sequence[AdoptedFile], settled: set[AdoptedFile]) -> set[str]:
    named: set[str] = set()
    for file in files:
        paths: set[str] = set()
        for arm in file.keys.get("variants") or ():
            if isinstance(arm, dict) and isinstance(arm.get("path"), str):
                paths.add(variant_path(file.path, arm["path"]))
        if file in settled and "variants:" in file.block_text:  # they may hold a mistake
            paths.update(paths_mentioned(file.path, file.block_text))
        named |= paths - {file.path}
    return named


def _undeclared_translations(
    files: Sequence[AdoptedFile], plan: Plan, settings: Settings
) -> list[Note]:
    """New files such as x.zh.md beside x.md or x.en.md, where zh is not declared."""
    stems = {without_suffix(file.path) for file in files}
    notes = []
    for path in plan.added:
        if (locale := apparent_locale(path)) and not locale_in_name(path, settings.locales):
            stem = without_suffix(path).removesuffix(f".{locale}")
            if not stems.isdisjoint([stem, f"{stem}.{settings.locales[0]}"]):
                notes.append(Note("undeclared-locale", path, locale))
    return notes
