"""A prompt as the keyword arguments of each provider's SDK. Every dict and list is made afresh."""

from __future__ import annotations

import json
import marshal
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from promptweld.runtime.prompt import Prompt

_DEFAULT_TTL = "5m"  # left unsaid, since some older models refuse the field
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")
_NAME_LENGTH = 64


def anthropic(prompt: Prompt, history: Iterable[Any], markers: bool) -> dict[str, Any]:
    header = prompt._header
    ttl = header["cache"]["ttl"]
    cached, rest = prompt._split_system(markers)
    system: list[dict[str, Any]] = []
    for text in cached:
        marker = {"type": "ephemeral"} if ttl == _DEFAULT_TTL else {"type": "ephemeral", "ttl": ttl}
        system.append({"type": "text", "text": text, "cache_control": marker})
    if rest:
        system.append({"type": "text", "text": rest})
    request: dict[str, Any] = {"system": system} if system else {}
    request["messages"] = _turns(prompt, history, _plain_turn)
    if (schema := header["output_schema"]) is not None:
        request["output_config"] = {"format": {"type": "json_schema", "schema": _copy(schema)}}
    return request


def openai_chat(prompt: Prompt, history: Iterable[Any], markers: bool) -> dict[str, Any]:
    # "system", since many servers that imitate this API know no "developer".
    request: dict[str, Any] = {
        "messages": _openai_messages(prompt, history, markers, "system", "text")
    }
    if named := _openai_schema(prompt):
        request["response_format"] = {"type": "json_schema", "json_schema": named}
    return request


def openai_responses(prompt: Prompt, history: Iterable[Any], markers: bool) -> dict[str, Any]:
    request: dict[str, Any] = {
        "input": _openai_messages(prompt, history, markers, "developer", "input_text")
    }
    if named := _openai_schema(prompt):
        request["text"] = {"format": {"type": "json_schema", **named}}
    return request


def bedrock(prompt: Prompt, history: Iterable[Any], markers: bool) -> dict[str, Any]:
    header = prompt._header
    ttl = header["cache"]["ttl"]
    cached, rest = prompt._split_system(markers)
    system: list[dict[str, Any]] = []
    for text in cached:
        point = {"type": "default"} if ttl == _DEFAULT_TTL else {"type": "default", "ttl": ttl}
        system += {"text": text}, {"cachePoint": point}
    if rest:
        system.append({"text": rest})
    request: dict[str, Any] = {"system": system} if system else {}
    request["messages"] = _turns(prompt, history, _bedrock_turn)
    if (schema := header["output_schema"]) is not None:
        named = {"name": _schema_name(prompt), "schema": json.dumps(schema, ensure_ascii=False)}
        text_format = {"type": "json_schema", "structure": {"jsonSchema": named}}
        request["outputConfig"] = {"textFormat": text_format}
    return request


def gemini(prompt: Prompt, history: Iterable[Any]) -> dict[str, Any]:
    config: dict[str, Any] = {"system_instruction": prompt.system} if prompt.system else {}
    if (schema := prompt._header["output_schema"]) is not None:
        config["response_mime_type"] = "application/json"
        config["response_json_schema"] = _copy(schema)
    return {"contents": _turns(prompt, history, _gemini_turn), "config": config}


def _turns(
    prompt: Prompt, history: Iterable[Any], turn: Callable[[str, str], dict[str, Any]]
) -> list[Any]:
    turns: list[Any] = []
    if len(prompt._texts) > 2:
        for question, answer in prompt.examples:
            if question and answer:  # providers refuse an empty turn, and half a pair misleads
                turns += turn("user", question), turn("assistant", answer)
    if isinstance(history, (str, dict)):
        raise TypeError(f"history takes a list of messages, not one {type(history).__name__}")
    turns += history
    if prompt.user:
        turns.append(turn("user", prompt.user))
    return turns


def _plain_turn(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "content": text}


def _bedrock_turn(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "content": [{"text": text}]}


def _gemini_turn(role: str, text: str) -> dict[str, Any]:
    return {"role": "user" if role == "user" else "model", "parts": [{"text": text}]}


def _openai_messages(
    prompt: Prompt, history: Iterable[Any], markers: bool, role: str, part_type: str
) -> list[Any]:
    messages = _turns(prompt, history, _plain_turn)
    cached, rest = prompt._split_system(markers)
    parts: list[dict[str, Any]] = []
    for text in cached:
        marker = {"mode": "explicit"}
        parts.append({"type": part_type, "text": text, "prompt_cache_breakpoint": marker})
    if parts and rest:
        parts.append({"type": part_type, "text": rest})
    if parts or rest:
        messages.insert(0, {"role": role, "content": parts or rest})
    return messages


def _openai_schema(prompt: Prompt) -> dict[str, Any] | None:
    schema = prompt._header["output_schema"]
    if schema is None:
        return None
    return {"name": _schema_name(prompt), "schema": _copy(schema), "strict": True}


def _schema_name(prompt: Prompt) -> str:
    return _NOT_IN_NAMES.sub("_", prompt.profile)[:_NAME_LENGTH]


def _copy(schema: Any) -> Any:
    return marshal.loads(marshal.dumps(schema))  # many times quicker than `copy.deepcopy`
