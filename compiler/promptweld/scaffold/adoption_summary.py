"""Says what `adopt` did, or would do."""

from __future__ import annotations

from typing import Any

from promptweld.diagnostics.suggest import listing
from promptweld.printing.table import counted
from promptweld.printing.terminal import printable, tally
from promptweld.scaffold.adoption import PROFILE, Plan
from promptweld.scaffold.adoption.file import Note
from promptweld.scaffold.starter import GITIGNORE
from promptweld.scaffold.tool_adoption import ToolPlan

_MOST_LISTED = 5
_DETAIL_WIDTH = 80
_LEFT_OUT = ("unusable", "not-compiled", "passed-over")
# Each kind of note: its heading, and whether a person should see every one.
_NOTES = {
    "value-quoted": ("quoted values that were not valid YAML", False),
    "hash-quoted": ('quoted texts that YAML would cut at a "#"', True),
    "template-tags": (
        "kept template tags as literal text, which the model will see; to have them filled, "
        "set `placeholders: jinja` in each and declare its variables (--jinja does so for new "
        "files)",
        True,
    ),
    "included-template": ("set `placeholders: jinja`, since a template includes them", True),
    "still-literal": (
        "left these literal, since they are fragments already; to have their tags filled, "
        "set `placeholders: jinja` in each and declare their variables",
        True,
    ),
    "literal-body": ("set `placeholders: none`, where text only looks like a placeholder", False),
    "line-commented-out": ("commented out YAML that quoting could not mend", True),
    "key-commented-out": ("kept old values that do not fit in comments", True),
    "block-kept-as-text": (
        "kept opening blocks that are not frontmatter as part of the body",
        True,
    ),
    "jinja-block": ("kept opening blocks that hold Jinja as part of the body", False),
    "no-source": ("found translations with no source", True),
    "ignored": ("listed under `ignore`", True),
    "unusable": (
        "left out, under `ignore`; to bring one in, mend it, take it off that list and adopt again",
        True,
    ),
    "not-compiled": (
        "left out templates that do not compile, under `ignore`; to bring one in, mend it, take "
        "it off that list and adopt again",
        True,
    ),
    "passed-over": ("did not read these; to bring one in, rename it", True),
    "undeclared-locale": (
        "took these as separate fragments; to make them translations, add their locales to "
        "`locales` in promptweld.yaml and run `promptweld adopt` again",
        False,
    ),
}
_TOOL_NOTES = {
    "renamed": "renamed tools that some provider would refuse; map calls back to the old names",
    "strict": "these were strict, and will be sent without `strict`",
    "built-in": "skipped a provider's own tools; pass them as `extra_tools`",
    "differs": "kept the project's own, which differ from the list's; to take those, delete these",
    "left-out": "left out; to bring one in, mend it in the list and adopt again",
}


def adoption_json(plan: Plan | ToolPlan, dry_run: bool) -> dict[str, Any]:
    own: dict[str, Any]
    if isinstance(plan, ToolPlan):
        own = {"has_more_pages": plan.has_more_pages}
    else:
        own = {"extra_keys": plan.extra_keys, "variables": plan.variables}
    return {
        "ok": plan.ok,
        "dry_run": dry_run,
        "written": list(plan.writes),
        "added": plan.added,
        "unchanged": plan.unchanged,
        **own,
        "notes": [note._asdict() for note in plan.notes],
        "diagnostics": [found.to_json() for found in plan.diagnostics],
    }


def adoption_text(plan: Plan | ToolPlan, dry_run: bool) -> str:
    lines = _tool_lines(plan, dry_run) if isinstance(plan, ToolPlan) else _file_lines(plan, dry_run)
    return "\n".join(map(printable, lines))


def _file_lines(plan: Plan, dry_run: bool) -> list[str]:
    lines = _section("gave ids", _new_ids(plan), dry_run)
    for kind, (heading, show_all) in _NOTES.items():
        notes = [note for note in plan.notes if note.kind == kind]
        # A template may have several mistakes, and the heading speaks of templates.
        count = len({note.file for note in notes}) if kind == "not-compiled" else None
        lines += _section(heading, list(map(_item, notes)), show_all or dry_run, count)
    if plan.extra_keys:
        keys = listing(plan.extra_keys, most=40)
        lines += [f"listed other tools' keys under `extra_keys`: {keys}", ""]
    if plan.variables:
        names = listing(plan.variables, most=40)
        lines += [f"declared the names that templates read under `variables`: {names}", ""]
    if PROFILE in plan.writes:
        lines += [f"wrote {PROFILE}: it includes everything, and its budget only warns", ""]
    if GITIGNORE in plan.writes:
        lines += [f"wrote {GITIGNORE}, which keeps build/ out of git", ""]
    return [*lines, _outcome(plan, dry_run)]


def _tool_lines(plan: ToolPlan, dry_run: bool) -> list[str]:
    lines = _section("tools", _new_ids(plan), dry_run)
    for kind, heading in _TOOL_NOTES.items():
        notes = [note for note in plan.notes if note.kind == kind]
        items = [": ".join(filter(None, [note.tool, note.detail])) for note in notes]
        lines += _section(heading, items, True)
    if plan.has_more_pages:
        lines += ["the server has more tools: ask with its `nextCursor`, and adopt that too", ""]
    tools = counted(len(plan.added), "tool")
    if not plan.writes:
        done = "nothing to change" if plan.ok else "nothing was written"
    elif dry_run:
        done = f"dry run, so nothing was written: it would adopt {tools}"
    elif PROFILE in plan.writes:
        done = f"adopted {tools}, and wrote {PROFILE}; next: promptweld build"
    else:
        done = f"adopted {tools}; next: list them in a profile, as in `tools: [tool.*]`"
    return [*lines, done]


def _new_ids(plan: Plan | ToolPlan) -> list[str]:
    return [f"{path}: {added['id']}" for path, added in plan.added.items() if "id" in added]


def _section(heading: str, items: list[str], show_all: bool, count: int | None = None) -> list[str]:
    if not items:
        return []
    shown = items if show_all or len(items) <= _MOST_LISTED + 1 else items[:_MOST_LISTED]
    more = [f"and {len(items) - len(shown):,} more"] * (len(items) > len(shown))
    return [f"{heading} ({count or len(items):,}):", *(f"  {item}" for item in (*shown, *more)), ""]


def _item(note: Note) -> str:
    if note.kind == "not-compiled":  # file:line, which editors and terminals can follow
        return f"{note.file}:{note.detail.removeprefix('line ')}"
    is_short = len(note.detail) <= _DETAIL_WIDTH
    detail = note.detail if is_short else f"{note.detail[:_DETAIL_WIDTH]}..."
    return f"{note.file}: {detail}" if detail else note.file


def _outcome(plan: Plan, dry_run: bool) -> str:
    files = counted(len(plan.added), "file")
    if left_out := len({note.file for note in plan.notes if note.kind in _LEFT_OUT}):
        files += f" ({left_out:,} left out)"
    if not plan.writes:
        done = "nothing to change"
    elif dry_run:
        done = f"dry run, so nothing was written: it would adopt {files}"
    else:
        done = f"adopted {files}"
    if plan.diagnostics:
        return f"{done}; {tally(plan.diagnostics)} left to mend by hand"
    return done if dry_run or not plan.writes else f"{done}; next: promptweld build"
