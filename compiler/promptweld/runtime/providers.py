"""A prompt as the keyword arguments of each provider's SDK. Every dict and list is made afresh."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from promptweld.format.plan import Header
    from promptweld.runtime.details import Details

Tools = list[dict[str, Any]]

DEFAULT_TTL = "5m"  # left unsaid, since some older models refuse the field
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")
_NAME_LENGTH = 64


def anthropic(
    prompt: Details, history: Iterable[Any], extra_tools: Iterable[Any], markers: bool
) -> dict[str, Any]:
    header = prompt.header
    ttl = header["cache"]["ttl"]
    system: list[dict[str, Any]] = []
    for text, is_cached in _blocks(prompt, markers):
        system.append({"type": "text", "text": text})
        if is_cached:
            marker = {"type": "ephemeral"}
            system[-1]["cache_control"] = marker if ttl == DEFAULT_TTL else marker | {"ttl": ttl}
    request: dict[str, Any] = {"system": system} if system else {}
    request["messages"] = _turns(prompt, history, _plain_turn)
    if tools := _tools(prompt, extra_tools, _anthropic_tools):
        request["tools"] = tools
    if (schema := header["output_schema"]) is not None:
        request["output_config"] = {"format": {"type": "json_schema", "schema": json.loads(schema)}}
    return request


def openai_chat(
    prompt: Details, history: Iterable[Any], extra_tools: Iterable[Any], markers: bool
) -> dict[str, Any]:
    header = prompt.header
    # "system", since many servers that imitate this API know no "developer".
    request: dict[str, Any] = {
        "messages": _openai_messages(prompt, history, markers, "system", "text")
    }
    if tools := _tools(prompt, extra_tools, _chat_tools):
        request["tools"] = tools
    if named := _openai_schema(header):
        request["response_format"] = {"type": "json_schema", "json_schema": named}
    return request


def openai_responses(
    prompt: Details, history: Iterable[Any], extra_tools: Iterable[Any], markers: bool
) -> dict[str, Any]:
    header = prompt.header
    request: dict[str, Any] = {
        "input": _openai_messages(prompt, history, markers, "developer", "input_text")
    }
    if tools := _tools(prompt, extra_tools, _responses_tools):
        request["tools"] = tools
    if named := _openai_schema(header):
        request["text"] = {"format": {"type": "json_schema", **named}}
    return request


def bedrock(
    prompt: Details, history: Iterable[Any], extra_tools: Iterable[Any], markers: bool
) -> dict[str, Any]:
    header = prompt.header
    ttl = header["cache"]["ttl"]
    system: list[dict[str, Any]] = []
    for text, is_cached in _blocks(prompt, markers):
        system.append({"text": text})
        if is_cached:
            point = {"type": "default"}
            system.append({"cachePoint": point if ttl == DEFAULT_TTL else point | {"ttl": ttl}})
    request: dict[str, Any] = {"system": system} if system else {}
    request["messages"] = _turns(prompt, history, _bedrock_turn)
    if tools := _tools(prompt, extra_tools, _bedrock_tools):
        request["toolConfig"] = {"tools": tools}
    if (schema := header["output_schema"]) is not None:
        named = {
            "name": schema_name(header),
            "schema": json.dumps(json.loads(schema), ensure_ascii=False),
        }
        text_format = {"type": "json_schema", "structure": {"jsonSchema": named}}
        request["outputConfig"] = {"textFormat": text_format}
    return request


def gemini(prompt: Details, history: Iterable[Any], extra_tools: Iterable[Any]) -> dict[str, Any]:
    header = prompt.header
    config: dict[str, Any] = {"system_instruction": prompt.texts[0]} if prompt.texts[0] else {}
    if tools := _tools(prompt, extra_tools, _gemini_tools):
        config["tools"] = tools
    if (schema := header["output_schema"]) is not None:
        config["response_mime_type"] = "application/json"
        config["response_json_schema"] = json.loads(schema)
    return {"contents": _turns(prompt, history, _gemini_turn), "config": config}


def _tools(prompt: Details, extra_tools: Iterable[Any], shaped: Callable[[Tools], Tools]) -> Tools:
    """The profile's own in the provider's shape, and then the caller's."""
    own = prompt.tools()
    if extra_tools == ():
        return own and shaped(own)
    # A model of an SDK, such as Gemini's `Tool`, would iterate as its fields.
    if isinstance(extra_tools, (str, dict)) or hasattr(extra_tools, "model_dump"):
        raise TypeError(f"extra_tools takes a list of tools, not one {type(extra_tools).__name__}")
    return [*(own and shaped(own)), *extra_tools]


def _declarations(tools: Tools, schema_key: str) -> Tools:
    """An empty description is left out, since Bedrock refuses one."""
    for tool in tools:
        tool[schema_key] = tool.pop("parameters")
        if not tool["description"]:
            del tool["description"]
    return tools


def _anthropic_tools(tools: Tools) -> Tools:
    return _declarations(tools, "input_schema")


def _chat_tools(tools: Tools) -> Tools:
    return [{"type": "function", "function": tool} for tool in _declarations(tools, "parameters")]


def _responses_tools(tools: Tools) -> Tools:
    # Here `strict` must be stated, and it would refuse a schema with an optional parameter.
    return [{"type": "function", **t, "strict": False} for t in _declarations(tools, "parameters")]


def _bedrock_tools(tools: Tools) -> Tools:
    specs = _declarations(tools, "inputSchema")
    return [{"toolSpec": spec | {"inputSchema": {"json": spec["inputSchema"]}}} for spec in specs]


def _gemini_tools(tools: Tools) -> Tools:
    return [{"function_declarations": _declarations(tools, "parameters_json_schema")}]


def _turns(
    prompt: Details, history: Iterable[Any], turn: Callable[[str, str], dict[str, Any]]
) -> list[Any]:
    turns: list[Any] = []
    if len(prompt.texts) > 2:
        for question, answer in prompt.examples():
            turns += turn("user", question), turn("assistant", answer)
    if isinstance(history, (str, dict)):
        raise TypeError(f"history takes a list of messages, not one {type(history).__name__}")
    turns += history
    if prompt.texts[-1]:
        turns.append(turn("user", prompt.texts[-1]))
    return turns


def _plain_turn(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "content": text}


def _bedrock_turn(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "content": [{"text": text}]}


def _gemini_turn(role: str, text: str) -> dict[str, Any]:
    return {"role": "user" if role == "user" else "model", "parts": [{"text": text}]}


def _openai_messages(
    prompt: Details, history: Iterable[Any], markers: bool, role: str, part_type: str
) -> list[Any]:
    messages = _turns(prompt, history, _plain_turn)
    parts: list[dict[str, Any]] = []
    content: str | list[dict[str, Any]] = prompt.texts[0]
    for text, is_cached in prompt.blocks() if markers else ():
        parts.append({"type": part_type, "text": text})
        if is_cached:
            parts[-1]["prompt_cache_breakpoint"] = {"mode": "explicit"}
            content = parts
    if content:
        messages.insert(0, {"role": role, "content": content})
    return messages


def _openai_schema(header: Header) -> dict[str, Any] | None:
    schema = header["output_schema"]
    if schema is None:
        return None
    return {"name": schema_name(header), "schema": json.loads(schema), "strict": True}


def schema_name(header: Header) -> str:
    return _NOT_IN_NAMES.sub("_", header["profile"])[:_NAME_LENGTH]


def _blocks(prompt: Details, markers: bool) -> list[tuple[str, bool]]:
    return prompt.blocks() if markers else [(prompt.texts[0], False)] if prompt.texts[0] else []
