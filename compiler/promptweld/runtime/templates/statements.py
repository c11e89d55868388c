"""Turns a plan's nodes into Python statements."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from promptweld.runtime.source import Code, Program, block, code, joined
from promptweld.runtime.templates.blocks import Block, WholeText
from promptweld.runtime.templates.expressions import Expressions, Place
from promptweld.runtime.templates.scope import Scope

if TYPE_CHECKING:
    from promptweld.format.plan import Body, Branch, Loop, Node, Use, When

# Past either limit, a function is split off.
_DEEPEST = 12  # Python allows 20 nested loops and 100 indents
_MOST_LINES = 500  # its compiler takes about 10 KB for each line of the function that it is on
_NODES_AT_ONCE = 100


class Mark:
    def __init__(self, what: Body | Use | str, inside: str | None) -> None:
        self.what = what  # a string is the label of a branch
        self.inside = inside  # the fragment whose body holds it


class _Position:
    def __init__(self, scope: Scope, fragment: str | None, depth: int) -> None:
        self.scope = scope
        self.fragment = fragment  # whose body holds the nodes
        self.depth = depth  # of indents, within the current function

    def indented(self, scope: Scope) -> _Position:
        return _Position(scope, self.fragment, self.depth + 1)


class Statements:
    def __init__(
        self, program: Program, expressions: Expressions, mask: Callable[[str, Iterable[str]], int]
    ) -> None:
        self.marked: list[Mark] = []  # by the number of its bit
        self._program = program
        self._expressions = expressions
        self._mask = mask

    def write(self, nodes: Sequence[Node]) -> list[Code]:
        """The lines of the whole function."""
        written = WholeText(self._program)
        self._add(nodes, _Position(Scope(), None, 0), written)
        return written.finish()

    def _mark(self, what: Body | Use | str, at: _Position) -> int:
        self.marked.append(Mark(what, at.fragment))
        return 1 << len(self.marked) - 1

    def _block(self, nodes: Sequence[Node], at: _Position, marks: int = 0) -> list[Code]:
        written = Block(self._program)
        written.marks = marks
        self._add(nodes, at, written)
        return written.finish()

    def _add(self, nodes: Sequence[Node], at: _Position, written: Block) -> None:
        for start in range(0, len(nodes), _NODES_AT_ONCE):
            some = nodes[start : start + _NODES_AT_ONCE]
            if at.depth >= _DEEPEST or written.line_count >= _MOST_LINES:
                written.add_lines([self._split_off(some, at)])
            else:
                self._add_in_line(some, at, written)

    def _split_off(self, nodes: Sequence[Node], at: _Position) -> Code:
        lines = self._block(nodes, _Position(at.scope.branch(), at.fragment, 0))
        names = [code("out, use, surplus, marks"), *at.scope.locals()]
        function = self._program.define(names, [*lines, code("return surplus, marks")])
        return code("surplus, marks = {}({})", function, joined(", ", names))

    def _add_in_line(self, nodes: Sequence[Node], at: _Position, written: Block) -> None:
        for node in nodes:
            if isinstance(node, str) or node["op"] == "text":
                written.add_text(node)
            elif node["op"] == "body":
                written.marks |= self._mark(node, at)
                self._add_body(node, at, written)
            elif node["op"] == "use":
                written.marks |= self._mark(node, at)
                piece = code("(t := use({}))[0]", self._program.constant(node["id"]))
                written.add_piece(piece)
                written.add_lines([code("surplus += t[1] - len(t[0])")])
            elif node["op"] == "variable":
                written.add_piece(self._expressions.placeholder(node["name"]))
            elif node["op"] == "print":
                piece = self._expressions.printed(node["value"], at.scope)
                written.add_piece(piece, at.scope.take_fetches())
            elif node["op"] == "if":
                written.add_lines(self._choice(node["branches"], at))
            elif node["op"] == "for":
                written.add_lines(self._loop(node, at))
            else:
                raise AssertionError(f"a template holds no {node['op']}")

    def _add_body(self, body: Body, at: _Position, written: Block) -> None:
        outer = self._expressions.included
        self._expressions.included = body["id"] if at.fragment else None
        self._add(body["nodes"], _Position(at.scope, body["id"], at.depth), written)
        self._expressions.included = outer

    def _choice(self, branches: Sequence[Branch], at: _Position) -> list[Code]:
        if not branches:
            return []
        test = self._condition(branches[0]["when"], at.scope)
        lines = at.scope.take_fetches()
        if len(branches) == 1 or branches[1]["when"] is True:
            lines += block(code("if {}:", test), self._branch(branches[0], at))
            if branches[1:]:
                lines += block(code("else:"), self._branch(branches[1], at))
            return lines
        # Python compiles `elif` by recursion, which a long chain would overflow.
        at = at.indented(at.scope.branch())
        chain: list[Code] = []
        for number, branch in enumerate(branches):
            if number:
                test = self._condition(branch["when"], at.scope)
                chain += at.scope.take_fetches()
            chain += block(code("if {}:", test), [*self._branch(branch, at), code("break")])
        return lines + block(code("while True:"), [*chain, code("break")])

    def _branch(self, branch: Branch, at: _Position) -> list[Code]:
        marks = 0
        if "label" in branch and not at.scope.loops:
            marks = self._mark(branch["label"], at)
        inner = at.indented(at.scope.branch())
        return self._block(branch["nodes"], inner, marks)

    def _loop(self, loop: Loop, at: _Position) -> list[Code]:
        def each(scope: Scope) -> list[Code]:
            return self._block(loop["nodes"], at.indented(scope))

        otherwise = []
        if nodes := loop["otherwise"]:
            label = f"{loop['label']}, else"
            otherwise = self._branch({"when": True, "nodes": nodes, "label": label}, at)
        place = Place(at.scope, is_written=True)
        lines = self._expressions.loop(loop["over"], place, each, otherwise)
        return at.scope.take_fetches() + lines

    def _condition(self, when: When, scope: Scope, depth: int = 0) -> Code:
        if isinstance(when, bool):
            return code("True") if when else code("False")
        if isinstance(when, dict):
            ((axis, values),) = when.items()
            return code("bits & {}", self._program.constant(self._mask(axis, values)))
        if when[0] == "test":
            return self._expressions.test(when[1], scope)
        if depth >= _DEEPEST:
            return self._expressions.call([code("return {}", self._condition(when, scope))], scope)
        operands = [self._condition(operand, scope, depth + 1) for operand in when[1:]]
        return {
            "not": code("(not {})", operands[0]),
            "all": code("({})", joined(" and ", operands)),
            "any": code("({})", joined(" or ", operands)),
        }[when[0]]
