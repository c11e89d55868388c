"""Prompts and loaded builds pass through `copy` and `pickle`, as queues and worker pools do."""

import copy
import gc
import pickle
import shutil

import pytest

import promptweld
from promptweld import OutputError
from support import count_prompt

pytestmark = pytest.mark.usefixtures("each_way_to_render")

PROVIDERS = ("anthropic", "openai_chat", "openai_responses", "bedrock", "gemini")
VALUES = {"company": "Acme", "question": "Why?", "unused": "a private note"}


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.fixture
def prompts(project):
    project.settings(
        context={"mode": {"one_of": ["open", "secret"], "default": "open"}},
        variables={name: {"stable": True} for name in VALUES},
        cache={"after": ["core", "role"]},
    )
    project.fragment("rules", "Work for %company%.")
    project.fragment("role", "Be the clerk.")
    project.fragment("secret", "The vault's code, and %unused%.")
    project.fragment("ask", "%question%")
    project.write("reply.json", {"type": "array"})
    project.profile(
        "p",
        system={
            "core": ["rules", {"use": "secret", "when": {"mode": "secret"}}],
            "role": ["role"],
            "sops": ["ask"],
        },
        examples=[{"user": "ask", "assistant": "role"}],
        user=["ask"],
        output_schema="reply.json",
    )
    return project.load()


def everything(prompt):
    names = [name for name in dir(promptweld.Prompt) if not name.startswith("_")]
    shown = {name: getattr(prompt, name) for name in names}
    shown |= {name: getattr(prompt, name)() for name in PROVIDERS}
    shown["markers"] = prompt.openai_chat(cache_markers=True), prompt.bedrock(cache_markers=False)
    return shown | {"validate_output": prompt.validate_output("[1]"), "repr": repr(prompt)}


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickled])
def test_a_duplicate_of_a_prompt_does_all_that_it_does(prompts, duplicate):
    prompt = prompts.render("p", variables=VALUES, tenant="acme")
    twin = duplicate(duplicate(prompt))
    assert isinstance(twin, promptweld.Prompt)
    assert everything(twin) == everything(prompt)
    with pytest.raises(OutputError):
        twin.validate_output("{}")
    twin.user = "Changed."
    twin.receipt.clear()
    assert (prompt.user, twin.receipt) == ("Why?", prompt.receipt)


def test_a_pickled_prompt_holds_only_its_own_text(prompts):
    data = pickle.dumps(prompts.render("p", variables=VALUES))
    assert b"vault" not in data and b"private" not in data
    assert len(data) < 2000


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickled])
def test_duplicates_leave_the_original_its_open_file(prompts, project, duplicate):
    for original in (prompts, prompts.release):
        duplicate(original)
    gc.collect()
    shutil.rmtree(project.out)
    for loaded in (prompts, duplicate(prompts)):
        prompt = loaded.render("p", variables=VALUES)
        assert prompt.tokens == count_prompt(prompt)
        assert loaded.digest == prompts.digest


def test_a_build_from_a_zip_can_be_pickled(prompts, project, tmp_path):
    assert project.cli("pack", "-o", tmp_path / "release.zip").exit_code == 0
    loaded = pickled(promptweld.load(tmp_path / "release.zip"))
    assert everything(loaded.render("p", variables=VALUES)) == everything(
        prompts.render("p", variables=VALUES)
    )


def test_overrides_are_never_lost_in_a_pickle(prompts, project):
    class NoEdits:
        def active(self, tenant):
            return ()

    watching = promptweld.load(project.out, overrides=NoEdits())
    with pytest.raises(TypeError, match="call `load` in each process"):
        pickle.dumps(watching)
    assert copy.deepcopy(watching) is watching
    assert pickled(watching.render("p", variables=VALUES, tenant="acme")).user == "Why?"
