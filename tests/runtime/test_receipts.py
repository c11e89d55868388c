"""A receipt tells wordings apart, and tells nothing else apart."""

from hashlib import sha256

import pytest

from promptweld import Prompts
from promptweld.format.override import Override

pytestmark = pytest.mark.usefixtures("each_way_to_render")


@pytest.fixture
def prompts(project):
    project.settings(
        context={
            "mode": {"one_of": ["plan", "edit", "ask"], "default": "ask"},
            "team": {"one_of": ["red", "blue"], "optional": True},
            "tools": {"any_of": ["grep", "glob", "bash"]},
            "unused": {"one_of": ["a", "b"], "default": "a"},
        },
        variables={"who": {}},
    )
    entries = [{"when": {"mode": "plan"}, "text": "Only read."}, {"text": "Go ahead."}]
    project.fragment("rules", "Hello %who%. %limit%", slots={"limit": entries})
    project.fragment("search", "Search first.", version="2.1")
    project.profile(
        "p", system={"core": ["rules", {"use": "search", "when": {"tools": "grep", "team": "red"}}]}
    )
    return project.load()


def receipt(prompts, who="Ann", **keywords):
    return prompts.render("p", variables={"who": who}, **keywords).receipt


def test_the_context_has_the_used_axes_in_declared_form_and_renders_the_prompt_again(prompts):
    assert receipt(prompts)["context"] == {"mode": "ask", "tools": []}
    first = receipt(prompts, context={"tools": ("bash", "grep"), "team": "red", "unused": "b"})
    assert first["context"] == {"mode": "ask", "team": "red", "tools": ["grep", "bash"]}
    assert receipt(prompts, context=first["context"]) == first


def test_the_wording_follows_slot_entries_and_sections_but_not_values_or_tenants(prompts):
    plain = receipt(prompts)["wording"]
    assert receipt(prompts, "Bob", context={"mode": "edit"}, tenant="t")["wording"] == plain
    planning = receipt(prompts, context={"mode": "plan"})["wording"]
    searching = receipt(prompts, context={"tools": ["grep"], "team": "red"})["wording"]
    assert len({plain, planning, searching}) == 3


def test_the_wording_is_the_digest_that_other_runtimes_compute(prompts):
    lines = (
        "body rules\nbranch rules limit #2\ntext rules 1.0 en \nbody search\ntext search 2.1 en \n"
    )
    found = receipt(prompts, context={"tools": ["grep"], "team": "red"})
    assert found["wording"] == sha256(lines.encode()).hexdigest()[:16]


def test_the_wording_outlasts_edits_to_text_that_is_not_in_the_prompt(project, prompts):
    project.fragment("search", "Search twice.", version="2.2")
    before, after = receipt(prompts), receipt(project.load())
    assert before["bundle"] != after["bundle"]
    assert before["wording"] == after["wording"]


def test_each_override_is_a_wording_of_its_own(project):
    project.fragment("voice", "Be brief.", description="The tone.", overridable=True)
    project.profile("p", system={"core": ["voice"]})
    active = {
        "a": [Override("voice", None, "Be warm.", "id-a", 1)],
        "b": [Override("voice", None, "Be formal.", "id-b", 1)],
        "elsewhere": [Override("gone", None, "Not served.", "id-c", 1)],
        "plain": [],
    }

    class Source:
        def active(self, tenant):
            return active[tenant]

    prompts = Prompts(project.load().release, overrides=Source())
    wordings = {tenant: prompts.render("p", tenant=tenant).receipt["wording"] for tenant in active}
    assert wordings["elsewhere"] == wordings["plain"]
    assert len(set(wordings.values())) == 3
