"""`cases`."""

from __future__ import annotations

import json
from typing import Any

import click

from promptweld.cli.common import (
    compile_part,
    compile_sources,
    echo_json,
    format_option,
    tag_filter_option,
)


@click.command()
@click.argument("profiles", metavar="[PROFILE]...", nargs=-1)
@tag_filter_option
@format_option()
def cases(profiles: tuple[str, ...], tag_filter: bool, output_format: str) -> None:
    """List a few renders that together show every wording.

    Each section, tool, slot entry, template branch, translation and arm is in at least one.
    Variables get made-up samples. A branch that no sample reaches is named on standard error.
    """
    from promptweld import Prompts
    from promptweld.driver.on_demand import Assembled

    if profiles:
        assembly = compile_part(output_format, tag_filter, profiles)
    else:
        assembly = compile_sources(output_format, tag_filter)
    # Imported only now, so that the vocabulary loads while the compiler is imported.
    from promptweld.printing.terminal import printable
    from promptweld.review.cases import cases_of, missed_lines

    prompts = Prompts(Assembled(assembly))
    names = dict.fromkeys(profiles or prompts.profiles)
    by_profile = {name: cases_of(prompts, name) for name in names}
    found = [case for each in by_profile.values() for case in each.calls]
    if output_format == "json":
        echo_json({"cases": found})
    else:
        click.echo("\n\n".join(map(_case_text, found)))
    for line in missed_lines(by_profile):
        click.echo(f"note: {printable(line)}", err=True)


def _case_text(case: dict[str, Any]) -> str:
    from promptweld.format.describe import context_words
    from promptweld.printing.terminal import printable

    title = f"{case['profile']}: {context_words(case | {'given': []})}"
    values = case["variables"].items()
    lines = [f"  {name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values]
    return "\n".join(map(printable, [title, *lines]))
