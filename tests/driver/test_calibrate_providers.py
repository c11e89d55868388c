"""`calibrate` through the providers' own SDKs, and the life of the lock that it writes."""

import json
import random
import sys

import pytest

from counting_server import NO_COUNT, SILENCE, TOOL_PROMPT_TOKENS, counting_server, tokens_of
from promptweld.assemble.fingerprint import share_changed
from promptweld.driver.on_demand import Revisions
from promptweld.driver.watch import is_source
from promptweld.review.baseline import GitBaseline
from repository import git
from support import REPOSITORY

PROVIDERS = pytest.mark.parametrize("provider", ["--anthropic", "--gemini"])
SCHEMA = {"type": "object", "properties": {}, "additionalProperties": False, "required": []}
PARAMETERS = {"type": "object", "properties": {"file_path": {"type": "string"}}}


@pytest.fixture
def server(monkeypatch):
    with counting_server() as server:
        for name in ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
            monkeypatch.setenv(name, server.url)
        for name in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
            monkeypatch.setenv(name, "not-a-key")
        yield server


@pytest.fixture
def agent(project):
    project.settings(
        context={"mode": {"one_of": ["plan", "edit"]}},
        variables={"team": {"default": "Payments", "stable": True, "reserve": 0}},
    )
    project.fragment("role", "You maintain the code of one team. " * 20 + "It is %team%.")
    project.fragment("mode.plan", "Do not change any file. " * 10)
    project.fragment("mode.edit", "Internationalization responsibilities accumulate. " * 10)
    project.fragment("question", "Is this safe?")
    project.fragment("answer", "It is.")
    project.fragment("ask", "Begin.")
    project.fragment("read", "Reads a file.", tool={"name": "read", "parameters": PARAMETERS})
    project.write("reply.json", SCHEMA)
    project.profile(
        "agent",
        system={"core": ["role", "mode.$mode"]},
        examples=[{"user": "question", "assistant": "answer"}],
        user=["ask"],
        tools=["read"],
        output_schema="reply.json",
    )
    project.profile("plain", system={"core": ["role"]})
    return project


def calibrate(project, *arguments, provider="--anthropic"):
    return project.cli("calibrate", provider, "some-model", *arguments)


def lock_of(project):
    return json.loads((project.root / "promptweld.lock").read_bytes())["profiles"]


@PROVIDERS
def test_the_whole_request_is_measured_and_the_overhead_kept_apart(agent, server, provider):
    result = calibrate(agent, provider=provider)
    assert result.exit_code == 0, result.stderr
    assert "measuring plain (2 of 2)" in result.stderr
    assert len(server.requests) == len({json.dumps(request) for request in server.requests}) < 12
    overheads = {name: e["locales"]["en"]["overhead"] for name, e in lock_of(agent).items()}
    # Part of it is paid for by the scaled allowance for a tool, which this server does not charge.
    assert overheads["plain"] < 10 and 0 <= TOOL_PROMPT_TOKENS - overheads["agent"] < 100

    prompts = agent.load()
    costs = []
    for mode in ("plan", "edit"):
        prompt = prompts.render("agent", context={"mode": mode})
        texts = [prompt.system, *prompt.examples[0], prompt.user]
        costs.append(tokens_of(texts, [tuple(tool.values()) for tool in prompt.tools], SCHEMA))
        assert json.dumps(prompt.system) in json.dumps(server.requests)
    assert max(costs) <= agent.manifest("agent")["tokens"]["scaled"] <= 1.1 * max(costs)
    assert "measured on some-model" in agent.cli("check", "--strict").stdout


@PROVIDERS
def test_a_rate_limit_is_waited_out(agent, server, provider):
    calibrate(agent, provider=provider)
    undisturbed = lock_of(agent)
    (agent.root / "promptweld.lock").unlink()
    server.requests.clear()
    server.fault = {2: 429}.get
    assert calibrate(agent, provider=provider).exit_code == 0
    assert server.requests[1] == server.requests[2]
    assert lock_of(agent) == undisturbed


@PROVIDERS
@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (429, "rate limit"),
        (401, "_API_KEY"),
        (404, "the server says no"),
        (500, "the server says no"),
        (SILENCE, "--timeout"),
        (NO_COUNT, "holds no count"),
    ],
)
def test_a_failed_run_leaves_the_lock_as_it_was(agent, server, provider, fault, advice):
    calibrate(agent, provider=provider)
    last = len(server.requests)
    lock = agent.write("promptweld.lock", {"format": 1, "profiles": {}})
    before = lock.read_bytes()
    server.requests.clear()
    server.fault = {last: fault}.get  # by then, the first profile is measured
    timeout = 1 if fault == SILENCE else 30
    result = calibrate(agent, "--retries", 0, "--timeout", timeout, provider=provider)
    assert result.exit_code == 2
    assert advice in result.stderr and "promptweld.lock was not changed" in result.stderr
    assert "not-a-key" not in result.output
    assert lock.read_bytes() == before


@pytest.mark.parametrize(
    ("provider", "key"), [("--anthropic", "ANTHROPIC_API_KEY"), ("--gemini", "GEMINI_API_KEY")]
)
def test_a_missing_key_is_named(agent, server, monkeypatch, tmp_path, provider, key):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in (key, "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    result = calibrate(agent, provider=provider)
    assert result.exit_code == 2 and key in result.stderr
    assert not server.requests and not (agent.root / "promptweld.lock").exists()


def test_mistakes_are_refused_before_any_request(agent, server, monkeypatch):
    assert "Name one model" in agent.cli("calibrate").stderr
    assert "Name one model" in calibrate(agent, "--gemini", "other").stderr
    assert 'did you mean "agent"?' in calibrate(agent, "agnet").stderr
    monkeypatch.setitem(sys.modules, "anthropic", None)
    assert "promptweld[calibrate]" in calibrate(agent).stderr
    agent.profile("plain", user=["gone"])
    assert "unknown-fragment" in calibrate(agent).stderr
    assert not server.requests


def test_a_project_that_is_over_budget_can_be_measured(agent, server):
    agent.profile("plain", system={"core": ["role"]}, budget={"error": 10, "scale": 2})
    result = calibrate(agent, "plain", "--format", "json")
    assert [(row["profile"], row["used"]) for row in json.loads(result.stdout)["scales"]] == [
        ("plain", False)
    ]


def test_measuring_one_profile_keeps_the_others(agent, server):
    calibrate(agent)
    before = lock_of(agent)
    agent.cli("calibrate", "plain", "--gemini", "some-model")
    assert lock_of(agent)["agent"] == before["agent"]
    (agent.root / "profiles/agent.yaml").unlink()
    calibrate(agent)
    assert list(lock_of(agent)) == ["plain"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "",
        lambda text: f"<<<<<<< HEAD\n{text}=======\n>>>>>>> other\n",
        lambda text: text.replace('"format": 1', '"format": 2'),
        lambda text: text.replace('"overhead": ', '"overhead": -'),
        lambda text: text.replace("some-model", "\\u001b[2J"),
    ],
    ids=["cut", "empty", "conflict", "newer", "negative", "escape"],
)
def test_a_damaged_lock_fails_the_build_until_all_is_measured_again(agent, server, damage):
    calibrate(agent)
    lock = agent.root / "promptweld.lock"
    whole = lock.read_text()
    lock.write_text(damage(whole))
    (found,) = agent.check().diagnostics
    assert (found.severity, found.place.file) == ("error", "promptweld.lock")
    assert "promptweld calibrate" in found.hint
    assert calibrate(agent, "plain").exit_code == 1
    assert lock.read_text() == damage(whole)
    assert calibrate(agent).exit_code == 0
    assert lock.read_text() == whole


def test_the_lock_is_a_source(agent, server):
    unmeasured = agent.build().digest
    assert "would become one of" in agent.cli("report", "-o", "promptweld.lock").stderr
    calibrate(agent)
    lock = agent.root / "promptweld.lock"
    measured = agent.build().digest
    assert measured != unmeasured
    assert "is one of the project's sources" in agent.cli("pack", "-o", "promptweld.lock").stderr
    assert is_source(str(agent.root), str(lock))
    lock.write_bytes(b"\xef\xbb\xbf" + lock.read_bytes().replace(b"\n", b"\r\n"))
    assert agent.build().digest == measured
    lock.unlink()
    assert agent.build().digest == unmeasured


def test_a_git_base_has_its_own_lock(agent, server):
    calibrate(agent)
    measured = agent.build().digest
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-q", "-m", "Measure"]):
        git(agent.root, *command)
    (agent.root / "promptweld.lock").unlink()
    base = GitBaseline(str(agent.root), "HEAD").release(Revisions(agent.root, True))
    assert base.digest == measured


def prose(words, seed):
    vocabulary = (REPOSITORY / "LICENSE").read_text().lower().split()
    return " ".join(random.Random(seed).choices([w for w in vocabulary if w.isalpha()], k=words))


@pytest.mark.parametrize(
    ("edit", "is_stale"),
    [
        (lambda text: text, False),
        (lambda text: text.replace(" ", "\n", 300), False),
        (lambda text: f"{text[:500]} a typo mended {text[520:]}", False),
        (lambda text: f"{text} {prose(100, 2)}", False),
        (lambda text: f"{text} {prose(1000, 2)}", True),
        (lambda text: text[: len(text) // 2], True),
        (lambda text: prose(1000, 2), True),
        (lambda text: text + "请先阅读文件，再回答问题。" * 80, True),
    ],
    ids=["same", "wrapped", "typo", "tenth", "doubled", "halved", "rewritten", "chinese"],
)
def test_the_build_warns_once_much_of_the_text_has_changed(project, server, edit, is_stale):
    project.settings(budget={"warn": 16000})
    project.fragment("a", prose(1000, 1))
    project.profile("p", user=["a"])
    calibrate(project)
    assert project.codes() == []
    project.fragment("a", edit(prose(1000, 1)), version="2.0")
    assert project.codes() == ["stale-scale"] * is_stale
    project.profile("p", user=["a"], budget={"scale": 2})
    assert project.codes() == []


def test_nothing_has_changed_between_two_empty_texts():
    assert share_changed("", "") == 0


def test_first_tools_or_another_encoding_outdate_a_scale(agent, server):
    calibrate(agent)
    agent.profile("plain", system={"core": ["role"]}, tools=["read"])
    (found,) = [found for found in agent.check().diagnostics if found.code == "stale-scale"]
    assert "gained tools" in found.message
    settings = json.loads((agent.root / "promptweld.yaml").read_text())
    agent.settings(**settings, tokenizer="cl100k_base")
    assert agent.codes().count("stale-scale") == 2
