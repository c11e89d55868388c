"""Templates among other sections: separators, headings, slots, includes and what is made later."""

import copy
import logging
import pickle
import subprocess
import sys

import pytest

import promptweld
from promptweld import BudgetError, ContextError, VariableError
from promptweld.overrides import OverrideStore
from support import count_prompt

pytestmark = pytest.mark.usefixtures("each_way_to_render")

NOTES = "\n{% for note in notes %}\n- {{ note }}{% endfor %}\n\n"


@pytest.fixture
def project(project):
    project.settings(
        locales=["en", "zh"],
        context={"mode": {"one_of": ["calm", "crisis"], "default": "calm"}},
        variables={name: {"stable": True, "reserve": 10} for name in ("notes", "name", "task")},
        cache={"after": ["core"]},
        budget={"warn": 200, "error": 300},
    )
    project.fragment("notes", NOTES, file="notes.j2")
    project.fragment("ask", "{% if task %}Do {{ task }}.{% else %}Wait.{% endif %}", file="ask.j2")
    project.fragment("rules", "Follow the rules.")
    project.fragment("title", "# Notes")
    return project


def render(prompts, **variables):
    prompt = prompts.render("p", variables=variables)
    assert prompt.tokens == count_prompt(prompt)
    return prompt


def listed(prompt):
    return [(section.id, section.via) for section in prompt.sections]


def test_a_blank_template_leaves_no_gap_and_takes_its_heading_with_it(project):
    group = {"heading": "title", "group": ["notes"]}
    project.profile("p", system={"core": [group, "rules"], "role": ["ask"]})
    prompts = project.load()
    for _ in range(2):  # the second time, rows are remembered
        prompt = render(prompts, notes=[])
        assert prompt.blocks == [("Follow the rules.", True), ("\n\nWait.", False)]
        assert listed(prompt) == [("rules", None), ("ask", None)]
        prompt = render(prompts, notes=["a", "b "], task="it")
        cached = "# Notes\n\n- a\n- b\n\nFollow the rules."
        assert prompt.blocks == [(cached, True), ("\n\nDo it.", False)]


def test_a_template_runs_once_though_its_heading_asks_about_it(project):
    project.fragment("notes", "{{ notes | join }}", file="notes.j2")
    project.profile("p", system={"core": [{"heading": "title", "group": ["notes"]}]})
    assert render(project.load(), notes=iter("ab")).system == "# Notes\n\nab"


def test_a_template_that_is_not_selected_needs_no_values(project):
    project.profile("p", user=["rules", {"use": "notes", "when": {"mode": "crisis"}}])
    prompts = project.load()
    for _ in range(2):
        assert render(prompts).user == "Follow the rules."
        crisis = {"context": {"mode": "crisis"}}
        assert prompts.render("p", variables={"notes": [1]}, **crisis).user.endswith(".\n\n- 1")
        with pytest.raises(VariableError, match='"notes" is needed'):
            prompts.render("p", **crisis)


def test_a_slot_can_use_a_template(project):
    project.fragment("host", "For %name%: %todo% Thanks.", slots={"todo": [{"use": "ask"}]})
    project.fragment("bare", "%more%", slots={"more": [{"use": "notes"}]})
    project.profile("p", system={"core": ["host", "bare"]})
    prompts = project.load()
    prompt = render(prompts, name="Ann", notes=[])
    assert prompt.system == "For Ann: Wait. Thanks."
    assert listed(prompt) == [("host", None), ("ask", "host")]
    prompt = render(prompts, name="Bo", task="it", notes=["a"])
    assert prompt.system == "For Bo: Do it. Thanks.\n\n- a"


def test_receipts_list_the_includes_that_were_written_once_each(project):
    body = '{% for n in notes %}{% include "host.md" %}{% include "ask.j2" %}{% endfor %}End.'
    project.fragment("main", body, file="main.j2")
    project.fragment("host", "For %name%: %r%", slots={"r": [{"use": "rules"}]})
    project.profile("p", system={"core": ["main"]})
    prompts = project.load()
    assert listed(render(prompts, notes=[])) == [("main", None)]
    prompt = render(prompts, notes=[1, 2], name="完成")
    assert prompt.system == "For 完成: Follow the rules.Wait." * 2 + "End."
    assert listed(prompt) == [("main", None), ("host", "main"), ("rules", "host"), ("ask", "main")]


def test_wording_follows_branches_and_not_values_or_items(project):
    body = "{% for n in notes %}{% if n %}{{ n }}{% endif %}.{% else %}None.{% endfor %}"
    project.fragment("notes", body, file="notes.j2")
    project.profile("p", system={"core": ["notes"]}, user=["ask"])
    prompts = project.load()

    def wording(**variables):
        return render(prompts, **variables).receipt["wording"]

    assert wording(notes=[0], task="a") == wording(notes=[1, 2], task="b")
    assert len({wording(notes=[1], task="a"), wording(notes=[1]), wording(notes=[])}) == 3


def test_each_tenant_gets_its_override_of_an_included_fragment(project, tmp_path):
    project.fragment("greeting", "Hello, %name%.", overridable=True)
    body = '{% if task %}{% include "greeting.md" %} {% endif %}Go.'
    project.fragment("main", body, file="main.j2")
    project.profile("p", system={"core": ["main"]})
    project.build()
    url = f"sqlite:///{tmp_path}/overrides.db"
    store = OverrideStore(url, build=project.out)
    version = store.create_version("acme", "greeting", "Good day to you, %name%!", author="a")
    store.activate("acme", version.id, actor="b")
    prompts = promptweld.load(project.out, overrides=url)
    for name in ("Ann", "Bo"):
        variables = {"task": "x", "name": name}
        ours, theirs = (prompts.render("p", variables=variables, tenant=t) for t in ("acme", "b"))
        assert (ours.system, theirs.system) == (
            f"Good day to you, {name}! Go.",
            f"Hello, {name}. Go.",
        )
        assert (list(ours.receipt["overrides"]), theirs.receipt["overrides"]) == (["greeting"], {})
        assert ours.tokens == count_prompt(ours)
    with pytest.raises(ContextError, match="tenant"):
        prompts.render("p", variables=variables)
    prompts.close()


def test_a_template_has_translations_and_variants(project):
    arms = [{"id": "a"}, {"id": "b"}]
    project.fragment("ask", "Do {{ task }}.", file="ask.j2", variants=arms)
    project.fragment("ask", "请做{{ task }}。", file="ask.zh.j2", locale="zh")
    project.profile("p", user=["ask"])
    prompts = project.load()
    forced = {"ask": "b"}
    english = prompts.render("p", variables={"task": "x"}, variants=forced)
    forced.clear()
    assert english.receipt["variants"] == {"ask": {"variant": "b", "source": "forced"}}
    chinese = prompts.render("p", variables={"task": "x"}, locale="zh")
    assert (english.user, chinese.user, chinese.locale) == ("Do x.", "请做x。", "zh")
    assert chinese.tokens == count_prompt(chinese)


def test_an_indexed_template_is_rendered_only_when_it_is_loaded(project):
    project.fragment("notes", NOTES, file="notes.j2", description="The notes.")
    project.profile("p", system={"core": [{"use": "notes", "as": "index"}]})
    seen = []
    prompts = project.load(on_render=seen.append)
    assert render(prompts).system == "- notes: The notes."
    assert prompts.fragment("notes", variables={"notes": ["a " * 1000]}).startswith("- a a")
    assert len(seen) == 1


# The first takes the short cut. A condition that holds makes the second use tables.
BOTH_WAYS = pytest.mark.parametrize("entry", ["notes", {"use": "notes", "when": {"mode": "calm"}}])


@BOTH_WAYS
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda p: pickle.loads(pickle.dumps(p))]
)
def test_a_prompt_of_templates_is_a_whole_prompt(project, entry, clone):
    project.profile("p", system={"core": [entry]}, user=["ask"], meta={"model": "m"})
    seen = []
    prompts = project.load(on_render=seen.append)
    prompts.warm()
    prompt = clone(prompts.render("p", variables={"notes": ["a"], "name": "private"}, tenant="t"))
    assert (prompt.blocks, prompt.user, prompt.examples) == ([("- a", True)], "Wait.", [])
    assert (prompt.profile, prompt.meta, prompt.tenant) == ("p", {"model": "m"}, "t")
    assert (prompt.receipt, prompt.anthropic()) == (seen[0].receipt, seen[0].anthropic())
    assert prompt.tokens == count_prompt(prompt)
    assert b"private" not in pickle.dumps(prompt)
    assert not hasattr(prompt, "absent")
    with pytest.raises(VariableError, match='unknown variable "note"'):
        prompts.render("p", variables={"note": []})


@BOTH_WAYS
def test_the_budget_is_held_against_the_real_count(project, entry, caplog):
    project.profile("p", system={"core": [entry]})
    prompts = project.load()
    with caplog.at_level(logging.WARNING, "promptweld"):
        render(prompts, notes=[" word" * 150])
        assert not caplog.records
        render(prompts, notes=[" word" * 250])
        assert len(caplog.records) == 1
    for notes in (["犇" * 200], ["x"] * 200, ["x" * 10**6]):
        with pytest.raises(BudgetError, match="the largest values are notes"):
            prompts.render("p", variables={"notes": notes})


def test_a_render_imports_no_template_engine(project):
    project.profile("p", system={"core": ["notes"]})
    project.build()
    script = (
        "import sys; before = set(sys.modules); import promptweld\n"
        "print(promptweld.load(sys.argv[1]).render('p', variables={'notes': [1]}).system)\n"
        "print({m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, project.out], text=True)
    assert output == "- 1\n{'promptweld'}\n"


@pytest.mark.parametrize("host", ["a%s%b", "So: %s%.", "1%s%000", "(%s%\n/x"])
@pytest.mark.parametrize("start", ["\n", "{% if name %}\n{% endif %}", "{{ task }}\n\n"])
def test_trimming_a_template_in_a_slot_keeps_its_count_and_bound(project, host, start):
    for number, words in enumerate(["bout the end", "23 and more", "  ) so it is"]):
        body = "{% if name %}" + start + "\n" + words + " now\n{% endif %}\n"
        project.fragment(f"t{number}", body, file=f"t{number}.j2")
        project.fragment(f"h{number}", host, slots={"s": [{"use": f"t{number}"}]})
        project.profile(f"p{number}", system={"core": [f"h{number}"]})
    prompts = project.load()
    for profile in prompts.profiles:
        prompt = prompts.render(profile, variables={"name": "x", "task": ""})
        assert prompt.tokens == count_prompt(prompt) <= project.manifest(profile)["tokens"]["max"]


@pytest.mark.parametrize(
    ("word", "after"), [("use", "tion"), ("the", "n"), ("it", "'s"), ("1", "2")]
)
@pytest.mark.parametrize("end", ["\n", "{% if name %} \n\n{% endif %}", " {{ task }}"])
def test_trimming_the_end_of_a_template_in_a_slot_keeps_its_count_and_bound(
    project, word, after, end
):
    project.fragment("t", f"Do{{% if name %}} this now {word}{end}{{% endif %}}", file="t.j2")
    project.fragment("host", f"So %s%{after}", slots={"s": [{"use": "t"}]})
    project.profile("p", system={"core": ["host"]})
    prompt = render(project.load(), name="x", task="")
    assert prompt.system == f"So Do this now {word}{after}"
    assert prompt.tokens == count_prompt(prompt)
    if "task" not in end:
        assert prompt.tokens == project.manifest("p")["tokens"]["max"]


def test_a_plain_fragment_that_starts_such_a_template_keeps_its_count_too(project):
    project.fragment("plain", "%task%\nbout the end")
    project.fragment("t", '{% include "plain.md" %}', file="t.j2")
    project.fragment("host", "a%s%", slots={"s": [{"use": "t"}]})
    project.profile("p", system={"core": ["host"]})
    assert render(project.load(), task="").system == "about the end"


def test_the_wording_stays_when_a_templates_lines_move(project):
    project.profile("p", system={"core": ["ask"]})
    before = render(project.load(), task="it").receipt["wording"]
    file = project.root / "fragments/ask.j2"
    file.write_text(file.read_text().replace("version:", "description: Asks.\nversion:"))
    prompts = project.load()
    assert render(prompts, task="it").receipt["wording"] == before
    assert render(prompts).receipt["wording"] != before


@pytest.mark.parametrize("section", ["ask", "holder"])
def test_white_space_that_cannot_be_counted_names_its_variable(project, section):
    project.fragment("holder", "Now: %s%", slots={"s": [{"use": "ask"}]})
    project.profile("p", system={"core": [section]}, budget={"error": 5000})
    with pytest.raises(VariableError, match='variable "task": a run of more than'):
        render(project.load(), task=" " * 100_001 + "it")
