"""The budget over tools, messages and the output schema, against plain tiktoken."""

import json
import pickle
import random
from itertools import product

import pytest
from fastapi.testclient import TestClient

import promptweld
from override_support import publish, words
from promptweld.overrides import OverrideStore
from reference import subsets
from released import check_out_release, run_release
from support import count, count_prompt

pytestmark = pytest.mark.usefixtures("each_way_to_render")

OBJECT = {"type": "object", "properties": {}, "additionalProperties": False}


def compact(schema):
    return json.dumps(schema, ensure_ascii=False, separators=(",", ":"))


def count_tools(prompt):
    return sum(
        count(tool["name"]) + count(tool["description"]) + count(compact(tool["parameters"])) + 10
        for tool in prompt.tools
    )


@pytest.mark.parametrize(("tokenizer", "theirs"), [("o200k_base", 101), ("cl100k_base", 105)])
def test_we_count_no_less_than_openai_publishes(project, tokenizer, theirs):
    """The request and its counts are from the OpenAI Cookbook's "How to count tokens"."""
    city = {"type": "string", "description": "The city and state, e.g. San Francisco, CA"}
    unit = {
        "type": "string",
        "description": "The unit of temperature to return",
        "enum": ["celsius", "fahrenheit"],
    }
    schema = {
        "type": "object",
        "properties": {"location": city, "unit": unit},
        "required": ["location"],
    }
    project.settings(tokenizer=tokenizer)
    tool = {"name": "get_current_weather", "parameters": schema}
    project.fragment("tool", "Get the current weather in a given location", tool=tool)
    project.fragment(
        "role", "You are a helpful assistant that can answer to questions about the weather."
    )
    project.fragment("turn", "What's the weather like in San Francisco?")
    project.profile("p", tools=["tool"], system={"core": ["role"]}, user=["turn"])
    prompt = project.load().render("p")
    framing = 2 * 4 + 3  # by that page: a role and markers for each message, and the reply's start
    their_tool = theirs - prompt.tokens - framing
    assert their_tool <= project.manifest("p")["tokens"]["tools"] <= 1.2 * their_tool
    if tokenizer == "o200k_base":  # there, what we are over by also covers the framing
        assert prompt.total_tokens >= theirs


@pytest.mark.parametrize("seed", range(20))
def test_the_proof_equals_brute_force(project, seed):
    rng = random.Random(seed)

    def text():
        pieces = ["Reads", " files", ".", "\n", "\n\n", "/x", "读取", " ", "12", "`", "🙂"]
        return "".join(rng.choices(pieces, k=rng.randint(0, 12))) + rng.choice(["a", ".", "/"])

    def condition():
        test = rng.choice([{"on": rng.choice("abc")}, {"mode": rng.choice("xy")}])
        return rng.choice([{}, {"when": test}, {"unless": test}])

    project.settings(
        locales=["en", "zh"],
        context={"on": {"any_of": list("abc")}, "mode": {"one_of": list("xy")}},
    )
    project.write("fragments/other.md", text())
    arms = [{"id": "one"}, {"id": "two", "path": "other.md"}]
    kinds = {
        "plain": (text(), {}),
        "blank": ("", {}),
        "arms": (text(), {"variants": arms}),
        "slot": ("%s% %s%", {"slots": {"s": [{"when": {"on": "a"}, "text": text()}]}}),
        "jinja": (f'\n{{% if mode == "x" %}}{text()}{{% endif %}} ', {"placeholders": "jinja"}),
    }
    for name, (body, keys) in kinds.items():
        tool = {"name": name, "parameters": {"type": "object", "description": text()}}
        project.fragment(f"tool.{name}", body, tool=tool, **keys)
    project.fragment("tool.plain", text(), locale="zh")
    project.fragment("one", text())
    project.fragment("two", text())
    project.write("reply.json", OBJECT)
    project.profile(
        "p",
        tools=[{"use": f"tool.{name}", **condition()} for name in rng.sample(list(kinds), 5)],
        system={"core": [{"use": id, **condition()} for id in ("one", "two")]},
        output_schema="reply.json",
    )
    prompts, totals = project.load(), []
    for on, mode, locale, arm in product(subsets("abc"), "xy", ["en", "zh"], ["one", "two"]):
        context = {"on": on, "mode": mode}
        prompt = prompts.render("p", context=context, locale=locale, variants={"tool.arms": arm})
        totals.append(count_prompt(prompt) + count_tools(prompt) + count(compact(OBJECT)))
        assert (prompt.tokens, prompt.total_tokens) == (count_prompt(prompt), totals[-1])
        assert not any(tool["description"].isspace() for tool in prompt.tools)
    manifest = project.manifest("p")
    assert (manifest["tokens"]["min"], manifest["tokens"]["max"]) == (min(totals), max(totals))
    worst = {key: manifest["worst"][key] for key in ("context", "locale", "variants")}
    worst["context"].setdefault("mode", "x")
    assert count_tools(prompts.render("p", **worst)) == manifest["tokens"]["tools"]


@pytest.fixture
def agent(project):
    project.settings(
        budget={"warn": 200, "error": 200},
        context={"mode": {"one_of": ["a", "b"]}},
        variables={"dir": {"reserve": 10}, "question": {"reserve": 10}},
        cache={"after": []},
    )
    project.fragment("tool.read", "%dir%", tool={"name": "read"}, overridable=True)
    project.fragment("core", "Be brief.")
    project.fragment("turn", "%question%")
    project.write("reply.json", OBJECT)
    project.profile(
        "p",
        tools=["tool.read"],
        system={"core": ["core"]},
        user=[{"use": "turn", "when": {"mode": "a"}}],
        output_schema="reply.json",
    )
    return project


@pytest.mark.parametrize("style", ["plain", "jinja"])
def test_render_refuses_exactly_the_requests_that_are_too_large(agent, style):
    if style == "jinja":
        agent.fragment("tool.read", "{{ dir }}", tool={"name": "read"}, placeholders="jinja")
    prompts = agent.load()

    def render(size):
        return prompts.render("p", variables={"dir": words(size)}, user=False)

    room = 200 - render(1).total_tokens + 1
    assert render(room).total_tokens == 200
    with pytest.raises(promptweld.BudgetError) as raised:
        render(room + 1)
    assert (raised.value.tokens, raised.value.largest) == (201, (("dir", room + 1),))


@pytest.mark.parametrize("body", ["%question%", "{{ question }}"])
def test_the_output_schema_counts_at_build_time_and_at_run_time(agent, body):
    agent.fragment("turn", body, **({"placeholders": "jinja"} if "{" in body else {}))
    agent.profile("p", user=["turn"], output_schema="reply.json")
    agent.write("reply.json", OBJECT | {"description": words(160)})
    with pytest.raises(promptweld.BudgetError):  # though the message's bytes alone would fit
        agent.load().render("p", variables={"question": words(35)})
    agent.write("reply.json", OBJECT | {"description": words(200)})
    (found,) = [found for found in agent.check().diagnostics if found.severity == "error"]
    assert found.code == "over-budget"
    assert "the output schema (" in found.message


def test_a_scale_applies_to_tools_and_the_schema_too(agent):
    agent.profile(
        "p", tools=["*"], output_schema="reply.json", budget={"scale": 2, "warn": 200, "error": 200}
    )
    prompts = agent.load()
    room = 100 - prompts.render("p", variables={"dir": ""}).total_tokens
    assert prompts.render("p", variables={"dir": words(room)}).total_tokens == 100
    with pytest.raises(promptweld.BudgetError) as raised:
        prompts.render("p", variables={"dir": words(room + 1)})
    assert raised.value.tokens == 202


def test_a_build_of_format_1_keeps_its_budget_without_the_schema(project, tmp_path):
    project.settings(budget={"warn": 50, "error": 50})
    project.fragment("core", words(40))
    project.write("reply.json", OBJECT | {"description": words(100)})
    project.profile("p", system={"core": ["core"]}, output_schema="reply.json")
    checkout = check_out_release(tmp_path / "released")
    run_release(checkout, "-m", "promptweld", "-C", project.root, "build")
    prompt = promptweld.load(project.out).render("p")
    assert (prompt.total_tokens, prompt.tools) == (40, [])
    assert "output_config" in prompt.anthropic()
    assert project.codes() == ["over-budget"]


def test_a_blank_description_is_sent_empty_but_needs_its_values(agent):
    prompts = agent.load()
    prompt = prompts.render("p", variables={"dir": " \n"}, user=False)
    assert [(tool["name"], tool["description"]) for tool in prompt.tools] == [("read", "")]
    assert [entry["id"] for entry in prompt.receipt["sections"]] == ["tool.read", "core"]
    assert [section.layer for section in prompt.sections] == [":tools", "core"]
    with pytest.raises(promptweld.VariableError, match="dir"):
        prompts.render("p", user=False)


def test_without_the_user_message_nothing_of_it_is_needed_or_counted(agent):
    seen = []
    prompts = agent.load(on_render=seen.append)
    whole = prompts.render("p", context={"mode": "a"}, variables={"dir": "/", "question": "Why?"})
    part = prompts.render("p", variables={"dir": "/"}, user=False)
    assert (part.system, part.user, part.tools) == (whole.system, "", whole.tools)
    assert part.total_tokens == whole.total_tokens - count("Why?")
    assert part.receipt["sections"] == whole.receipt["sections"][:-1]
    assert seen == [whole, part]
    with pytest.raises(promptweld.ContextError):
        prompts.render("p", variables={"dir": "/", "question": "Why?"})


def test_a_pickled_prompt_keeps_its_tools(agent):
    prompt = agent.load().render("p", variables={"dir": "/srv"}, user=False)
    twin = pickle.loads(pickle.dumps(prompt))
    assert (twin.bedrock(), twin.total_tokens) == (prompt.bedrock(), prompt.total_tokens)
    assert twin.tools == prompt.tools


@pytest.mark.parametrize("default", ["Reads.", ""])
def test_an_override_of_a_description_is_proved_and_served(agent, tmp_path, default):
    agent.fragment("tool.read", default, tool={"name": "read"}, overridable=True)
    agent.profile("p", tools=["*"], system={"core": ["core"]}, output_schema="reply.json")
    room = 200 - agent.load().render("p").total_tokens + count(default)
    url = f"sqlite:///{tmp_path / 'prompts.db'}"
    with OverrideStore(url, agent.out) as store:
        with pytest.raises(promptweld.PromptError, match="201"):
            publish(store, "tool.read", words(room + 1))
        publish(store, "tool.read", words(room))
    prompts = promptweld.load(agent.out, overrides=url)
    edited, plain = (prompts.render("p", tenant=tenant) for tenant in ("acme", "other"))
    prompts.close()
    assert (edited.tools[0]["description"], edited.total_tokens) == (words(room), 200)
    assert list(edited.receipt["overrides"]) == ["tool.read"]
    assert plain.tools[0]["description"] == default


def test_the_server_takes_user_and_returns_tools(agent, tmp_path):
    from promptweld.server import Identity, create_app

    prompt = agent.load().render("p", variables={"dir": "/"}, user=False)
    identity = Identity("acme", "backend", "service")
    store = OverrideStore(f"sqlite:///{tmp_path / 'prompts.db'}", agent.out)
    with store, TestClient(create_app(store, authenticate=lambda _: identity)) as client:
        request = {"profile": "p", "variables": {"dir": "/"}, "user": False, "for": "anthropic"}
        reply = client.post("/v1/render", json=request).json()
        assert client.post("/v1/render", json=request | {"user": "ann"}).status_code == 422
    assert (reply["tools"], reply["user"], reply["meta"]) == (prompt.tools, "", {})
    assert reply["request"] == prompt.anthropic()


def test_the_command_prints_tools(agent):
    arguments = ("render", "p", "--var", "dir=/srv", "--no-user")
    assert agent.cli(*arguments).stdout == (
        'Be brief.\n\n--- tool read ---\n/srv\nparameters: {"type": "object", "properties": {}}\n'
    )
    printed = json.loads(agent.cli(*arguments, "--format", "json").stdout)
    assert printed["tools"][0]["description"] == "/srv"
    assert printed["total_tokens"] > printed["tokens"]
