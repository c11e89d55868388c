"""What a plan means: a context as bits, and the text that a section has in it.

The modules of this package hold a build's types, and the conditions in them.
"""

from __future__ import annotations

from hashlib import sha256

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any, Final

    from promptweld.format.override import Overrides
    from promptweld.format.plan import Body, Declarations, Fragment, Kind, Node, Plan, Section, When

FORMAT: Final = 2
INDEX_FILE = "index.json"
# What reading a file that does not fit the format can raise.
MALFORMED = (AttributeError, LookupError, RecursionError, StopIteration, TypeError, ValueError)

GIVEN = "given"
# Axes of our own have a colon, which a declared name cannot.
LOCALE = ":locale"
VARIANT = "variant:"


def digest_of(*pieces: bytes) -> str:
    digest = sha256()
    for piece in pieces:
        digest.update(piece)
    return "sha256:" + digest.hexdigest()


class ContextBits:
    """Gives every value of every axis a bit, so that a context is one integer."""

    def __init__(self, declared: Declarations) -> None:
        self.axes = declared["axes"]
        self.bits: dict[str, dict[str, int]] = {}
        self.exclusive: dict[str, int] = {}  # the bits of which a valid context has exactly one
        self.no_value: dict[str, int] = {}  # the bit of a `one_of` axis that was left out
        self.defaults = 1  # bit 0 is set in every context
        self.names: list[tuple[str, str | None]] = [("", None)]  # each bit's axis and value
        for name, axis in self.axes.items():
            if "one_of" in axis:
                self._add_choice(name, axis["one_of"], axis["default"], axis["optional"])
            else:
                self.add_axis(name, axis["any_of"])
        self._add_choice(LOCALE, declared["locales"], declared["locales"][0])
        for fragment, arms in declared["experiments"].items():
            weights = {arm["id"]: arm["weight"] for arm in arms}
            self._add_choice(VARIANT + fragment, weights, next(filter(weights.get, weights)))
        self.add_axis(GIVEN, declared["variables"])

    def add_axis(self, axis: str, values: Iterable[str]) -> int:
        start = len(self.names)
        bits = self.bits[axis] = {}
        for value in values:
            bits[value] = 1 << len(self.names)
            self.names.append((axis, value))
        return (1 << len(self.names)) - (1 << start)

    def _add_choice(
        self, axis: str, values: Iterable[str], default: str | None, optional: bool = False
    ) -> None:
        self.exclusive[axis] = self.add_axis(axis, values)
        if default is not None:
            self.defaults |= self.bits[axis][default]
            return
        self.no_value[axis] = 1 << len(self.names)
        self.names.append((axis, None))
        self.defaults |= self.no_value[axis]
        if optional:
            self.exclusive[axis] |= self.no_value[axis]

    def mask(self, axis: str, values: Iterable[str]) -> int:
        mask, bits = 0, self.bits[axis]
        for value in values:
            mask |= bits[value]
        return mask

    def flips(self, axis: str) -> dict[str, int]:
        """For each value, the bits in which a context that has it differs from the defaults."""
        default = self.no_value.get(axis) or self.defaults & self.exclusive.get(axis, 0)
        return {value: bit ^ default for value, bit in self.bits[axis].items()}

    def value(self, axis: str, context: int) -> str:
        """The value of an axis that always has one."""
        return self.names[(context & self.exclusive[axis]).bit_length() - 1][1] or ""

    def combinations(self, bits: int) -> int:
        """In how many ways contexts can differ on `bits`."""
        total = 1
        for axis_bits in self.exclusive.values():
            if seen := bits & axis_bits:
                total *= seen.bit_count() + (seen != axis_bits)
                bits ^= seen
        return total << bits.bit_count()

    def holds(self, when: When, context: int, ask: Callable[[str, Any], bool]) -> bool:
        """Evaluates a plan's condition. `ask` answers each "shows" and "test" that is reached."""
        if isinstance(when, bool):
            return when
        if isinstance(when, dict):
            (axis,) = when
            return context & self.mask(axis, when[axis]) != 0
        if when[0] in ("shows", "test"):
            return ask(*when)
        for operand in when[1:]:
            if self.holds(operand, context, ask) != (when[0] == "all"):
                return bool(when[0] == "any")
        return bool(when[0] != "any")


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
    """Follows a plan's nodes in one context."""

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
        return "visible" not in fragment or self.holds(fragment["visible"])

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
