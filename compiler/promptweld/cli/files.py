"""Files that the user names, where - is standard input or output."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO

import click

from promptweld.cli.common import FORMAT_KEY, TREE_KEY, F
from promptweld.errors import SetupError


def output_option(help: str) -> Callable[[F], F]:
    path = click.Path(dir_okay=False, readable=False, allow_dash=True)
    help += " With -, standard output."
    return click.option("-o", "--output", metavar="FILE", type=path, required=True, help=help)


def is_standard_output(path: str) -> bool:
    return path in ("-", "/dev/stdout")


@contextmanager
def reading(path: str, hint: str = "") -> Iterator[IO[str]]:
    try:
        with click.open_file(path, encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}{hint and f'; {hint}'}") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8; save it as UTF-8") from None


def write_output(path: str, data: bytes, also_reads: Iterable[str] = ()) -> None:
    """Refuses a file that the project reads, and those in `also_reads`."""
    from promptweld.driver.writing import Guard

    meta = click.get_current_context().meta
    if not is_standard_output(path):
        Guard(".", also_reads, meta.get(TREE_KEY)).write(path, data)
    elif meta.get(FORMAT_KEY) == "json":
        raise SetupError(f"-o {path} and --format json both need standard output; name a file")
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
