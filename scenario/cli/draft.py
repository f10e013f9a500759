"""`scenario draft`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenario.cli import options, starters
from scenario.core.wording import counted, printable

if TYPE_CHECKING:
    from scenario.drafts.batches import Batch
    from scenario.drafts.outline import Outline
    from scenario.models import WorldModel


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
    model: Annotated[
        str | None, typer.Option("--model", metavar="SPEC", help="A model that finishes the draft.")
    ] = None,
    model_options: options.ModelOptions = None,
    rounds: Annotated[int, typer.Option("--rounds", metavar="N", min=1, help="The model's tries at each draft.")] = 5,
    count: Annotated[
        int | None, typer.Option("--count", metavar="N", min=1, help="Drafts this many into the folder NAME.")
    ] = None,
    concurrency: Annotated[
        int, typer.Option("--concurrency", metavar="N", min=1, help="The drafts that are written at once.")
    ] = 1,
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
    """Write NAME.scn from tools, logs, a Python class, an MCP server or a sentence. It never replaces a file."""
    from scenario.drafts import folders
    from scenario.drafts.batches import Batch
    from scenario.drafts.materials import Materials
    from scenario.drafts.outline import Outline

    try:
        stem = starters.stem_of(name)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    if not (tools or logs or python or mcp or about.strip()):
        raise typer.BadParameter("give something to draft from: --tools, --logs, --python, --mcp or --about")
    if model is None and (count or model_options):
        raise typer.BadParameter("it needs --model", param_hint="--count" if count else "--model-option")
    path = starters.path_for(name)
    if count is None:
        folders.check_free(path)
    materials = Materials(about.strip(), copies_values=not no_values)
    materials.gather(tools or [], python, mcp, logs or [], skip_bad_lines, only or [])
    outline = Outline(stem, materials)
    # Whatever is in the way is found before an engine starts.
    batch = Batch(path.with_name(stem), outline) if count else None
    beside = {} if batch else folders.missing_files(path.parent, outline.beside)
    _report_sources(outline, model is not None)
    with options.opened_models(model, model_options, None) as (writer, _):
        if writer is None:
            _write(path, outline.text, beside)
            _say(f"Next: settle each TODO, then run: {_test_command(path, path.parent, outline, False)}")
        elif batch and count:
            _draft_many(batch, writer, count, rounds, concurrency)
        else:
            _draft_one(path, outline, beside, writer, rounds)


def _write(path: Path, text: str, beside: dict[Path, str]) -> None:
    from scenario.drafts.folders import write_all

    write_all({**beside, path: text})
    _say(f"Wrote {', '.join(map(str, [path, *beside]))}.")


def _draft_one(path: Path, outline: "Outline", beside: dict[Path, str], model: "WorldModel", rounds: int) -> None:
    from scenario.drafts.repairs import written_draft
    from scenario.drafts.verdicts import agreement_of

    draft = written_draft(model, outline, rounds)
    _write(path, draft.text, beside)
    for said in draft.verdict.problems + draft.verdict.warnings:
        _say(said)
    if agreement := agreement_of(draft.source, outline):
        _say(f"Replayed the logs on it: {agreement}.")
    took, test = counted(draft.rounds, "round"), _test_command(path, path.parent, outline, True)
    if not draft.passes:
        _say(f"The draft is FAILING after {took}, and its first line says so. Mend it, then run: {test}")
        raise typer.Exit(1)
    _say(f"The draft passed in {took}. Read it, then run: {test}")


def _draft_many(batch: "Batch", model: "WorldModel", count: int, rounds: int, concurrency: int) -> None:
    numbers = batch.remaining(count)
    if len(numbers) < count:
        _say(f"Resuming: {count - len(numbers):,} of {count:,} are done.")
    for entry in batch.run(model, numbers, rounds, concurrency):
        outcome = (
            f"dropped, as a near copy of {entry.file}" if entry.status == "copy" else f"{entry.file} {entry.status}"
        )
        _say(", ".join(filter(None, [f"{entry.number}: {outcome}", counted(entry.rounds, "round"), entry.agreement])))
    tally = batch.tally(count)
    _say(
        f"Yield: {tally['passed']:,} of {count:,} ({tally['passed'] / count:.0%}) passed. "
        f"{tally['failing']:,} failing, {tally['copy']:,} dropped as near copies."
    )
    if tally["passed"]:
        _say(f"Read them, then run: {_test_command(batch.folder, batch.folder, batch.outline, True)}")
    if tally["failing"]:
        raise typer.Exit(1)


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def _report_sources(outline: "Outline", has_model: bool) -> None:
    materials = outline.materials
    for line in materials.skipped:
        _say(f"warning: skipped {line}.")
    for tool, cause in materials.left_out.items():
        _say(f"warning: left out `{tool}`: {cause}.")
    if outline.copied:
        _say(f"Copied from the logs: {'; '.join(outline.copied)}.")
        sent = ", and are sent to the model" * has_model
        _say(f"These may hold personal data{sent}. With --no-values, none of them is copied.")
    elif materials.episodes:
        _say("Copied from the logs: the names and types of tools and fields, and no values.")


def _test_command(target: Path, folder: Path, outline: "Outline", is_a_models: bool) -> str:
    bound = ["--functions", str(folder / outline.functions_file)] if outline.functions_file else []
    return shlex.join(["scenario", "test", str(target), *bound, *["--root", str(folder)] * is_a_models])
