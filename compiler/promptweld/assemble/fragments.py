"""Makes each fragment ready to be lowered, once, whichever profiles use it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from promptweld import limits
from promptweld.assemble.catalog import Catalog
from promptweld.assemble.counting import is_spelled_plainly, parts_to_count, written_pieces
from promptweld.assemble.slots import CheckedSlots
from promptweld.diagnostics import Refusal, diagnose
from promptweld.format import digest_of
from promptweld.format.plan import Overridable
from promptweld.lower.bundle import Body, Fill, Fragment
from promptweld.lower.slots import lowered_size
from promptweld.sources.descriptions import description_parts
from promptweld.sources.families import Family
from promptweld.sources.fragments import FragmentFile, SourceArm
from promptweld.text.cuts import TextCounter
from promptweld.text.parts import Parts, constants_in, joined


class FragmentCompiler:
    def __init__(self, catalog: Catalog, slots: CheckedSlots, counter: TextCounter) -> None:
        self._catalog = catalog
        self._slots = slots
        self._counter = counter
        self._style = catalog.settings.placeholders
        self._compiled: dict[tuple[str, bool], Fragment] = {}
        families = catalog.families
        self._used = {id: ids for id, f in families.items() if (ids := f.used & families.keys())}
        self._broken = slots.broken | {id for id, family in families.items() if family.broken}

    def reached(self, ids: Iterable[str]) -> set[str]:
        """These fragments, and those that they bring in."""
        reached = set(ids)
        pending = list(self._used.keys() & reached)
        while pending:
            new = self._used.get(pending.pop(), set()) - reached
            pending += new
            reached |= new
        return reached

    def is_broken(self, id: str) -> bool:
        return id in self._broken

    def fragment(self, id: str, indexed: bool) -> Fragment:
        """Index lines are left out unless needed: editing a description changes no other bundle."""
        if (id, indexed) not in self._compiled:
            family = self._catalog.families[id]
            files = family.files.items()
            if indexed:
                bodies = self.fragment(id, False).bodies
                lines = {locale: self._index_line(family, file) for locale, file in files}
            else:
                bodies = {locale: self._bodies(family, file) for locale, file in files}
                lines = {}
            self._compiled[id, indexed] = Fragment(id, bodies, lines, self._overridable(family))
        return self._compiled[id, indexed]

    def _overridable(self, family: Family) -> Overridable | None:
        meta = family.source.meta
        if meta.overridable is None:
            return None
        variables = self._catalog.settings.variables
        used = sorted(set().union(*map(family.source.variables, family.source.arms)))
        return {
            "label": meta.overridable.label or family.id,
            "description": self._description(family),
            "require": meta.overridable.require,
            "review": meta.overridable.review,
            "placeholders": meta.placeholders or self._style,
            "variable_descriptions": {name: variables[name].description or "" for name in used},
        }

    def _description(self, family: Family) -> str:
        """As it was written, unless it has constants to fill."""
        parts = description_parts(family, family.source, self._catalog.sources.settings)
        if constants_in(parts):
            return "".join(map(str, parts))
        return family.source.meta.description or ""

    def _bodies(self, family: Family, file: FragmentFile) -> list[Body]:
        slots = {
            name: [
                Fill(
                    self._catalog.space.encode(self._slots.conditions[fill]),
                    fill.text.template.parts if fill.text else (),
                    fill.entry.use,
                )
                for fill in fills
            ]
            for name, fills in sorted(file.slots.items())
        }
        return [self._arm(family, file, arm, slots) for arm in file.arms]

    def _arm(
        self,
        family: Family,
        file: FragmentFile,
        arm: SourceArm,
        slots: Mapping[str, Sequence[Fill]],
    ) -> Body:
        text, parts = arm.body.text, arm.body.template.parts
        body = self._body(family.id, file, text, parts_to_count(arm.body))
        body.variant, body.own, body.slots = arm.id, arm.own, slots
        body.source = None if is_spelled_plainly(text, parts, self._style) else text
        if (jinja := arm.body.jinja) and jinja.compiled:
            body.template, body.source = jinja.compiled.nodes, text
        if slots and lowered_size(body) > limits.FILLED_BODY_BYTES:
            message = (
                "with all entries of its slots written out at each use, this body passes the "
                f"limit of {limits.FILLED_BODY_BYTES >> 20} MiB"
            )
            hint = "use each long slot once, or split the body into several fragments"
            raise Refusal(diagnose("limit-exceeded", message, arm.body.place, hint))
        return body

    def _index_line(self, family: Family, file: FragmentFile) -> Body:
        line = f"- {family.id}: {family.index_description(file)}"
        description = description_parts(family, file, self._catalog.sources.settings)
        parts = [f"- {family.id}: ", *description]
        body = self._body(family.id, file, line, parts if constants_in(parts) else joined(parts))
        body.source = None if body.parts == [line] else line
        return body

    def _body(self, id: str, file: FragmentFile, text: str, parts: Parts) -> Body:
        digest = digest_of(text.encode())
        return Body(
            id, file.meta.version, file.locale, None, self._tokens(text, parts), digest, parts
        )

    def _tokens(self, text: str, parts: Parts) -> int:
        pieces = written_pieces(text, parts, self._style, self._counter)
        return sum(map(self._counter.count, pieces))
