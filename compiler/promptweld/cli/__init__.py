"""The command line. Commands import what they need when they run, so `--help` stays quick."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from promptweld import __version__
from promptweld.cli.common import FORMAT_KEY, echo_json, failure_json
from promptweld.errors import ContextError, PromptError, SetupError, VariableError

# In the order of the help page. Each module has a command under the same name.
_MODULES = {
    "init": "init",
    "adopt": "adopt",
    "schema": "schema",
    "build": "build",
    "check": "build",
    "calibrate": "calibrate",
    "emit": "emit",
    "render": "render",
    "explain": "explain",
    "cases": "cases",
    "diff": "diff",
    "report": "report",
    "pack": "release",
    "verify": "release",
    "experiments": "experiments",
    "serve": "serve",
    "credential": "credential",
    "overrides": "overrides",
}


class _Run:
    command: str | None = None
    exit_code: object = None

    def skip_teardown(self) -> None:
        """Unloading the modules takes 8 ms, 4% of a rebuild, and a build leaves nothing open."""
        if self.command in ("build", "check") and isinstance(self.exit_code, int):
            with suppress(OSError, ValueError):  # the usual exit then reports it
                for stream in filter(None, (sys.stdout, sys.stderr)):
                    stream.flush()
                os._exit(self.exit_code)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            from promptweld.diagnostics.suggest import did_you_mean

            ctx.fail(f'no such command "{cmd_name}"; {did_you_mean(cmd_name, _MODULES)}')
        module = import_module(f"{__name__}.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        """Exit 1: the sources, a budget or a verification failed. Exit 2: usage or environment."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as when the reader is `head`
        except OSError as error:  # such as a full disk under standard output
            click.echo(f"error: {error}", err=True)
            ctx.exit(2)
        except PromptError as error:
            if ctx.meta.get(FORMAT_KEY) == "json":
                echo_json(failure_json(error))
            click.echo(f"error: {error}", err=True)
            ctx.exit(2 if isinstance(error, SetupError | ContextError | VariableError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "-C",
    "root",
    metavar="DIR",
    default=".",
    type=click.Path(exists=True, file_okay=False),
    help="The project's folder. Other relative paths start there too.",
)
@click.version_option(__version__, message="promptweld %(version)s")
@click.pass_context
def cli(ctx: click.Context, root: str) -> None:
    """Compile role profiles and Markdown fragments into prompts with proven token budgets."""
    ctx.ensure_object(_Run).command = ctx.invoked_subcommand
    previous = os.getcwd()
    os.chdir(root)
    ctx.call_on_close(lambda: os.chdir(previous))
    if os.environ.get("NO_COLOR"):
        ctx.color = False


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    # Looking for pydantic's plugins reads the metadata of every installed package: 10 ms.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Nearly all that a build makes lives to its end. Collecting seldom saves 20% of a large one.
    # `serve` and `build --watch`, which keep running, collect more often.
    gc.set_threshold(2_000_000)
    run = _Run()
    atexit.register(run.skip_teardown)  # the first to be registered is the last to be called
    try:
        # On Windows, click would expand %NAME%, $NAME, ~ and * in every argument, values too.
        cli(prog_name="promptweld", windows_expand_args=False, obj=run)
    except SystemExit as ending:
        run.exit_code = ending.code
        raise
    finally:
        gc.freeze()  # spares the exit a collection of all that was imported, about 25 ms
