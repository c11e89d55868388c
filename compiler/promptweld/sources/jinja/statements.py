"""Evaluates Jinja's statements to the text that they write."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from jinja2 import Undefined, nodes
from jinja2.compiler import find_undeclared

from promptweld import limits
from promptweld.diagnostics import Refusal
from promptweld.sources.jinja import advice, loops
from promptweld.sources.jinja.compilation import Compilation
from promptweld.sources.jinja.conditions import all_of, has
from promptweld.sources.jinja.effort import LimitPassed
from promptweld.sources.jinja.expressions import Evaluator
from promptweld.sources.jinja.includes import Finder, IncludedBody, IncludedFragment
from promptweld.sources.jinja.parsing import ParsedTemplate
from promptweld.sources.jinja.scopes import LoopInfo, Scope
from promptweld.sources.jinja.values import (
    EMPTY,
    Case,
    Choice,
    Condition,
    Failure,
    Included,
    Known,
    Text,
    Used,
    Value,
    choice_of,
    text_of,
)


def _cannot_be_written(value: Value) -> bool:
    if isinstance(value, Choice):
        return any(_cannot_be_written(case.value) for case in value.cases)
    if isinstance(value, Failure):
        return value.name != ""  # one with no name has been reported
    return isinstance(value, Known) and value.fault_as_text is not None


class Writer:
    def __init__(self, compilation: Compilation, finder: Finder, root: ParsedTemplate) -> None:
        self._compilation = compilation
        self._finder = finder
        self._root = root
        self._open = [root.file]  # the templates that are being written, outermost first
        self._depth = 0
        self.included: set[str] = set()
        self.used: set[str] = set()
        self.has_broken_include = False

    def text(self) -> Value:
        return self._block(self._root.root.body, Scope.of(self._root, {}))

    def _block(self, statements: Iterable[nodes.Node], scope: Scope) -> Value:
        self._depth += 1
        if self._depth > limits.TEMPLATE_DEPTH:
            raise LimitPassed(f"{limits.TEMPLATE_DEPTH} levels of nesting")
        text = self._compilation.text(
            [self._statement(statement, scope) for statement in statements]
        )
        self._depth -= 1
        return text

    def _at(self, node: nodes.Node, scope: Scope) -> Compilation:
        self._compilation.place = scope.template.place(node.lineno)
        return self._compilation

    def _statement(self, node: nodes.Node, scope: Scope) -> Value:
        compilation = self._at(node, scope)
        compilation.effort.step()
        evaluator = Evaluator(compilation, scope)
        match node:
            case nodes.Output():
                return compilation.text(self._output(part, evaluator, scope) for part in node.nodes)
            case nodes.If():
                return self._if(node, scope)
            case nodes.For():
                return self._for(node, scope)
            case nodes.Include():
                return self._include(node, scope)
            case nodes.Assign():
                value = evaluator.loop(node.node) or evaluator.value(node.node)
                self._assign(node.target, value, scope)
            case nodes.AssignBlock():
                inner = scope.block(node)
                value = self._block(node.body, inner)
                if node.filter:
                    value = Evaluator(compilation, inner, value).value(node.filter)
                self._assign(node.target, value, scope)
            case _:
                self._refuse(node, scope)
        return EMPTY

    def _output(self, part: nodes.Node, evaluator: Evaluator, scope: Scope) -> Value:
        value = self._printed(evaluator.value(part))
        root = part
        while isinstance(root, nodes.Getattr | nodes.Getitem | nodes.Filter) and root.node:
            root = root.node
        if not isinstance(root, nodes.Name) or root.name in scope.bound:
            return value
        # No caller could mend this, so it would fail every render that reaches it.
        if root.name in self._compilation.names.constants and _cannot_be_written(value):
            message = f'this part of the constant "{root.name}" is missing, or is not text'
            hint = "check its spelling; write a list with `join`, and a mapping with `tojson`"
            return self._at(part, scope).report("unknown-placeholder", message, hint)
        return value

    def _printed(self, value: Value) -> Value:
        """Drops the cases that cannot be reached here, and labels the rest."""
        if isinstance(value, Choice) and value.as_text:
            return self._printed(value.as_text)
        if isinstance(value, Choice):
            return self._compilation.for_each_case([value], lambda cases: self._printed(cases[0]))
        if isinstance(value, Text):
            return self._compilation.text(map(self._printed, value.pieces))
        return value

    def _refuse(self, node: nodes.Node, scope: Scope) -> None:
        tag, hint = advice.STATEMENTS.get(type(node).__name__, ("tag", advice.COMPUTE_IN_CODE))
        failure = self._compilation.unsupported(f"`{tag}` is not supported", hint)
        if isinstance(node, nodes.Macro):
            scope.assign(node.name, failure)
        elif isinstance(node, nodes.Import):
            scope.assign(node.target, failure)
        elif isinstance(node, nodes.FromImport):
            for name in node.names:
                scope.assign(name if isinstance(name, str) else name[1], failure)

    def _assign(self, target: nodes.Node, value: Value, scope: Scope) -> None:
        compilation = self._at(target, scope)
        if isinstance(target, nodes.Name):
            if target.name == "loop" and isinstance(scope.bound.get("loop"), LoopInfo):
                compilation.unsupported("`loop` cannot be set in a loop", "choose another name")
            else:
                scope.assign(target.name, value)
        elif isinstance(target, nodes.Tuple):
            parts = loops.unpacked(compilation, value, len(target.items))
            for name, part in zip(target.items, parts, strict=True):
                self._assign(name, part, scope)
        else:
            compilation.unsupported("a namespace is not supported", advice.COMPUTE_IN_CODE)

    def _if(self, node: nodes.If, scope: Scope) -> Value:
        def branches() -> Iterator[tuple[Condition, tuple[str, Sequence[nodes.Node]]]]:
            for branch in (node, *node.elif_):
                label = self._at(branch, scope).label
                test = Evaluator(self._compilation, scope).condition(branch.test)
                yield test, (label, branch.body)
            yield True, (f"{self._at(node, scope).label}, else", node.else_)

        texts, scopes = [], []
        for when, (label, body) in self._compilation.reach.branches(branches()):
            scopes.append(scope.branch())
            texts.append(Case(when, self._block(body, scopes[-1]), label))
        scope.merge(scopes, texts, Evaluator(self._at(node, scope), scope).declared)
        return choice_of(texts)

    def _for(self, node: nodes.For, scope: Scope) -> Value:
        over = Evaluator(self._compilation, scope).value(node.iter)
        if node.test:
            hint = "put an `if` inside the loop, or select the items in your code"
            self._at(node.test, scope).unsupported("`for … if` is not supported", hint)
        compilation = self._at(node, scope)
        if node.recursive:
            return compilation.unsupported(
                "`recursive` is not supported", "flatten it in your code"
            )
        # Only then does Jinja define `loop`, even for the templates that the body includes.
        reads_loop = bool(find_undeclared(node.body, ["loop"]))

        def body(item: Value, info: LoopInfo) -> Value:
            inner = scope.block(node, for_branch="body")
            if reads_loop:
                inner.assign("loop", info)
            self._assign(node.target, item, inner)
            return self._block(node.body, inner)

        def otherwise() -> Value:
            return self._block(node.else_, scope.block(node, for_branch="else"))

        if isinstance(over, Failure):  # the body may hold other mistakes
            return text_of([over, body(over, LoopInfo(lambda name: over))])
        unpack = len(node.target.items) if isinstance(node.target, nodes.Tuple) else None
        targets = node.target.items if isinstance(node.target, nodes.Tuple) else [node.target]
        names = tuple(target.name if isinstance(target, nodes.Name) else "…" for target in targets)
        loop = loops.LoopWriter(compilation, unpack, names, body, otherwise)
        return compilation.for_each_case([over], lambda values: loop.text(values[0]))

    def _include(self, node: nodes.Include, scope: Scope) -> Value:
        name = Evaluator(self._compilation, scope).value(node.template)
        compilation = self._at(node.template, scope)
        if not node.with_context:
            return compilation.unsupported("`without context` is not supported", "leave it out")
        return compilation.for_each_case(
            [name], lambda names: self._include_named(node, names[0], scope), expand=True
        )

    def _include_named(self, node: nodes.Include, name: Value, scope: Scope) -> Value:
        compilation = self._compilation
        if not isinstance(name, Known):
            message = "the name of an included file must be known at build time"
            hint = "choose the file with `if`, or declare the value as an axis under `context`"
            return compilation.unsupported(message, hint)
        if isinstance(name.value, Undefined):
            return Failure(name.value._undefined_name or "the name")
        names = name.value if isinstance(name.value, list | tuple) else [name.value]
        for written in [each for each in names if isinstance(each, str)]:
            try:
                found = self._finder.find(written, compilation.place)
            except Refusal as refusal:
                (error,) = refusal.diagnostics
                return compilation.report(error.code, error.message, error.hint)
            if found:
                return self._fragment(found, scope)
        if node.ignore_missing:
            return EMPTY
        missing = self._finder.not_found(", ".join(map(str, names)), compilation.place)
        self.has_broken_include = True
        if missing is None:
            return Failure()
        message = missing.message + compilation.reach.describe()
        return compilation.report(missing.code, message, missing.hint)

    def _used(self, fragment: IncludedFragment) -> Value:
        self.used.add(fragment.id)
        return Used(fragment.id, self._compilation.place)

    def _fragment(self, fragment: IncludedFragment, scope: Scope) -> Value:
        compilation = self._compilation
        self.included.add(fragment.id)
        if fragment.is_broken:
            self.has_broken_include = True
            return Failure()
        if not fragment.bodies:
            return self._used(fragment)
        place = compilation.place

        def body(included: IncludedBody) -> Value:
            template, compilation.place = included.template, place
            if template is None:
                return self._used(fragment)
            if template.file in self._open:
                files = [*self._open[self._open.index(template.file) :], template.file]
                message = f"this includes itself: {' -> '.join(files)}"
                return compilation.report("include-cycle", message, "remove one of the includes")
            self._open.append(template.file)
            compilation.includers.append(place)
            text = self._block(template.root.body, Scope.of(template, scope.exported))
            compilation.includers.pop()
            self._open.pop()
            return Included(included.header, text)

        *earlier, last = fragment.bodies
        cases = [
            Case(all_of(has(axis, values) for axis, values in each.when.items()), body(each))
            for each in earlier
        ]
        return choice_of([*cases, Case(True, body(last))])
