"""Bounds what an expression writes: the variables whose reserves pay, and other text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import prod
from typing import TYPE_CHECKING, NamedTuple, cast

from promptweld.sources.jinja.compilation import Compilation
from promptweld.sources.jinja.defaults import Default, as_texts, items_of, passed_through
from promptweld.text.values import byte_length

if TYPE_CHECKING:
    from promptweld.format.expressions import Expression, Items, Repeat
    from promptweld.format.plan import Defaults

# The most bytes that a filter makes of one: "ΐ" in upper case, "&#34;" and "\u003c".
_GROWTH = {"upper": 3, "lower": 2, "escape": 5, "tojson": 6}
_BYTES_FOR_AN_ENTRY = 2  # grown by `tojson`, enough for its quotes and punctuation
_LENGTH_DIGITS = 9  # each is paid as a token, and so these cover a length of any size


class Footprint(NamedTuple):
    variables: Counter[str] = Counter()  # how often it writes each; never changed in place
    loop_variables: frozenset[str] = frozenset()  # read through an item, so its loop pays
    fixed_bytes: int = 0
    lines: int = 0  # that begin in the fixed text, or would if it were indented JSON
    nesting: int = 0  # of lists and mappings
    defaults: tuple[Default, ...] = ()

    @property
    def sources(self) -> frozenset[str]:
        return self.loop_variables.union(self.variables)

    def times(self, count: int) -> Footprint:
        """A variable's reserve is held at least once."""
        return self._replace(
            variables=Counter({name: max(n * count, 1) for name, n in self.variables.items()}),
            fixed_bytes=self.fixed_bytes * count,
            lines=self.lines * count,
            defaults=tuple(default.repeated(count) for default in self.defaults),
        )

    def plus(self, fixed_bytes: int, lines: int = 0) -> Footprint:
        return self._replace(fixed_bytes=self.fixed_bytes + fixed_bytes, lines=self.lines + lines)


def _combined(parts: Iterable[Footprint], *, is_choice: bool = False) -> Footprint:
    parts = [Footprint(), *parts]
    total = max if is_choice else sum
    variables: Counter[str] = Counter()
    for part in parts:
        for name, times in part.variables.items():
            variables[name] = total([variables[name], times])
    return Footprint(
        variables,
        frozenset().union(*(part.loop_variables for part in parts)),
        total(part.fixed_bytes for part in parts),
        total(part.lines for part in parts),
        max(part.nesting for part in parts),
        tuple(default for part in parts for default in part.defaults),
    )


def _grown(footprint: Footprint, factor: int) -> Footprint:
    return footprint._replace(fixed_bytes=footprint.fixed_bytes * factor)


def _of_text(text: str) -> Footprint:
    return Footprint(fixed_bytes=byte_length(text), lines=len(f"{text}.".splitlines()) - 1)


def _of_collection(entries: list[Footprint]) -> Footprint:
    count = len(entries) + 1
    whole = _combined(entries).plus(_BYTES_FOR_AN_ENTRY * count, count)
    return whole._replace(nesting=whole.nesting + 1)


class _OpenLoop(NamedTuple):
    items: Items
    whole: Footprint  # of what it goes over
    planned: int  # items
    printed: list[Default]  # what its body has printed so far of defaults' items


class Footprints:
    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        self._names = compilation.names
        self._loops: list[_OpenLoop] = []

    @contextmanager
    def inside(self, items: Items) -> Iterator[None]:
        outside = self._loops
        loop = _OpenLoop(items, self.of(items["value"]), self.planned_items(items), [])
        self._loops = [*outside[: items["depth"]], loop]
        yield
        self._loops = outside

    def planned_items(self, items: Items) -> int:
        """With no `max_items`, one, or as many as a default has."""
        if items["most"] is not None:
            return items["most"]
        return max([1, *(len(items_of(d.value)) for d in self.of(items["value"]).defaults)])

    def defaults_printed(self, footprint: Footprint) -> Defaults:
        """Those that a print must pay for itself. The rest are left to the loops that pay."""
        for default in footprint.defaults:
            if default.loop is not None:
                # It stands for one item of its loop, and each loop inside that one repeats it.
                repeats = prod(loop.planned for loop in self._loops[default.loop + 1 :])
                self._loops[default.loop].printed.append(default.repeated(repeats))
        return as_texts(default for default in footprint.defaults if default.loop is None)

    def defaults_of_items(self) -> Defaults:
        """What the innermost loop must pay for, once its body has been written."""
        return as_texts(self._loops[-1].printed)

    def most_items(self, collection: Expression) -> int | None:
        """None if it can come from a variable that has no `max_items`."""
        footprint = self.of(collection)
        declared = [self._names.variables.get(name) for name in footprint.sources]
        limits = [variable.max_items if variable else None for variable in declared]
        if None in limits:
            return None
        return max((limit or 0 for limit in limits), default=0) + footprint.fixed_bytes

    def of(self, expression: Expression) -> Footprint:
        if expression["op"] == "constant":
            return _of_text(str(expression["value"]))
        if expression["op"] == "variable" or expression["op"] == "list_text":
            name = expression["name"]
            footprint = Footprint(Counter([name]))
            if (declared := self._names.variables.get(name)) and declared.default is not None:
                value = (
                    declared.default if expression["op"] == "variable" else declared.default_text
                )
                return footprint._replace(defaults=(Default(name, value),))
            return footprint
        footprint = self._of_operation(expression)
        if not footprint.defaults:
            return footprint
        sandbox = self._compilation.sandbox
        defaults = [passed_through(expression, default, sandbox) for default in footprint.defaults]
        return footprint._replace(defaults=tuple(defaults))

    def _of_operation(self, expression: Expression) -> Footprint:
        if expression["op"] == "axis":
            return _of_collection([_of_text(value) for value in expression["values"]])
        if expression["op"] == "field" and (owner := expression["value"])["op"] == "axis":
            return _combined(map(_of_text, owner["values"]), is_choice=True)
        if expression["op"] == "item":
            return self._of_item(expression["depth"])
        if expression["op"] == "loop":
            return _of_text(str(self._loops[expression["depth"]].planned))
        if expression["op"] == "sequence":
            return _of_collection([self.of(value) for value in expression["values"]])
        if expression["op"] == "mapping":
            entries = zip(expression["keys"], expression["values"], strict=True)
            return _of_collection([_combined([_of_text(k), self.of(v)]) for k, v in entries])
        if expression["op"] == "concat":
            return _combined(map(self.of, expression["values"]))
        if expression["op"] == "cases":
            values = [*(case["value"] for case in expression["cases"]), expression["otherwise"]]
            return _combined(map(self.of, values), is_choice=True)
        if expression["op"] == "repeat":
            return self._of_repeat(expression)
        if expression["op"] == "length":
            return self._of_length(expression["value"])
        if expression["op"] == "join":
            whole = self.of(expression["value"])
            count = self.most_items(expression["value"]) or 1 + whole.fixed_bytes
            return _combined([whole, self.of(expression["separator"]).times(count - 1)])
        if expression["op"] == "indent":
            inner, prefix = self.of(expression["value"]), _of_text(expression["prefix"])
            return _combined([inner, prefix.times(inner.lines + expression["first"])])
        if expression["op"] == "tojson":
            inner = self.of(expression["value"])
            if not inner.fixed_bytes and inner.sources:
                return inner
            indents = _of_text(expression["indent"] or "").times(inner.lines * inner.nesting)
            return _grown(_combined([inner, indents]), _GROWTH["tojson"]).plus(len('""'))
        operand = cast("dict[str, Expression]", expression).get("value")
        inner = self.of(operand) if operand else Footprint()
        if expression["op"] in ("list", "items") and inner.fixed_bytes:  # new entries, at most
            entries_added = inner.fixed_bytes + 1  # one for each byte
            inner = inner.plus(_BYTES_FOR_AN_ENTRY * entries_added, entries_added)
            return inner._replace(nesting=inner.nesting + 1)
        return _grown(inner, _GROWTH.get(expression["op"], 1))

    def _of_item(self, depth: int) -> Footprint:
        whole = self._loops[depth].whole
        defaults = tuple(
            default._replace(value=item, loop=depth if default.loop is None else default.loop)
            for default in whole.defaults
            for item in items_of(default.value)
        )
        return whole._replace(variables=Counter(), loop_variables=whole.sources, defaults=defaults)

    def _of_repeat(self, repeat: Repeat) -> Footprint:
        items = repeat["over"]
        whole = self.of(items["value"])._replace(fixed_bytes=0, lines=0, defaults=())
        with self.inside(items):
            body = self.of(repeat["value"])
        # The defaults of this loop's items are already there once for each item.
        own = [d._replace(loop=None) for d in body.defaults if d.loop == items["depth"]]
        body = body._replace(defaults=tuple(d for d in body.defaults if d.loop != items["depth"]))
        each = _combined(
            [whole._replace(defaults=tuple(own)), body.times(self.planned_items(items))]
        )
        return _combined([each, self.of(repeat["otherwise"])], is_choice=True)

    def _of_length(self, collection: Expression) -> Footprint:
        if collection["op"] == "axis":
            return _of_text(str(len(collection["values"])))
        whole = self.of(collection)
        digits = len(str(whole.fixed_bytes)) if whole.fixed_bytes or not whole.sources else 0
        if whole.variables:
            digits = max(digits, _LENGTH_DIGITS)
        # None of their text is written, but they are named, since the number changes with them.
        return Footprint(Counter(dict.fromkeys(whole.variables, 0)), whole.loop_variables, digits)
