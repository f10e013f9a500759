"""`scenario catalogue`."""

import json
from typing import Annotated, Literal

import typer

from scenario.cli import options
from scenario_compiler.data.catalogue import families


def command(
    split: Annotated[Literal["train", "test"] | None, typer.Argument(help="Lists only this split.")] = None,
    format: options.ReportFormat = "text",
) -> None:
    """List the task families that ship with the package. Any command takes their names in place of a path."""
    found = [family for family in families() if split in (None, family.split)]
    if format == "json":
        rows = [{"name": family.name, "split": family.split, "summary": family.summary} for family in found]
        print(json.dumps({"format": "scenario.catalogue", "version": 1, "families": rows}, indent=2))
        return
    width = max((len(family.name) for family in found), default=0)
    for family in found:
        print(f"{family.name:{width}}  {family.split:5}  {family.summary}")
