"""`scenario new`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from scenario.core.outputs import write_new


def command(
    name: Annotated[Path, typer.Argument(metavar="NAME", help="The scenario's name. It may start with a folder.")],
    domain: Annotated[
        str, typer.Option("--domain", metavar="D", help="mcp, search, terminal, swe, web, os or android.")
    ] = "mcp",
) -> None:
    """Write a small, commented, working NAME.scn. It never replaces a file."""
    from scenario.cli import starters

    try:
        text = starters.starter(name, domain)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    path = starters.path_for(name)
    write_new(path, text)
    print(f"Wrote {path}. Next: scenario test {shlex.quote(str(path))}", file=sys.stderr)
