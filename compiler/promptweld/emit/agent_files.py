"""A profile's system message as a file that agents read, such as AGENTS.md or SKILL.md."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import yaml

from promptweld import Prompt, Prompts
from promptweld.diagnostics import Diagnostic, Refusal, diagnose
from promptweld.errors import BudgetError, ContextError, VariableError
from promptweld.format.contexts import match_locale
from promptweld.sources.emit_schema import AgentFile
from promptweld.sources.fields import as_words
from promptweld.sources.json_values import typed_value
from promptweld.sources.yaml_document import Origin


def agent_file(prompts: Prompts, entry: AgentFile, origin: Origin) -> str:
    """Raises `Refusal`. `origin` is the entry's place in the settings."""
    prompt = _render(prompts, entry, origin)
    if not prompt.system.strip():
        message = f'profile "{entry.profile}" has no system message in this context'
        hint = "give another `context`; a file holds no user message"
        raise Refusal(diagnose("empty-profile", message, origin.place("profile"), hint))
    return f"{frontmatter(prompt.meta)}{prompt.system}\n"


def _render(prompts: Prompts, entry: AgentFile, origin: Origin) -> Prompt:
    mistakes: list[Diagnostic] = []
    variables = typed_value(entry.variables, origin.inner("variables"), mistakes)
    if mistakes:
        raise Refusal(*mistakes)
    lists = {axis: as_words(values) for axis, values in entry.context.items() if values}
    context = {axis: words[0] if len(words) == 1 else words for axis, words in lists.items()}
    try:
        return prompts.render(
            entry.profile, context=context, variables=variables, locale=entry.locale, user=False
        )
    except (BudgetError, ContextError, VariableError) as error:
        raise Refusal(
            _explained(error, _blamed_key(error, entry, prompts), entry, origin)
        ) from None


def _blamed_key(error: Exception, entry: AgentFile, prompts: Prompts) -> str:
    if not isinstance(error, ContextError):
        return "variables"
    if entry.profile not in prompts.profiles:
        return "profile"
    is_known = entry.locale is None or match_locale(entry.locale, prompts.release.index["locales"])
    return "context" if is_known else "locale"


def _explained(error: Exception, key: str, entry: AgentFile, origin: Origin) -> Diagnostic:
    place = origin.key_place(key if key in entry.model_fields_set else "profile")
    if isinstance(error, BudgetError):
        hint = "shorten this entry's `variables`, or raise the profile's budget"
        return diagnose("over-budget", str(error), place, hint)
    cause, _, remedy = str(error).partition("; ")
    hint = remedy or f"add or correct it under this entry's `{key}`"
    return diagnose("invalid-value", f"cannot write {entry.to}: {cause}", place, hint)


def frontmatter(meta: Mapping[str, Any]) -> str:
    if not meta:
        return ""
    text = yaml.dump(meta, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    # Some readers end the block at the first "---", even inside a value.
    return "---\n" + text.replace("---", r"--\x2d") + "---\n\n"


class _Dumper(yaml.SafeDumper):
    """Writes YAML that simple readers take too: each value is on one line, and lists indent."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # YAML 1.2 reads some text as a number, such as 1e3, that PyYAML would leave bare.
        is_plain = text[:1].isalpha() and text.isprintable() and "---" not in text
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if is_plain else '"')


_Dumper.add_representer(str, _Dumper.represent_text)
