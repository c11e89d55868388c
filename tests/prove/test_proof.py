"""The proof and the runtime against brute force with plain tiktoken."""

import os
import random
import re
from itertools import pairwise
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest
from hypothesis import given, settings

from generated import projects
from promptweld import details_of
from promptweld.prove import proof, solver
from reference import Reference, every_context, write_sources
from support import Project, count, count_prompt

EXAMPLES = int(os.environ.get("PROMPTWELD_PROOF_EXAMPLES", 80))


def try_every_context(spec):
    """The manifest, the count of each context's prompt, and the count of the manifest's worst."""
    with TemporaryDirectory() as folder:
        project = Project(folder)
        write_sources(project, spec)
        prompts = project.load()
        manifest = project.manifest("p")
    counts = []
    for keywords in every_context(spec):
        prompt = prompts.render("p", **keywords)
        assert (prompt.system, prompt.user) == Reference(spec, **keywords).render()
        counts.append(count_prompt(prompt, spec["tokenizer"]))
        assert prompt.tokens == counts[-1]
        values = "".join(
            keywords["variables"][n] for row in details_of(prompt).rows for n, _ in row.values
        )
        assert (
            sum(row.bound for row in details_of(prompt).rows) + len(values.encode()) >= counts[-1]
        )
    worst = {key: manifest["worst"][key] for key in ("context", "locale", "variants")}
    named = prompts.render("p", **worst, variables=spec["values"])
    return manifest, counts, count_prompt(named, spec["tokenizer"])


@settings(max_examples=EXAMPLES)
@given(projects())
def test_bounds_are_safe_and_tight(spec):
    """No prompt is outside the bounds, and the context that is named comes within 2 of them."""
    manifest, counts, named = try_every_context(spec)
    assert max(counts) <= manifest["tokens"]["max"] <= named + 2
    assert min(counts) - 2 <= manifest["tokens"]["min"] <= min(counts)


@settings(max_examples=EXAMPLES)
@given(projects(slashes=True))
def test_bounds_hold_where_counts_do_not_add_up(spec):
    manifest, counts, _ = try_every_context(spec)
    slashes = max(
        len(re.findall("^/", "\n".join(Reference(spec, **keywords).render()), re.MULTILINE))
        for keywords in every_context(spec)
    )
    assert max(counts) <= manifest["tokens"]["max"] <= max(counts) + 2 + 4 * slashes
    assert manifest["tokens"]["min"] <= min(counts)


@settings(max_examples=EXAMPLES)
@given(projects(slashes=True, variables=True))
def test_values_within_their_reserve_stay_within_the_plan(spec):
    manifest, counts, _ = try_every_context(spec)
    assert max(counts) <= manifest["tokens"]["max"]


def switches(project, number, **more):
    names = [f"k{n}" for n in range(number)]
    project.settings(
        context={"tools": {"any_of": names}, **more}, budget={"warn": 99_999, "error": 99_999}
    )
    return names


def assert_worst_is_exact(project):
    prompts = project.load()
    manifest = project.manifest("p")
    prompt = prompts.render("p", context=manifest["worst"]["context"])
    assert 0 <= manifest["tokens"]["max"] - count_prompt(prompt) <= 2
    return manifest


def test_a_heading_over_200_switches_that_cut_both_ways(project):
    """Each switch adds one text and removes another, so none can be set without solving."""
    names = switches(project, 200)
    project.fragment("title", "# Tools")
    project.fragment("lacking", "# Missing tools")
    for number, name in enumerate(names):
        project.fragment(f"on.{name}", "Use it." + " More." * (number % 2) * 4)
        project.fragment(f"off.{name}", "Do without this one.")
    missing = [{"use": f"off.{name}", "unless": {"tools": name}} for name in reversed(names)]
    groups = [
        {"heading": "title", "group": ["on.$tools"]},
        {"heading": "lacking", "group": missing},
    ]
    project.profile("p", system={"sops": groups})
    manifest = assert_worst_is_exact(project)
    assert manifest["contexts"] == str(2**200)
    assert manifest["worst"]["context"]["tools"] == names[1::2]


def test_50_slots_on_lines_of_their_own(project):
    names = switches(project, 50)
    slots = {name: [{"when": {"tools": name}, "text": f"- Rule {name}"}] for name in names}
    project.fragment("rules", "\n".join(f"%{name}%" for name in names), slots=slots)
    project.profile("p", system={"core": ["rules"]})
    manifest = assert_worst_is_exact(project)
    assert manifest["worst"]["context"]["tools"] == names
    assert manifest["tokens"]["min"] == 0


def test_50_slots_in_one_line_with_words_between(project):
    names = switches(project, 50)
    slots = {name: [{"when": {"tools": name}, "text": "quick"}, "very slow"] for name in names}
    project.fragment("rules", " ".join(f"Step is %{name}%, then" for name in names), slots=slots)
    project.profile("p", system={"core": ["rules"]})
    assert assert_worst_is_exact(project)["worst"]["context"]["tools"] == []


def test_exclusive_sections_are_not_added_up(project):
    project.settings(context={"mode": {"one_of": ["a", "b"]}})
    project.fragment("long", "word " * 100)
    project.fragment("short", "word " * 60)
    entries = [{"use": "long", "when": {"mode": "a"}}, {"use": "short", "unless": {"mode": "a"}}]
    project.profile("p", system={"core": entries})
    manifest = assert_worst_is_exact(project)
    assert (manifest["tokens"]["min"], manifest["tokens"]["max"]) == (60, 100)


def test_a_tangle_is_refused_with_its_axes(project):
    names = [f"x{n}" for n in range(24)]
    project.settings(context={name: {"one_of": ["on", "off"]} for name in names})
    entries = []
    for first in names:
        for second in names[: names.index(first)]:
            project.fragment(f"{first}.{second}", "Some text.")
            entries.append({"use": f"{first}.{second}", "when": {first: "on", second: "off"}})
    project.profile("p", system={"sops": entries})
    (found,) = project.check().diagnostics
    assert found.code == "tangled-conditions"
    assert "x0, x1" in found.message


@pytest.mark.parametrize("reserve, planned", [({"reserve": 50}, 2 * 53), ({}, 2 * 3 + 700)])
def test_reserves(project, reserve, planned):
    """An own reserve is held for each occurrence; the shared one once."""
    project.settings(variables={"name": reserve}, budget={"reserve": 700})
    project.fragment("hello", "Hello %name%, and again %name%.")
    project.profile("p", system={"sops": ["hello"]})
    project.build()
    tokens = project.manifest("p")["tokens"]
    assert (tokens["fixed"], tokens["reserved"]) == (count("Hello , and again ."), planned)
    assert tokens["max"] == tokens["fixed"] + tokens["reserved"]


def test_a_heading_does_not_tangle_members_that_share_switches_in_any_order(project):
    names = random.Random(1).sample(switches(project, 200), 200)
    project.fragment("title", "# Tools")
    members = []
    for name, following in pairwise(names):
        project.fragment(name, "Use it.")
        members.append({"use": name, "when": {"tools": name}, "unless": {"tools": following}})
    project.profile("p", system={"sops": [{"heading": "title", "group": members}]})
    assert assert_worst_is_exact(project)["tokens"]["max"] == count("# Tools" + "\n\nUse it." * 100)


def test_six_wide_conditions_over_the_same_200_switches(project):
    names, rng = switches(project, 200), random.Random(1)
    entries = ["on.$tools"]
    for name in names:
        project.fragment(f"on.{name}", "word " * rng.randint(1, 9))
        project.fragment(f"off.{name}", "word " * rng.randint(1, 9))
        entries.append({"use": f"off.{name}", "unless": {"tools": name}})
    for number in range(6):
        project.fragment(f"wide{number}", "word " * 200)
        test = {"unless" if number % 2 else "when": {"tools": rng.sample(names, 60)}}
        entries.append({"use": f"wide{number}"} | test)
    project.profile("p", system={"sops": entries})
    assert_worst_is_exact(project)


@pytest.mark.parametrize("reserve", [{"reserve": 20}, {}])
@pytest.mark.parametrize(
    "default", [{"default": "word " * 400}, {"default": ["one two"] * 80, "list": "numbered"}]
)
def test_the_plan_covers_defaults_that_are_longer_than_their_reserve(project, reserve, default):
    """The cheaper text has the most occurrences, and no one of them passes the shared reserve."""
    project.settings(
        context={"mode": {"one_of": ["a", "b"]}},
        variables={"name": reserve | default},
        budget={"reserve": 500},
    )
    project.fragment("mode.a", "long " * 100 + "%name%")
    project.fragment("mode.b", "%s%\n%s%\n%s%", slots={"s": "Hello %name%"})
    project.profile("p", system={"sops": ["mode.$mode"]})
    actual = project.load().render("p", context={"mode": "b"}).tokens
    manifest = project.manifest("p")
    assert actual <= manifest["tokens"]["max"] <= actual + 3 * 5
    assert manifest["worst"]["context"] == {"mode": "b"}


def test_a_short_default_changes_no_plan(project):
    project.settings(variables={"a": {"default": "Acme Inc."}, "b": {"default": "x", "reserve": 9}})
    project.fragment("hello", "Hello %a% and %b%.")
    project.profile("p", system={"sops": ["hello"]})
    project.build()
    assert project.manifest("p")["tokens"]["reserved"] == 1000 + 3 + 9 + 3


def test_the_worst_prompt_fills_a_variable_whose_default_is_blank(project):
    project.settings(variables={"goals": {"default": " "}})
    project.fragment("goals", "Goals: %goals%")
    project.profile("p", system={"sops": [{"use": "goals", "when": {"given": "goals"}}]})
    assert project.cli("render", "p", "--worst").stdout.strip() == "Goals: %goals%"


@pytest.mark.parametrize("seed", range(6))
def test_the_bound_is_tight_where_many_joints_depend_on_their_neighbours(project, seed):
    """Optional bodies, index lines and slots, with endings that take each separator differently."""
    rng = random.Random(seed)
    names = switches(project, 60, mode={"one_of": list("abcde"), "default": "a"})

    def text():
        return "w" + rng.choice([".", ":", "x", "```", "。", "});", '"q"', " -", "?!", "\\", " 42"])

    entries = []
    for number in range(120):
        near = names[max(0, number // 2 - 2) : number // 2 + 2]
        slots = {
            slot: {"when": {"tools": rng.choice(near)}, "text": text()}
            for slot in rng.choice([[], [], ["s", "t"]])
        }
        body = text() + "".join(rng.choice(["\n", "\n\n", " "]) + f"%{slot}%" for slot in slots)
        project.fragment(f"f{number}", body, slots=slots, description=text())
        test = {"tools": names[number // 2]} | rng.choice([{}, {}, {"mode": rng.choice("abcde")}])
        kind = rng.choice(["body", "index"])
        entries.append({"use": f"f{number}", "as": kind, rng.choice(["when", "unless"]): test})
    project.profile("p", system={"sops": entries})
    assert_worst_is_exact(project)


@settings(max_examples=EXAMPLES // 2)
@given(projects())
def test_bounds_are_safe_and_tight_when_all_of_a_refund_at_once_would_tangle(spec):
    calls = []

    def maximise(terms, space):
        calls.append(terms)
        if len(calls) == 2:
            raise solver.Tangled([])
        return solver.maximise(terms, space)

    def refined(self, terms, original=proof._Sum._refined):
        calls.clear()
        return original(self, terms)

    with patch.object(proof._Sum, "_refined", refined), patch.object(proof, "maximise", maximise):
        manifest, counts, named = try_every_context(spec)
    assert max(counts) <= manifest["tokens"]["max"] <= named + 2
    assert min(counts) - 2 <= manifest["tokens"]["min"] <= min(counts)
