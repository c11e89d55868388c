"""Evaluates Jinja's expressions as far as the build can."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from jinja2 import nodes

from promptweld.format import GIVEN
from promptweld.sources.jinja import advice, filters
from promptweld.sources.jinja.build_time import evaluate
from promptweld.sources.jinja.comparisons import RUN_TIME_TESTS, compare, passes, truth
from promptweld.sources.jinja.compilation import Compilation
from promptweld.sources.jinja.conditions import all_of, any_of, negate
from promptweld.sources.jinja.sandbox import FUNCTIONS, TESTS
from promptweld.sources.jinja.scopes import LoopInfo, Scope
from promptweld.sources.jinja.values import (
    Blank,
    Condition,
    Failure,
    Known,
    Operation,
    Value,
    boolean_of,
)

_OPERATORS = {
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "gt": ">",
    "in": "in",
    "lteq": "<=",
    "gteq": ">=",
    "notin": "not in",
}
_COMPARING_TESTS = {
    "eq": "==",
    "equalto": "==",
    "ne": "!=",
    "in": "in",
    "lt": "<",
    "lessthan": "<",
    "le": "<=",
    "gt": ">",
    "greaterthan": ">",
    "ge": ">=",
}
_BLANK = Known(Blank())


class Evaluator:
    def __init__(
        self, compilation: Compilation, scope: Scope, captured: Value | None = None
    ) -> None:
        self._compilation = compilation
        self._scope = scope
        self._captured = captured  # the body of a `set` block, for the filter in its tag

    def value(self, node: nodes.Node) -> Value:
        self._compilation.effort.step()
        self._at(node)
        match node:
            case nodes.TemplateData():
                return Known(node.data)
            case nodes.Const():
                return Known(node.value)
            case nodes.Name():
                return self._name(node.name)
            case nodes.Getattr() | nodes.Getitem():
                return self._field(node)
            case nodes.Concat():
                return self._compilation.text([self.value(part) for part in node.nodes])
            case nodes.CondExpr():
                return self._conditional(node)
            case nodes.And() | nodes.Or():
                return self._compilation.choose(self._deciding_operands(node))
            case nodes.Not() | nodes.Compare() | nodes.Test():
                return boolean_of(self.condition(node), self._compilation.label)
            case nodes.Filter():
                return self._filter(node)
            case nodes.Call():
                return self._call(node)
            case nodes.BinExpr() | nodes.UnaryExpr():
                return self._arithmetic(node)
            case nodes.List() | nodes.Tuple():
                items = [self.value(item) for item in node.items]
                return filters.sequence_of(self._at(node), items, isinstance(node, nodes.Tuple))
            case nodes.Dict():
                keys = [self.value(pair.key) for pair in node.items]
                values = [self.value(pair.value) for pair in node.items]
                return filters.mapping_of(self._at(node), keys, values)
        return self._compilation.unsupported("this is not supported", advice.COMPUTE_IN_CODE)

    def condition(self, node: nodes.Node) -> Condition:
        match node:
            case nodes.And() | nodes.Or():
                return self._junction(node)
            case nodes.Not():
                return negate(self.condition(node.node))
            case nodes.Compare():
                return all_of(self._comparisons(node))
            case nodes.Test():
                return self._test(node)
        return truth(self._compilation, self.value(node))

    def lookup(self, name: str) -> Value | None:
        """None if the name is neither set nor declared."""
        return self._scope.bound.get(name) or self.declared(name)

    def declared(self, name: str) -> Value | None:
        names, place = self._compilation.names, self._compilation.place
        if name in names.variables:
            return Operation("variable", (), {"name": name}, place)
        if name in names.constants:
            return Known(names.constants[name])
        if axis := names.axes.get(name):
            settings = {"name": name, "values": axis.declared, "type": axis.type}
            return Operation("axis", (), settings, place) if axis.is_list else names.value_of(axis)
        return None

    def loop(self, node: nodes.Node) -> LoopInfo | None:
        """If the node is `loop`, or a name that was set to it."""
        value = self._scope.bound.get(node.name) if isinstance(node, nodes.Name) else None
        return value if isinstance(value, LoopInfo) else None

    def _at(self, node: nodes.Node) -> Compilation:
        self._compilation.place = self._scope.template.place(node.lineno)
        return self._compilation

    def _name(self, name: str) -> Value:
        compilation, value = self._compilation, self.lookup(name)
        if isinstance(value, LoopInfo):
            return compilation.unsupported("`loop` has no value of its own", "write `loop.index`")
        if value is not None:
            return value
        if name == "self":  # Jinja's name for the template, whatever the caller passes
            return compilation.unsupported("`self` is not supported", "choose another name")
        compilation.undeclared.setdefault(name, compilation.place)
        hint = "declare it under `variables` in promptweld.yaml"
        if name == "loop":
            hint = "use it inside `for`; before an `include`, write {% set index = loop.index %}"
        elif name == GIVEN:
            hint = f'"{GIVEN}" is a built-in axis, so give this value another name'
        hint = compilation.names.speller.did_you_mean(name, hint)
        message = f'"{name}" is not a declared variable, axis or constant'
        compilation.report("unknown-placeholder", message, hint)
        # Taken as a variable, so that what else is wrong with the expression is found too.
        return Operation("variable", (), {"name": name}, compilation.place)

    def _field(self, node: nodes.Getattr | nodes.Getitem) -> Value:
        if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice):
            return self._slice(node, node.arg)
        key = Known(node.attr) if isinstance(node, nodes.Getattr) else self.value(node.arg)
        if isinstance(key, Known) and (loop := self.loop(node.node)):
            self._at(node)
            return loop.read(str(key.value))
        owner = self.value(node.node)
        return filters.field_of(self._at(node), owner, key, _path(node))

    def _slice(self, node: nodes.Getitem, bounds: nodes.Slice) -> Value:
        parts = (node.node, bounds.start, bounds.stop, bounds.step)
        operands = [self.value(part) if part else Known(None) for part in parts]
        sandbox = self._at(node).sandbox
        result = evaluate(
            self._compilation, operands, lambda whole, *ends: sandbox.getitem(whole, slice(*ends))
        )
        message, hint = (
            "a run-time value cannot be sliced",
            "cut it in your code and pass the result",
        )
        return result or self._compilation.not_at_run_time(message, hint)

    def _conditional(self, node: nodes.CondExpr) -> Value:
        test = self.condition(node.test)
        otherwise = partial(self.value, node.expr2) if node.expr2 else lambda: _BLANK
        return self._at(node).choose([(test, partial(self.value, node.expr1)), (True, otherwise)])

    def _deciding_operands(self, node: nodes.And | nodes.Or) -> Iterator[tuple[Condition, Any]]:
        *earlier, last = _chain(node)
        for operand in earlier:
            value = self.value(operand)
            is_true = truth(self._compilation, value)
            yield is_true if isinstance(node, nodes.Or) else negate(is_true), lambda v=value: v
        yield True, partial(self.value, last)

    def _junction(self, node: nodes.And | nodes.Or) -> Condition:
        # As branches, so that each operand is read only where the earlier ones do not decide.
        tests = (self.condition(operand) for operand in _chain(node))
        deciding = tests if isinstance(node, nodes.Or) else map(negate, tests)
        reached = self._compilation.reach.branches((test, None) for test in deciding)
        decided = [test for test, _ in reached]
        return any_of(decided) if isinstance(node, nodes.Or) else all_of(map(negate, decided))

    def _comparisons(self, node: nodes.Compare) -> Iterator[Condition]:
        left = self.value(node.expr)
        for operand in node.ops:
            right = self.value(operand.expr)
            is_literal = isinstance(node.expr, nodes.Const) and operand is node.ops[0]
            compilation = self._at(node.expr if is_literal else operand.expr)
            yield compare(compilation, _OPERATORS[operand.op], left, right)
            left = right

    def _test(self, node: nodes.Test) -> Condition:
        value, name = self.value(node.node), node.name
        args, kwargs = self._arguments(node)
        compilation = self._at(node)
        if name in _COMPARING_TESTS and len(args) == 1 and not kwargs:
            return compare(compilation, _COMPARING_TESTS[name], value, args[0])
        if name == "undefined" and not args and not kwargs:
            return negate(passes(compilation, value, "defined"))
        if name in RUN_TIME_TESTS and not args and not kwargs:
            return passes(compilation, value, name)
        result, message = None, f'"{name}" is not one of the tests that a template can use'
        if name in TESTS:
            compute = filters.with_arguments(compilation.sandbox.call_test, name, kwargs)
            result = evaluate(compilation, [value, *args, *kwargs.values()], compute)
            message = f'the test "{name}" works only on constants and `one_of` axes'
        return truth(
            compilation, result or compilation.not_at_run_time(message, advice.for_test(name))
        )

    def _filter(self, node: nodes.Filter) -> Value:
        value = self.value(node.node) if node.node else self._captured
        assert value is not None
        args, kwargs = self._arguments(node)
        if isinstance(node.node, nodes.Filter) and value is self._compilation.last_refused:
            return value  # a chain of filters moves to the caller's code as one
        return filters.apply_filter(self._at(node), node.name, value, args, kwargs)

    def _call(self, node: nodes.Call) -> Value:
        callee = node.node
        if isinstance(callee, nodes.Getattr):
            if self.loop(callee.node):
                message = f"`loop.{callee.attr}()` is not supported"
                return self._at(callee).unsupported(message, advice.COMPUTE_IN_CODE)
            owner = self.value(callee.node)
            args, kwargs = self._arguments(node)
            self._compilation.place = self._scope.template.place(callee.lineno + 1)
            return filters.call_method(self._compilation, callee.attr, owner, args, kwargs)
        name = callee.name if isinstance(callee, nodes.Name) else ""
        if isinstance(shadowing := self.lookup(name), Failure):
            return shadowing
        if name not in FUNCTIONS or shadowing:
            hint = advice.CALL_IN_CODE if name != "namespace" else advice.COMPUTE_IN_CODE
            return self._at(callee).not_at_run_time("a template cannot call a function", hint)
        args, kwargs = self._arguments(node)
        compilation = self._at(callee)
        compute = filters.with_arguments(compilation.sandbox.call_function, name, kwargs)
        result = evaluate(compilation, [Known(None), *args, *kwargs.values()], compute)
        message = f"`{name}()` works only on constants and `one_of` axes"
        return result or compilation.not_at_run_time(message, advice.CALL_IN_CODE)

    def _arguments(
        self, node: nodes.Filter | nodes.Test | nodes.Call
    ) -> tuple[list[Value], dict[str, Value]]:
        if spread := node.dyn_args or node.dyn_kwargs:
            message = "`*` and `**` arguments are not supported"
            return [self._at(spread).unsupported(message, "write each argument")], {}
        named: list[Any] = node.kwargs
        args = [self.value(argument) for argument in node.args]
        return args, {keyword.key: self.value(keyword.value) for keyword in named}

    def _arithmetic(self, node: nodes.BinExpr | nodes.UnaryExpr) -> Value:
        parts = [node.left, node.right] if isinstance(node, nodes.BinExpr) else [node.node]
        operands = [self.value(part) for part in parts]
        compilation, operator = self._at(node), node.operator
        result = evaluate(
            compilation, operands, partial(compilation.sandbox.call_operator, operator)
        )
        message = f"`{operator}` works only on constants and `one_of` axes"
        return result or compilation.not_at_run_time(message, advice.for_operator(operator))


def _chain(node: nodes.And | nodes.Or) -> list[nodes.Node]:
    """The operands of `a or b or c`."""
    operands: list[nodes.Node] = []
    rest: nodes.Node = node
    while isinstance(rest, nodes.And | nodes.Or) and type(rest) is type(node):
        operands.append(rest.right)
        rest = rest.left
    return [rest, *reversed(operands)]


def _path(node: nodes.Node) -> str:
    """A field as it is written, for a message."""
    if isinstance(node, nodes.Getattr):
        return f"{_path(node.node)}.{node.attr}"
    if isinstance(node, nodes.Getitem):
        return f"{_path(node.node)}[{_path(node.arg)}]"
    if isinstance(node, nodes.Const):
        return repr(node.value)
    return node.name if isinstance(node, nodes.Name) else "…"
