"""`scenario export`."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scenario.cli import options
from scenario.core.outputs import check_writable, written_whole
from scenario.core.wording import counted
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.data.catalogue import families_at

if TYPE_CHECKING:
    from scenario.traces.records import Trace

Rows = Iterator[dict[str, Any]]


class Format(StrEnum):
    chat = "chat"
    trl = "trl"
    agentworld = "agentworld"
    agentworld_asked = "agentworld-asked"


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files of traces, or a .scn file.")],
    out: options.Output = None,
    kind: Annotated[
        Format | None, typer.Option("--format", help="The format for traces. Default: chat transcripts.")
    ] = None,
    min_reward: Annotated[float | None, typer.Option(metavar="X", help="Skips episodes with a reward below X.")] = None,
    corpus: Annotated[bool, typer.Option("--corpus", help="Writes the pages of a .scn file's worlds.")] = False,
    tasks: Annotated[bool, typer.Option("--tasks", help="Writes a .scn file's questions and answers.")] = False,
    seeds: Annotated[
        str | None, typer.Option("--seeds", "--seed", metavar="A..B|all", help="For --corpus and --tasks. Default: 0.")
    ] = None,
    sets: options.Set = None,
    params: options.ParamsFile = None,
    functions: options.FunctionsFile = None,
    root: options.Root = None,
) -> None:
    """Write traces as training data, or a world's pages and questions, in JSON Lines."""
    for_traces = {"--format": kind, "--min-reward": min_reward}
    for_worlds = {"--seeds": seeds, "--set": sets or None, "--params": params, "--functions": functions, "--root": root}
    for option, value in (for_traces if corpus or tasks else for_worlds).items():
        if value is not None:
            raise typer.BadParameter(
                f"it {'cannot' if corpus or tasks else 'can only'} be used with --corpus or --tasks", param_hint=option
            )
    if corpus and tasks:
        raise typer.BadParameter("use one at a time, each with its own output file", param_hint="--corpus, --tasks")
    has_scenario = any(path.suffix == ".scn" or families_at(path) for path in paths)
    if has_scenario != (corpus or tasks) or (has_scenario and len(paths) > 1):
        raise typer.BadParameter("give files of traces, or one .scn file with --corpus or --tasks", param_hint="PATH")
    check_writable(out, *paths, params, functions)
    left_out: Counter[str] = Counter()
    if corpus or tasks:
        from scenario.exports.worlds import corpus_rows, task_rows

        chosen = options.read_seeds(seeds or "0")
        scenario = options.Loader(sets, params, functions, root).load(paths[0], module=corpus)
        rows = (corpus_rows if corpus else task_rows)(scenario, options.seeds_for(scenario, chosen))
    else:
        rows = _trace_rows(paths, _converter(kind or Format.chat), min_reward, left_out)
    _write(rows, out, left_out)


def _converter(kind: Format) -> "Callable[[Trace], Rows]":
    from scenario.exports.agentworld import AsAsked, EveryTurn
    from scenario.exports.chat import chat_rows, trl_rows

    converters: dict[Format, Callable[[Trace], Rows]] = {
        Format.chat: chat_rows,
        Format.trl: trl_rows,
        Format.agentworld: EveryTurn(),
        Format.agentworld_asked: AsAsked(),
    }
    return converters[kind]


def _trace_rows(
    paths: list[Path], convert: "Callable[[Trace], Rows]", min_reward: float | None, left_out: Counter[str]
) -> Rows:
    from scenario.traces.files import read_traces

    for trace in (trace for path in paths for trace in read_traces(path)):
        if trace.invalid or trace.ending is None:
            left_out["invalid" if trace.invalid else "unfinished"] += 1
        elif min_reward is not None and (trace.reward is None or trace.reward < min_reward):
            left_out["below --min-reward"] += 1
        elif rows := list(convert(trace)):
            yield from rows
        else:
            left_out["with no turn that this format takes"] += 1


def _write(rows: Rows, out: Path | None, left_out: Counter[str]) -> None:
    count = 0
    with written_whole(out) as file:
        for row in rows:
            # ASCII, because some readers split lines at U+2028, and half of a surrogate pair has no UTF-8.
            print(json.dumps(row, separators=(",", ":")), file=file)
            count += 1
        reasons = ", ".join(f"{number:,} {reason}" for reason, number in left_out.items())
        note = f" Episodes left out: {reasons}." if reasons else ""
        if not count:
            raise ScenarioError(f"There is nothing to export.{note}")
    typer.echo(f"Wrote {counted(count, 'row')}.{note}", err=True)
