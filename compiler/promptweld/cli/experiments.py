"""`experiments`."""

from __future__ import annotations

import glob
import os
import platform
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from promptweld.cli.common import echo_json, format_option
from promptweld.cli.files import reading
from promptweld.cli.recalling import current_build
from promptweld.errors import SetupError

if TYPE_CHECKING:
    from promptweld.format.plan import Arm


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option(
    "--outcome",
    metavar="KEY",
    default="outcome",
    help="The key that holds each line's outcome; a.b looks inside.  [default: outcome]",
)
@click.option("--profile", metavar="NAME", help="Only this profile's arms and calls.")
@click.option(
    "--build", metavar="PATH", help="Take the arms from a build or a release, not from the sources."
)
@format_option()
def experiments(
    files: tuple[str, ...], outcome: str, profile: str | None, build: str | None, output_format: str
) -> None:
    """List the A/B arms; with logged outcomes, compare them.

    Each FILE, or - for standard input, has one JSON object a line:
    {"receipt": {...}, "outcome": 1}.
    """
    from promptweld.driver.on_demand import Revisions
    from promptweld.experiments.arms import arms_table, comparison_text, list_experiments
    from promptweld.runtime import open_release
    from promptweld.runtime.arguments import unknown_name

    if build:
        release = open_release(build)
    else:
        release = current_build(Revisions(".", tag_filter=True, keep_plans=False), output_format)
    if profile is not None and profile not in release.profiles:
        raise unknown_name("profile", profile, release.profiles)
    if files:
        report = _compare(files, outcome, profile, release.index["experiments"])
        text = comparison_text(report)
    else:
        listed = list_experiments(release, profile)
        report = {"experiments": listed}
        text = arms_table(listed, release.index["locales"])
    if output_format == "json":
        echo_json({"ok": True} | report)
    else:
        click.echo(text)


def _compare(
    files: tuple[str, ...],
    outcome: str,
    profile: str | None,
    arms: Mapping[str, Sequence[Arm]],
) -> dict[str, Any]:
    from promptweld.experiments.comparison import compare_arms
    from promptweld.experiments.inference import CONFIDENCE
    from promptweld.experiments.outcomes import OutcomeLog

    log = OutcomeLog(outcome, profile)
    for path in _expanded(files):
        with reading(path) as file:
            log.read(path, file)
    if log.lines == log.skipped.total():
        raise SetupError(log.why_empty())
    return {
        "lines": log.lines,
        "skipped": dict(log.skipped.most_common()),
        "confidence": CONFIDENCE,
        "experiments": [
            compare_arms(fragment, trial, {a["id"]: a["weight"] for a in arms.get(fragment, ())})
            for fragment, trial in sorted(log.trials.items())
        ],
    }


def _expanded(files: tuple[str, ...]) -> list[str]:
    """Shells on Windows leave wildcards to the program."""
    if platform.system() != "Windows":
        return list(files)
    return [path for name in files for path in _matches(name)]


def _matches(name: str) -> list[str]:
    return [name] if os.path.exists(name) else sorted(glob.glob(name)) or [name]
