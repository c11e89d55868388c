"""`pack` and `verify`."""

from __future__ import annotations

import sys

import click

from promptweld.cli.build import echo_result, strict_option
from promptweld.cli.common import compile_here, echo_json, format_option, tag_filter_option
from promptweld.cli.files import is_standard_output, output_option, write_output
from promptweld.errors import SetupError


@click.command()
@output_option("The zip to write.")
@strict_option
@tag_filter_option
@format_option()
def pack(output: str, strict: bool, tag_filter: bool, output_format: str) -> None:
    """Write a release zip that has the same bytes on every machine."""
    from promptweld.driver.build import result_of
    from promptweld.driver.compile import release_of
    from promptweld.driver.pack import pack_release

    if is_standard_output(output) and sys.stdout.isatty():
        raise SetupError("a zip cannot be shown on a terminal; redirect it, or name a file")
    assembly = compile_here(tag_filter, keep_plans=False)
    result = result_of(assembly, strict)
    if result.ok:
        write_output(output, pack_release(release_of(assembly)))
    outcome = f"packed {output}" if result.ok else "nothing was written"
    echo_result(result, output_format, outcome, err=is_standard_output(output))
    sys.exit(not result.ok)


@click.command()
@click.argument("path", default="build")
@click.option("--digest", metavar="DIGEST", help="The digest that `build` or `pack` printed.")
@format_option()
def verify(path: str, digest: str | None, output_format: str) -> None:
    """Check every file of a build folder or a release zip."""
    from promptweld.driver.verify import verify_release
    from promptweld.printing.table import counted
    from promptweld.printing.terminal import printable

    result = verify_release(path, digest)
    problems = result.problems
    if output_format == "json":
        listed = [problem._asdict() for problem in problems]
        echo_json({"ok": not problems, **result._asdict(), "problems": listed})
    elif problems:
        for kind, file, message in problems:
            click.echo(printable(f"{file}: {kind}: {message}"))
        click.echo(f"verification of {path} failed ({counted(len(problems), 'problem')})")
    else:
        held = f"{counted(len(result.profiles), 'profile')}, {counted(result.files, 'file')}"
        click.echo(f"verified {path} ({held}): {result.digest}")
    sys.exit(bool(problems))
