"""Turns a plan's nodes, conditions and expressions into the interpreter's instructions.

js/program.d.ts has their types. Whatever does not depend on a caller's values is decided here:
which values become text and how strictly, the paths that errors name, and what receipts list.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from promptweld.format import GIVEN
from promptweld.format.expressions import operands, string_test
from promptweld.format.walk import descendants, expressions_of
from promptweld.runtime.templates.errors import sources_of, spell
from promptweld.runtime.templates.expressions import AXIS_TYPES, GIVE_TEXT
from promptweld.runtime.templates.pieces import without_blank_lines
from promptweld.text.values import byte_length

if TYPE_CHECKING:
    from promptweld.format import expressions as ops
    from promptweld.format.expressions import Expression
    from promptweld.format.plan import Body, Branch, Loop, Node, Plan, When

Instruction: TypeAlias = "dict[str, Any] | str | float | None"
Path: TypeAlias = list[str | dict[str, Any]]
Loops: TypeAlias = "tuple[ops.Items, ...]"  # those around a place, the outermost first

_SINGLETONS = {"none": None, "true": True, "false": False}


def instruction(op: str, **fields: object) -> dict[str, Any]:
    return {"op": op, **present(**fields)}


def present(**fields: object) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def _over_entries(over: ops.Items) -> bool:
    """Whether the loop can take a mapping's keys and values as they are, without making pairs."""
    op = over["value"]["op"]
    return op == "values" or (op, over["unpack"]) == ("items", 2)


def _distance(depth: int, loops: Loops) -> int:
    return next(up for up, loop in enumerate(reversed(loops)) if loop["depth"] == depth)


def _paths(expression: Expression, loops: Loops, left: int = 0) -> list[Path]:
    """Where a value came from. `left` more loops are running, inside those that it can read."""
    if expression["op"] == "variable" or expression["op"] == "list_text":
        return [[expression["name"]]]
    if expression["op"] == "undefined":
        return [[expression["name"]]] if expression["name"] else []
    if expression["op"] != "item":
        steps: Path = [spell([expression["key"]])] if expression["op"] == "field" else []
        return [p + steps for source in sources_of(expression) for p in _paths(source, loops, left)]
    distance = _distance(expression["depth"], loops)
    up, outer, loop = left + distance, loops[: -distance - 1], loops[-distance - 1]
    over, part = loop["value"], expression["part"]
    steps = [] if part is None else [spell([part])]
    if over["op"] == "sequence":
        return [
            [*path, {"up": up, "step": position}, *steps]
            for position, value in enumerate(over["values"])
            for path in _paths(value, outer, up + 1)
        ]
    if _over_entries(loop) and (over["op"] == "values" or part == 1):
        steps = [{"up": up, "step": "key"}, *(steps if over["op"] == "values" else [])]
    else:
        steps = [{"up": up, "step": "index"}, *steps]
    return [path + steps for path in _paths(over, outer, up + 1)]


class Expressions:
    """Within `loops`. A value that `is_written` must have a text; a tested one always has."""

    def __init__(
        self, plan: Plan, loops: Loops = (), is_written: bool = True, included: str | None = None
    ) -> None:
        self.plan, self.loops, self.is_written = plan, loops, is_written
        self.included = included  # the template that holds them, if another includes that one

    def of_included(self, id: str) -> Expressions:
        return Expressions(self.plan, self.loops, self.is_written, id)

    def tested(self) -> Expressions:
        return Expressions(self.plan, self.loops, False, self.included)

    def within(self, over: ops.Items) -> Expressions:
        return Expressions(self.plan, (*self.loops, over), self.is_written, self.included)

    def text(self, expression: Expression) -> Instruction:
        """Each alternative is made text by itself, so that an error names the one taken."""
        if expression["op"] == "constant" and expression["value"] is not None:
            return str(expression["value"])
        if expression["op"] == "cases":
            return self._cases(expression, self.text)
        text = self.value(expression)
        if expression["op"] in GIVE_TEXT:
            return text
        if not self.is_written:
            return instruction("tested", value=text)
        if expression["op"] not in ("join", "tojson"):
            text = instruction("written", value=text, site=self._site(expression))
        names = self._variables_behind(expression) if expression["op"] != "length" else []
        return {**text, "paidBy": names[0]} if names and isinstance(text, dict) else text

    def loop(self, over: ops.Items, body: Instruction, otherwise: Instruction) -> Instruction:
        source: Any = over["value"]
        entries = _over_entries(over)
        unpack = None if entries and source["op"] == "items" else over["unpack"]
        item: ops.Item = {"op": "item", "depth": over["depth"], "part": None}
        return instruction(
            "for",
            site=self._site(source),
            entries=entries or None,
            unpack=unpack,
            itemSite=unpack and self.within(over)._site(item),
            most=over["most"],
            body=body,
            otherwise=otherwise,
        ) | {"value": self.value(source["value"] if entries else source)}

    def value(self, expression: Expression) -> Instruction:
        fields: Any = expression
        match expression["op"]:
            case "constant":
                return fields["value"]  # type: ignore[no-any-return]
            case "undefined":
                return instruction("nothing" if fields["name"] is None else "undefined")
            case "variable" | "list_text":
                return dict(fields)
            case "axis":
                items = [AXIS_TYPES[fields["type"]](value) for value in fields["values"]]
                return instruction("axis", axis=fields["name"], names=fields["values"], items=items)
            case "item":
                return self._item(fields)
            case "loop":
                up = _distance(fields["depth"], self.loops)
                return instruction("loop", up=up, name=fields["name"])
            case "cases":
                return self._cases(fields, self.value)
            case "sequence" | "mapping" | "and" | "or":
                return {**fields, "values": [self.value(value) for value in fields["values"]]}
            case "concat":
                return instruction("write", parts=_merged(map(self.text, fields["values"])))
            case "==" if test := string_test(expression):
                return {"op": "same", "value": self.value(test.value), "as": test.string}
            case "is" if fields["test"] in _SINGLETONS:
                value = self.value(fields["value"])
                return {"op": "same", "value": value, "as": _SINGLETONS[fields["test"]]}
            case "is" if fields["test"] == "defined":
                return {"op": "defined", "value": self.value(fields["value"])}
            case "==" | "<" | "<=" | "in":
                sides = operands(expression)
                sites = [] if fields["op"] == "==" else [self._site(side) for side in sides]
                values = [self.value(side) for side in sides]
                return instruction("compare", test=fields["op"], values=values, sites=sites)
            case "repeat":
                body = self.within(fields["over"]).text(fields["value"])
                return self.loop(fields["over"], body, self.text(fields["otherwise"]))
            case "upper" | "lower" | "escape" | "trim" | "indent":
                return present(**fields) | {"value": self.text(fields["value"])}
            case "not" | "is":
                return {**fields, "value": self.value(fields["value"])}
        return self._checking_its_operand(fields)

    def _checking_its_operand(self, expression: Any) -> Instruction:
        op, source = expression["op"], expression["value"]
        value, site = self.value(source), self._site(source)
        if self.is_written and op in ("length", "list", "join"):
            value = {"op": "needed", "value": value, "site": site}
        fields = present(**expression) | {"value": value, "site": site}
        if op == "join":
            fields["keys"], fields["isWritten"] = fields.pop("attribute"), self.is_written
            fields["separator"] = self.text(expression["separator"])
        elif op == "field":
            declared = [self.plan["variables"][name] for name in self._variables_behind(source)]
            limits: list[Any] = [declaration.get("max_items") for declaration in declared]
            if limits and None not in limits:
                fields["most"] = max(limits)
        return fields

    def _item(self, item: ops.Item) -> Instruction:
        up = _distance(item["depth"], self.loops)
        over = self.loops[-up - 1]
        if _over_entries(over) and over["value"]["op"] == "items":
            return (
                instruction("item", up=up)
                if item["part"]
                else instruction("loop", up=up, name="key")
            )
        return instruction("item", up=up, part=item["part"])

    def _cases(self, cases: ops.Cases, write: Callable[[Expression], Instruction]) -> Instruction:
        tests = [self.tested().value(case["test"]) for case in cases["cases"]]
        values = [*(case["value"] for case in cases["cases"]), cases["otherwise"]]
        return instruction("cases", tests=tests, values=[write(value) for value in values])

    def _site(self, expression: Expression) -> list[Path]:
        ending: Path = [{"included": self.included}] if self.included else []
        return [path + ending for path in _paths(expression, self.loops)]

    def _variables_behind(self, expression: Expression) -> list[str]:
        names = [str(path[0]) for path in self._site(expression)]
        return [name for name in names if name in self.plan["variables"]]


class _Place(NamedTuple):
    expressions: Expressions
    inside: str | None = None  # the fragment whose body holds it
    in_join: bool = False


class FragmentWriter:
    """Writes one fragment. `key_of` gives the key of another, and adds it to the program."""

    def __init__(self, plan: Plan, key_of: Callable[[str], str]) -> None:
        self.outline: list[dict[str, Any]] = []
        self._plan = plan
        self._key_of = key_of

    def write(self, nodes: Sequence[Node]) -> Instruction:
        return self._block(nodes, _Place(Expressions(self._plan)), is_certain=True)

    def condition(self, when: When, expressions: Expressions | None = None) -> Instruction:
        if isinstance(when, bool):
            return when
        if isinstance(when, dict):
            ((axis, names),) = when.items()
            if axis == GIVEN:
                return _chain("or", [instruction("given", name=name) for name in names])
            return instruction("has", axis=axis, names=names) if names else False
        if when[0] == "test":
            return (expressions or Expressions(self._plan)).tested().value(when[1])
        if when[0] == "shows":
            fragment = self._plan["fragments"][when[1]]
            if "template" not in fragment:
                return self.condition(fragment.get("visible", True))
            return instruction("shows", value=instruction("use", fragment=self._key_of(when[1])))
        inner = [self.condition(operand, expressions) for operand in when[1:]]
        chain = _chain("and" if when[0] == "all" else "or", inner)
        return {"op": "not", "value": chain} if when[0] == "not" else chain

    def _block(
        self, nodes: Sequence[Node], at: _Place, label: str | None = None, is_certain: bool = False
    ) -> Instruction:
        """Nodes that are written together or not at all, so that one mark stands for them all."""
        start = len(self.outline)
        if label is not None and not at.expressions.loops:
            self.outline.append({"wording": f"branch {at.inside} {label}\n"})
        parts: list[Instruction] = []
        unit_slack = byte_slack = 0
        for part in self._parts(nodes, at):
            if isinstance(part, dict) and part["op"] == "text":
                unit_slack += 3 * (len(part["text"].encode("utf-16-le")) // 2) - part["tokens"]
                byte_slack += byte_length(part["text"]) - part["tokens"]
                part = part["text"]
            parts.append(part)
        parts = _merged(parts)
        own = [n for n in range(start, len(self.outline)) if "guard" not in self.outline[n]]
        mark = own[0] if own and not is_certain else None
        for number in own if mark is not None else ():
            self.outline[number]["guard"] = mark
        if mark is None and not unit_slack and len(parts) < 2:
            return parts[0] if parts else ""
        slack = [unit_slack, byte_slack] if unit_slack else None
        return instruction("write", mark=mark, slack=slack, parts=parts)

    def _parts(self, nodes: Sequence[Node], at: _Place) -> Iterator[Instruction]:
        is_flushed = False
        for node in nodes:
            is_text = isinstance(node, str) or node["op"] in ("text", "variable", "use")
            if at.in_join and is_text and not is_flushed:
                yield instruction("flush")
            is_flushed = is_text
            if isinstance(node, str):
                yield node
            elif node["op"] == "text" or node["op"] == "gap":
                yield dict(node)
            elif node["op"] == "variable":
                yield instruction("placeholder", name=node["name"], paidBy=node["name"])
            elif node["op"] == "body":
                self.outline.append(_body_entry(node) | present(inside=at.inside))
                expressions = (
                    at.expressions.of_included(node["id"]) if at.inside else at.expressions
                )
                within = at._replace(expressions=expressions, inside=node["id"])
                yield from self._parts(node["nodes"], within)
            elif node["op"] == "use":
                self.outline.append(present(use=self._key_of(node["id"]), inside=at.inside))
                yield instruction("use", fragment=self._key_of(node["id"]))
            elif node["op"] == "join":
                inner = self._block(node["nodes"], at._replace(in_join=True), is_certain=True)
                yield instruction("spaced", value=inner)
            elif node["op"] == "print":
                yield from self._checks([node["value"]], at, is_print=True)
                yield at.expressions.text(node["value"])
            elif node["op"] == "if":
                yield self._choice(node["branches"], at)
            else:
                yield from self._loop(node, at)

    def _choice(self, branches: Sequence[Branch], at: _Place) -> Instruction:
        tests, values = [], []
        for branch in branches:
            values.append(self._block(branch["nodes"], at, branch.get("label")))
            if branch["when"] is True:
                break
            checks = self._checks(expressions_of({"op": "if", "branches": [branch]}), at)
            tests.append(_chain("or", [*checks, self.condition(branch["when"], at.expressions)]))
        else:
            values.append("")
        return instruction("cases", tests=tests, values=values)

    def _loop(self, loop: Loop, at: _Place) -> Iterator[Instruction]:
        inner = [node for node in descendants(loop["nodes"]) if not isinstance(node, str)]
        read = [loop["over"]["value"], *(e for node in inner for e in expressions_of(node))]
        yield from self._checks(read, at)
        within = at._replace(expressions=at.expressions.within(loop["over"]))
        body = self._block(loop["nodes"], within)
        label = f"{loop['label']}, else" if loop["otherwise"] else None
        yield at.expressions.loop(loop["over"], body, self._block(loop["otherwise"], at, label))

    def _checks(
        self, expressions: Iterable[Expression], at: _Place, is_print: bool = False
    ) -> list[Instruction]:
        """As in Python, a statement's lists are checked before it runs, even if it skips one."""
        if at.expressions.loops:
            return []
        variables = self._plan["variables"]
        names = dict.fromkeys(n for e in expressions for n in _fetched(e, variables, is_print))
        return [
            instruction("check", name=name)
            for name in names
            if variables[name]["list"] or variables[name].get("max_items") is not None
        ]


def _fetched(expression: Expression, variables: Mapping[str, Any], is_text: bool) -> Iterator[str]:
    """The variables that it reads, except those that are only written as they are."""
    if expression["op"] == "variable" or expression["op"] == "list_text":
        if not is_text or variables[expression["name"]]["list"]:
            yield expression["name"]
        return
    fields: Any = expression
    texts: list[Expression] = []
    if expression["op"] in ("concat", "upper", "lower", "trim", "indent"):
        texts = operands(expression)
    elif expression["op"] == "cases":
        texts = [*(case["value"] for case in fields["cases"]), fields["otherwise"]]
    for operand in operands(expression):
        yield from _fetched(operand, variables, is_text and any(operand is text for text in texts))


def _merged(parts: Iterable[Instruction]) -> list[Instruction]:
    """With no two strings side by side."""
    merged: list[Instruction] = []
    for is_text, group in groupby(parts, key=lambda part: isinstance(part, str)):
        run = list(group)
        merged += ["".join(map(str, run))] if is_text else run
    return merged


def template(id: str, text: Instruction) -> Instruction:
    """It loses its leading blank lines and trailing white space, here where that is fixed text."""
    written = text if isinstance(text, dict) and text["op"] == "write" else {"parts": [text]}
    parts = written["parts"] or [""]
    if isinstance(parts[-1], str):
        parts[-1] = parts[-1].rstrip()
    if isinstance(parts[0], str) and parts[0].strip():
        parts[0] = without_blank_lines(parts[0])
    is_trimmed = all(isinstance(end, str) and end.strip() for end in (parts[0], parts[-1]))
    value = {"op": "write", **written, "parts": parts}
    return instruction("template", id=id, isTrimmed=is_trimmed or None, value=value)


def _chain(op: str, values: list[Instruction]) -> Instruction:
    return instruction(op, values=values) if len(values) > 1 else values[0] if values else False


def _body_entry(body: Body) -> dict[str, Any]:
    fields: Any = body
    listed = {key: fields[key] for key in ("id", "version", "locale", "variant", "tokens")}
    wording = f"text {body['id']} {body['version']} {body['locale']} {body['variant'] or ''}\n"
    return {"body": listed, "wording": wording}
