"""`scenario bake`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenario.cli import options
from scenario.core.outputs import check_writable
from scenario.core.wording import counted

if TYPE_CHECKING:
    from scenario.exports.baked_pages import Baked


def command(
    file: options.File,
    model: Annotated[str, typer.Option("--model", metavar="SPEC", help="The model that writes the pages.")],
    out: Annotated[
        Path, typer.Option("--output", "-o", metavar="PAGES.jsonl", help="If it exists, baking goes on from it.")
    ],
    seeds: Annotated[str, typer.Option("--seeds", metavar="A..B|all", help="Whose worlds to bake.")] = "0",
    model_options: options.ModelOptions = None,
    sets: options.Set = None,
    params: options.ParamsFile = None,
    functions: options.FunctionsFile = None,
    root: options.Root = None,
) -> None:
    """Have a model write a world's `simulate` pages once, to be served with no model."""
    from scenario.exports.baked_pages import bake

    chosen = options.read_seeds(seeds)
    check_writable(out, file, params, functions)
    scenario = options.Loader(sets, params, functions, root).load(file, module=True)
    with options.opened_models(model, model_options, None) as (writer, _):
        assert writer
        counts = bake(scenario, options.seeds_for(scenario, chosen), writer, out, _show_progress)
    earlier = f" {counts.resumed:,} were from an earlier run." if counts.resumed else ""
    print(
        f"{out} has {counted(counts.passed + counts.plain, 'page')}: {counts.passed:,} passed, and {counts.plain:,} "
        f"kept failing and stay as their plain facts.{earlier}",
        file=sys.stderr,
    )


def _show_progress(counts: "Baked") -> None:
    if sys.stderr.isatty():
        print(f"{counts.passed:,} passed, {counts.plain:,} plain", end="\r", file=sys.stderr)
