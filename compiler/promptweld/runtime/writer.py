"""Follows a plan's nodes in one context."""

from __future__ import annotations

from promptweld.format import LOCALE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Protocol

    from promptweld.format import ContextBits
    from promptweld.format.plan import Body, Fragment, Kind, Node, Plan, Section, When

    class Overrides(Protocol):
        """One state of a tenant's overrides."""

        def fragment(self, plan: Plan, id: str, locale: str) -> Fragment: ...


class SectionText:
    """One section as it is written in one context, with its variables still open."""

    __slots__ = ("bodies", "bound", "labels", "names", "nodes", "section", "shows", "texts")

    def __init__(self, section: Section, after: Kind | None) -> None:
        self.section = section
        self.shows = True
        separator = "\n" if after == section["kind"] == "index" else "\n\n" if after else ""
        self.nodes: list[Any] = [separator]  # strings, counted texts and variables
        self.bodies: list[tuple[Body, str | None]] = []  # each with the fragment that it is in
        self.labels: list[str] = []  # of the branches that were taken

    def finish(self) -> SectionText:
        self.names: list[str] = []
        self.bound = 0  # tokens at most, without the values: a token is at least one byte
        self.texts: list[str] = []  # before, between and after the variables
        run: list[str] = []
        for node in self.nodes:
            if isinstance(node, str):
                run.append(node)
                self.bound += len(node.encode("utf-8", "surrogatepass"))
            elif node["op"] == "text":
                run.append(node["text"])
                self.bound += node["tokens"]
            else:
                self.names.append(node["name"])
                self.texts.append("".join(run))
                run = []
        self.texts.append("".join(run))
        return self


class Writer:
    def __init__(self, plan: Plan, space: ContextBits, bits: int, view: Overrides | None) -> None:
        self.plan, self.space, self.bits, self.view = plan, space, bits, view

    def section(self, section: Section, after: Kind | None) -> SectionText | None:
        """None if it is not selected. `after` is the kind of the last section that shows."""
        if not self.holds(section["when"]):
            return None
        text = SectionText(section, after)
        if section["kind"] == "index":
            self.write(self.plan["fragments"][section["id"]]["index_line"], text, None)
        else:
            text.shows = self.write_fragment(section["id"], text, None)
        return text.finish()

    def fragment(self, id: str) -> Fragment:
        if self.view is not None and "overridable" in self.plan["fragments"][id]:
            return self.view.fragment(self.plan, id, self.space.value(LOCALE, self.bits))
        return self.plan["fragments"][id]

    def holds(self, when: When) -> bool:
        return when is True or self.space.holds(when, self.bits, lambda _, id: self.shows(id))

    def shows(self, id: str) -> bool:
        return self.holds(self.fragment(id).get("visible", True))

    def write_fragment(self, id: str, text: SectionText, inside: str | None) -> bool:
        """Gives whether it shows."""
        fragment = self.fragment(id)
        self.write(fragment["nodes"], text, inside)
        return self.holds(fragment.get("visible", True))

    def write(self, nodes: Sequence[Node], text: SectionText, inside: str | None) -> None:
        for node in nodes:
            if isinstance(node, str) or node["op"] in ("text", "variable", "gap"):
                text.nodes.append(node)
            elif node["op"] == "body":
                text.bodies.append((node, inside))
                self.write(node["nodes"], text, node["id"])
            elif node["op"] == "use":
                self.write_fragment(node["id"], text, inside)
            elif node["op"] == "if":
                for branch in node["branches"]:
                    if self.holds(branch["when"]):
                        text.labels += [f"{inside} {branch['label']}"] if "label" in branch else []
                        self.write(branch["nodes"], text, inside)
                        break
            elif node["op"] == "join":
                start = len(text.nodes)
                self.write(node["nodes"], text, inside)
                text.nodes[start:] = _between_texts(text.nodes[start:])


def _between_texts(nodes: list[Any]) -> list[Any]:
    """The nodes less the gaps at either end, and with the other gaps as text."""
    kept: list[Any] = []
    gaps: list[str] = []
    for node in nodes:
        if isinstance(node, str) or node["op"] != "gap":
            kept += *gaps, node
            gaps = []
        elif kept:
            gaps.append(node["text"])
    return kept
