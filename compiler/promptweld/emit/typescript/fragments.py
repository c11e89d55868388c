"""Writes a fragment as a function, with an outline of what its receipts may list."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from promptweld.emit.typescript.expressions import Expressions, given_value
from promptweld.emit.typescript.parts import Block, Branch, Choice, Part, Repetition, Value, merged
from promptweld.emit.typescript.scope import Function, Names, Scope
from promptweld.emit.typescript.source import Code, braced, code, indented, joined, present
from promptweld.emit.typescript.statements import returning
from promptweld.format import GIVEN
from promptweld.text.values import byte_length

if TYPE_CHECKING:
    from promptweld.format.plan import Body, Kind, Loop, Node, Plan, Text, When
    from promptweld.format.plan import Branch as PlanBranch


class _Slack(NamedTuple):
    """By how much the two bounds in js/linked.d.ts exceed the tokens of counted texts."""

    of_units: int
    of_bytes: int


class _Place(NamedTuple):
    scope: Scope
    inside: str | None = None  # the fragment whose body holds it
    gaps: tuple[Code, ...] = ()  # for each join around it, the gap that waits for the next text


class FragmentWriter:
    """Writes one fragment. `key_of` adds another to the module, and gives its key."""

    def __init__(self, plan: Plan, names: Names, key_of: Callable[[str], str]) -> None:
        self.reads_others = False
        self._outline: list[dict[str, Any]] = []
        self._plan, self._names, self._key_of = plan, names, key_of
        self._function = Function()
        self._expressions = Expressions(self._function, names)

    def write(self, id: str, kind: Kind) -> Code:
        """As js/program.d.ts has it."""
        fragment = self._plan["fragments"][id]
        is_template = kind == "body" and "template" in fragment
        nodes = fragment["nodes" if kind == "body" else "index_line"]
        slack, parts = _counted(self._parts(nodes, _Place(Scope({}, []))))
        visible = fragment.get("visible", True) if kind == "body" and not is_template else True
        if not is_template and visible is True and len(parts) == 1 and isinstance(parts[0], str):
            return code("fixedFragment({}, {}, {}, {})", f"\n\n{parts[0]}", *slack, self._outline)
        lines = _crediting(slack) + returning(parts, self._function, is_template)
        members = [
            code("write(state) {},", self._body(lines, id)),
            code("outline: {},", self._outline),
        ]
        if visible is not True:
            members.append(code("visible: {},", self.test(visible)))
        return braced(members)

    def test(self, when: When) -> Code:
        """A flag's number where that is all, which saves a call for each section."""
        if isinstance(when, dict) and GIVEN not in when:
            ((axis, names),) = when.items()
            if len(names) == 1:
                return code("{}", self._names.flags[axis, names[0]])
        return code("(state) => {}", self._condition(when))

    def _body(self, lines: list[Code], id: str) -> Code:
        if sites := self._function.sites:
            explained = code("throw explained(error, {}, [{}]);", id, indented(sites))
            lines = [code("try {} catch (error) {}", braced(lines), braced([explained]))]
        if names := self._function.locals:
            lines.insert(0, code("let {};", joined(", ", names.values())))
        return braced(lines)

    def _condition(self, when: When, scope: Scope | None = None) -> Code:
        """Only a template's conditions test values, and so need a scope."""
        if isinstance(when, bool):
            return code("{}", when)
        if isinstance(when, dict):
            ((axis, names),) = when.items()
            return _chain("any", [self._has(axis, name) for name in names])
        if when[0] == "test":
            assert scope is not None
            return self._expressions.test(when[1], scope.tested())
        if when[0] == "shows":
            self.reads_others = True
            fragment = self._plan["fragments"][when[1]]
            if "template" not in fragment:
                return self._condition(fragment.get("visible", True))
            return code("shows(state, {})", self._key_of(when[1]))
        chain = _chain(when[0], [self._condition(operand, scope) for operand in when[1:]])
        return code("!{}", chain) if when[0] == "not" else chain

    def _has(self, axis: str, name: str) -> Code:
        if axis == GIVEN:
            return code("isGiven(orDefault(state, {}, {}))", name, given_value(name))
        return code("state.flags[{}]", self._names.flags[axis, name])

    def _block(self, nodes: Sequence[Node], at: _Place, label: str | None = None) -> Block:
        """Nodes that are written together or not at all, so that one mark stands for them all."""
        start = len(self._outline)
        if label is not None and not at.scope.loops:
            self._outline.append({"wording": f"branch {at.inside} {label}\n"})
        slack, parts = _counted(self._parts(nodes, at._replace(scope=at.scope.branch())))
        own = [n for n in range(start, len(self._outline)) if "guard" not in self._outline[n]]
        for number in own:
            self._outline[number]["guard"] = own[0]
        marks = [code("mark(state, this, {});", own[0])] if own else []
        return Block(marks + _crediting(slack), parts)

    def _parts(self, nodes: Sequence[Node], at: _Place) -> Iterator[Part | Text]:
        is_flushed = False
        for node in nodes:
            is_text = isinstance(node, str) or node["op"] in ("text", "variable", "use")
            if is_text and not is_flushed:
                yield from (code('text += {0} ?? "";\n{0} = "";', gap) for gap in at.gaps)
            is_flushed = is_text
            if isinstance(node, str) or node["op"] == "text":
                yield node
            elif node["op"] == "variable":
                name = node["name"]
                yield Value(code("placeholder(state, {}, {})", name, given_value(name)))
            elif node["op"] == "print":
                text = self._expressions.text(node["value"], at.scope)
                yield Value(text, at.scope.take_fetches())
            elif node["op"] == "body":
                self._outline.append(_body_entry(node) | present(inside=at.inside))
                scope = at.scope._replace(included=node["id"] if at.inside else None)
                yield from self._parts(node["nodes"], at._replace(scope=scope, inside=node["id"]))
            elif node["op"] == "use":
                self.reads_others = True
                self._outline.append(present(use=self._key_of(node["id"]), inside=at.inside))
                yield Value(code("use(state, {})", self._key_of(node["id"])))
                yield code("")  # so that it is written before the next variable is fetched
            elif node["op"] == "join":
                gap = self._function.new_name("gap{}")  # undefined until the join's first text
                yield code("let {};", gap)
                yield from self._parts(node["nodes"], at._replace(gaps=(*at.gaps, gap)))
            elif node["op"] == "gap":
                yield code("if ({0} !== undefined) {0} += {1};", at.gaps[-1], node["text"])
            elif node["op"] == "if":
                yield self._choice(node["branches"], at)
            else:
                yield from self._loop(node, at)

    def _choice(self, branches: Sequence[PlanBranch], at: _Place) -> Choice:
        written: list[Branch] = []
        for branch in branches:
            test = None if branch["when"] is True else self._condition(branch["when"], at.scope)
            fetches = at.scope.take_fetches()
            if not written:
                at = at._replace(scope=at.scope.branch())  # the later tests may not be reached
            written.append(
                Branch(fetches, test, self._block(branch["nodes"], at, branch.get("label")))
            )
            if test is None:
                break
        else:
            written.append(Branch([], None, Block([], [])))
        return Choice(written)

    def _loop(self, loop: Loop, at: _Place) -> Iterator[Part]:
        start = self._expressions.loop(loop["over"], at.scope)
        lines, parts = self._block(loop["nodes"], at._replace(scope=start.scope))
        yield from at.scope.take_fetches() + start.lines
        own = start.scope.loops[-1]
        yield Repetition(start.header, own.at, own.items, Block([start.first_line, *lines], parts))
        if loop["otherwise"]:
            otherwise = self._block(loop["otherwise"], at, f"{loop['label']}, else")
            yield Choice.only_if(code("!{}.length", own.items), otherwise)


def _counted(found: Iterable[Part | Text]) -> tuple[_Slack, list[Part]]:
    parts: list[Part] = []
    unit_slack = byte_slack = 0
    for part in found:
        if isinstance(part, dict):
            unit_slack += 3 * (len(part["text"].encode("utf-16-le")) // 2) - part["tokens"]
            byte_slack += byte_length(part["text"]) - part["tokens"]
        parts.append(part["text"] if isinstance(part, dict) else part)
    return _Slack(unit_slack, byte_slack), merged(parts)


def _crediting(slack: _Slack) -> list[Code]:
    return [code("credit(state, {}, {});", *slack)] if slack.of_units else []


def _chain(operator: str, tests: list[Code]) -> Code:
    if len(tests) < 2:
        return tests[0] if tests else code("false")
    return code("({})", joined(" && " if operator == "all" else " || ", tests))


def _body_entry(body: Body) -> dict[str, Any]:
    fields: Any = body
    listed = {key: fields[key] for key in ("id", "version", "locale", "variant", "tokens")}
    wording = f"text {body['id']} {body['version']} {body['locale']} {body['variant'] or ''}\n"
    return {"body": listed, "wording": wording}
