"""`scenario check`."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from scenario.cli import options
from scenario.core.inputs import All, scenario_files
from scenario.core.wording import counted
from scenario_compiler.core.diagnostics import Diagnostic
from scenario_compiler.core.errors import CompileError, EvaluationError, ScenarioError


def command(
    paths: options.Paths,
    seeds: Annotated[str, typer.Option("--seeds", metavar="A..B|all", help="The seeds to reset on.")] = "0..4",
    format: options.ReportFormat = "text",
    sets: options.Set = None,
    params: options.ParamsFile = None,
    functions: options.FunctionsFile = None,
    root: options.Root = None,
) -> None:
    """Report every compile error in the files, then reset on a few seeds to find errors that depend on the seed."""
    chosen, files, loader = (
        options.read_seeds(seeds),
        scenario_files(paths),
        options.Loader(sets, params, functions, root),
    )
    used: set[str] = set()
    found = {str(d): d for file in files for d in _diagnose(file, loader, chosen, len(files) > 1, used)}
    errors = sum(diagnostic.severity == "error" for diagnostic in found.values())
    if not errors and (unused := [name for name in loader.names if name not in used]):
        raise ScenarioError(f"None of these files has a parameter `{unused[0]}`.")
    if format == "json":
        records = [_record(diagnostic) for diagnostic in found.values()]
        print(json.dumps({"format": "scenario.diagnostics", "version": 1, "diagnostics": records}, indent=2))
    else:
        warnings = sum(diagnostic.severity == "warning" for diagnostic in found.values())
        summary = f"{counted(len(files), 'file')}: {counted(errors, 'error')}, {counted(warnings, 'warning')}"
        print(*found, summary, sep="\n\n", file=sys.stderr)
    if errors:
        raise typer.Exit(1)


def _diagnose(
    file: Path, loader: options.Loader, seeds: range | All, known_only: bool, used: set[str]
) -> list[Diagnostic]:
    from scenario.api.inner import unserved

    found: list[Diagnostic] = []
    try:
        scenario = loader.load(file, known_only, module=True)
        found += scenario.warnings
        used.update(scenario.params)
        for seed in options.seeds_for(scenario, seeds) if scenario.name else ():
            unserved(scenario).reset(seed)
            scenario.compile(seed)
    except CompileError as error:
        return error.diagnostics
    except EvaluationError as error:
        with_seed = "" if error.seed is None else f" (with seed {error.seed})"
        found.append(replace(error.diagnostic, message=error.diagnostic.message + with_seed))
    return found


def _record(diagnostic: Diagnostic) -> dict[str, Any]:
    end_line, end_column = diagnostic.span.source.position(diagnostic.span.end)
    fields = {name: getattr(diagnostic, name) for name in ("file", "line", "column", "severity", "message", "hint")}
    labels = []
    for span, text in diagnostic.labels:
        line, column = span.source.position(span.start)
        labels.append({"file": span.source.name, "line": line, "column": column, "text": text})
    return {**fields, "end_line": end_line, "end_column": end_column, "labels": labels}
