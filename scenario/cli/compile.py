"""`scenario compile`."""

import json
import sys
from collections.abc import Iterable
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from scenario.cli import options
from scenario.core.outputs import check_writable, written_whole
from scenario.records import Compiled
from scenario_compiler.core.errors import Fault, ScenarioError
from scenario_compiler.data.files import normalised, read_source
from scenario_compiler.prompt.sections import TOKEN_BUDGET

FORMAT, VERSION = "scenario.compiled", 1


class Format(StrEnum):
    text = "text"
    json = "json"
    yaml = "yaml"
    jsonl = "jsonl"


def command(
    file: options.File,
    seed: Annotated[int | None, typer.Option("--seed", metavar="N", help="The episode's seed. Default: 0.")] = None,
    seeds: Annotated[str | None, typer.Option("--seeds", metavar="A..B|all", help="A range of seeds.")] = None,
    format: Annotated[
        Format | None, typer.Option("--format", help="Default: from -o's extension, else text (jsonl with --seeds).")
    ] = None,
    output: options.Output = None,
    base_prompt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A template for the prompt's first three sections.")
    ] = None,
    token_budget: Annotated[
        int, typer.Option(metavar="N", min=1, help="Prompt token budget. Large state and tables are cut to fit.")
    ] = TOKEN_BUDGET,
    sets: options.Set = None,
    params: options.ParamsFile = None,
    functions: options.FunctionsFile = None,
    root: options.Root = None,
) -> None:
    """Print an episode's system prompt. Other formats than text add its sections, task, answer and tools."""
    if seed is not None and seeds is not None:
        raise typer.BadParameter("give --seed or --seeds, not both")
    written = options.read_seeds(seeds) if seeds is not None else range(seed or 0, (seed or 0) + 1)
    by_ending = Format.__members__.get(output.suffix[1:].replace("yml", "yaml")) if output else None
    format = format or by_ending or (Format.text if seeds is None else Format.jsonl)
    check_writable(output, file, params, base_prompt, functions)
    scenario = options.Loader(sets, params, functions, root).load(file)
    chosen = options.seeds_for(scenario, written)
    if format is Format.text and len(chosen) > 1:
        raise typer.BadParameter(
            "text holds one prompt: use jsonl, json or yaml for several seeds", param_hint="--format"
        )
    for warning in scenario.warnings:
        if warning.severity == "warning":
            print(warning, end="\n\n", file=sys.stderr)
    base = _read(base_prompt) if base_prompt else None
    episodes = _noted(scenario.compile(each, base_prompt=base, token_budget=token_budget) for each in chosen)
    with written_whole(output) as out:
        if format is Format.text:
            print(next(iter(episodes)).system_prompt, file=out)
        else:
            _WRITERS[format](out, (_bundle(scenario.name, compiled) for compiled in episodes), seeds is not None)


def _read(path: Path) -> str:
    try:
        return normalised(read_source(str(path)))
    except Fault as fault:
        raise ScenarioError(fault.message) from None


def _noted(episodes: Iterable[Compiled]) -> Iterable[Compiled]:
    """Says once what the budget left out. Each bundle has its own notes."""
    told = False
    for compiled in episodes:
        for note in () if told else compiled.notes:
            print(f"note: seed {compiled.seed}: {note}", file=sys.stderr)
        told = told or bool(compiled.notes)
        yield compiled


def _bundle(name: str, compiled: Compiled) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, "scenario": name, "seed": compiled.seed, **asdict(compiled)}


def _write_jsonl(out: TextIO, bundles: Iterable[dict[str, Any]], several: bool) -> None:
    for bundle in bundles:
        print(json.dumps(bundle), file=out)


def _write_json(out: TextIO, bundles: Iterable[dict[str, Any]], several: bool) -> None:
    found = list(bundles)
    print(json.dumps(found if several else found[0], indent=2, ensure_ascii=False), file=out)


def _write_yaml(out: TextIO, bundles: Iterable[dict[str, Any]], several: bool) -> None:
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.width = 1 << 30
    found = [_for_yaml(bundle) for bundle in bundles]
    yaml.dump(found if several else found[0], out)


def _for_yaml(value: Any) -> Any:
    """Text of several lines reads as a block. Other text is quoted, so that no reader takes `no` or `1:30` for more."""
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

    if isinstance(value, dict):
        return {key if _is_plain(key) else _for_yaml(key): _for_yaml(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_for_yaml(item) for item in value]
    if not isinstance(value, str):
        return value
    is_block = "\n" in value and value.replace("\n", "").isprintable() and value == value.strip()
    return LiteralScalarString(value) if is_block else DoubleQuotedScalarString(value)


def _is_plain(key: str) -> bool:
    return key.isidentifier() and key.lower() not in ("y", "n", "yes", "no", "on", "off", "true", "false", "null")


_WRITERS = {Format.jsonl: _write_jsonl, Format.json: _write_json, Format.yaml: _write_yaml}
