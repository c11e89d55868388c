"""A fragment in the form that reviews compare, which its sources and any build can both give."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from promptweld.assemble.catalog import Catalog
from promptweld.assemble.fragments import FragmentCompiler
from promptweld.assemble.slots import check_slots
from promptweld.diagnostics import Refusal
from promptweld.format.plan import Declarations, Overridable, Plan, When
from promptweld.format.walk import descendants, own_bodies
from promptweld.lower.bundle import Body, Fragment
from promptweld.lower.fragments import lower_body
from promptweld.lower.override_text import written_body, written_fragment
from promptweld.review.compare.builds import Builds
from promptweld.review.compare.calls import common_declarations
from promptweld.review.compare.differences import Search
from promptweld.runtime import Release
from promptweld.sources.project import Sources
from promptweld.text.cuts import TextCounter
from promptweld.text.parts import filled
from promptweld.text.placeholders import text_as_written
from promptweld.text.values import byte_length

OWN = "body"  # names the text of the fragment's own file, before, during and after an experiment


class ToolEdition(NamedTuple):
    name: str
    parameters: str


class Edition(NamedTuple):
    """One fragment in one locale."""

    version: str
    bodies: dict[str, Body]  # by OWN, or by "variant NAME" for an arm with a file of its own
    index_line: Body | None  # a build has it only where it is indexed
    tool: ToolEdition | None = None  # in the default locale
    overridable: Overridable | None = None
    is_inlined: bool = False  # it is known only as one template includes it


Editions: TypeAlias = dict[str, dict[str, Edition]]  # by id and locale


class Library(NamedTuple):
    """All that is known of a project's fragments at one time."""

    editions: Editions
    declared: Declarations
    jinja_options: list[str]  # those that are on


def source_library(sources: Sources, skipped: Container[str] = ()) -> Library:
    """It needs no profile to compile. Fragments with mistakes are left out."""
    catalog = Catalog(sources)
    compiler = FragmentCompiler(catalog, check_slots(catalog), TextCounter(byte_length))
    editions: Editions = {}
    for id, family in sources.families.items():
        # One that has errors only when it is used alone is known from its includers.
        if id in skipped or compiler.is_broken(id) or family.errors_alone:
            continue
        tool = sources.tools.get(id)
        try:
            add_fragment(editions, compiler.fragment(id, True), tool and ToolEdition(*tool[:2]))
        except Refusal:
            continue
    return Library(editions, catalog.declared, catalog.jinja_options)


def release_library(release: Release) -> Library:
    editions: Editions = {}
    for profile in release.profiles:
        add_plan(editions, release.plan(profile))
    return Library(editions, release.index, release.index.get("jinja", []))


def add_plan(editions: Editions, plan: Plan) -> None:
    tools = {section["id"]: section["tool"] for section in plan.get("tools", ())}
    for id, lowered in plan["fragments"].items():
        known = next(iter(editions.get(id, {}).values()), None)
        if known and not known.is_inlined and (known.index_line or "index_line" not in lowered):
            continue
        fragment = written_fragment(id, lowered)
        if "template" in lowered:
            for body, node in zip(fragment.all_bodies(), own_bodies(lowered["nodes"]), strict=True):
                body.template = node["nodes"]
        tool = tools.get(id)
        add_fragment(editions, fragment, tool and ToolEdition(tool["name"], tool["parameters"]))


def add_fragment(editions: Editions, fragment: Fragment, tool: ToolEdition | None) -> None:
    editions[fragment.id] = {
        locale: Edition(
            bodies[0].version,
            _by_name(bodies),
            fragment.index_lines.get(locale),
            None if at else tool,
            fragment.overridable,
        )
        for at, (locale, bodies) in enumerate(fragment.bodies.items())
    }
    for body in _inlined(fragment):
        inlined = Edition(body.version, {}, None, is_inlined=True)
        edition = editions.setdefault(body.fragment, {}).setdefault(body.locale, inlined)
        if edition.is_inlined:
            edition.bodies.update(_by_name([body]) | edition.bodies)


def _inlined(fragment: Fragment) -> Iterator[Body]:
    for body in fragment.all_bodies():
        for node in descendants(body.template or ()):
            if not isinstance(node, str) and node["op"] == "body":
                yield replace(written_body(node), template=node["nodes"])


def _by_name(bodies: Iterable[Body]) -> dict[str, Body]:
    return {OWN if b.own or not b.variant else f"variant {b.variant}": b for b in bodies}


class BodyComparer:
    """Compares bodies by what they write, apart from defaults and from other fragments' text."""

    def __init__(self, old: Declarations, new: Declarations) -> None:
        self._declared = old, new
        self._builds: dict[bool, Builds] = {}

    def _builds_for(self, every_value: bool) -> Builds:
        if every_value not in self._builds:
            common = common_declarations(*self._declared, every_value)
            self._builds[every_value] = Builds(common, common)
        return self._builds[every_value]

    def differ(self, old: Body, new: Body) -> bool:
        if _content(old) == _content(new):
            return False
        # A value that an axis gained is no change to a body that was not edited for it.
        entries = [
            [e[1:] for slot in slots_as_written(b).values() for e in slot] for b in (old, new)
        ]
        builds = self._builds_for(old.digest != new.digest or entries[0] != entries[1])
        was, now = (
            build.alone(lower_body(body, None, inline=True)["nodes"], body.template is not None)
            for build, body in ((builds.old, old), (builds.new, new))
        )
        return Search(builds.space).difference(was, now) is not None


def _content(body: Body) -> object:
    if body.template is not None:
        return repr(body.template)  # since 1 == True, and a template may hold either
    entries = [text_as_written(filled(f.parts)) for fills in body.slots.values() for f in fills]
    return text_as_written(filled(body.parts)), slots_as_written(body), entries


def slots_as_written(body: Body) -> dict[str, list[tuple[When, str | None, str]]]:
    return {
        name: [(fill.when, fill.use, text_as_written(fill.parts)) for fill in fills]
        for name, fills in body.slots.items()
    }
