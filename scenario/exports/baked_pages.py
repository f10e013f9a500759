"""Has a model write a scenario's `simulate` pages once, into a file that its worlds can serve."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from scenario.api.inner import binding_of, program_of
from scenario.api.scenarios import Scenario
from scenario.domains.search.facts import check_against_world
from scenario.domains.search.writer import page_request, write_page
from scenario.models import WorldModel
from scenario.rollouts.output import is_stream, locked
from scenario.runtime.drivers import Models
from scenario.runtime.episode import REMINDER, Exchange
from scenario.runtime.tries import OutOfTries
from scenario_compiler.core.errors import Fault, ScenarioError
from scenario_compiler.evaluator.world import Page, World
from scenario_compiler.program.binding import Binding
from scenario_compiler.worlds import baked

_AT_ONCE = 256

Place = tuple[str, int, str]
"""A page's world, variant and URL."""


@dataclass
class Baked:
    """Counts of pages, with those of an earlier run."""

    passed: int = 0
    plain: int = 0
    resumed: int = 0

    def count(self, text: str | None) -> None:
        self.passed += text is not None
        self.plain += text is None


def bake(scenario: Scenario, seeds: range, model: WorldModel, out: Path, progress: Callable[[Baked], None]) -> Baked:
    """If `out` exists, only the pages that it lacks are written."""
    binding, counts = binding_of(scenario), Baked()
    if not any(islice(_pages(binding, seeds), 1)):
        raise ScenarioError(f"{program_of(scenario).source.name} has no page whose text is `simulate(…)`.")
    with locked(out) as file:
        done = set() if is_stream(out) else _resume(binding, out, file, counts)
        pending = (pair for pair in _pages(binding, seeds) if (pair[0].name, pair[0].variant, pair[1].url) not in done)

        async def work() -> None:
            for world, page in pending:
                row = await _baked(world, page, model)
                file.write(json.dumps(row).encode() + b"\n")
                counts.count(row["text"])
                progress(counts)

        async def together() -> None:
            await asyncio.gather(*(work() for _ in range(_AT_ONCE)))

        asyncio.run(together())
    return counts


def _pages(binding: Binding, seeds: range) -> Iterator[tuple[World, Page]]:
    for symbol in binding.worlds:
        for seed in seeds[: binding.variants_of(symbol)]:
            world = binding.unbaked_world(symbol, seed)
            yield from ((world, page) for page in world.pages.values() if page.simulation)


async def _baked(world: World, page: Page, model: WorldModel) -> dict[str, Any]:
    exchanges: list[Exchange] = []
    request = page_request(world, page, REMINDER, f"{world.name}/{world.variant}")
    writing = write_page(page, request, exchanges, partial(check_against_world, world, page))
    try:
        text: str | None = await Models(model, None, False, None).arun(writing, world.variant)
    except OutOfTries:
        text = None
    rejected = [exchange.rejected for exchange in exchanges if exchange.rejected]
    return baked.row_for(world, page.url, text) | {"model": model.name, "rejected": rejected}


def _resume(binding: Binding, path: Path, file: BinaryIO, counts: Baked) -> set[Place]:
    """Reads what an earlier run wrote. Only once all of that is known to be ours is a torn last line cut off."""
    *lines, torn = path.read_bytes().split(b"\n")
    is_torn = json.dumps({"format": baked.FORMAT})[:-1].encode().startswith(torn[: len(baked.FORMAT)])
    symbols, worlds = {symbol.name.id: symbol for symbol in binding.worlds}, dict[tuple[str, int], World]()
    done: set[Place] = set()
    try:
        for number, line in enumerate(lines if is_torn else [*lines, torn], 1):
            if not line.strip():
                continue
            baked.check_row(row := _parsed(line), f"line {number} of {path}")
            name, variant = key = row["world"], row["variant"]
            if name not in symbols:
                raise Fault(f"{path} was baked from another world, `{name}`")
            if key not in worlds:
                worlds = {key: binding.unbaked_world(symbols[name], variant), **dict(islice(worlds.items(), 8))}
            baked.check_origin(row, worlds[key], str(path))
            done.add((name, variant, row["url"]))
            counts.count(row["text"])
    except Fault as fault:
        raise ScenarioError(f"{fault.message}. It was left as it is: choose another file.") from None
    file.truncate(path.stat().st_size - len(torn))
    counts.resumed = len(done)
    return done


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
