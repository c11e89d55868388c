"""Turns a template's expressions into JavaScript. What they call is in js/operations.js.

Each is written so that it can be the operand of any binary operator.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from promptweld.emit.typescript.paths import paths_of
from promptweld.emit.typescript.scope import Function, Loop, Names, Scope, loop_at
from promptweld.emit.typescript.source import (
    INHERITED,
    LONGEST_CHAIN,
    Code,
    braced,
    code,
    joined,
    present,
)
from promptweld.format.expressions import operands, string_test
from promptweld.runtime.templates.expressions import AXIS_TYPES, GIVE_TEXT

if TYPE_CHECKING:
    from promptweld.format import expressions as ops
    from promptweld.format.expressions import Expression

_SINGLETONS = {"none": None, "true": True, "false": False}


class LoopStart(NamedTuple):
    lines: list[Code]  # before the loop
    header: Code
    first_line: Code  # of its body
    scope: Scope  # of its body


def given_value(name: str) -> Code:
    if _is_inherited(name):
        return code("valueAt(state.variables, {})", name)
    return code("state.variables[{}]", name)


def _is_inherited(key: str) -> bool:
    return key in INHERITED or key.startswith("__")


def _is_boolean(expression: Expression) -> bool:
    if expression["op"] == "loop":
        return expression["name"] in ("first", "last")
    return expression["op"] in ("==", "<", "<=", "in", "is", "not")


def _is_number(expression: Expression) -> bool:
    if expression["op"] == "constant":
        return type(expression["value"]) in (int, float)
    return expression["op"] in ("length", "loop") and not _is_boolean(expression)


class Expressions:
    def __init__(self, function: Function, names: Names) -> None:
        self._function, self._names = function, names

    def test(self, expression: Expression, scope: Scope) -> Code:
        """Whether it is true by Python's rules."""
        if expression["op"] == "and" or expression["op"] == "or":
            tests = [self.test(value, scope) for value in expression["values"]]
            return code("({})", joined(" && " if expression["op"] == "and" else " || ", tests))
        value = self._value(expression, scope)
        return value if _is_boolean(expression) else code("isTrue({})", value)

    def text(self, expression: Expression, scope: Scope) -> Code:
        """Each alternative is made text by itself, so that an error names the one taken."""
        if expression["op"] == "constant" and expression["value"] is not None:
            return code("{}", str(expression["value"]))
        if expression["op"] == "cases":
            return self._cases(expression, scope, self.text)
        if expression["op"] == "or":
            *others, last = expression["values"]
            tests = [self._holding(value, scope) for value in others]
            texts = [self._as_text(self._held, value, scope) for value in others]
            return self._choice(tests, [*texts, self.text(last, scope)])
        if expression["op"] == "variable" and self._is_read_in_place(expression["name"], scope):
            return self._as_text(self._read(expression, scope), expression, scope)
        return self._as_text(self._value(expression, scope), expression, scope)

    def loop(self, over: ops.Items, scope: Scope) -> LoopStart:
        source: Any = over["value"]
        level, local = len(scope.loops), self._function.local
        has_keys = source["op"] == "values" or (source["op"], over["unpack"]) == ("items", 2)
        items, index, item = local("items{}", level), local("at{}", level), code("item{}", level)
        keys = local("keys{}", level) if has_keys else None
        loop, site = Loop(over, scope.loops, items, index, item, keys), self._site(source, scope)
        if keys:
            entries = code("entriesOf({}, {})", self._value(source["value"], scope), site)
            lines = [code("({} = {});", {"keys": keys, "items": items}, entries)]
        else:
            lines = [code("{} = loopItems({}, {});", items, self._value(source, scope), site)]
        if over["most"] is not None:
            lines.append(code("checkLength({}, {}, {});", items, over["most"], site))
        inner, current = scope.within(loop), code("{}[{}]", items, index)
        if over["unpack"] and not loop.is_over_pairs:
            site = self._site({"op": "item", "depth": over["depth"], "part": None}, inner)
            current = code("unpacked({}, {}, {})", current, over["unpack"], site)
        header = code("for ({0} = 0; {0} < {1}.length; {0}++)", index, items)
        first_line = code("const {} = {};", item, current)
        return LoopStart(lines, header, first_line, inner)

    @property
    def _held(self) -> Code:
        """One local serves all expressions, since each reads it before anything else can run."""
        return self._function.local("held")

    def _holding(self, expression: Expression, scope: Scope) -> Code:
        return code("isTrue({} = {})", self._held, self._value(expression, scope))

    def _site(self, expression: Expression, scope: Scope) -> int | None:
        paths = [path.written() for path in paths_of(expression, scope.loops)]
        site = present(paths=paths, included=scope.included)
        return self._function.site_number(site) if paths else None

    def _variables_behind(self, expression: Expression, scope: Scope) -> list[str]:
        names = [path.name for path in paths_of(expression, scope.loops)]
        return [name for name in names if name in self._names.variables]

    def _as_text(self, value: Code, expression: Expression, scope: Scope) -> Code:
        if expression["op"] in GIVE_TEXT:
            return value
        if _is_number(expression):
            return code("String({})", value)
        if not scope.is_written:
            return code("testedText({})", value)
        site = self._site(expression, scope)
        if names := self._variables_behind(expression, scope):
            return code("print(state, {}, {}, {})", names[0], value, site)
        return code("writtenText({}, {})", value, site)

    def _value(self, expression: Expression, scope: Scope) -> Code:
        fields: Any = expression
        match expression["op"]:
            case "constant":
                return code("{}", fields["value"])
            case "undefined":
                return code("NOTHING") if fields["name"] is None else code("undefined")
            case "variable":
                return self._fetched(fields, scope)
            case "list_text":
                items = self._fetched(fields, scope)
                return code("listText(declared(state, {}), {})", fields["name"], items)
            case "axis":
                flags = [self._names.flags[fields["name"], value] for value in fields["values"]]
                typed = [AXIS_TYPES[fields["type"]](value) for value in fields["values"]]
                return code("chosenItems(state, {}, {})", flags, typed)
            case "item":
                return _item(loop_at(fields["depth"], scope.loops), fields["part"])
            case "loop":
                return _position(loop_at(fields["depth"], scope.loops), fields["name"])
            case "field":
                return self._field(fields, scope)
            case "cases":
                return self._cases(fields, scope, self._value)
            case "sequence":
                return code("{}", [self._value(value, scope) for value in fields["values"]])
            case "mapping":
                entries = zip(fields["keys"], fields["values"], strict=True)
                return code("new Map({})", [[key, self._value(v, scope)] for key, v in entries])
            case "and" | "or":
                tests = [self._holding(value, scope) for value in fields["values"]]
                chain = joined(" && " if fields["op"] == "and" else " || ", tests)
                return code("({}, {})", chain, self._held)
            case "not":
                return code("!{}", self.test(fields["value"], scope))
            case "concat":
                return code("({})", joined(" + ", [self.text(v, scope) for v in fields["values"]]))
            case "==" | "<" | "<=" | "in":
                return self._comparison(fields, scope)
            case "is":
                return _is(self._value(fields["value"], scope), fields["test"])
            case "repeat":
                return self._repeat(fields, scope)
            case "upper" | "lower" | "escape" | "trim" | "indent":
                return _text_filter(self.text(fields["value"], scope), fields)
        return self._checking_its_operand(fields, scope)

    def _is_read_in_place(self, name: str, scope: Scope) -> bool:
        """A variable that is only written is checked only if it is reached, as in Python."""
        is_new = name not in scope.variables and not scope.loops
        return is_new and scope.is_written and not self._names.variables[name]["list"]

    def _fetched(self, read: ops.Read, scope: Scope) -> Code:
        if read["name"] not in scope.variables:
            local = scope.variables[read["name"]] = self._function.new_name("value{}")
            scope.fetches.append(code("const {} = {};", local, self._read(read, scope)))
        return scope.variables[read["name"]]

    def _read(self, read: ops.Read, scope: Scope) -> Code:
        """The variable as templates see it."""
        name, declared = read["name"], self._names.variables[read["name"]]
        if declared["default"] is None:
            value = code("nanAsNull({})", given_value(name))
        else:
            value = code("orDefault(state, {}, {})", name, given_value(name))
        scope = scope._replace(included=None)  # the value is wrong for whichever template reads it
        if declared["list"]:
            site = self._site(read, scope)
            return code("listItems(declared(state, {}), {}, {})", name, value, site)
        if (most := declared.get("max_items")) is not None:
            return code("limited({}, {}, {})", value, most, self._site(read, scope))
        return value

    def _field(self, field: ops.Field, scope: Scope) -> Code:
        source, key = field["value"], field["key"]
        holder, site = self._value(source, scope), self._site(source, scope)
        declared = [self._names.variables[name] for name in self._variables_behind(source, scope)]
        limits: list[Any] = [declaration.get("max_items") for declaration in declared]

        def checked(value: Code) -> Code:
            if limits and None not in limits:
                return code("limitedField({}, {}, {}, {})", value, key, site, max(limits))
            return code("fieldOf({}, {}, {})", value, key, site)

        if isinstance(key, int) or _is_inherited(key):
            return checked(holder)
        # Written in place, since V8 learns an object's layout for each place that reads a field.
        first = holder
        if source["op"] not in ("variable", "item"):
            first, holder = code("({} = {})", self._held, holder), self._held
        return code(
            "({}?.constructor === Object ? {}[{}] : {})", first, holder, key, checked(holder)
        )

    def _cases(
        self, cases: ops.Cases, scope: Scope, write: Callable[[Expression, Scope], Code]
    ) -> Code:
        tests = [self.test(case["test"], scope.tested()) for case in cases["cases"]]
        values = [*(case["value"] for case in cases["cases"]), cases["otherwise"]]
        return self._choice(tests, [write(value, scope) for value in values])

    def _choice(self, tests: Sequence[Code], values: Sequence[Code]) -> Code:
        """The last value has no test."""
        pairs = list(zip(tests, values, strict=False))
        if len(pairs) <= LONGEST_CHAIN:
            return code("({})", joined(" : ", [*(code("{} ? {}", *p) for p in pairs), values[-1]]))
        lines = [code("if ({}) return {};", test, value) for test, value in pairs]
        return _called([*lines, code("return {};", values[-1])])

    def _comparison(self, comparison: ops.Comparison, scope: Scope) -> Code:
        op, sides = comparison["op"], operands(comparison)
        values = [self._value(side, scope) for side in sides]
        if string_test(comparison) or (op != "in" and all(map(_is_number, sides))):
            operator = {"==": code("==="), "<": code("<"), "<=": code("<=")}[op]
            return code("({1} {0} {2})", operator, *values)
        if op == "==":
            return code("equal({}, {})", *values)
        sites = [self._site(side, scope) for side in sides]
        return code("compare({}, {}, {}, {}, {})", op, *values, *sites)

    def _repeat(self, repeat: ops.Repeat, scope: Scope) -> Code:
        loop = self.loop(repeat["over"], scope)
        items = loop.scope.loops[-1].items
        added = code("text += {};", self.text(repeat["value"], loop.scope))
        each = code("{} {}", loop.header, braced([loop.first_line, added]))
        result = code("return {}.length ? text : {};", items, self.text(repeat["otherwise"], scope))
        return _called([code('let text = "";'), *loop.lines, each, result])

    def _checking_its_operand(self, fields: Any, scope: Scope) -> Code:
        value, site = self._value(fields["value"], scope), self._site(fields["value"], scope)
        if scope.is_written and fields["op"] in ("length", "list", "join"):
            value = code("needed({}, {})", value, site)
        match fields["op"]:
            case "length":
                return code("lengthOf({}, {})", value, site)
            case "list":
                return code("listOf({}, {})", value, site)
            case "items":
                return code("pairsOf({}, {})", value, site)
            case "values":
                return code("entriesOf({}, {}).items", value, site)
            case "tojson":
                return code("htmlSafeJson({}, {}, {})", value, site, fields["indent"])
        separator, keys = self.text(fields["separator"], scope), fields["attribute"]
        return code("join({}, {}, {}, {}, {})", value, separator, keys, scope.is_written, site)


def _called(lines: list[Code]) -> Code:
    return code("(() => {})()", braced(lines))


def _item(loop: Loop, part: int | None) -> Code:
    if loop.is_over_pairs:
        return loop.item if part else code("{}[{}]", loop.keys, loop.at)
    return loop.item if part is None else code("{}[{}]", loop.item, part)


def _position(loop: Loop, name: str) -> Code:
    return {
        "index": code("({} + 1)", loop.at),
        "index0": loop.at,
        "length": code("{}.length", loop.items),
        "first": code("({} === 0)", loop.at),
        "last": code("({} === {}.length - 1)", loop.at, loop.items),
    }[name]


def _is(value: Code, test: str) -> Code:
    if test in _SINGLETONS:
        return code("({} === {})", value, _SINGLETONS[test])
    if test == "string":
        return code('(typeof {} === "string")', value)
    return code("isMapping({})" if test == "mapping" else "!isUndefined({})", value)


def _text_filter(text: Code, fields: Any) -> Code:
    match fields["op"]:
        case "upper":
            return code("{}.toUpperCase()", text)
        case "lower":
            return code("{}.toLowerCase()", text)
        case "escape":
            return code("escapeHtml({})", text)
        case "indent":
            options = {key: fields[key] for key in ("prefix", "first", "blank")}
            return code("indent({}, {})", text, options)
    if fields["characters"] is None:
        return code("trim({})", text)
    return code("strip({}, {})", text, fields["characters"])
