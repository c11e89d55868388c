"""The functions that are written for fragments: their ends, their constants and their size."""

import itertools
import json
import os
import random
import re

import pytest

from javascript import MODULES, assert_agree, emit, needs_node, run

pytestmark = needs_node

EXAMPLES = int(os.environ.get("PROMPTWELD_RUNTIME_EXAMPLES", 40))
TEXTS = ["", " ", "\n", "\n\n  ", "a", "\n b \n", "c\x85", "word " * 500]
VALUES = ["", " \n", "\n\n x", "y \n", "z"]


def build(project, templates, variables, **settings):
    """A profile for each template, named by its number."""
    declared = variables if isinstance(variables, dict) else {name: {} for name in variables}
    budget = {"warn": 10**6, "error": 10**6}
    project.settings(variables=declared, cache={"after": []}, budget=budget, **settings)
    for number, template in enumerate(templates):
        project.fragment(f"t{number}", template, file=f"t{number}.j2")
        project.profile(f"t{number}", system={"core": [f"t{number}"]})
    prompts = project.load()
    return prompts, emit(prompts.release, project.root)


def mostly_blank(rng, depth, names=("x", "y")):
    def inner(*more):
        return mostly_blank(rng, depth - 1, (*names, *more))

    flat = [lambda: rng.choice(TEXTS)] * 3 + [lambda: f"{{{{ {rng.choice(names)} }}}}"]
    nested = [
        lambda: f"{{% if {rng.choice('pq')} %}}{inner()}{{% endif %}}",
        lambda: f"{{% if p %}}{inner()}{{% elif q %}}{inner()}{{% else %}}{inner()}{{% endif %}}",
        lambda: f"{{% for item in rows %}}{inner('item')}{{% endfor %}}",
        lambda: f"{{% for item in rows %}}{inner('item')}{{% else %}}{inner()}{{% endfor %}}",
    ]
    return "".join(rng.choice(flat + nested if depth else flat)() for _ in range(rng.randint(0, 4)))


@pytest.mark.parametrize("seed", range(EXAMPLES // 10))
def test_a_template_is_trimmed_wherever_its_text_starts_and_ends(project, seed):
    rng = random.Random(seed)
    templates = [f"{mostly_blank(rng, 3)}{{{{ x if p and q }}}}" for _ in range(10)]
    templates += [text for _ in range(50) if "{" in (text := mostly_blank(rng, 2))]
    prompts, module = build(project, templates, ["p", "q", "x", "y", "rows"])
    calls = []
    for profile, p, q, length in itertools.product(prompts.profiles, (0, 1), (0, 1), range(3)):
        x, y, *rows = rng.choices(VALUES, k=2 + length)
        variables = {"p": p, "q": q, "x": x, "y": y, "rows": rows}
        calls.append({"profile": profile, "variables": variables})
    assert_agree(prompts, module, calls)


def test_every_string_of_an_expression_stays_a_constant(project):
    hostile = '"]); process.exit(3); // {0} {} `${1}` \\ </ScRiPt>\n\u2028'
    expressions = [
        *("x[H]", "x[H] == H", "H in x", "x[H] | trim(H)", "x[H] | indent(H, true)"),
        *("[x] | join(H, attribute=H)", "{H: x[H]} | tojson(H)", "x.missing | default(H) ~ H"),
    ]
    spelled = json.dumps(hostile)
    templates = [f"{{{{ {expression.replace('H', spelled)} }}}}" for expression in expressions]
    templates[5] = templates[5].replace(f"attribute={spelled}", 'attribute="a\'b"')
    prompts, module = build(project, templates, ["x"])
    values = [{hostile: f" a\nb{hostile}", "a'b": "c"}, {hostile: None}, {}]
    calls = [{"profile": p, "variables": {"x": x}} for p in prompts.profiles for x in values]
    assert_agree(prompts, module, calls)
    assert not re.search("\u2028|</script", module.read_text("utf-8"), re.IGNORECASE)


def test_a_later_test_checks_its_list_only_if_it_is_reached(project):
    template = "{% if p %}a{% elif rows %}b{% else %}c{% endif %} {{ 'd' if q else rows }}"
    prompts, module = build(project, [template], {"p": {}, "q": {}, "rows": {"max_items": 1}})
    calls = [
        {"profile": "t0", "variables": {"p": p, "q": q, "rows": rows}}
        for p, q, rows in itertools.product((0, 1), (0, 1), ("", "e", [1, 2]))
    ]
    assert prompts.render("t0", variables={"p": 1, "q": 1, "rows": [1, 2]}).system == "a d"
    assert_agree(prompts, module, calls)


def test_long_chains_and_deep_nesting_load_also_through_a_bundler(project):
    branches = "".join(f"{{% elif x == '{n}' %}}b{n}" for n in range(1, 2000))
    templates = [
        f"{{% if x == '0' %}}b0{branches}{{% endif %}}",
        "{{ ((team | title) ~ x) | trim }}",
        "{{ " + " or ".join(f"v{n}" for n in range(30)) + " or x }}",
        "a {% for row in rows %}\n{% if x %} b " * 18
        + "{{ row }}"
        + "{% endif %}c{% endfor %}" * 18,
    ]
    axes = {"team": {"one_of": [f"team{n}" for n in range(500)]}}
    variables = ["x", "rows", *(f"v{n}" for n in range(30))]
    prompts, module = build(project, templates, variables, context=axes)
    keywords = {"context": {"team": "team498"}}
    calls = [
        {"profile": profile, **keywords, "variables": {"x": x, "rows": ["r"], **more}}
        for profile in prompts.profiles
        for x, more in [("0", {}), ("1999", {"v29": "last"}), (None, {"v3": ""}), (1, {"v25": [1]})]
    ]
    bundle = project.root / "bundle.js"
    options = ["--bundle", "--minify", "--platform=node", "--format=esm", f"--outfile={bundle}"]
    run(MODULES / ".bin/esbuild", module, *options)
    assert_agree(prompts, module, calls)
    assert_agree(prompts, bundle, calls)


def test_the_module_grows_in_step_with_its_templates(project):
    def size(blocks):
        block = (
            "Some words. " * 10 + "{% if x == 'N' %}\nYes.{% if y %} {{ y }}{% endif %}{% endif %}"
        )
        template = "".join(block.replace("N", str(n)) for n in range(blocks))
        return build(project, [template], ["x", "y"])[1].stat().st_size

    smallest = size(1)
    assert (size(201) - smallest) / 200 < 1.1 * (size(21) - smallest) / 20 < 1_500


def test_a_fragment_is_written_once_for_all_profiles(project):
    project.settings(variables={"x": {}}, cache={"after": []})
    project.fragment("inner", "Say %x% twice.")
    project.fragment("outer", "Then: %next%", slots={"next": [{"use": "inner"}]})
    project.fragment("fixed", "Always this.")
    for name, ids in {"a": ["inner"], "b": ["outer"], "c": ["outer", "inner"]}.items():
        project.profile(name, system={"core": [*ids, "fixed"]})
    prompts = project.load()
    module = emit(prompts.release, project.root)
    assert_agree(prompts, module, [{"profile": name, "variables": {"x": 2}} for name in "abc"])
    source = module.read_text("utf-8")
    assert (source.count("Always this."), source.count("Then:")) == (1, 1)
