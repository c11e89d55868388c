"""What `render` takes, and what it refuses."""

import enum
import subprocess
import sys
from decimal import Decimal
from types import MappingProxyType

import pytest

import promptweld
from promptweld import ContextError, VariableError
from support import Project, count_prompt

pytestmark = pytest.mark.usefixtures("each_way_to_render")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("render"))
    project.settings(
        locales=["en", "zh-CN"],
        context={
            "mode": {"one_of": ["plan", "act"]},
            "team": {"one_of": ["sales", "true", "2"], "optional": True},
            "tools": {"any_of": ["a", "b", "ab"]},
        },
        variables={
            "company": {"default": "the company", "stable": True},
            "goals": {},
            "note": {},
            "items": {"list": "numbered", "item_chars": 5},
        },
    )
    project.fragment("hello", "Work for %company%.")
    project.fragment("hello", "为%company%工作。", locale="zh-CN")
    for id in ("mode.plan", "mode.act", "team.sales", "team.true", "team.2", "t.a", "t.b", "t.ab"):
        project.fragment(id, id)
    project.fragment("goals", "Goals: %goals%")
    project.fragment("idle", "Nothing to do.")
    project.fragment("items", "Items:\n%items%")
    project.fragment("note", "%note%")
    project.fragment("notes", "# Notes")
    project.profile("axes", system={"role": ["mode.$mode", "team.$team", "t.$tools"]})
    project.profile(
        "p",
        system={"core": ["hello"]},
        user=[
            {"use": "goals", "when": {"given": "goals"}},
            {"use": "items", "when": {"given": "items"}},
            {"use": "idle", "unless": {"given": ["goals", "items", "team"]}},
        ],
    )
    project.profile(
        "note", system={"core": ["hello"], "sops": [{"heading": "notes", "group": ["note"]}]}
    )
    project.build()
    return project


@pytest.fixture(scope="module")
def prompts(built):
    return promptweld.load(built.out)


class Mode(enum.Enum):
    PLAN = "plan"


@pytest.mark.parametrize(
    "context, expected",
    [
        ({"mode": Mode.PLAN, "team": None}, ["mode.plan"]),
        ({"mode": "act", "tools": "ab"}, ["mode.act", "t.ab"]),
        ({"mode": "act", "tools": ["b", "a", "b"]}, ["mode.act", "t.a", "t.b"]),
        ({"mode": "act", "tools": {"a"}}, ["mode.act", "t.a"]),
        ({"mode": "act", "team": True, "tools": ()}, ["mode.act", "team.true"]),
        (MappingProxyType({"mode": "act", "team": 2}), ["mode.act", "team.2"]),
    ],
)
def test_forms_of_a_context(prompts, context, expected):
    assert prompts.render("axes", context=context).system.split("\n\n") == expected


@pytest.mark.parametrize(
    "keywords, message",
    [
        ({}, 'needs the axis "mode"'),
        ({"context": {"mode": None}}, 'needs the axis "mode"'),
        ({"context": {"mode": "plann"}}, 'did you mean "plan"'),
        ({"context": {"mod": "plan"}}, 'did you mean "mode"'),
        ({"context": {"mode": ["plan"]}}, "takes one value"),
        ({"context": {"mode": "act", "tools": ["a", "c"]}}, 'unknown tools value "c"'),
        ({"context": {"mode": "act", "tools": {"a": False}}}, "unknown tools value"),
        ({"context": {"mode": "act", "given": ["goals"]}}, "follows from the variables"),
        ({"context": {"mode": "act"}, "locale": "fr"}, 'unknown locale "fr"'),
        ({"context": {"mode": "act"}, "tenant": ""}, "not empty"),
        ({"context": {"mode": "act"}, "variants": {"hello": "b"}}, "fragment with variants"),
    ],
)
def test_mistakes_in_a_context(prompts, keywords, message):
    with pytest.raises(ContextError, match=message):
        prompts.render("axes", **keywords)


def test_an_unknown_profile_gets_a_suggestion(prompts):
    with pytest.raises(ContextError, match='did you mean "axes"'):
        prompts.render("axis")


def test_one_context_and_one_set_of_variables_serve_all_profiles(prompts):
    prompt = prompts.render("p", context={"tools": ["a"]}, variables={"note": object()})
    assert prompt.system == "Work for the company."
    with pytest.raises(VariableError, match='did you mean "goals"'):
        prompts.render("p", variables={"goal": "x"})


@pytest.mark.parametrize("value", [None, "", " \n", []])
def test_what_is_not_given(prompts, value):
    assert prompts.render("p", variables={"goals": value, "items": value}).user == "Nothing to do."


@pytest.mark.parametrize("value, text", [(0, "0"), (1.5, "1.5"), (Decimal("1.10"), "1.10")])
def test_numbers_are_given(prompts, value, text):
    assert prompts.render("p", variables={"goals": value}).user == f"Goals: {text}"


def test_an_axis_with_a_value_is_given(prompts):
    assert prompts.render("p", context={"team": "sales"}).user == ""


@pytest.mark.parametrize(
    "variables",
    [{"goals": True}, {"goals": ["a"]}, {"goals": b"a"}, {"items": "ab"}, {"items": [None]}],
)
def test_a_needed_value_of_the_wrong_type_raises(prompts, variables):
    with pytest.raises(VariableError, match=next(iter(variables))):
        prompts.render("p", variables=variables)


def test_none_falls_back_to_the_default_and_a_blank_value_does_not(prompts):
    assert prompts.render("p", variables={"company": None}).system == "Work for the company."
    assert prompts.render("p", variables={"company": ""}).system == "Work for ."


def test_a_list_is_collapsed_cut_and_numbered(prompts):
    prompt = prompts.render("p", variables={"items": [" a\n b ", "", "abcdefg"]})
    assert prompt.user == "Items:\n1. a b\n2. \n3. abcde"


def test_a_section_left_blank_takes_its_heading_with_it(prompts):
    assert prompts.render("note", variables={"note": "Hi"}).system.endswith("# Notes\n\nHi")
    assert prompts.render("note", variables={"note": " "}).system == "Work for the company."
    with pytest.raises(VariableError, match="note"):
        prompts.render("note")


def test_a_locale_falls_back_fragment_by_fragment(prompts):
    prompt = prompts.render("p", locale="zh_cn", variables={"company": "甲"})
    assert (prompt.system, prompt.user) == ("为甲工作。", "Nothing to do.")
    assert [section.locale for section in prompt.sections] == ["zh-CN", "en"]


def test_a_prompt_does_not_change_with_the_callers_arguments(prompts):
    variables = {"goals": "Ship it.", "items": ["a"]}
    prompt = prompts.render("p", variables=variables)
    variables["goals"] = "Another goal, and a much longer one."
    variables["items"].append("b")
    assert prompt.tokens == count_prompt(prompt)


def test_caches_are_bounded_and_emptying_them_changes_nothing(built):
    prompts = promptweld.load(built.out)
    prompts.warm()
    prompts._memory._limit = 3000
    contexts = [{"mode": m, "tools": t} for m in ("plan", "act") for t in ("a", "b", "ab")]
    rendered = [prompts.render("axes", context=context) for context in contexts * 2]
    assert sum(map(len, prompts._memory._tables.values())) < len(contexts)
    for prompt, context in zip(rendered, contexts * 2, strict=True):
        assert [s.id for s in prompt.sections] == [
            f"mode.{context['mode']}",
            f"t.{context['tools']}",
        ]


def test_the_runtime_imports_only_the_standard_library(built):
    script = (
        "import sys; before = set(sys.modules); import promptweld\n"
        "prompt = promptweld.load(sys.argv[1]).render('p', variables={'goals': 'x'}, tenant='t')\n"
        "prompt.sections, prompt.receipt\n"
        "new = {name.split('.')[0] for name in set(sys.modules) - before}\n"
        "print(sorted(new - sys.stdlib_module_names), 'promptweld.sources' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, built.out], capture_output=True, text=True)
    assert done.stdout == "['promptweld'] False\n", done.stderr


def test_a_value_of_a_subclass_is_plain_text(project):
    class Escaping(str):
        def __add__(self, other):
            return str(self) + other.replace("<", "&lt;")

    class Level(int, enum.Enum):
        HIGH = 3

    project.settings(variables={"name": {}, "level": {}})
    project.fragment("tag", "<a>%name%</a> %level%")
    project.profile("p", user=["tag"])
    prompt = project.load().render("p", variables={"name": Escaping("x"), "level": Level.HIGH})
    assert (prompt.user, prompt.tokens) == ("<a>x</a> 3", count_prompt(prompt))


@pytest.mark.parametrize("value, user", [(False, ""), (0, "Hurry."), (True, "Hurry.")])
def test_false_is_not_given(project, value, user):
    project.settings(variables={"urgent": {}})
    project.fragment("hurry", "Hurry.")
    project.profile("p", user=[{"use": "hurry", "when": {"given": "urgent"}}])
    assert project.load().render("p", variables={"urgent": value}).user == user


@pytest.mark.parametrize("id", [["skill"], {"id": "skill"}, None, 7])
def test_any_json_from_a_model_is_an_unknown_fragment(built, id):
    with pytest.raises(ContextError, match="unknown indexed fragment"):
        promptweld.load(built.out).fragment(id)
