"""Turns a plan's expressions into Python expressions.

A `str`, `dict` or `list` is handled in line, and any other value by `operations`. The local `t`
holds a value only from a test of its type to its use, so all expressions share it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from promptweld.runtime.source import Code, Program, block, code, joined
from promptweld.runtime.templates import filters, operations
from promptweld.runtime.templates.errors import Site, sources_of
from promptweld.runtime.templates.scope import LoopLocals, Scope
from promptweld.runtime.templates.variables import Variable

if TYPE_CHECKING:
    from promptweld.format import expressions as ops
    from promptweld.format.expressions import Expression

# Python's parser allows 200 brackets, and its compiler recurses. Past these, code is split off.
_DEEPEST = 12
_MOST_CASES = 4

GIVE_TEXT = frozenset(["concat", "upper", "lower", "escape", "trim", "indent", "repeat"])
_GIVE_NUMBERS = frozenset(["length", "loop"])
AXIS_TYPES: Mapping[str, Callable[[str], object]] = {
    "string": str,
    "integer": int,
    "boolean": lambda value: value == "true",
}


class Place:
    def __init__(self, scope: Scope, is_written: bool, depth: int = 0) -> None:
        self.scope = scope
        self.is_written = is_written  # false where the value is only tested
        self.depth = depth  # of expressions, within the current function

    def deeper(self) -> Place:
        return Place(self.scope, self.is_written, self.depth + 1)

    def tested(self) -> Place:
        return Place(self.scope, False, self.depth)


class Expressions:
    """`on_print`, if given, is called with a variable's name and each text taken from it."""

    def __init__(
        self,
        program: Program,
        declarations: Mapping[str, Mapping[str, Any]],
        mask: Callable[[str, Iterable[str]], int],
        on_print: Callable[[str, str], str] | None,
    ) -> None:
        self._program = program
        self._constant = program.constant
        self._declarations = declarations
        self._mask = mask
        self._on_print = on_print
        self.included: str | None = None  # the included template that is being written

    def test(self, expression: Expression, scope: Scope) -> Code:
        return self._value(expression, Place(scope, is_written=False))

    def printed(self, expression: Expression, scope: Scope) -> Code:
        return self._text(expression, Place(scope, is_written=True))

    def placeholder(self, name: str) -> Code:
        """A variable's text, by the rule of plain fragments."""
        key, declaration = self._constant(name), self._constant(self._declarations[name])
        text = code("needed_text({0}, {1}, variables.get({0}))", key, declaration)
        return self._reported(name, text)

    def loop(
        self,
        over: ops.Items,
        place: Place,
        body: Callable[[Scope], list[Code]],
        otherwise: list[Code],
    ) -> list[Code]:
        loop = LoopLocals(over, place.scope.loops, self._program)
        lines = [code("{} = {}", loop.items, self._loop_items(over["value"], place))]
        if over["most"] is not None:
            most, site = self._constant(over["most"]), self._site(over["value"], place)
            lines.append(
                code("if len({0}) > {1}: raise overlong({0}, {1}, {2})", loop.items, most, site)
            )
        inner = place.scope.within(loop)
        each = body(inner)
        target = joined(", ", loop.parts)
        if over["unpack"] is not None and (over["value"]["op"], over["unpack"]) != ("items", 2):
            item: ops.Item = {"op": "item", "depth": over["depth"], "part": None}
            count, site = (
                self._constant(over["unpack"]),
                self._site(item, Place(inner, place.is_written)),
            )
            each.insert(0, code("{}, = unpacked(t, {}, {})", target, count, site))
            target = code("t")
        if loop.is_counted:
            lines.append(code("{} = 0", loop.index))
            each.insert(0, code("{} += 1", loop.index))
        lines += block(code("for {} in ({} := iter({})):", target, loop.iterator, loop.items), each)
        return lines + (block(code("if not {}:", loop.items), otherwise) if otherwise else [])

    def _loop_items(self, expression: Expression, place: Place) -> Code:
        if expression["op"] == "items" or expression["op"] == "values":
            return self._view(expression, place)
        value, site = self._value(expression, place), self._site(expression, place)
        return code("(t if type(t := {}) is list else loop_items(t, {}))", value, site)

    def _site(self, expression: Expression, place: Place) -> Code:
        return self._constant(Site(expression, place.scope.loops, self.included))

    def call(self, lines: list[Code], scope: Scope) -> Code:
        """Makes the lines a function of their own, and gives the call of it."""
        names = scope.locals()
        return code("{}({})", self._program.define(names, lines), joined(", ", names))

    def _text(self, expression: Expression, place: Place) -> Code:
        """The expression's value as a plain `str`."""
        if expression["op"] == "constant" and isinstance(expression["value"], str):
            return self._constant(expression["value"])
        if expression["op"] in GIVE_TEXT:
            return self._value(expression, place)
        if expression["op"] in _GIVE_NUMBERS:
            return code("str({})", self._value(expression, place))
        # Each alternative is made text by itself, so that an error names the one that was taken.
        if place.depth < _DEEPEST:
            if expression["op"] == "cases":
                return self._cases(expression, place.deeper(), self._text)
            if expression["op"] == "or" and len(expression["values"]) <= _MOST_CASES:
                return self._first_true_text(expression["values"], place.deeper())
        if expression["op"] == "variable" and self._is_read_directly(expression["name"], place):
            return self._variable_text(expression, place)
        return self._converted(self._value(expression, place), expression, place)

    def _converted(self, value: Code, expression: Expression, place: Place) -> Code:
        if expression["op"] in ("join", "tojson"):
            text = value
        elif place.is_written:
            site = self._site(expression, place)
            text = code("(t if type(t := {}) is str else written_text(t, {}))", value, site)
        else:
            text = code("(t if type(t := {}) is str else tested_text(t))", value)
        if self._on_print and place.is_written:
            names = _variables_behind(expression, place.scope.loops)
            return self._reported(names[0], text) if names else text
        return text

    def _reported(self, name: str, text: Code) -> Code:
        if not self._on_print:
            return text
        return code("{}({}, {})", self._constant(self._on_print), self._constant(name), text)

    def _first_true_text(self, values: list[Expression], place: Place) -> Code:
        text = self._text(values[-1], place)
        for value in reversed(values[:-1]):
            converted = self._converted(code("t"), value, place)
            text = code("({} if (t := {}) else {})", converted, self._value(value, place), text)
        return text

    def _is_read_directly(self, name: str, place: Place) -> bool:
        """Most variables are only written, and then a string needs no other check."""
        is_new = name not in place.scope.variables and not place.scope.loops
        return is_new and place.is_written and not self._declarations[name]["list"]

    def _variable_text(self, read: ops.Read, place: Place) -> Code:
        text = code(
            "(t if type(t := variables.get({}, UNDEFINED)) is str else written_text({}, {}))",
            self._constant(read["name"]),
            self._prepared(read),
            self._site(read, place),
        )
        return self._reported(read["name"], text)

    def _prepared(self, read: ops.Read) -> Code:
        """What the template sees of the caller's value, which is in `t`."""
        variable = Variable(self._declarations[read["name"]], Site(read, {}))
        ready, prepare = self._constant(variable.ready), self._constant(variable.prepare)
        return code("(t if type(t) in {} else {}(t))", ready, prepare)

    def _value(self, expression: Expression, place: Place) -> Code:
        if place.depth >= _DEEPEST:
            value = self._value(expression, Place(place.scope, place.is_written))
            return self.call([code("return {}", value)], place.scope)
        return _WRITERS[expression["op"]](self, expression, place.deeper())

    def _values(self, expressions: Iterable[Expression], place: Place) -> list[Code]:
        return [self._value(expression, place) for expression in expressions]

    def _literal(self, constant: ops.Constant, place: Place) -> Code:
        return self._constant(constant["value"])

    def _undefined(self, undefined: ops.Undefined, place: Place) -> Code:
        return code("NOTHING") if undefined["name"] is None else code("UNDEFINED")

    def _sequence(self, sequence: ops.ListOf, place: Place) -> Code:
        return code("[{}]", joined(", ", self._values(sequence["values"], place)))

    def _mapping(self, mapping: ops.MappingOf, place: Place) -> Code:
        pairs = zip(mapping["keys"], self._values(mapping["values"], place), strict=True)
        entries = [code("{}: {}", self._constant(key), value) for key, value in pairs]
        return code("{{{}}}", joined(", ", entries))

    def _variable(self, read: ops.Read, place: Place) -> Code:
        name, scope = read["name"], place.scope
        if name not in scope.variables:
            local = scope.variables[name] = self._program.name("variable")
            scope.fetches += [
                code("t = variables.get({}, UNDEFINED)", self._constant(name)),
                code("{} = {}", local, self._prepared(read)),
            ]
        return scope.variables[name]

    def _list_text(self, read: ops.Read, place: Place) -> Code:
        declaration = self._constant(self._declarations[read["name"]])
        return code("printed_list({}, {})", self._variable(read, place), declaration)

    def _axis(self, axis: ops.Axis, place: Place) -> Code:
        typed = AXIS_TYPES[axis["type"]]
        values = [(self._mask(axis["name"], [value]), typed(value)) for value in axis["values"]]
        return code("axis_values(bits, {})", self._constant(values))

    def _item(self, item: ops.Item, place: Place) -> Code:
        return place.scope.loops[item["depth"]].parts[item["part"] or 0]

    def _position(self, position: ops.Position, place: Place) -> Code:
        loop = place.scope.loops[position["depth"]]
        if position["name"] == "length":
            return code("len({})", loop.items)
        loop.is_counted = True
        return {
            "index": loop.index,
            "index0": code("({} - 1)", loop.index),
            "first": code("({} == 1)", loop.index),
            "last": code("({} == len({}))", loop.index, loop.items),
        }[position["name"]]

    def _field(self, field: ops.Field, place: Place) -> Code:
        key = self._constant(field["key"])
        reader = self._constant(operations.field_reader(field["key"]))
        read = code("{}(t, {}, {})", reader, key, self._site(field["value"], place))
        # An object's attributes may be computed, so their lists are checked as they are read.
        names = _variables_behind(field, place.scope.loops)
        limits = [self._declarations[name].get("max_items") for name in names]
        if limits and None not in limits:
            most = self._constant(max(filter(None, limits), default=0))
            read = code("limited({}, {}, {})", read, most, self._site(field, place))
        value = self._value(field["value"], place)
        if isinstance(index := field["key"], int):
            least = self._constant(index + 1 if index >= 0 else -index)
            in_range = code("type(t := {}) in SEQUENCES and len(t) >= {}", value, least)
            return code("(t[{}] if {} else {})", key, in_range, read)
        return code("(t.get({}, UNDEFINED) if type(t := {}) is dict else {})", key, value, read)

    def _cases(
        self,
        cases: ops.Cases,
        place: Place,
        write: Callable[[Expression, Place], Code] | None = None,
    ) -> Code:
        write = write or self._value
        tests = self._values([case["test"] for case in cases["cases"]], place.tested())
        values = [write(case["value"], place) for case in cases["cases"]]
        otherwise = write(cases["otherwise"], place)
        pairs = list(zip(tests, values, strict=True))
        if len(pairs) <= _MOST_CASES:
            chain = [code("{} if {} else ", value, test) for test, value in pairs]
            return code("({}{})", joined("", chain), otherwise)
        lines = [code("if {}: return {}", test, value) for test, value in pairs]
        return self.call([*lines, code("return {}", otherwise)], place.scope)

    def _and(self, chain: ops.Chain, place: Place) -> Code:
        return code("({})", joined(" and ", self._values(chain["values"], place)))

    def _or(self, chain: ops.Chain, place: Place) -> Code:
        return code("({})", joined(" or ", self._values(chain["values"], place)))

    def _concat(self, chain: ops.Chain, place: Place) -> Code:
        texts = [self._text(value, place) for value in chain["values"]]
        return texts[0] if len(texts) == 1 else code("''.join([{}])", joined(", ", texts))

    def _equal(self, comparison: ops.Comparison, place: Place) -> Code:
        return code("({} == {})", *self._values([comparison["left"], comparison["right"]], place))

    def _ordered(self, comparison: ops.Comparison, place: Place) -> Code:
        sides = comparison["left"], comparison["right"]
        values = self._values(sides, place)
        or_equal = comparison["op"] == "<="
        if all(map(_is_number, sides)):
            return code("({} <= {})", *values) if or_equal else code("({} < {})", *values)
        sites = self._constant(
            tuple(Site(side, place.scope.loops, self.included) for side in sides)
        )
        return code("less({}, {}, {}, {})", *values, self._constant(or_equal), sites)

    def _in(self, comparison: ops.Comparison, place: Place) -> Code:
        sides = comparison["left"], comparison["right"]
        values = self._values(sides, place)
        if sides[1]["op"] in ("sequence", "axis"):
            return code("({} in {})", *values)
        sites = self._constant(
            tuple(Site(side, place.scope.loops, self.included) for side in sides)
        )
        return code("contains({}, {}, {})", *values, sites)

    def _is(self, test: ops.Is, place: Place) -> Code:
        value = self._value(test["value"], place)
        return {
            "defined": code("(type({}) is not Undefined)", value),
            "none": code("((t := {}) is None)", value),
            "true": code("((t := {}) is True)", value),
            "false": code("((t := {}) is False)", value),
            "string": code("isinstance({}, str)", value),
            "mapping": code("isinstance({}, Mapping)", value),
        }[test["test"]]

    def _not(self, unary: ops.Unary, place: Place) -> Code:
        return code("(not {})", self._value(unary["value"], place))

    def _operand(self, expression: Expression, value: Code, place: Place) -> Code:
        """A filter's operand, which must be defined if the result is written."""
        if place.is_written:
            return code("needed({}, {})", value, self._site(expression, place))
        return value

    def _length(self, unary: ops.Unary, place: Place) -> Code:
        return code(
            "(len(t) if type(t := {}) in SIZED else length({}, {}))",
            self._value(unary["value"], place),
            self._operand(unary["value"], code("t"), place),
            self._site(unary["value"], place),
        )

    def _list(self, unary: ops.Unary, place: Place) -> Code:
        source = unary["value"]
        if source["op"] == "items" or source["op"] == "values":
            return self._value(source, place)
        operand = self._operand(source, self._value(source, place), place)
        return code("[*iterable({}, {})]", operand, self._site(source, place))

    def _view(self, unary: ops.Unary, place: Place) -> Code:
        value, site = self._value(unary["value"], place), self._site(unary["value"], place)
        mapping = code("(t if type(t := {}) is dict else as_dict(t, {}))", value, site)
        return (
            code("{}.items()", mapping) if unary["op"] == "items" else code("{}.values()", mapping)
        )

    def _listed_view(self, unary: ops.Unary, place: Place) -> Code:
        return code("[*{}]", self._view(unary, place))

    def _upper(self, unary: ops.Unary, place: Place) -> Code:
        return code("{}.upper()", self._text(unary["value"], place))

    def _lower(self, unary: ops.Unary, place: Place) -> Code:
        return code("{}.lower()", self._text(unary["value"], place))

    def _escape(self, unary: ops.Unary, place: Place) -> Code:
        if unary["value"]["op"] in GIVE_TEXT:  # it is not markup, and its values are reported
            return code("escape({}, None)", self._value(unary["value"], place))
        local = self._program.name("markup")
        value = code("({} := {})", local, self._value(unary["value"], place))
        return code("escape({}, {})", self._converted(value, unary["value"], place), local)

    def _trim(self, trim: ops.Trim, place: Place) -> Code:
        characters = self._constant(trim["characters"])
        return code("{}.strip({})", self._text(trim["value"], place), characters)

    def _indent(self, indent: ops.Indent, place: Place) -> Code:
        options = map(self._constant, [indent["prefix"], indent["first"], indent["blank"]])
        return code("indent({}, {}, {}, {})", self._text(indent["value"], place), *options)

    def _join(self, join: ops.Joined, place: Place) -> Code:
        return code(
            "join({}, {}, {}, {}, {})",
            self._operand(join["value"], self._value(join["value"], place), place),
            self._text(join["separator"], place),
            self._constant(join["attribute"]),
            self._constant(place.is_written),
            self._site(join["value"], place),
        )

    def _tojson(self, tojson: ops.ToJson, place: Place) -> Code:
        return code(
            "tojson({}, {}, {})",
            self._value(tojson["value"], place),
            self._constant(filters.json_encoder(tojson["indent"])),
            self._site(tojson["value"], place),
        )

    def _repeat(self, repeat: ops.Repeat, place: Place) -> Code:
        def append(expression: Expression, scope: Scope) -> list[Code]:
            return [code("out.append({})", self._text(expression, Place(scope, place.is_written)))]

        lines = self.loop(
            repeat["over"],
            Place(place.scope, place.is_written),
            lambda inner: append(repeat["value"], inner),
            append(repeat["otherwise"], place.scope),
        )
        return self.call([code("out = []"), *lines, code("return ''.join(out)")], place.scope)


_WRITERS: Mapping[str, Callable[[Expressions, Any, Place], Code]] = {
    "constant": Expressions._literal,
    "undefined": Expressions._undefined,
    "sequence": Expressions._sequence,
    "mapping": Expressions._mapping,
    "variable": Expressions._variable,
    "list_text": Expressions._list_text,
    "axis": Expressions._axis,
    "item": Expressions._item,
    "loop": Expressions._position,
    "field": Expressions._field,
    "cases": Expressions._cases,
    "and": Expressions._and,
    "or": Expressions._or,
    "concat": Expressions._concat,
    "==": Expressions._equal,
    "<": Expressions._ordered,
    "<=": Expressions._ordered,
    "in": Expressions._in,
    "is": Expressions._is,
    "not": Expressions._not,
    "length": Expressions._length,
    "list": Expressions._list,
    "items": Expressions._listed_view,
    "values": Expressions._listed_view,
    "upper": Expressions._upper,
    "lower": Expressions._lower,
    "escape": Expressions._escape,
    "trim": Expressions._trim,
    "indent": Expressions._indent,
    "join": Expressions._join,
    "tojson": Expressions._tojson,
    "repeat": Expressions._repeat,
}


def _is_number(expression: Expression) -> bool:
    if expression["op"] == "constant":
        return isinstance(expression["value"], int | float)
    return expression["op"] in _GIVE_NUMBERS


def _variables_behind(expression: Expression, loops: Mapping[int, LoopLocals]) -> list[str]:
    """Those that the value can come from."""
    if expression["op"] == "variable" or expression["op"] == "list_text":
        return [expression["name"]]
    if expression["op"] == "item":
        loop = loops[expression["depth"]]
        return _variables_behind(loop.over["value"], loop.outer)
    return [name for source in sources_of(expression) for name in _variables_behind(source, loops)]
