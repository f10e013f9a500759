"""`scenario bench`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from scenario.cli import options
from scenario.core.inputs import read_text
from scenario.core.outputs import check_writable
from scenario_compiler.core.errors import ScenarioError

_LOG_SECONDS = 10.0


def command(
    paths: Annotated[
        list[Path], typer.Argument(metavar="ROWS.jsonl...", help="AgentWorldBench's rows, an export, or chat logs.")
    ],
    model: Annotated[str, typer.Option("--model", metavar="SPEC", help="The world model to score.")],
    model_options: options.ModelOptions = None,
    judge: Annotated[
        str | None, typer.Option("--judge", metavar="SPEC", help="A model that scores each prediction too.")
    ] = None,
    format: options.ReportFormat = "text",
    out: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="RESULTS.jsonl", help="Keeps each row's prediction.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Asks only for the rows missing from the output.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replaces the output if it exists.")] = False,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Scores a fixed sample of the rows.")] = None,
    worst: Annotated[int, typer.Option(metavar="N", min=0, help="How many of the worst rows to show.")] = 5,
    tools: Annotated[Path | None, typer.Option(metavar="FILE", help="For chat logs: the tools' definitions.")] = None,
    system: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For chat logs: the world model's whole system prompt.")
    ] = None,
    skip_bad_lines: Annotated[bool, typer.Option("--skip-bad-lines", help="Passes over unreadable lines.")] = False,
    concurrency: Annotated[int, typer.Option(metavar="N", min=1, help="Rows asked for at once.")] = 64,
) -> None:
    """Score a world model against recorded observations."""
    import asyncio

    from scenario.probes.bench.report import FORMATS, report_of
    from scenario.probes.bench.results import identity, journal
    from scenario.probes.bench.rows import Reader, sample, tools_in
    from scenario.probes.bench.run import Bench
    from scenario.probes.pool import Pool

    if tools and system:
        raise typer.BadParameter("give --tools or --system, not both", param_hint="--tools")
    check_writable(out, *paths, tools, system)
    _check_output(out, resume, overwrite)
    reader = Reader(read_text(system) if system else None, tools_in(tools) if tools else [], skip_bad_lines)
    rows = sample(reader.read(paths), limit)
    with options.opened_models(model, model_options, judge) as (world, judging):
        assert world
        settings = options.read_settings(model_options, "--model-option")
        with journal(out, asyncio.run(identity(world, settings)), resume) as (earlier, keep):
            if resume:
                typer.echo(f"{out} has {sum(row.key in earlier for row in rows):,} of {len(rows):,} rows", err=True)
            bench = Bench(world, judging, earlier, keep, settings if judging is world else {})
            try:
                asyncio.run(bench.run(rows, Pool(concurrency, _Progress())))
            except KeyboardInterrupt:
                typer.echo("Stopped." + " Add --resume to continue." * bool(out), err=True)
                raise typer.Exit(130) from None
    report = report_of(bench, rows, reader.skipped, worst)
    print(FORMATS[format](report))
    if not report["scored"]:
        raise ScenarioError(f"No row had a reply. {next(iter(report['errors']))}")
    if bench.judge_error:
        raise ScenarioError(f"The judge failed, so some of its scores are missing. {bench.judge_error}")


def _check_output(out: Path | None, resume: bool, overwrite: bool) -> None:
    from scenario.rollouts.output import is_stream, refuse_existing

    if resume and (overwrite or out is None):
        raise typer.BadParameter("it needs -o RESULTS.jsonl, and no --overwrite", param_hint="--resume")
    if out and is_stream(out):
        raise typer.BadParameter("give a file: the report goes to standard output", param_hint="--output")
    if out and not (resume or overwrite):
        refuse_existing(out)


class _Progress:
    """A line for a phase's first and last row, and now and then between them."""

    def __init__(self) -> None:
        self._logged = 0.0

    def __call__(self, phase: str, done: int, total: int) -> None:
        if done in (1, total) or time.monotonic() > self._logged + _LOG_SECONDS:
            self._logged = time.monotonic()
            typer.echo(f"{phase}: {done:,} of {total:,} rows", err=True)
