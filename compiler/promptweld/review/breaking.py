"""Changes after which a call that worked against the base would raise."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from promptweld.diagnostics import Diagnostic, diagnose
from promptweld.diagnostics.suggest import listing
from promptweld.driver.on_demand import Assembled
from promptweld.format.contexts import match_locale
from promptweld.format.plan import AnyOf, Declarations, OneOf, VariableDeclaration
from promptweld.review.compare.builds import Builds
from promptweld.review.compare.calls import VARIABLE, values_of
from promptweld.review.compare.demands import Demand, new_demands
from promptweld.review.compare.differences import Search
from promptweld.runtime import Release


class Break(NamedTuple):
    kind: str  # "profile", "axis", "variable", "value" (a variable's, or a part of it) or "locale"
    name: str
    message: str
    profiles: tuple[str, ...] = ()  # those that newly need it


def breaking_changes(before: Release, after: Release, builds: Builds) -> list[Break]:
    gone = [name for name in before.profiles if name not in after.profiles]
    return [
        *(Break("profile", name, f'the profile "{name}" is gone') for name in gone),
        *_narrowed(before.index, after.index),
        *_newly_needed(before, after, builds),
    ]


def _narrowed(old: Declarations, new: Declarations) -> Iterator[Break]:
    """A call may name whatever is declared, even if its profile does not use it."""
    for name, axis in old["axes"].items():
        for change in _axis_changes(axis, new["axes"].get(name)):
            yield Break("axis", name, f'the axis "{name}" {change}')
    for name, variable in old["variables"].items():
        for change in _variable_changes(variable, new["variables"].get(name)):
            yield Break("variable", name, f'the variable "{name}" {change}')
    for name in old["locales"]:
        if match_locale(name, new["locales"]) is None:
            yield Break("locale", name, f'the locale "{name}" is gone')


def _axis_changes(old: OneOf | AnyOf, new: OneOf | AnyOf | None) -> Iterator[str]:
    if new is None:
        yield "is gone"
    elif not new.get("open"):
        if lost := [f'"{value}"' for value in values_of(old) if value not in values_of(new)]:
            yield f"no longer has the value{'s' * (len(lost) > 1)} {listing(lost)}"
        if "any_of" in old and "one_of" in new:
            yield "now takes one value, and no list"
        elif old.get("open"):
            yield "is no longer open to values that are not declared"


def _variable_changes(old: VariableDeclaration, new: VariableDeclaration | None) -> Iterator[str]:
    if new is None:
        yield "is gone"
        return
    if bool(old["list"]) != bool(new["list"]):
        yield "now takes a list" if new["list"] else "is no longer declared as a list"
    was, most = old.get("max_items"), new.get("max_items")
    if most is not None and (was is None or most < was):
        yield f"now takes at most {most:,} items"


def _newly_needed(before: Release, after: Release, builds: Builds) -> Iterator[Break]:
    profiles: dict[str, list[str]] = {}
    demands: dict[Demand, list[str]] = {}
    for profile, entry in after.index["profiles"].items():
        if before.index["profiles"].get(profile, entry)["digest"] == entry["digest"]:
            continue
        raised = builds.old.needs(before.plan(profile))
        worked = Search(builds.space, list(raised.values()))
        for name, when in builds.new.needs(after.plan(profile)).items():
            if when != raised.get(name) and worked.has_calls(when):
                profiles.setdefault(name, []).append(profile)
        for demand in new_demands(before.plan(profile), after.plan(profile), builds):
            if profile not in profiles.get(VARIABLE + demand.variable, ()):
                demands.setdefault(demand, []).append(profile)
    for key, names in profiles.items():
        kind, name = "variable" if key.startswith(VARIABLE) else "axis", key.removeprefix(VARIABLE)
        yield Break(
            kind, name, f'the {kind} "{name}" is newly needed by {listing(names)}', (*names,)
        )
    for (variable, path, change), names in demands.items():
        subject = f'the {"variable" if path == variable else "field"} "{path}"'
        yield Break("value", variable, f"{subject} {change} {listing(names)}", (*names,))


def check_breaking(before: Release, after: Assembled, base: str) -> Iterator[Diagnostic]:
    origin = after.assembly.catalog.sources.settings.origin
    for kind, name, message, profiles in breaking_changes(
        before, after, Builds(before.index, after.index)
    ):
        path = {"axis": ("context", name), "variable": ("variables", name), "locale": ("locales",)}
        path["value"] = path["variable"]
        remedy = "give it a default" if profiles else "keep it until then"
        if kind == "value":
            remedy = "let the template test it first, with `if`"
        yield diagnose(
            "breaking-change",
            f"{message}, so a call that works against {base} would raise",
            origin.place(*path.get(kind, ())),
            f"update the callers before this is released, or {remedy}",
        )
