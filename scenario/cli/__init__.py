"""The `scenario` command. Each module here is one command, and imports what is heavy only when it runs."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

import scenario
from scenario.cli.process import tuned
from scenario.core.wording import error_text
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    import typer

# Each is the function `command` of the module of that name, which may also have a `Parser` of its own.
COMMANDS = [
    *("new", "draft", "guide", "catalogue", "check", "compile", "run", "play", "test", "probe", "bench"),
    *("rollout", "compare", "replay", "view", "export", "bake", "serve", "lsp"),
]


def build_app(names: list[str]) -> typer.Typer:
    import typer

    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

    def show_version(asked: bool) -> None:
        if asked:
            print(f"scenario {scenario.__version__}")
            raise typer.Exit

    @app.callback(help="Write, check and run the simulated environments in which LLM agents are trained.")
    def options(
        version: bool = typer.Option(
            False, "--version", callback=show_version, is_eager=True, help="Show the version."
        ),
    ) -> None:
        pass

    for name in names:
        module = import_module(f"{__name__}.{name}")
        app.command(name, cls=getattr(module, "Parser", None))(module.command)
    return app


@tuned()
def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        build_app(arguments[:1] if arguments[:1] and arguments[0] in COMMANDS else COMMANDS)(
            arguments, prog_name="scenario"
        )
    except ScenarioError as error:
        print(error_text(error), file=sys.stderr)
        sys.exit(1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:  # Even asking whether a path exists can fail, as for a name that is too long.
        if error.filename is None:
            raise
        print(f"error: Cannot use {error.filename}: {error.strerror}.", file=sys.stderr)
        sys.exit(1)
