"""`adopt --tools`: a fragment and a schema file for each listed tool. Nothing is overwritten."""

from __future__ import annotations

import json
import os
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from promptweld.diagnostics import Diagnostic, has_errors, in_order
from promptweld.errors import SetupError
from promptweld.scaffold.adoption import PROFILE
from promptweld.scaffold.adoption.yaml_edits import scalar
from promptweld.scaffold.starter import missing_gitignore
from promptweld.scaffold.tool_lists import ListedTool, ToolList
from promptweld.sources.files import DiskFiles, MemoryFiles
from promptweld.sources.fragment_schema import as_tool_name
from promptweld.sources.project import Sources, load_sources
from promptweld.sources.tools import NO_PARAMETERS
from promptweld.sources.tree import FRAGMENTS, PROFILES, SourceTree
from promptweld.text.checks import normalise_body, with_lf

_PROFILE_TEXT = """\
# Every tool, in order of id. Narrow it, and add the text under `system`.
budget: {enforce: false}  # Only warns. Remove this line to fail the build when over budget.
tools: ["*"]
"""


class ToolNote(NamedTuple):
    kind: str  # "renamed", "strict", "built-in", "differs" or "left-out"
    tool: str  # as it is listed
    detail: str = ""


@dataclass(slots=True)
class ToolPlan:
    writes: dict[str, bytes] = field(default_factory=dict)
    added: dict[str, dict[str, str]] = field(default_factory=dict)  # the id, by each new fragment
    unchanged: int = 0
    has_more_pages: bool = False
    notes: list[ToolNote] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)  # of the settings

    @property
    def ok(self) -> bool:
        return not self.diagnostics and all(note.kind != "left-out" for note in self.notes)


@dataclass(slots=True)
class _NewTool:
    listed: ListedTool
    name: str
    stem: str  # of its id and of its files' names
    is_literal: bool = False

    @property
    def id(self) -> str:
        return f"tool.{self.stem}"

    @property
    def path(self) -> str:
        return f"{FRAGMENTS}/tools/{self.stem}.md"

    @property
    def schema_path(self) -> str:
        return f"schemas/tools/{self.stem}.json"

    def files(self) -> dict[str, bytes]:
        """The schema first, so that a run which is cut short leaves no fragment without one."""
        texts = {}
        lines = ["---", f"id: {self.id}", "version: 1.0", "tool:", f"  name: {scalar(self.name)}"]
        if self.name != self.listed.name:
            lines[-1] += f"  # listed as {json.dumps(self.listed.name)}"
        if self.listed.parameters is not None:
            schema = json.dumps(self.listed.parameters, ensure_ascii=False, indent=2)
            texts[self.schema_path] = f"{schema}\n"
            lines.append(f"  parameters: {self.schema_path}")
        lines += ["placeholders: none"] * self.is_literal
        texts[self.path] = "\n".join(filter(None, [*lines, "---", _body(self.listed)])) + "\n"
        return {path: text.encode(errors="surrogatepass") for path, text in texts.items()}


def plan_tool_adoption(root: str | os.PathLike[str], listed: ToolList) -> ToolPlan:
    tree = SourceTree(root)
    sources = load_sources(tree)
    if has_errors(sources.settings.diagnostics):
        return ToolPlan(diagnostics=in_order(sources.settings.diagnostics))
    if "tool" in sources.settings.values.extra_keys:
        raise SetupError(
            "`tool` is listed under `extra_keys` in promptweld.yaml, so no fragment can be a tool. "
            "Rename the other tool's key, and take it off that list"
        )
    plan = ToolPlan(has_more_pages=listed.has_more_pages)
    plan.notes += [ToolNote("built-in", name) for name in listed.built_in]
    new = _new_tools(listed.tools, sources, tree, plan)

    # The build's own reader says which descriptions it would not take word for word.
    trial = _with_files(root, new)
    faulted = {found.place.file for found in trial.diagnostics}
    for tool in new:
        tool.is_literal = tool.path in faulted or not _reads_as_written(tool, trial)
    trial = _with_files(root, new) if any(tool.is_literal for tool in new) else trial

    errors = {d.place.file: d for d in reversed(trial.diagnostics) if d.severity == "error"}
    for tool in new:
        error = errors.get(tool.schema_path) or errors.get(tool.path)
        if error or tool.id not in trial.tools:
            cause = error.message if error else f"{tool.path} is under `ignore` in promptweld.yaml"
            plan.notes.append(ToolNote("left-out", tool.listed.name, cause))
            continue
        plan.writes |= tool.files()
        plan.added[tool.path] = {"id": tool.id}
        if tool.name != tool.listed.name:
            plan.notes.append(ToolNote("renamed", tool.listed.name, tool.name))
        if tool.listed.is_strict:
            plan.notes.append(ToolNote("strict", tool.listed.name))
    # Where there are other prompt files, a plain `adopt` writes a profile that has both.
    if plan.added and not (tree.files(PROFILES)[0] or tree.files(FRAGMENTS)[0]):
        plan.writes |= missing_gitignore(root)
        plan.writes[PROFILE] = _PROFILE_TEXT.encode()
    return plan


def _new_tools(
    tools: list[ListedTool], sources: Sources, tree: SourceTree, plan: ToolPlan
) -> list[_NewTool]:
    """Those whose name the project does not have yet. The others are noted in the plan."""
    existing: dict[str, list[str]] = {}
    for id, family in sources.families.items():
        if keys := family.source.meta.tool:
            existing.setdefault(keys.name, []).append(id)
    distinct: dict[str, ListedTool] = {}
    for tool in tools:
        if distinct.setdefault(tool.name, tool) != tool:
            plan.notes.append(ToolNote("left-out", tool.name, "an earlier tool has this name"))
    new = []
    names, ids = set(distinct), set(sources.families)
    for tool in distinct.values():
        name = as_tool_name(tool.name)
        if name != tool.name:
            name = _unused_name(name, names)
            names.add(name)
        if name not in existing:
            new.append(_placed(tool, name, ids, tree))
            ids.add(new[-1].id)
        elif any(_is_same(tool, id, sources) for id in existing[name]):
            plan.unchanged += 1
        else:
            path = sources.families[existing[name][0]].source.path
            plan.notes.append(ToolNote("differs", tool.name, path))
    return new


def _unused_name(name: str, taken: Collection[str]) -> str:
    numbered = (name if n == 1 else f"{name[:58]}_{n}" for n in count(1))
    return next(candidate for candidate in numbered if candidate not in taken)


def _placed(tool: ListedTool, name: str, ids: Collection[str], tree: SourceTree) -> _NewTool:
    """Its id ends in its name where it can, so that a profile can write `tool.$axis`."""
    stem = name.lower()
    for number in count(1):
        new = _NewTool(tool, name, stem if number == 1 else f"{stem}-{number}")
        if not (new.id in ids or tree.exists(new.path) or tree.exists(new.schema_path)):
            break
    return new


def _body(tool: ListedTool) -> str:
    return normalise_body(with_lf(tool.description))[0]


def _is_same(tool: ListedTool, id: str, sources: Sources) -> bool:
    return (
        id in sources.tools
        and json.loads(sources.tools[id].parameters) == (tool.parameters or NO_PARAMETERS)
        and any(arm.body.text == _body(tool) for arm in sources.families[id].source.arms)
    )


def _reads_as_written(tool: _NewTool, sources: Sources) -> bool:
    family = sources.families.get(tool.id)
    parts = list(family.source.arms[0].body.template.parts) if family else []
    return all(isinstance(p, str) for p in parts) and "".join(map(str, parts)) == _body(tool.listed)


def _with_files(root: str | os.PathLike[str], tools: list[_NewTool]) -> Sources:
    files = {path: data for tool in tools for path, data in tool.files().items()}
    return load_sources(SourceTree(MemoryFiles(files, over=DiskFiles(root))))
