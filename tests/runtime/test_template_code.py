"""Plans of any size and content become code that Python accepts, and that holds none of them."""

import ast
import re
from pathlib import Path

import pytest

from promptweld import VariableError
from promptweld.runtime import source
from promptweld.runtime.templates import Template
from promptweld.runtime.templates.pieces import Fixed, counted_nodes

HOSTILE = "\"'''\n{0}{}\\'); raise SystemExit('hostile') #"
DECLARATION = {"reserve": None, "stable": False, "default": None, "list": None, "item_chars": None}


class Bits:
    def mask(self, axis, values):
        return sum(2 << int(value) for value in values)


def template(nodes, names=("x",)):
    declarations = {"variables": dict.fromkeys(names, DECLARATION)}
    return Template("t", {"t": {"nodes": nodes}}, declarations, Bits())


def text_of(nodes, bits=1, **variables):
    return template(nodes).render(bits, variables, None)[0]


def read(name="x"):
    return {"op": "variable", "name": name}


def constant(value):
    return {"op": "constant", "value": value}


def item(depth):
    return {"op": "item", "depth": depth, "part": None}


def equals(value):
    return {"op": "==", "left": read(), "right": constant(value)}


def write(value):
    return {"op": "print", "value": value}


def choice(*branches):
    return {"op": "if", "branches": list(branches)}


def loop(value, nodes, depth=0):
    over = {"value": value, "depth": depth, "unpack": None, "most": None}
    return {"op": "for", "over": over, "nodes": nodes, "otherwise": []}


def test_source_is_made_only_from_literals_of_the_package():
    checked = 0
    for path in Path(source.__file__).parent.rglob("*.py"):
        calls = [n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.Call)]
        for call in calls if path.name != "source.py" else []:
            name = ast.unparse(call.func).rpartition(".")[2]
            assert name not in ("Code", "exec", "eval"), path
            if name in ("code", "joined", "name"):
                assert isinstance(call.args[0], ast.Constant), (path, call.lineno)
                checked += 1
    assert checked > 50
    with pytest.raises(AttributeError):
        source.code("{}", "text")


def test_nothing_in_a_plan_reaches_the_source(generated_sources):
    field = {"op": "field", "value": read(HOSTILE), "key": HOSTILE}
    nodes = [
        HOSTILE,
        choice({"when": ["test", field], "label": HOSTILE, "nodes": [write(field)]}),
        write({"op": "trim", "value": constant(f"<{HOSTILE}>"), "characters": HOSTILE}),
        loop({"op": "mapping", "keys": [HOSTILE], "values": [constant(1)]}, [write(item(0))]),
        {"op": "use", "id": HOSTILE},
    ]
    render = template(nodes, [HOSTILE]).render
    text, *_ = render(1, {HOSTILE: {HOSTILE: "!"}}, lambda id: (id, 99))
    assert text == f"{HOSTILE}!<{HOSTILE}>{HOSTILE}{HOSTILE}"
    assert "hostile" not in generated_sources[0]
    assert set(re.findall("['\"].*?['\"]", generated_sources[0])) == {"''"}


def test_a_chain_of_thousands_of_branches():
    branches = [{"when": ["test", equals(n)], "nodes": [str(n)]} for n in range(3000)]
    cases = [{"test": equals(n), "value": constant(-n)} for n in range(3000)]
    nodes = [choice(*branches), write({"op": "cases", "cases": cases, "otherwise": constant("?")})]
    render = template(nodes).render
    assert [render(1, {"x": x}, None)[0] for x in (1, 2999, 3000)] == ["1-1", "2999-2999", "?"]


def test_deeply_nested_loops_and_branches_keep_their_items_and_paths():
    position = {"op": "loop", "depth": 0, "name": "index"}
    nodes = [write(position), write(item(39))]
    for depth in reversed(range(40)):
        inner = choice({"when": {"a": ["0"]}, "nodes": nodes})
        nodes = [loop(item(depth - 1) if depth else read(), [inner], depth)]

    def nested(value):
        for _ in range(39):
            value = [value]
        return value

    assert text_of(nodes, 3, x=[nested("a"), nested("b")]) == "1a2b"
    with pytest.raises(VariableError, match=re.escape('"x[1]' + "[0]" * 39 + '"')):
        text_of(nodes, 3, x=[nested("a"), nested(None)])


def test_deeply_nested_expressions_and_conditions():
    value, when = read(), {"a": ["0"]}
    for _ in range(60):
        value = {"op": "upper", "value": {"op": "concat", "values": [value, constant("a")]}}
        when = ["not", ["not", ["all", when, ["any", ["test", read()]]]]]
    nodes = [choice({"when": when, "nodes": [write(value)]})]
    assert (text_of(nodes, 3, x="b"), text_of(nodes, 1, x="b")) == ("B" + "A" * 60, "")


def test_a_long_run_of_values_keeps_its_order():
    nodes = [node for n in range(100) for node in (f"{n}", write(read()))]
    assert text_of(nodes, x=",") == "".join(f"{n}," for n in range(100))


def test_thousands_of_blocks_in_a_loop_keep_their_order_and_position():
    index = write({"op": "loop", "depth": 0, "name": "index"})
    blocks = [choice({"when": ["test", item(0)], "nodes": [f"{n} "]}) for n in range(2000)]
    text = "".join(f"{n} " for n in range(2000))
    assert text_of([loop(read(), [*blocks, index])], x=[1, 0, 1]) == f"{text}12{text}3"


def test_the_bound_takes_counts_where_there_are_any_and_else_bytes():
    counted = {"op": "text", "text": " many words", "tokens": 2}
    nodes = ["\né", counted, " ", write(read()), {"op": "use", "id": "u"}, " "]
    included = Fixed.of(["ü", counted, " x"]), 6
    text, bound, _, pieces = template(nodes).render(1, {"x": "鑫"}, lambda id: included)
    assert (text, bound) == ("é many words 鑫ü many words x", 2 + 2 + 1 + 3 + (2 + 2 + 2))
    assert counted_nodes(pieces) == ["é", counted, " 鑫ü", counted, " x"]


def test_marks_hold_fragments_anywhere_and_branches_outside_loops():
    use = {"op": "use", "id": "u"}
    in_loop = choice({"when": ["test", item(0)], "label": "inner", "nodes": [use]})
    branch = {"when": ["test", read()], "label": "outer", "nodes": [loop(read(), [in_loop])]}
    body = {"op": "body", "id": "b", "nodes": [choice(branch)]}
    compiled = template([body])

    def written(x):
        marks = compiled.written(compiled.render(1, {"x": x}, lambda id: ("", 0))[2])
        return [(mark.what, mark.inside) for mark in marks]

    assert compiled.uses == ["u"]
    assert written([]) == [(body, None)]
    assert written([0]) == [(body, None), ("outer", "b")]
    assert written([0, 1]) == written([1]) == [(body, None), ("outer", "b"), (use, "b")]


def test_the_texts_of_each_variable_can_be_listed():
    either = {"op": "or", "values": [read("y"), read("z")]}
    nodes = [loop(read(), ["-", write({"op": "upper", "value": item(0)})]), write(either)]
    printed = template(nodes, "xyz").printed(1, {"x": ["a", 2], "y": "", "z": "c"}, None)
    assert printed == {"x": ["a", "2"], "z": ["c"]}
