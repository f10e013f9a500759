"""`scenario lsp`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from scenario_compiler.core.errors import ScenarioError


def command(
    stdio: Annotated[bool, typer.Option("--stdio", help="Has no effect. Some editors pass it.")] = False,
) -> None:
    """Serve an editor over standard input and output: diagnostics, completion, hover, definitions and an outline."""
    if find_spec("pygls") is None:
        raise ScenarioError("The language server needs the `lsp` extra: pip install 'scenarist[lsp]'")
    from scenario.lsp.server import server

    server.start_io()
