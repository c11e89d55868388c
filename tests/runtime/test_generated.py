"""A profile's first renders walk its plan, and later ones run a generated function. They agree."""

import math
import random
import subprocess
import sys

import pytest

import promptweld
from support import closed, count_prompt

SLOT = {"more": [{"when": {"mode": "crisis"}, "text": "Hurry, %name%."}]}
FRAGMENTS = {
    "fixed.md": ("Follow the rules.", {}),
    "named.md": ("你好 %name%, do %task%.", {}),
    "listed.md": ("Steps:\n%steps%", {}),
    "blank.md": ("%more%", {"slots": SLOT}),
    "host.md": ("Before %more%", {"slots": {"more": [{"use": "ask"}]}}),
    "title.md": ("# Title", {}),
    "ask.j2": ("{% if task %}Do {{ task }}.{% else %}Wait.{% endif %}", {}),
    "notes.j2": ("\n{% for note in notes %}\n- {{ note }}{% endfor %}\n\n", {}),
    "includer.j2": ('{% if notes %}{% include "named" %}{% endif %}', {}),
}
CONDITIONS = [
    {"mode": "crisis"},
    {"given": "task"},
    {"kit": {"all": ["a", "b"]}},
    {"kit": ["b", "c"]},
]


def draw_entries(rng, unused):
    entries = []
    for _ in range(rng.choice([0, 1, 1, 2, 4])):
        if not unused:
            break
        entry = {"use": unused.pop()}
        if rng.random() < 0.4:
            entry["when"] = rng.choice(CONDITIONS)
        if rng.random() < 0.15:
            entry["as"] = "index"
        elif rng.random() < 0.15 and "title" not in str(entries):
            entry = {"heading": "title", "group": [entry]}
        entries.append(entry)
    return entries


def draw_profile(rng):
    def ids():
        return rng.sample([file.split(".")[0] for file in FRAGMENTS if file != "title.md"], 8)

    unused = ids()
    system = {"core": draw_entries(rng, unused), "role": draw_entries(rng, unused)}
    profile = {"system": system, "user": draw_entries(rng, ids())}
    if not system["core"] + system["role"]:
        system["role"] = ["ask"]
    if rng.random() < 0.3:
        profile["tools"] = [{"use": "read", "when": {"kit": "a"}}, *["write"][: rng.randint(0, 1)]]
    return profile


def draw_request(rng):
    values = {
        "name": ["Ann", "安", 7, None, ["wrong"]],
        "task": ["it", " ", None],
        "steps": [["one", "two"], []],
        "notes": [["a", "b "], []],
    }
    return {
        "context": {
            "mode": rng.choice(["calm", "crisis"]),
            "kit": rng.sample("abc", rng.randint(0, 3)),
        },
        "variables": {name: rng.choice(choices) for name, choices in values.items()},
        "user": rng.random() < 0.8,
    }


def outcome(prompts, profile, request):
    try:
        prompt = prompts.render(profile, **request)
    except promptweld.PromptError as error:
        return type(error)
    assert prompt.tokens == count_prompt(prompt)
    return prompt.system, prompt.user, prompt.anthropic(), prompt.total_tokens, prompt.receipt


@pytest.fixture
def fragments(project):
    variables = {name: {"stable": True} for name in ("name", "task", "notes")}
    project.settings(
        context={"mode": {"one_of": ["calm", "crisis"]}, "kit": {"any_of": ["a", "b", "c"]}},
        variables=variables | {"steps": {"stable": True, "list": "numbered"}},
        cache={"after": ["core"]},
    )
    for file, (text, keys) in FRAGMENTS.items():
        project.fragment(file.split(".")[0], text, file=file, description="About it", **keys)
    project.fragment("read", "Reads for %name%.", tool={"name": "read", "parameters": closed()})
    write = "{% if task %}Writes {{ task }}.{% endif %}"
    project.fragment("write", write, file="write.j2", tool={"name": "w", "parameters": closed()})
    return project


def test_any_mix_of_sections_gives_the_same_prompt_both_ways(fragments, monkeypatch):
    rng = random.Random(1)
    for number in range(150):
        fragments.profile(f"p{number}", **draw_profile(rng))
    walked, generated = fragments.load(), promptweld.load(fragments.out)
    rendered = 0
    for profile in walked.profiles:
        for request in [draw_request(rng) for _ in range(12)]:
            monkeypatch.setattr(promptweld, "WALKS", math.inf)
            expected = outcome(walked, profile, request)
            monkeypatch.setattr(promptweld, "WALKS", 0)
            assert outcome(generated, profile, request) == expected, (profile, request)
            rendered += isinstance(expected, tuple)
    assert rendered > 900


def test_a_function_is_generated_once_and_only_for_a_profile_in_use(fragments, generated_sources):
    fragments.profile("p", system={"core": ["fixed", "named"]})
    prompts, variables = fragments.load(), {"name": "Ann", "task": "it"}
    texts = {prompts.render("p", variables=variables).system for _ in range(promptweld.WALKS)}
    assert not generated_sources
    texts |= {prompts.render("p", variables=variables).system for _ in range(3)}
    assert texts == {"Follow the rules.\n\n你好 Ann, do it."}
    (function,) = generated_sources
    assert "rules" not in function and "task" not in function


def test_warm_leaves_nothing_to_generate(fragments, generated_sources):
    fragments.profile("p", system={"core": ["fixed", {"use": "ask", "when": {"kit": "a"}}]})
    prompts = fragments.load()
    prompts.warm()
    generated_sources.clear()
    for _ in range(2 * promptweld.WALKS):
        assert prompts.render("p", context={"kit": ["a"]}).system.endswith("Wait.")
    assert not generated_sources


def test_a_first_render_imports_three_modules(fragments):
    fragments.profile("p", system={"core": ["fixed", "named", "blank"]}, tools=["read"])
    fragments.build()
    script = (
        "import sys, promptweld\n"
        "variables = {'name': 'Ann', 'task': 'it'}\n"
        "promptweld.load(sys.argv[1]).render('p', context={'mode': 'calm'}, variables=variables)\n"
        "print(*sorted(name for name in sys.modules if name.startswith('promptweld')))"
    )
    command = [sys.executable, "-c", script, fragments.out]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.split() == ["promptweld", "promptweld.format", "promptweld.runtime"]


def test_the_exceptions_are_there_although_they_are_imported_late():
    assert set(promptweld.__all__) <= set(dir(promptweld))
    assert issubclass(promptweld.BudgetError, promptweld.PromptError)
    assert not hasattr(promptweld, "BudgetErorr")
