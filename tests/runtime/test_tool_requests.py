"""Tools as each real SDK puts them on the wire, in the second turn of a tool loop."""

import json

import pytest
from test_providers import METHODS, send, wreck  # noqa: F401

from support import Project

pytestmark = pytest.mark.usefixtures("each_way_to_render")

SCHEMA = {"type": "object", "properties": {"z": {"type": "string"}, "a": {"type": "integer"}}}
EMPTY = {"type": "object", "properties": {}}
READ = {"name": "read", "description": "Reads under /srv 🙂."}
CALL = {"name": "read", "arguments": '{"z": "x"}'}
HISTORY = {
    "anthropic": [
        {"role": "user", "content": "Read x."},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c", "name": "read", "input": {"z": "x"}}],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "1"}]},
    ],
    "openai_chat": [
        {"role": "user", "content": "Read x."},
        {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": CALL}]},
        {"role": "tool", "tool_call_id": "c", "content": "1"},
    ],
    "openai_responses": [
        {"role": "user", "content": "Read x."},
        {"type": "function_call", "call_id": "c", **CALL},
        {"type": "function_call_output", "call_id": "c", "output": "1"},
    ],
    "bedrock": [
        {"role": "user", "content": [{"text": "Read x."}]},
        {
            "role": "assistant",
            "content": [{"toolUse": {"toolUseId": "c", "name": "read", "input": {"z": "x"}}}],
        },
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "1"}]}}],
        },
    ],
    "gemini": [
        {"role": "user", "parts": [{"text": "Read x."}]},
        {"role": "model", "parts": [{"functionCall": {"name": "read", "args": {"z": "x"}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "read", "response": {"n": 1}}}]},
    ],
}
TOOLS = {
    "anthropic": [READ | {"input_schema": SCHEMA}, {"name": "ping", "input_schema": EMPTY}],
    "openai_chat": [
        {"type": "function", "function": READ | {"parameters": SCHEMA}},
        {"type": "function", "function": {"name": "ping", "parameters": EMPTY}},
    ],
    "openai_responses": [
        {"type": "function", **READ, "parameters": SCHEMA, "strict": False},
        {"type": "function", "name": "ping", "parameters": EMPTY, "strict": False},
    ],
    "bedrock": [
        {"toolSpec": READ | {"inputSchema": {"json": SCHEMA}}},
        {"toolSpec": {"name": "ping", "inputSchema": {"json": EMPTY}}},
    ],
    "gemini": [
        {
            "functionDeclarations": [
                READ | {"parametersJsonSchema": SCHEMA},
                {"name": "ping", "parametersJsonSchema": EMPTY},
            ]
        }
    ],
}
EXTRA = {
    "anthropic": {"type": "web_search_20250305", "name": "web_search"},
    "openai_chat": {"type": "function", "function": {"name": "more"}},
    "openai_responses": {"type": "web_search"},
    "bedrock": {"cachePoint": {"type": "default"}},
    "gemini": {"googleSearch": {}},
}


@pytest.fixture(scope="module")
def render(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("tools"))
    project.settings(
        context={"tools": {"any_of": ["read", "ping"]}},
        variables={"dir": {"stable": True}, "question": {}},
        cache={"after": ["core"]},
    )
    project.fragment("tool.read", "Reads under %dir%.", tool={"name": "read", "parameters": SCHEMA})
    project.fragment("tool.ping", "", tool={"name": "ping"})
    for id, body in {"core": "Core.", "sop": "Be brief.", "turn": "%question%"}.items():
        project.fragment(id, body)
    system = {"core": ["core"], "sops": ["sop"]}
    project.profile("p", tools=["tool.$tools"], system=system, user=["turn"])
    prompts = project.load()
    return lambda *tools: prompts.render(
        "p", context={"tools": tools}, variables={"dir": "/srv 🙂"}, user=False
    )


def tools_in(body):
    # Gemini's API takes either spelling, and its SDK leaves this key as it is given.
    text = json.dumps(body.get("toolConfig", body).get("tools"))
    return json.loads(text.replace("parameters_json_schema", "parametersJsonSchema"))


@pytest.mark.parametrize("method", METHODS)
def test_a_call_and_its_result_end_the_request(render, send, method):  # noqa: F811
    body = send(
        render("ping", "read"), method, history=HISTORY[method], extra_tools=[EXTRA[method]]
    )
    expected = [*TOOLS[method], EXTRA[method]]
    # Gemini's SDK moves the functions behind its own tools.
    assert tools_in(body) == (expected[::-1] if method == "gemini" else expected)
    assert json.dumps(SCHEMA) in json.dumps(body)  # in its own order
    turns = body.get("messages") or body.get("input") or body["contents"]
    assert [t for t in turns if t.get("role") not in ("system", "developer")] == HISTORY[method]


@pytest.mark.parametrize("method", METHODS)
def test_with_no_tools_there_is_no_key(render, send, method):  # noqa: F811
    assert "tool" not in json.dumps(send(render(), method, history=HISTORY[method][:1]))
    body = send(render(), method, history=HISTORY[method][:1], extra_tools=iter([EXTRA[method]]))
    assert tools_in(body) == [EXTRA[method]]


def test_tools_fit_the_types_that_the_sdks_declare(render):
    """These SDKs send on whatever they are given, so a recorded request cannot show a wrong key."""
    from anthropic.types import ToolParam
    from openai.types.chat import ChatCompletionFunctionToolParam
    from openai.types.responses import FunctionToolParam
    from pydantic import TypeAdapter

    kinds = (ToolParam, ChatCompletionFunctionToolParam, FunctionToolParam)
    for method, declared in zip(METHODS, kinds, strict=False):
        tools = getattr(render("read", "ping"), method)()["tools"]
        assert TypeAdapter(list[declared]).validate_python(tools) == tools


def test_tools_do_not_move_the_cache_markers(render):
    assert render("read").blocks == [("Core.", True), ("\n\nBe brief.", False)]


@pytest.mark.parametrize("method", METHODS)
def test_callers_may_change_the_tools_that_they_get(render, method):
    prompt = render("read")
    before = json.dumps(getattr(prompt, method)())
    wreck(getattr(prompt, method)())
    wreck(prompt.tools)
    assert json.dumps(getattr(prompt, method)()) == before
    with pytest.raises(TypeError, match="a list of tools"):
        getattr(prompt, method)(extra_tools=EXTRA[method])
