"""The emitted module as JavaScript callers use it."""

import json
import re

import pytest

from javascript import MODULES, assert_agree, emit, needs_node, run, type_errors
from promptweld import limits

pytestmark = needs_node

HOSTILE = '*/ `${process.exit(3)}` "\\u0041" </script><!-- \u2028 😀 __proto__'
START = """\
import assert from "node:assert/strict";
import * as module from "./prompts/index.js";
const counted = [];
const count = (text) => (counted.push(text), text.split(" ").length);
const prompts = module.load({ count });
"""


def build(project, template, variables=("x",), **settings):
    declared = variables if isinstance(variables, dict) else {name: {} for name in variables}
    project.settings(variables=declared, cache={"after": []}, **settings)
    project.fragment("main", template, file="main.j2")
    project.profile("p", system={"core": ["main"]})
    prompts = project.load()
    emit(prompts.release, project.root)
    return prompts


def node(project, script):
    return run("node", project.write("script.js", START + script))


def text_of(project, *values):
    """The text for each JavaScript value of `x`, or the error."""
    script = """
    const text = (x) => {
      try { return prompts.render("p", { variables: { x } }).system; }
      catch (error) { return String(error); }
    };
    """
    return json.loads(
        node(project, f"{script}console.log(JSON.stringify([{','.join(values)}].map(text)))")
    )


def test_names_and_text_stay_data(project):
    schema = {"type": "object", "properties": {"__proto__": {"description": HOSTILE}}}
    project.settings(
        context={"constructor": {"one_of": ["2", "1", "toString"]}, "valueOf": {"any_of": [10, 9]}},
        variables={"length": {"default": HOSTILE}, "toString": {}, "hasOwnProperty": {}},
        cache={"after": []},
    )
    body = (
        f"{{% raw %}}{HOSTILE}{{% endraw %}} "
        "{{ length }} {{ constructor }} {{ valueOf | join }}"
        '{{ toString | default("none") }} {{ hasOwnProperty["__proto__"] | default("unset") }}'
        '{{ hasOwnProperty.constructor | default("unset") }}'
    )
    project.fragment("constructor", body, file="constructor.j2")
    project.fragment('"2"', HOSTILE, file="2.md", tool={"name": "__proto__", "parameters": schema})
    for name in ("constructor", "2", "1"):
        project.profile(
            name, meta={"__proto__": {"a": HOSTILE}}, tools=["2"], system={"core": ["constructor"]}
        )
    prompts = project.load()
    module = emit(prompts.release, project.root)
    calls = [
        {"profile": profile, "context": context, "variables": variables, "request": {}}
        for profile in ("constructor", "2", "__proto__")
        for context in ({}, {"constructor": 2, "valueOf": [9, "10"]}, {"__proto__": "1"})
        for variables in (
            {"hasOwnProperty": {}},
            {"hasOwnProperty": {"__proto__": "a", "constructor": "b"}, "toString": "c"},
            {"__proto__": {}},
        )
    ]
    assert (
        HOSTILE in prompts.render("2", **{k: calls[3][k] for k in ("context", "variables")}).system
    )
    assert_agree(prompts, module, calls)
    assert not re.search("\u2028|</script|<!--", module.read_text("utf-8"))
    project.write(
        "use.ts",
        'import { load } from "./prompts/index.js";\n'
        'load({ count: () => 0 }).render("constructor", '
        "{ context: { constructor: 2 }, variables: { hasOwnProperty: {} } });",
    )
    assert type_errors(project.root, "use.ts") == ""


def test_it_imports_only_crypto_and_makes_no_code(project):
    build(project, "{{ x }}")
    source = (project.root / "prompts/index.js").read_text("utf-8")
    assert re.findall(r"^import .*|\bimport\(|\brequire\(", source, re.MULTILINE) == [
        'import { createHash } from "node:crypto";'
    ]
    script = project.write(
        "a.js", START + 'console.log(prompts.render("p", {variables: {x: 1}}).system)'
    )
    assert run("node", "--disallow-code-generation-from-strings", script) == "1\n"


@pytest.mark.parametrize("format", ["esm", "cjs"])
def test_it_survives_a_minifying_bundler(project, format):
    build(project, "Hello, {{ x }}.")
    script = """
    const { system, receipt } = prompts.render("p", { variables: { x: "you" } });
    try { prompts.render("p"); } catch (error) {
      console.log(system, receipt.wording.length, error.name, error instanceof module.PromptError);
    }
    """
    bundle = project.root / f"elsewhere/bundle.{format[0].replace('e', 'm')}js"
    options = [
        "--bundle",
        "--minify",
        "--platform=node",
        f"--format={format}",
        f"--outfile={bundle}",
    ]
    run(MODULES / ".bin/esbuild", project.write("a.js", START + script), *options)
    (project.root / "prompts/index.js").unlink()
    assert run("node", bundle) == "Hello, you. 16 VariableError true\n"


def test_javascripts_own_values_have_a_text_or_are_refused(project):
    build(project, "{{ x }}")
    written = ["10n", "true", "new Date(0)", 'new URL("https://example.com/a")', "1.5"]
    assert text_of(project, *written) == [
        *("10", "True", "1970-01-01T00:00:00.000Z", "https://example.com/a", "1.5")
    ]
    refused = ["NaN", "new Date(NaN)", "() => 1", "Symbol()", "Buffer.from('a')", "new Set()"]
    refused += ["Promise.resolve()", "new (class A {})()", "Object.create(null)", "undefined"]
    for text in text_of(project, *refused):
        assert text.startswith('VariableError: variable "x" '), text


def test_records_may_be_instances_and_maps(project):
    build(
        project,
        "{{ x.a }} {{ x.size | default('-') }} {{ x._b | default('-') }} {{ x.c | default('-') }}",
    )
    instance = "new (class { _b = 2; get a() { return 1; } c() {} })()"
    other_realm = '(await import("node:vm")).runInNewContext("({ a: 1, _b: 2 })")'
    assert text_of(project, instance, 'new Map([["a", 1]])', other_realm) == [
        *("1 - - -", "1 - - -", "1 - 2 -")
    ]


def test_arguments_may_be_instances_and_maps_but_not_misspelled(project):
    axes = {"mode": {"one_of": ["a", "b"], "default": "a"}}
    build(project, "{{ mode }} {{ x | default('-') }}", context=axes)
    script = """
    const context = new (class { get mode() { return "b"; } })();
    const variables = new (class { get x() { return 1; } })();
    console.log(prompts.render("p", { context, variables }).system);
    console.log(prompts.render("p", { variables: new Map([["x", 2]]) }).system);
    assert.throws(() => prompts.render("p", { contxt: {} }), /unknown argument "contxt"/);
    """
    assert node(project, script) == "b 1\na 2\n"


def test_only_a_map_keeps_the_order_of_keys_like_integers(project):
    build(project, "{% for key, value in x.items() %}{{ key }}{{ value }} {% endfor %}")
    pairs = '[["b", "x"], ["2", "y"], ["1", "z"]]'
    values = f"new Map({pairs})", f"Object.fromEntries({pairs})", "{ a: undefined, b: 1 }"
    assert text_of(project, *values) == ["bx 2y 1z", "1z 2y bx", "b1"]


def test_max_items_holds_in_cycles_and_behind_getters(project):
    build(project, "{{ x.list | length }}", {"x": {"max_items": 2}})
    cycle = "((a) => (a.self = a))({ list: [1] })"
    getter = "new (class { get list() { return [1, 2, 3]; } })()"
    within, beyond = text_of(project, cycle, getter)
    assert within == "1"
    assert beyond.startswith('VariableError: variable "x.list" has 3 items, and its `max_items`')


def test_a_value_that_holds_itself_is_refused_as_json(project):
    build(project, "{{ x | tojson }}")
    (text,) = text_of(project, "((a) => (a.self = a))({})")
    assert text.startswith('VariableError: variable "x" cannot be written as JSON')


def test_count_is_required_and_called_only_when_bytes_do_not_prove_the_budget(project):
    body = "Some words that the build has counted. " * 20 + "{{ x }}"
    build(project, body, budget={"warn": 400, "error": 400, "reserve": 10})
    script = """
    assert.throws(() => module.load(), /needs a function that counts/);
    const prompt = prompts.render("p", { variables: { x: "é".repeat(100) } });
    prompt.receipt, prompt.anthropic();
    assert.equal(counted.length, 0);
    prompt.tokens, prompt.totalTokens;
    assert.equal(counted.length, 1);
    prompts.render("p", { variables: { x: "é".repeat(150) } });
    assert.equal(counted.length, 2);
    assert.throws(() => prompts.render("p", { variables: { x: "a".repeat(1e7) } }), /at least/);
    assert.equal(counted.length, 2);
    """
    node(project, script)


def test_warnings_are_throttled_and_a_failing_observer_fails_no_render(project):
    build(project, "Say {{ x }}", budget={"warn": 20, "error": 10**6, "reserve": 5})
    script = f"""
    const onRender = () => {{ throw new Error("down"); }};
    const watched = module.load({{ count, onRender, onWarning: console.log }});
    for (let n = 0; n < 3; n++) watched.render("p", {{ variables: {{ x: "a ".repeat(30) }} }});
    const padded = {{ variables: {{ x: " ".repeat({limits.WHITESPACE_RUN + 1}) + "a" }} }};
    const prompt = module.load({{ count, onWarning() {{}} }}).render("p", padded);
    assert.throws(() => prompt.tokens, {{ name: "VariableError" }});
    """
    assert node(project, script).splitlines() == [
        'prompt.budget.warn: profile "p" came to 31 tokens, over its budget of 20',
        "prompt.observer.failed: Error: down",
    ]


def test_a_prompt_keeps_what_was_rendered_whatever_its_caller_changes(project):
    build(
        project,
        "{% if x %}Some.{% else %}None.{% endif %} {{ kit | join }}",
        context={"kit": {"any_of": ["a", "b"]}},
    )
    script = """
    const call = { context: { kit: new Set(["a"]) }, variables: { x: [1] } };
    const [prompt, twin] = [prompts.render("p", call), prompts.render("p", call)];
    const before = structuredClone(twin.receipt);
    call.variables.x.pop(), call.context.kit.add("b"), prompt.receipt.sections.pop();
    assert.deepEqual(prompt.receipt, before);
    assert.notEqual(prompts.render("p", call).receipt.wording, before.wording);
    """
    node(project, script)


def test_memory_stays_bounded_over_many_tenants(project):
    project.settings(cache={"after": []})
    project.fragment("a", "One.", variants=[{"id": "a"}, {"id": "b", "path": "a.b.md"}])
    project.write("fragments/a.b.md", "Two.")
    project.profile("p", system={"core": ["a"]})
    emit(project.load().release, project.root)
    script = """
    const used = () => (gc(), process.memoryUsage().heapUsed);
    const before = used();
    const tenantOf = (n) => Buffer.alloc(1e4, `${n} `).toString();
    for (let n = 0; n < 2000; n++) prompts.render("p", { tenant: tenantOf(n) });
    assert.ok(used() - before < 5e6 && prompts.digest);
    """
    run("node", "--expose-gc", project.write("a.js", START + script))
