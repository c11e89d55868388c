"""One render's templates, and the plain fragments that they include or that use them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Protocol

from promptweld.format import MALFORMED, ContextBits, SectionText, Writer
from promptweld.runtime.memory import Memory
from promptweld.runtime.templates import Template
from promptweld.runtime.templates.pieces import Fixed, counted_nodes
from promptweld.text.values import needed_text

if TYPE_CHECKING:
    from promptweld.format.override import Overrides
    from promptweld.format.plan import Plan, Section
    from promptweld.runtime.templates import Rendered

    class Templated(Protocol):
        """A profile that has templates."""

        plan: Plan
        space: ContextBits

        def fragment_bits(self, id: str) -> int: ...

        def misfit(self) -> Exception: ...


# An included fragment has no place of its own in a message.
_INCLUDED: Section = {"id": "", "kind": "body", "layer": "", "block": 0, "when": True}


class _Included:
    def __init__(self, text: SectionText, piece: Fixed | None) -> None:
        self.text = text
        self.piece = piece  # None while its variables are open


class Templates:
    """What a profile keeps of its templates between renders."""

    def __init__(self, profile: Templated, memory: Memory) -> None:
        self.profile, self.memory = profile, memory
        self.included: dict[tuple[str, int], _Included] = {}  # by id, and the bits that it reads
        self._compiled: dict[str, Template] = {}

    def compiled(self, id: str) -> Template:
        if id not in self._compiled:
            plan = self.profile.plan
            try:
                self._compiled[id] = Template(id, plan["fragments"], plan, self.profile.space)
            except MALFORMED:
                raise self.profile.misfit() from None
        return self._compiled[id]

    def start(self, bits: int, view: Overrides | None, variables: Mapping[str, Any]) -> Evaluation:
        evaluation: Evaluation = Evaluation()
        evaluation.plan, evaluation.space = self.profile.plan, self.profile.space
        evaluation.bits, evaluation.view = bits, view
        evaluation.templates, evaluation.variables = self, variables
        evaluation.rendered, evaluation.included = {}, {}
        return evaluation

    def warm(self) -> None:
        for id, fragment in self.profile.plan["fragments"].items():
            if "template" in fragment:
                self.compiled(id)


class Evaluation(Writer):
    """Runs each template once at most, so that a heading and its section cannot disagree.

    It keeps the results. Counts and receipts are made from those, whatever has since become of the
    caller's values.
    """

    templates: Templates
    variables: Mapping[str, Any]  # as the caller gave them
    rendered: dict[str, Rendered]  # by id
    included: dict[str, _Included]

    __init__ = object.__init__  # `Templates.start` sets all of them, which saves a call

    def render(self, id: str) -> Rendered:
        if id not in self.rendered:
            render = self.templates.compiled(id).render
            self.rendered[id] = render(self.bits, self.variables, self.use)
        return self.rendered[id]

    def shows(self, id: str) -> bool:
        if "template" in self.plan["fragments"][id]:
            return self.render(id)[0] != ""
        return super().shows(id)

    def write_fragment(self, id: str, text: SectionText, inside: str | None) -> bool:
        if "template" not in self.plan["fragments"][id]:
            return super().write_fragment(id, text, inside)
        written, _, marks, pieces = self.render(id)
        text.nodes += counted_nodes(pieces)
        for mark in self.templates.compiled(id).written(marks):
            what, holder = mark.what, mark.inside
            if isinstance(what, str):
                text.labels.append(f"{holder} {what}")
            elif what["op"] == "body":
                text.bodies.append((what, holder or inside))
            else:
                included = self.included[what["id"]].text
                text.bodies += [(body, via or holder) for body, via in included.bodies]
                text.labels += included.labels
        return written != ""

    def use(self, id: str) -> tuple[Fixed, int]:
        """Writes a fragment that a template includes, or the tenant's override of it."""
        included = self.included[id] = self.included.get(id) or self._include(id)
        piece = included.piece
        if piece is None:
            piece = self._filled(included.text)
            self.included[id] = _Included(included.text, piece)
        return piece, piece.bound

    def printed(self, sections: Iterable[SectionText]) -> list[tuple[str, str]]:
        """Each text that their templates took from a variable, with its name. This is slow."""
        fragments = self.plan["fragments"]
        times: Counter[str] = Counter()
        for text in sections:
            for body, inside in text.bodies:
                # One that another template includes is a part of that one's function.
                is_apart = inside is None or (
                    inside in fragments and "template" not in fragments[inside]
                )
                if is_apart and body["id"] in self.rendered:
                    times[body["id"]] += 1
        return [pair for id in times for pair in self._printed_by(id) * times[id]]

    def _printed_by(self, template: str) -> list[tuple[str, str]]:
        found: list[tuple[str, str]] = []

        def use(id: str) -> tuple[Fixed, int]:
            written = self.use(id)
            found.extend((name, self._text_of(name)) for name in self.included[id].text.names)
            return written

        texts = self.templates.compiled(template).printed(self.bits, self.variables, use)
        return found + [(name, text) for name in texts for text in texts[name]]

    def _include(self, id: str) -> _Included:
        key = id, self.bits & self.templates.profile.fragment_bits(id)
        if known := self.templates.included.get(key):
            return known
        text = SectionText(_INCLUDED, None)
        self.write_fragment(id, text, None)
        text.finish()
        included = _Included(text, None if text.names else self._filled(text))
        if "dynamic" in self.plan["fragments"][id]:
            return included
        size = 2000 + self.bits.bit_length() // 7 + 12 * sum(map(len, text.texts))
        return self.templates.memory.keep(self.templates.included, key, included, size)

    def _filled(self, text: SectionText) -> Fixed:
        return Fixed.of(
            [
                node
                if isinstance(node, str) or node["op"] == "text"
                else self._text_of(node["name"])
                for node in text.nodes
            ]
        )

    def _text_of(self, name: str) -> str:
        value, declaration = self.variables.get(name), self.plan["variables"][name]
        if type(value) is str and not declaration["list"]:
            return value
        return needed_text(name, declaration, value)
