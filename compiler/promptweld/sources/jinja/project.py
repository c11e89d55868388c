"""Compiles every template of a project, and finds the fragments that they include.

Jinja2 and the compiler are imported only when needed, which spares most rebuilds 20 ms.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from promptweld import limits
from promptweld.diagnostics import Diagnostic, Place, Refusal, diagnose
from promptweld.diagnostics.suggest import Speller
from promptweld.format import digest_of
from promptweld.format.contexts import LOCALE, VARIANT
from promptweld.sources.families import Family, included_anywhere
from promptweld.sources.fragments import FragmentFile, SourceArm, SourceText
from promptweld.sources.jinja.expansion import Expansion, expansion_of
from promptweld.sources.jinja.includes import IncludedBody, IncludedFragment
from promptweld.sources.jinja.stored import StoredTemplate, decode
from promptweld.sources.jinja_text import JinjaText
from promptweld.sources.mapper import Mapper
from promptweld.sources.memo import Memo
from promptweld.sources.settings import LoadedSettings
from promptweld.sources.tree import FRAGMENTS, SourceTree
from promptweld.sources.unread import Unread

if TYPE_CHECKING:
    from promptweld.format.plan import Body
    from promptweld.sources.jinja.names import Names
    from promptweld.sources.jinja.parsing import ParsedTemplate


class _Template(NamedTuple):
    file: FragmentFile
    body: SourceText
    jinja: JinjaText

    @property
    def content(self) -> object:
        return self.body.place.line, sha256(self.jinja.source.encode()).digest()


class ProjectTemplates:
    def __init__(
        self,
        families: Mapping[str, Family],
        loaded: LoadedSettings,
        tree: SourceTree,
        unread: Unread,
        stored: Memo[bytes],
    ) -> None:
        settings, constants = loaded.values, loaded.constants
        self._constants = constants
        self._stored = stored
        stored.start_reading((loaded.origin.document.text, constants.file_text))
        self._lookups: dict[tuple[str, str], bytes] = {}  # of the template being compiled
        self._families = families
        self._tree = tree
        self._unread = unread
        self._settings = settings
        self._files = {f.path: f for family in families.values() for f in family.files.values()}
        self._speller = Speller(
            [*(p.removeprefix(f"{FRAGMENTS}/") for p in self._files), *families]
        )
        self._found: dict[tuple[str, str | None], IncludedFragment] = {}

    @cached_property
    def _names(self) -> Names:
        from promptweld.sources.jinja.names import Names

        return Names(
            {name: variable.declaration() for name, variable in self._settings.variables.items()},
            {name: axis.declaration() for name, axis in self._settings.context.items()},
            self._constants,
        )

    def compile(self, mapper: Mapper) -> list[Diagnostic]:
        """Fills in each `JinjaText`, and marks the fragments that have errors."""
        diagnostics: list[Diagnostic] = []
        new = [template for template in self._templates() if not self._recall(template)]
        for template, result in zip(new, list(mapper(self._compile, new)), strict=True):
            file, body, jinja = template
            if isinstance(result, list):
                diagnostics += result
                jinja.compiled, jinja.named, jinja.errors = None, set(), result
                file.broken = self._families[file.meta.id].broken = True
                continue
            self._found_now(result.lookups)  # so that this process, too, has asked for those files
            self._fill(template, result)
            if result.compiled.nodes is not None and not jinja.errors and (data := result.encode()):
                self._stored.keep(body.place.file, template.content, data)
        return [*diagnostics, *self._errors(), *self._check_cycles_through_slots()]

    def _compile(self, template: _Template) -> StoredTemplate | list[Diagnostic]:
        """Or why it cannot be parsed."""
        from promptweld.sources.jinja.compile import compile_template

        by_others, self._constants.looked_up = self._constants.looked_up, set()
        self._lookups = {}
        named: set[str] = set()
        try:
            parsed = self._parse(template.body, template.jinja)
            for name, place in parsed.included_names():
                with suppress(Refusal):  # it is reported if the tag can be reached
                    named.update([found.id] if (found := self.find(name, place)) else [])
            compiled = compile_template(parsed, self._names, self)
            return StoredTemplate(compiled, named, self._constants.looked_up, self._lookups)
        except Refusal as refusal:
            return list(refusal.diagnostics)
        finally:
            self._constants.looked_up = by_others

    def _recall(self, template: _Template) -> bool:
        """Fills it in from an earlier build, if each of its includes still finds the same."""
        if not (data := self._stored.recall(template.body.place.file, template.content)):
            return False
        stored = decode(data)
        if self._found_now(stored.lookups) != stored.lookups:
            return False
        self._fill(template, stored)
        return True

    def _fill(self, template: _Template, stored: StoredTemplate) -> None:
        template.jinja.compiled, template.jinja.named = stored.compiled, stored.named
        template.jinja.errors = [*stored.compiled.diagnostics, *_check_not_blank(template.body)]
        self._constants.looked_up |= stored.constants

    def _found_now(self, lookups: Iterable[tuple[str, str]]) -> dict[tuple[str, str], bytes]:
        self._lookups = {}
        for name, file in lookups:
            with suppress(Refusal):
                self.find(name, Place(file))
        return self._lookups

    def find(self, name: str, place: Place) -> IncludedFragment | None:
        self._lookups[name, place.file] = b"refused"
        found = self._find(name, place)
        self._lookups[name, place.file] = found.digest if found else b"missing"
        return found

    def _find(self, name: str, place: Place) -> IncludedFragment | None:
        paths = self._paths(name, place.file)
        if not paths and ".." in name:
            hint = "move the file into fragments/; nothing outside is read"
            raise Refusal(
                diagnose("path-escapes", f'"{name}" leads outside fragments/', place, hint)
            )
        for path in paths:
            if file := self._files.get(path):
                family = self._families[file.meta.id]
                return self._fragment(family, None if file is family.source else file)
            if skipped := self._unread.skipped.get(path):
                self._unread.asked_for.add(skipped)
            if self._is_a_file(path):
                return self._no_fragment(path, place)
        self._unread.asked_for.add(name)
        return self._fragment(self._families[name], None) if name in self._families else None

    def not_found(self, name: str, place: Place) -> Diagnostic | None:
        if self._unread.may_have_id(name):
            return None
        hint = "give a path from this file's folder or from fragments/, or an id"
        message = f'no fragment has the path or id "{name}"'
        return diagnose("unknown-fragment", message, place, self._speller.did_you_mean(name, hint))

    def _templates(self) -> Iterator[_Template]:
        for file in self._files.values():
            bodies = {arm.body.jinja: arm.body for arm in file.arms}  # arms may share one
            yield from (_Template(file, body, jinja) for jinja, body in bodies.items() if jinja)

    def _parse(self, body: SourceText, jinja: JinjaText) -> ParsedTemplate:
        from promptweld.sources.jinja.parsing import Options, ParsedTemplate

        options = Options(self._settings.jinja.trim_blocks, self._settings.jinja.lstrip_blocks)
        return ParsedTemplate(jinja.source, body.place.file, body.place.line, options)

    def _errors(self) -> list[Diagnostic]:
        """One that others include may rely on the names that they set, unless it is used alone."""
        included = included_anywhere(self._families)
        reported: dict[tuple[Place, str], Diagnostic] = {}
        cyclic: set[str] = set()
        deferred: list[tuple[Family, Diagnostic]] = []
        for file, _, jinja in self._templates():
            if jinja.compiled is None or (jinja.compiled.nodes is not None and not jinja.errors):
                continue
            family = self._families[file.meta.id]
            is_cyclic = any(error.code == "include-cycle" for error in jinja.errors)
            if family.id in included and jinja.errors and not is_cyclic:
                deferred += [(family, error) for error in jinja.errors]
                continue
            file.broken = family.broken = True
            if is_cyclic and not cyclic.isdisjoint(family.included):
                continue  # the same cycle, or one that it leads into
            cyclic.update([family.id] * is_cyclic)
            for error in jinja.errors:
                reported.setdefault((error.place, error.code), error)
        for family, error in deferred:
            family.errors_alone.append(reported.get((error.place, error.code), error))
        return list(reported.values())

    def _paths(self, name: str, includer: str) -> list[str]:
        folders = [FRAGMENTS] if name.startswith("/") else [posixpath.dirname(includer), FRAGMENTS]
        paths = [posixpath.normpath(f"{folder}/{name}") for folder in folders]
        is_usable = name.isprintable() and "\\" not in name
        return [path for path in paths if is_usable and path.startswith(f"{FRAGMENTS}/")]

    def _is_a_file(self, path: str) -> bool:
        if not self._tree.exists(path):
            return False
        return "." in posixpath.basename(path) or path in self._tree.other_files(FRAGMENTS)

    def _no_fragment(self, path: str, place: Place) -> IncludedFragment:
        """For a file that Jinja would include, so that not even `ignore missing` may skip it."""
        if self._unread.has_path(path):
            return IncludedFragment(path, is_broken=True)
        hint = "it is the text of a variant: include that variant's fragment"
        if path in self._tree.other_files(FRAGMENTS, self._settings.ignore):
            hint = "end its name in .j2, and run `promptweld adopt`"
        elif path not in self._tree.files(FRAGMENTS, self._settings.ignore)[0]:
            hint = "take it off `ignore` in promptweld.yaml, and run `promptweld adopt`"
        message = f"this includes {path}, which is not a fragment"
        raise Refusal(diagnose("unknown-fragment", message, place, hint))

    def _fragment(self, family: Family, translation: FragmentFile | None) -> IncludedFragment:
        """In the locale of the render, unless the tag names one translation's file."""
        key = (family.id, translation.locale if translation else None)
        if key not in self._found:
            source, *translations = [translation] if translation else family.files.values()
            try:
                bodies = [
                    self._body(file, arm, is_fallback=file is source)
                    for file in (*translations, source)
                    for arm in file.arms
                ]
            except Refusal:  # it is reported when that template's turn comes
                bodies = []
            is_broken = family.broken or not bodies
            has_template = any(body.template for body in bodies)
            files = [source, *translations] if has_template else []
            texts = [(arm.body.place, arm.body.jinja) for file in files for arm in file.arms]
            facts = (
                (family.id, is_broken),
                [(place, jinja and jinja.source) for place, jinja in texts],
                [(body.when, body.header) for body in bodies if has_template],
            )
            digest = sha256(ascii(facts).encode()).digest()
            self._found[key] = IncludedFragment(
                family.id, bodies if has_template else (), is_broken, digest
            )
        return self._found[key]

    def _body(self, file: FragmentFile, arm: SourceArm, is_fallback: bool) -> IncludedBody:
        when = {} if is_fallback else {LOCALE: [file.locale]}
        if arm.id is not None and arm is not file.arms[-1]:
            when[VARIANT + file.meta.id] = [arm.id]
        header: Body = {
            "op": "body",
            "id": file.meta.id,
            "version": file.meta.version,
            "locale": file.locale,
            "variant": arm.id,
            "tokens": 0,  # lowering counts them
            "digest": digest_of(arm.body.text.encode()),
            "nodes": [],
            "source": arm.body.text,
        }
        if arm.own:
            header["own"] = True
        jinja = arm.body.jinja
        return IncludedBody(when, header, self._parse(arm.body, jinja) if jinja else None)

    def _check_cycles_through_slots(self) -> Iterator[Diagnostic]:
        """A template can include a plain fragment whose slot uses that template."""
        families = self._families
        uses = {id: family.used & families.keys() for id, family in families.items()}
        try:
            order = list(TopologicalSorter(uses).static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]
            if not any(families[id].included for id in cycle):
                return  # slots alone, which is `invalid-slot`
            for id in cycle:
                families[id].broken = True
            message = f"this includes itself: {' -> '.join(cycle)}"
            place = families[cycle[0]].source.origin.place("id")
            yield diagnose("include-cycle", message, place, "remove an `include` or a `use`")
            return
        expansions: dict[str, Expansion] = {}
        for id in order:
            used = {other: expansions[other] for other in uses[id]}
            expansions[id] = expansion_of(families[id], used)
            if limit := _limit_passed(expansions[id]):
                families[id].broken = True
                if not any(map(_limit_passed, used.values())):
                    message = f"slots and includes pass the limit of {limit} here"
                    place = families[id].source.origin.place("id")
                    yield diagnose("limit-exceeded", message, place, "flatten them")


def _limit_passed(expansion: Expansion) -> str | None:
    if expansion.levels > limits.USE_DEPTH:
        return f"{limits.USE_DEPTH} levels"
    if expansion.has_template and expansion.parts > limits.TEMPLATE_PARTS:
        return f"{limits.TEMPLATE_PARTS:,} parts"
    return None


def _check_not_blank(body: SourceText) -> Iterator[Diagnostic]:
    if not body.text.strip():
        hint = "write the text, or list the file under `ignore` in promptweld.yaml"
        place = Place(body.place.file, max(body.place.line - 1, 1))
        yield diagnose("empty-body", "the body is empty", place, hint)
