"""`render`."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from promptweld.cli.common import (
    compile_part,
    compile_sources,
    echo_json,
    format_option,
    tag_filter_option,
)

if TYPE_CHECKING:
    from promptweld import Prompt

_PROVIDERS = ("anthropic", "openai-chat", "openai-responses", "bedrock", "gemini")


class _Provider(click.Choice[str]):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return str(choice).replace("_", "-")  # the methods' names work too


def _pairs(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f'write {option.metavar}, not "{value}"')
    return [tuple(value.split("=", 1)) for value in values]


@click.command()
@click.argument("profile")
@click.option("--set", "axes", metavar="AXIS=A,B", multiple=True, callback=_pairs, help="An axis.")
@click.option(
    "--var",
    "variables",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_pairs,
    help="A variable; @FILE reads a file. Lists and records are JSON; NAME:=JSON always is.",
)
@click.option("--locale", help="The locale; by default the project's first.")
@click.option("--tenant", help="The tenant, which picks variants and overrides.")
@click.option("--db", metavar="URL", help="The database of tenants' overrides.")
@click.option(
    "--variant", "variants", metavar="ID=ARM", multiple=True, callback=_pairs, help="Force an arm."
)
@click.option("--no-user", is_flag=True, help="Leave the user message out.")
@click.option("--worst", is_flag=True, help="The costliest context, even if it is over budget.")
@click.option("--for", "provider", type=_Provider(_PROVIDERS), help="Print that SDK's arguments.")
@click.option(
    "--cache-markers/--no-cache-markers",
    "markers",
    default=None,
    help="With --for: mark cached prefixes. On by default for anthropic and bedrock.",
)
@tag_filter_option
@format_option()
def render(
    profile: str,
    axes: list[tuple[str, str]],
    variables: list[tuple[str, str]],
    locale: str | None,
    tenant: str | None,
    db: str | None,
    variants: list[tuple[str, str]],
    no_user: bool,
    worst: bool,
    provider: str | None,
    markers: bool | None,
    tag_filter: bool,
    output_format: str,
) -> None:
    """Print one prompt, from the sources as they are now."""
    from promptweld import Prompts
    from promptweld.driver.on_demand import Assembled

    if markers is not None and provider in (None, "gemini"):
        raise click.UsageError("cache markers need --for, with a provider other than gemini")
    # A receipt has the digest of the whole build, and overrides are checked against all of it.
    if db or (output_format == "json" and not provider):
        assembly = compile_sources(output_format, tag_filter)
    else:
        assembly = compile_part(output_format, tag_filter, [profile], list(dict(variants)))
    release = Assembled(assembly)
    # Imported only now, so that the vocabulary loads while the compiler is imported.
    from promptweld.cli.variables import read_variables

    keywords: dict[str, Any] = {}
    if worst:
        from promptweld.review.worst import Trials, worst_keywords

        keywords = worst_keywords(Trials(release), profile)
    context = _context(axes, release.index["axes"])
    values = read_variables(variables, release, profile)
    overrides = None
    if db:
        from promptweld.overrides import watch_overrides

        overrides = watch_overrides(db)
    with closing(Prompts(release, overrides=overrides, enforce=not worst)) as prompts:
        prompt = prompts.render(
            profile,
            context=keywords.get("context", {}) | context,
            variables=keywords.get("variables", {}) | values,
            variants=keywords.get("variants", {}) | dict(variants),
            locale=locale or keywords.get("locale"),
            tenant=tenant,
            user=not no_user,
        )
        if provider:
            options = {} if markers is None else {"cache_markers": markers}
            echo_json(getattr(prompt, provider.replace("-", "_"))(**options))
        else:
            _echo_prompt(prompt, output_format)


def _context(pairs: list[tuple[str, str]], axes: Mapping[str, Any]) -> dict[str, Any]:
    context: dict[str, Any] = {}
    for axis, text in pairs:
        if "any_of" in axes.get(axis, ()):
            context.setdefault(axis, []).extend(filter(None, map(str.strip, text.split(","))))
        else:
            context[axis] = text.strip() or None
    return context


def _echo_prompt(prompt: Prompt, output_format: str) -> None:
    from promptweld.printing.tools import tool_text

    if output_format == "json":
        examples = [{"user": user, "assistant": answer} for user, answer in prompt.examples]
        texts = {"system": prompt.system, "examples": examples, "user": prompt.user}
        counts = {"tokens": prompt.tokens, "total_tokens": prompt.total_tokens}
        rest = {"receipt": prompt.receipt, "meta": prompt.meta}
        echo_json(texts | {"tools": prompt.tools} | counts | rest)
    else:
        turns = [
            turn
            for pair in prompt.examples
            for turn in zip(("user", "assistant"), pair, strict=True)
        ]
        turns += [("user", prompt.user)] if prompt.user else []
        # They come last, since the system message has no heading that could follow them.
        turns += [(f"tool {tool['name']}", tool_text(tool)) for tool in prompt.tools]
        blocks = [prompt.system, *(f"--- {role} ---\n{text}" for role, text in turns)]
        click.echo("\n\n".join(filter(None, blocks)), color=True)  # the text, byte for byte
