"""`cases` shows all that brute force finds, and its samples render."""

import json
import random
import re
import shutil
from itertools import count, product
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings

from generated import projects
from generated_templates import draw_call, draw_case
from promptweld import details_of
from promptweld.review.cases import cases_of
from reference import every_context, subsets, write_sources
from support import REPOSITORY, Project

BRANCH = re.compile(r"{%[-+]? *(if|elif|else|for)\b.*?%}", re.DOTALL)
MARK = re.compile(r"⟦\d+⟧")


def cases(project, *profiles):
    result = project.cli("cases", *profiles, "--format", "json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["cases"]


def wordings(prompt):
    """Each text, slot entry and branch that the runtime says that it wrote."""
    texts = [text for row in details_of(prompt).rows for text in row.sections]
    found = {(s.id, s.locale, s.variant, s.is_index) for s in prompt.sections}
    return found | {label for text in texts for label in text.labels}


def with_marks(source, numbers):
    return BRANCH.sub(lambda tag: f"{tag[0]}⟦{next(numbers)}⟧", source)


def template_project(project, source, **variables):
    names = set(re.findall(r"\b[a-z]\b", source)) & set("abnrxy")
    project.settings(
        cache={"after": []},
        context={"mode": {"one_of": ["plan", "edit"], "default": "edit"}},
        variables={name: {} for name in sorted(names)} | variables,
    )
    project.fragment("t", f"Start. {source}", file="t.j2")
    project.profile("p", system={"core": ["t"]})
    return project.load()


def test_a_dozen_cases_show_all_that_the_coding_agent_says_in_any_context(tmp_path):
    project = Project(shutil.copytree(REPOSITORY / "examples/coding-agent", tmp_path / "agent"))
    prompts = project.load()
    found = cases(project, "agent")
    shown = set().union(*(wordings(prompts.render(**case)) for case in found))

    plan = prompts.release.plan("agent")
    axes = {
        name: subsets(axis["any_of"])
        if "any_of" in axis
        else axis["one_of"] + [None] * axis["optional"]
        for name, axis in plan["axes"].items()
    }
    samples = {name: v for case in found for name, v in case["variables"].items() if v}
    everything = set()
    for values, blank in product(product(*axes.values()), subsets(list(samples))):
        variables = samples | {name: type(samples[name])() for name in blank}
        context = dict(zip(axes, values, strict=True))
        everything |= wordings(prompts.render("agent", context=context, variables=variables))
    assert shown >= everything
    assert len(everything) > 30
    assert len(found) <= 12


@settings(max_examples=25)
@given(projects(variables=True))
def test_cases_show_all_that_any_context_does(spec):
    with TemporaryDirectory() as folder:
        project = Project(folder)
        write_sources(project, spec)
        prompts = project.load()
        found = [wordings(prompts.render(**case)) for case in cases_of(prompts, "p").calls]
        everything = [wordings(prompts.render("p", **each)) for each in every_context(spec)]
    assert set().union(*found) == set().union(*everything)


@pytest.mark.parametrize(
    "source",
    [
        "{% if n > 5 %}{% elif n > 3 %}{% elif n == 0 %}{% else %}{% endif %}",
        "{% if x is not defined %}{% elif x is none %}{% elif x %}{{ x }}{% else %}{% endif %}",
        "{% if x == 'a' %}{% elif x | lower == 'b' %}{% elif x in ['c', 'd'] %}{% endif %}",
        "{% if r and r.plan.tier == 'gold' %}{{ r.name }}{% elif r %}{% else %}{% endif %}",
        "{% if 'a' in x and 'b' not in x %}{% elif 'a' in x %}{% else %}{{ x | join }}{% endif %}",
        "{% if x | length > 4 %}{% for i in x %}{{ i }}{% endfor %}{% else %}{% endif %}",
        "{% if x | length > 40 %}{{ x }}{% else %}{% endif %}",
        "{% if a == b %}{% elif a < b %}{% else %}{% endif %}{% if x == mode %}{% endif %}",
        "{% if a in b %}{% else %}{% endif %}{% if 'k' in r %}{{ r.k }}{% else %}{% endif %}",
        "{% for i in x %}{% if i.note %}{{ i.note }}{% else %}{% endif %}{% else %}{% endfor %}",
        "{% for i in x %}{% if loop.first %}{% elif loop.last %}{% else %}{% endif %}{% endfor %}",
        "{% for i in x %}{% if loop.index == 5 %}{{ i[0].a }}{% endif %}{% endfor %}",
        "{% for k, v in r.items() %}{% if k == 'id' %}{{ v.t }}{% else %}{% endif %}{% endfor %}",
        "{% for k, v in x %}{{ k }}{% for j in v.list %}{{ j.name }}{% endfor %}{% endfor %}",
        "{% for i in x %}{{ i[0] }}{{ i[1].a }}{% for j in i[2] %}{{ j }}{% endfor %}{% endfor %}",
        "{% if x[0].a %}{% else %}{% endif %}{% for i in x %}{{ i.b }}{% endfor %}",
        "{% if x is string %}{{ x }}{% else %}{% for i in x %}{{ i }}{% endfor %}{% endif %}",
        "{% if x is mapping %}{{ x.a }}{% elif x is true %}{% else %}{% endif %}",
        "{% if mode == 'plan' and not x %}{{ x | default('-') }}{% else %}{{ x }}{% endif %}",
    ],
)
def test_samples_take_every_branch(project, source):
    source = with_marks(source, count())
    prompts = template_project(project, source)
    assert cases_of(prompts, "p").missed == []
    texts = [prompts.render(**case).system for case in cases(project)]
    assert set(MARK.findall("".join(texts))) == set(MARK.findall(source))


def test_an_entry_that_is_blank_in_one_locale_is_taken_in_the_other(project):
    project.settings(locales=["en", "zh"], variables={"v": {"reserve": 5}})
    project.fragment("snippet", "%v%")
    project.fragment("snippet", "Words. %v%", locale="zh")
    project.fragment("host", "%s%", slots={"s": [{"unless": {"given": "v"}, "use": "snippet"}]})
    project.profile("p", system={"core": ["snippet", "host"]})
    prompts = project.load()
    assert any("host s #1" in wordings(prompts.render(**case)) for case in cases(project))


def test_a_branch_that_no_value_can_take_gets_no_case(project):
    template_project(project, "{% if n > 5 and n < 3 %}never{% endif %}")
    assert len(cases(project)) == 1


def test_a_branch_that_no_sample_reaches_is_named_once(project):
    template_project(project, 'Hi.\n{% if a ~ "-" ~ b == "x-y" %}Both.{% elif a %}One.{% endif %}')
    project.profile("q", system={"core": ["t"]})
    result = project.cli("cases", "--format", "json")
    assert (result.exit_code, len(json.loads(result.stdout)["cases"])) == (0, 4)
    assert result.stderr == 'note: no case of p, q reaches "t" (en) at line 6\n'


def test_a_branch_that_the_profile_rules_out_is_not_named(project):
    template_project(project, "Hi.{% if mode == 'plan' %}Read.{% else %}Edit.{% endif %}")
    project.profile("p", system={"core": [{"use": "t", "when": {"mode": "plan"}}]})
    assert project.cli("cases").stderr == ""


@pytest.mark.parametrize("seed", [*range(6), 10, 23, 87])  # 87 is too entangled for the solver
def test_samples_take_the_branches_that_jinja_takes_on_random_data(project, seed):
    case, numbers, rng = draw_case(seed), count(), random.Random(seed)
    case.files = {name: with_marks(body, numbers) for name, body in case.files.items()}
    prompts = case.write(project).load()
    shown = "".join(prompts.render(**each).system for each in cases_of(prompts, "p").calls)
    taken = "".join(case.expected(draw_call(rng)) for _ in range(60))
    assert set(MARK.findall(shown)) >= set(MARK.findall(taken)), str(case)


def test_samples_keep_to_a_tight_budget(project):
    source = "{% for i in x %}{{ i.name }}, and so on and so forth.{% endfor %}"
    template_project(project, source, x={"reserve": 1})
    most = project.manifest("p")["tokens"]["max"]
    project.profile("p", system={"core": ["t"]}, budget={"warn": most, "error": most})
    assert "so forth" in project.load().render(**cases(project)[0]).system


def test_cases_do_not_depend_on_the_hash_seed_or_on_unused_declarations(project):
    source = "{% if a and not b %}1{% elif r.x or r.y %}2{% elif mode == 'plan' %}3{% endif %}"
    template_project(project, source)
    first = project.run("cases", env={"PYTHONHASHSEED": "1"}).stdout
    template_project(project, source, another={})
    assert project.run("cases", env={"PYTHONHASHSEED": "2"}).stdout == first
    assert first.startswith("p: mode=")


def test_an_unknown_profile_is_named(project):
    template_project(project, "")
    result = project.cli("cases", "q")
    assert result.exit_code == 2
    assert 'unknown profile "q"' in result.stderr


def test_samples_are_filled_in_unless_a_branch_needs_them_blank(project):
    template_project(project, "{% for i in x %}{{ i.name }}{% if i.on %}!{% endif %}{% endfor %}")
    assert cases(project)[0]["variables"] == {
        "x": [{"name": "sample x 1 name", "on": True}, {"name": "sample x 2 name", "on": True}]
    }


@pytest.mark.parametrize(
    ("source", "endings"),
    [
        ("{% if r.admin %}A{% endif %}", {"A", ""}),
        ("{% if n > 1 %}A{% elif n < 0 %}B{% endif %}", {"A", "B", ""}),
        ("{% if mode == 'plan' %}A{% else %}{% endif %}", {"A", ""}),
        ("{{ 'A' if x }}", {"A", ""}),
        ("{% for i in x %}A{% if i.n > 1 %}B{% endif %}{% endfor %}", {"ABAB", "AA", ""}),
    ],
)
def test_writing_nothing_is_a_wording_too(project, source, endings):
    prompts = template_project(project, source)
    texts = {prompts.render(**case).system for case in cases(project)}
    assert texts == {f"Start. {ending}".strip() for ending in endings}


def test_an_empty_slot_and_a_template_that_turns_out_blank_get_cases(project):
    project.settings(context={"a": {"one_of": ["y", "n"]}, "b": {"one_of": ["y", "n"]}})
    project.fragment("slot", "Go.\n%s%", slots={"s": [{"when": {"a": "y"}, "text": "Slot."}]})
    project.fragment("t", "{% if b == 'y' %}Branch.{% endif %}", file="t.j2")
    project.profile("p", system={"core": ["slot", "t"]})
    prompts = project.load()
    texts = [prompts.render(**case).system for case in cases(project)]
    assert texts == ["Go.\nSlot.\n\nBranch.", "Go."]
