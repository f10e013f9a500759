"""`scenario view`."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenario.core.outputs import check_writable, written_whole
from scenario.core.wording import counted
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.traces.records import Trace


def command(
    files: Annotated[list[Path], typer.Argument(metavar="TRACE...", help="JSON Lines files of traces.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="PATH", help="The page, or - to print it. Default: TRACE, as .html."),
    ] = None,
    prompts: Annotated[bool, typer.Option(help="Whether to include the world model's prompts.")] = True,
) -> None:
    """Write traces as one self-contained HTML page."""
    from scenario.viewer.page import write_page

    traces = chain.from_iterable(map(_read, files))
    first = next(traces, None)
    if first is None:
        raise ScenarioError(f"There is no trace in {', '.join(map(str, files))}.")
    if output is None and not files[0].is_file():
        raise typer.BadParameter(f"{files[0]} is not a plain file, so give an output path", param_hint="--output")
    output = output or files[0].with_suffix(".html")
    check_writable(output, *files)
    with written_whole(output) as out:
        count = write_page(chain([first], traces), out, ", ".join(file.name for file in files), prompts)
    if str(output) != "-":
        typer.echo(f"Wrote {counted(count, 'episode')} to {output}", err=True)


def _read(file: Path) -> "Iterator[Trace]":
    """A run that was killed, or is still going, can have half a last line. The rest is worth seeing."""
    from scenario.traces.files import read_traces

    count = 0
    try:
        for trace in read_traces(file):
            count += 1
            yield trace
    except ScenarioError:
        if not count or not _is_torn_after(file, count):
            raise
        typer.echo(f"warning: the last line of {file} is unfinished, and is left out", err=True)


def _is_torn_after(file: Path, count: int) -> bool:
    if not file.is_file():
        return False
    with open(file, "rb") as lines:
        return [line.endswith(b"\n") for line in lines if line.strip()][count:] == [False]
