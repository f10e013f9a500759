"""`scenario draft`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenario.cli import starters
from scenario.core.wording import printable

if TYPE_CHECKING:
    from scenario.drafts.outline import Outline


def command(
    name: Annotated[Path, typer.Argument(metavar="NAME", help="The scenario's name. It may start with a folder.")],
    tools: Annotated[
        list[Path] | None, typer.Option("--tools", metavar="FILE", help="A tool list or an OpenAPI file.")
    ] = None,
    logs: Annotated[
        list[Path] | None, typer.Option("--logs", metavar="FILE", help="Episodes as OpenAI or Anthropic messages.")
    ] = None,
    python: Annotated[
        str | None, typer.Option("--python", metavar="FILE.py:CLASS", help="A class whose methods are the tools.")
    ] = None,
    mcp: Annotated[str | None, typer.Option("--mcp", metavar="COMMAND", help="An MCP server's command or URL.")] = None,
    about: Annotated[str, typer.Option("--about", metavar="TEXT", help="What the environment is.")] = "",
    only: Annotated[
        list[str] | None, typer.Option("--only", metavar="TOOL", help="Keeps just this tool. May be repeated.")
    ] = None,
    no_values: Annotated[
        bool, typer.Option("--no-values", help="Copies no call, reply or prompt from the logs.")
    ] = False,
    skip_bad_lines: Annotated[
        bool, typer.Option("--skip-bad-lines", help="Goes on past lines of a log that cannot be read.")
    ] = False,
) -> None:
    """Write NAME.scn from tools, logs, a Python class or an MCP server. It never replaces a file."""
    from scenario.drafts import folders
    from scenario.drafts.materials import Materials
    from scenario.drafts.outline import Outline

    try:
        stem = starters.stem_of(name)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    if not (tools or logs or python or mcp or about.strip()):
        raise typer.BadParameter("give something to draft from: --tools, --logs, --python, --mcp or --about")
    path = starters.path_for(name)
    folders.check_free(path)
    materials = Materials(about.strip(), copies_values=not no_values)
    materials.gather(tools or [], python, mcp, logs or [], skip_bad_lines, only or [])
    outline = Outline(stem, materials)
    files = folders.missing_files(path.parent, outline.beside) | {path: outline.text}
    folders.write_all(files)
    _say(f"Wrote {', '.join(map(str, reversed(files)))}.")
    _report_sources(outline)
    _say(f"Next: settle each TODO, then run: {_test_command(path, outline)}")


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def _report_sources(outline: "Outline") -> None:
    materials = outline.materials
    for line in materials.skipped:
        _say(f"warning: skipped {line}.")
    for tool, cause in materials.left_out.items():
        _say(f"warning: left out `{tool}`: {cause}.")
    if outline.copied:
        _say(f"Copied from the logs: {'; '.join(outline.copied)}.")
        _say("These may hold personal data. With --no-values, none of them is copied.")
    elif materials.episodes:
        _say("Copied from the logs: the names and types of tools and fields, and no values.")


def _test_command(path: Path, outline: "Outline") -> str:
    bound = ["--functions", str(path.parent / outline.functions_file)] if outline.functions_file else []
    return shlex.join(["scenario", "test", str(path), *bound])
