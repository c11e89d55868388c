"""The budget holds for real values, which may be longer than the build planned for."""

import logging
import pickle
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from promptweld import BudgetError, VariableError
from promptweld.runtime import throttle
from promptweld.runtime.budget import LONGEST_TOKEN
from promptweld.runtime.counting import Meter
from support import Project, count, count_prompt, plain_tiktoken

pytestmark = pytest.mark.usefixtures("each_way_to_render")

SYSTEM = "Notes for %name%: %notes%\nThanks, %name%."


def write(project, **budget):
    project.settings(
        budget={"warn": 60, "error": 100, "reserve": 5} | budget,
        cache={"after": []},
        variables={"name": {"default": "Ann"}, "notes": {"default": ""}, "ask": {"default": "Go"}},
    )
    project.fragment("notes", SYSTEM)
    project.fragment("ask", "%ask%")
    for name in ("p", "q"):
        project.profile(name, system={"core": ["notes"]}, user=["ask"])
    return project


@pytest.fixture
def clock(monkeypatch):
    now = [0]
    monkeypatch.setattr(throttle, "monotonic", lambda: now[0])
    return now


@pytest.fixture(scope="module")
def prompts(tmp_path_factory):
    return write(Project(tmp_path_factory.mktemp("budget"))).load()


def words(number):
    return " ".join(["word"] * number)


def plain_count(name="Ann", notes="", ask="Go"):
    return count(f"Notes for {name}: {notes}\nThanks, {name}.") + (count(ask) if ask.strip() else 0)


_PIECES = [
    "word",
    " ",
    "\n",
    "/",
    "任务",
    "🙂",
    "𰻞",
    "'s",
    "12",
    ".",
    "<|endoftext|>",
    "\ud800",
    "é",
]
_TEXTS = st.lists(st.sampled_from(_PIECES), max_size=60).map("".join)


@given(_TEXTS, _TEXTS, _TEXTS)
def test_a_render_raises_exactly_when_it_is_over(prompts, name, notes, ask):
    values = {"name": name, "notes": notes, "ask": ask}
    expected = plain_count(**values)
    try:
        prompt = prompts.render("p", variables=values)
    except BudgetError as error:
        assert error.tokens == expected > 100
    else:
        assert prompt.tokens == expected <= 100
        assert prompt.system == f"Notes for {name}: {notes}\nThanks, {name}."


def test_the_limit_itself_is_allowed(prompts):
    fitting = 100 - plain_count(ask="")
    assert prompts.render("p", variables={"ask": words(fitting)}).tokens == 100
    with pytest.raises(BudgetError):
        prompts.render("p", variables={"ask": words(fitting + 1)})


def test_the_error_names_the_largest_values_and_never_quotes_them(prompts):
    values = {"name": words(30), "notes": words(50), "ask": "Go"}
    with pytest.raises(BudgetError) as caught:
        prompts.render("p", variables=values)
    error = pickle.loads(pickle.dumps(caught.value))  # as from a worker process
    assert (error.tokens, error.limit) == (plain_count(**values), 100)
    assert error.largest == (("name", 60), ("notes", 50), ("ask", 1))
    assert str(error) == (
        f'profile "p" came to {error.tokens} tokens, over its budget of 100; '
        "the largest values are name (60 tokens), notes (50 tokens), ask (1 token)"
    )


def test_a_huge_value_is_refused_without_being_counted(prompts, monkeypatch):
    monkeypatch.delattr(Meter, "count")
    with pytest.raises(BudgetError, match=r"at least 100,000 tokens.* notes \(at least 100,000"):
        prompts.render("p", variables={"notes": "x" * 12_800_000})


@pytest.mark.parametrize("name", ["o200k_base", "cl100k_base"])
def test_no_token_is_longer_than_that_refusal_assumes(name):
    assert max(map(len, plain_tiktoken(name).token_byte_values())) <= LONGEST_TOKEN


def test_a_million_spaces_are_refused_by_name(project):
    prompts = write(project, error=16_000).load()
    for _ in range(2):
        with pytest.raises(VariableError, match=r'^variable "notes": a run of more than 100,000'):
            prompts.render("p", variables={"notes": " " * 1_000_000})


def test_passing_warn_is_logged_once_a_minute_for_each_profile(project, caplog, clock):
    prompts = write(project).load()
    prompts.render("p", variables={"ask": words(40)})  # more bytes than `warn`, but fewer tokens
    assert caplog.records == []
    for profile in "ppqpq":
        prompt = prompts.render(profile, variables={"ask": words(70)})
    assert caplog.record_tuples == [
        (
            "promptweld",
            logging.WARNING,
            f"prompt.budget.warn: profile '{name}' came to {prompt.tokens} tokens, "
            "over its budget of 60",
        )
        for name in "pq"
    ]
    with pytest.raises(BudgetError):  # a quiet log does not lift the limit
        prompts.render("p", variables={"ask": words(200)})
    clock[0] += throttle.QUIET_SECONDS
    prompts.render("p", variables={"ask": words(70)})
    last = caplog.records[2]
    assert (last.profile, last.tokens, last.limit) == ("p", prompt.tokens, 60)


@pytest.mark.parametrize("ask", [words(500), "a" + " " * 200_000], ids=["long", "uncountable"])
def test_a_budget_that_is_not_enforced_only_warns(project, caplog, ask):
    prompts = write(project, enforce=False).load()
    assert [prompts.render("p", variables={"ask": ask}).user for _ in range(2)] == [ask, ask]
    assert [record.limit for record in caplog.records] == [100]


def test_examples_count_too(project):
    write(project).profile("p", examples=[{"user": "ask", "assistant": "notes"}], user=["ask"])
    prompts = project.load()
    prompt = prompts.render("p", variables={"ask": words(10)})
    assert prompt.tokens == count_prompt(prompt)
    with pytest.raises(BudgetError, match=r"ask \(100 tokens\)"):
        prompts.render("p", variables={"ask": words(50)})


def test_the_tokenizer_loads_only_when_needed_or_asked_for(project):
    write(project).build()
    script = f"""
import sys, promptweld
prompts = promptweld.load({str(project.out)!r})
prompt = prompts.render("p", variables={{"notes": "Short."}})
prompt.anthropic(), prompt.receipt, prompt.sections
print("tiktoken" in sys.modules)
prompts.warm()
print("tiktoken" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == ["False", "True"]
