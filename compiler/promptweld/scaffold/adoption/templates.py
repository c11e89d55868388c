"""Finds out, by compiling them, which adopted templates build and which names they read."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from promptweld.diagnostics import Diagnostic, Place
from promptweld.format.contexts import GIVEN
from promptweld.scaffold.adoption.file import Note
from promptweld.sources.families import Family, included_anywhere
from promptweld.sources.fragments import FragmentFile, has_jinja_mark
from promptweld.sources.project import Sources

_NOT_FOR_VARIABLES = (GIVEN, "loop")


@dataclass(slots=True)
class Findings:
    failures: dict[str, list[Diagnostic]] = field(default_factory=dict)  # by file, to ignore
    variables: list[str] = field(default_factory=list)  # to declare
    partials: list[str] = field(default_factory=list)  # ids of those that others include
    # The paths of files that are templates only because a template includes them:
    included: set[str] = field(default_factory=set)  # those that are being adopted
    made_templates: set[str] = field(default_factory=set)  # fragments that were literal until now


def plain_includes(sources: Sources, includers: Collection[str] | None) -> list[FragmentFile]:
    """The plain files that these templates, or any, include. Jinja2 takes each as a template."""
    families = sources.families
    ids = {
        id
        for family in families.values()
        if includers is None or any(file.path in includers for file in family.files.values())
        for id in family.included
    }
    files = [file for id in ids & families.keys() for file in families[id].files.values()]
    # Only a plain fragment can have slots or be overridden, so one that says so is meant as plain.
    return [
        file
        for file in files
        if not (file.meta.slots or families[file.meta.id].source.meta.overridable)
        and not any(arm.body.jinja for arm in file.arms)
    ]


def keeps_jinja_as_text(file: FragmentFile) -> bool:
    bodies = [arm.body for arm in file.arms]
    is_literal = not any(body.jinja or body.template.placeholders for body in bodies)
    return is_literal and any(has_jinja_mark(body.text) for body in bodies)


def find_failures(sources: Sources, adopted: Collection[str]) -> dict[str, list[Diagnostic]]:
    """Of the templates that nothing includes. Once they are ignored, more may be such."""
    included = included_anywhere(sources.families)
    failures = {}
    for family, file in _files(sources, adopted):
        errors = _errors(file)
        is_cyclic = any(error.code == "include-cycle" for error in errors)
        is_parsed = len(file.compiled) == len(file.arms)
        if errors and (family.id not in included or is_cyclic or not is_parsed):
            failures[file.path] = errors
    return failures


def find_names(sources: Sources, adopted: Collection[str]) -> tuple[list[str], list[str]]:
    """The variables to declare, and the ids of the fragments that templates include.

    Those are read through their includers, which may set some of their names.
    """
    partials = included_anywhere(sources.families) & sources.families.keys()
    variables = {
        name
        for family in sources.families.values()
        if family.id not in partials
        for file in family.files.values()
        for compiled in file.compiled
        for name, place in compiled.undeclared.items()
        if file.path in adopted or place.file in adopted
    }
    return sorted(variables), sorted(partials)


def before_adoption(error: Diagnostic, added_lines: Callable[[str], int]) -> Diagnostic:
    """The error at its lines in the files as they are, without the planned frontmatter."""

    def moved(place: Place) -> Place:
        return place._replace(line=max(place.line - added_lines(place.file), 1))

    related = tuple((moved(place), note) for place, note in error.related)
    return error._replace(place=moved(error.place), related=related)


def failure_notes(path: str, errors: list[Diagnostic]) -> list[Note]:
    """One for each line of the file that has an error."""
    notes: dict[int, Note] = {}
    for error in errors:
        line, cause = error.place.line, f"{error.message}; {error.hint}"
        if error.related:
            line = error.related[-1][0].line
            cause = f"it includes {error.place.file}, where {error.message}"
        notes.setdefault(line, Note("not-compiled", path, f"line {line}: {cause}"))
    return [notes[line] for line in sorted(notes)]


def _files(sources: Sources, paths: Collection[str]) -> Iterator[tuple[Family, FragmentFile]]:
    for family in sources.families.values():
        yield from ((family, file) for file in family.files.values() if file.path in paths)


def _errors(file: FragmentFile) -> list[Diagnostic]:
    """Those that declaring variables would not mend."""
    return [
        error
        for arm in file.arms
        for error in (arm.body.jinja.errors if arm.body.jinja else ())
        if error.code != "unknown-placeholder" or _name_at(error.place) in _NOT_FOR_VARIABLES
    ]


def _name_at(place: Place) -> str:
    return place.source[place.column - 1 :][: place.length]
