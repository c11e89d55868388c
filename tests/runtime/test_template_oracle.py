"""Jinja2 is the oracle: templates give its text, plain tiktoken's count, and a true bound."""

import random
from contextlib import suppress
from inspect import signature
from unittest.mock import create_autospec

import frontmatter
import jinja2
import pytest

from generated_templates import (
    STRINGS,
    Call,
    all_contexts,
    as_section,
    draw_call,
    draw_case,
    spoil,
)
from promptweld import VariableError
from promptweld.format.walk import descendants
from promptweld.runtime import budget
from support import REPOSITORY, Project, count
from template_data import draw, shape_of
from template_folder import FolderEnvironment, read_templates

pytestmark = pytest.mark.usefixtures("each_way_to_render")

COLLECTION = REPOSITORY.parent / "shared" / "templates"


def render(prompts, call):
    return prompts.render("p", context=call.context, variables=call.variables)


@pytest.mark.parametrize("seed", range(80))
def test_a_template_gives_jinjas_text_and_the_exact_count(project, seed, monkeypatch):
    case, rng = draw_case(seed), random.Random(seed)
    # Every render is over `warn`, so it shows the bound by which it would skip the count.
    prompts = case.write(project, budget={"warn": 1, "error": 1_000_000}).load()
    check_budget = create_autospec(budget.check_budget)
    monkeypatch.setattr(budget, "check_budget", check_budget)
    planned = project.manifest("p")["tokens"]["max"]
    for call in [draw_call(rng) for _ in range(8)]:
        expected = case.expected(call)
        prompt = render(prompts, call)
        assert prompt.system == expected, f"{case}\n{call}"
        assert prompt.tokens == count(expected)
        if prompt.tokens > 1:
            arguments = signature(check_budget).bind(*check_budget.call_args.args).arguments
            assert arguments["prompt"].texts[0] is prompt.system
            assert prompt.tokens <= arguments["bound"]
        # Every reserve is 0 here, so the values are paid for by their bytes.
        assert prompt.tokens <= planned + len("".join(case.printed).encode())


def test_wrong_data_is_refused_or_gives_jinjas_text(tmp_path):
    compared = 0
    for seed in range(40):
        case, rng = draw_case(seed), random.Random(seed)
        prompts = case.write(Project(tmp_path / str(seed))).load()
        for call in [spoil(rng, draw_call(rng)) for _ in range(20)]:
            try:
                text = render(prompts, call).system
            except VariableError:
                continue
            # Jinja2 fails on a few harmless things, such as `indent` of a number.
            with suppress(jinja2.UndefinedError, TypeError, AttributeError):
                assert text == case.expected(call), f"{case}\n{call}"
                compared += 1
    assert 300 < compared < 750


@pytest.mark.parametrize("seed", range(40))
def test_the_bound_holds_over_all_tests_and_loops(project, seed):
    case, rng = draw_case(seed, prints_values=False), random.Random(seed)
    prompts = case.write(project).load()
    largest = max(render(prompts, draw_call(rng)).tokens for _ in range(200))
    assert largest <= project.manifest("p")["tokens"]["max"], str(case)


@pytest.mark.parametrize("seed", range(40))
def test_the_bound_is_exact_where_tests_use_only_axes(project, seed):
    case = draw_case(seed, prints_values=False, tests_values=False)
    prompts = case.write(project).load()
    texts = {render(prompts, Call(context, {})).system for context in all_contexts()}
    largest, planned = max(map(count, texts)), project.manifest("p")["tokens"]["max"]
    nodes = descendants(prompts.release.plan("p")["fragments"]["main"]["nodes"])
    if any(not isinstance(node, str) and node["op"] == "print" for node in nodes):
        # A few expressions over axes, such as `kit | length`, are planned at their most bytes.
        assert largest <= planned, str(case)
    else:
        assert largest == planned, str(case)


class Unwritable(jinja2.Undefined):
    __str__ = __iter__ = __len__ = jinja2.Undefined._fail_with_undefined_error


def refuse_rubbish(value):
    if value is None or isinstance(value, list | dict):
        raise jinja2.UndefinedError
    return value


def adopt(project, sources):
    """Gives each adopted template a profile, and returns their names by the template's path."""
    for path, source in sources.items():
        project.write(f"fragments/{path}", source)
    assert project.cli("adopt", "--jinja").exit_code == 0
    (project.root / "profiles/all.yaml").unlink()
    profiles = {}
    for path, text in read_templates(project.root / "fragments").items():
        if text != sources[path]:
            profiles[path] = f"p{len(profiles)}"
            system = {"core": [frontmatter.loads(text)["id"]]}
            project.profile(profiles[path], system=system, budget={"error": 100_000})
    return profiles


@pytest.mark.skipif(not COLLECTION.is_dir(), reason="the collection of templates is not here")
def test_the_collection_of_real_templates_gives_jinjas_text(project):
    sources = read_templates(COLLECTION)
    profiles = adopt(project, sources)
    assert len(profiles) >= 178
    prompts = project.load()
    loader = jinja2.DictLoader(sources)
    usual = FolderEnvironment(loader=loader)
    strict = FolderEnvironment(loader=loader, undefined=Unwritable, finalize=refuse_rubbish)
    rng = random.Random(1)
    for path, profile in profiles.items():
        shape, rendered = shape_of(usual, path), 0
        for blanks in [0, 0, *[0.3] * 12, 1]:
            variables = draw(shape, rng, lambda: rng.choice(STRINGS), blanks=blanks)
            try:
                prompt = prompts.render(profile, variables=variables)
            except VariableError:
                with pytest.raises((jinja2.UndefinedError, TypeError)):
                    strict.get_template(path).render(variables)
                continue
            assert prompt.system == as_section(usual.get_template(path).render(variables)), path
            assert prompt.tokens == count(prompt.system), path
            rendered += 1
        assert rendered, path
