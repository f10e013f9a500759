"""`scenario.rollout`."""

from __future__ import annotations

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from scenario.agents import AgentSpec, make_agent
from scenario.api.inner import binding_of, program_of
from scenario.api.scenarios import Scenario
from scenario.core.inputs import ALL, read_invalid_reward, read_program, scenario_files, seeds_of
from scenario.models import ModelSpec, shared_model
from scenario.records import Control
from scenario.rollouts.jobs import Job
from scenario.rollouts.mixes import SUFFIXES, Mix, Part, part_of, read_mix
from scenario.rollouts.runner import Destination, run
from scenario.rollouts.scores import PASS_REWARD, read_pass_reward
from scenario.rollouts.seeds import Seeds, Share, checked, read_seeds
from scenario.rollouts.summary import Summary
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.data.catalogue import families_at
from scenario_compiler.data.host import Functions

Source: TypeAlias = Scenario | Mix | str | os.PathLike[str]

CONCURRENCY = 1024


def rollout(
    scenarios: Source | Sequence[Source],
    seeds: Iterable[int] | str | None = None,
    *,
    group: int | None = None,
    agent: AgentSpec | None = None,
    agent_options: Mapping[str, Any] | None = None,
    model: ModelSpec | None = None,
    judge: ModelSpec | None = None,
    control: Control = "enforced",
    share: bool = True,
    invalid_reward: float | None = None,
    pass_reward: float = PASS_REWARD,
    ablate: bool = False,
    functions: Functions | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    retry_invalid: bool = False,
    concurrency: int = CONCURRENCY,
    ray: bool | str = False,
    progress: Callable[[Summary], object] | None = None,
) -> Summary:
    """Plays many episodes at once, and writes their traces to a file or keeps them in memory.

    An episode in which a model or the agent's server fails is recorded as invalid, and the run goes on.

    Args:
        scenarios: One or more loaded scenarios, `.scn` files, folders, YAML mixes or names in `std.catalogue`.
        seeds: The seeds to play, as integers or as text such as `"0..99"`. `"all"` plays each scenario's
            `range(size)`, whatever its weight in a mix. Only a mix can do without.
        group: The number of episodes for each seed. The default is the mix's, or 1.
        agent: A server's URL, or a function of `(messages, tools)`. The default is the scenario's `solution`.
        agent_options: Options for the agent's server, as for `world_model`.
        model: As for `Scenario.env`.
        judge: As for `Scenario.env`.
        control: As for `Scenario.env`.
        share: Whether a group shares the world model's replies while its actions agree.
        invalid_reward: The reward of an invalid episode. By default it has none.
        pass_reward: The least reward that counts as a pass, for the summary's `pass_at` and `pass_all`.
        ablate: Also plays each seed without each perturbation, for the summary's `costs`. It needs an `agent`.
        functions: Python functions for the `extern fn`s of the files that are given by path.
        out: The JSON Lines file to write. With None, the traces stay in memory.
        resume: Plays only the episodes that `out` lacks.
        overwrite: Replaces `out` if it exists.
        retry_invalid: On resuming, takes the invalid episodes out of `out` and plays them again.
        concurrency: The most episodes that are under way at once.
        ray: True spreads the episodes over a Ray cluster on this machine. An address joins a cluster of yours.
        progress: A function that is called with the summary so far, as episodes end.

    Returns:
        The totals. Their `traces()` gives the episodes.

    Raises:
        CompileError: A file or its parameters cannot be used.
        EvaluationError: A scenario's code fails.
        ScenarioError: An argument is not allowed, `out` exists and is neither resumed nor overwritten, or `out` holds
            episodes of another job.

    Example:
        >>> import scenario
        >>> summary = scenario.rollout("examples/refund_desk.scn", range(3), group=2, out="traces.jsonl")
        >>> summary.episodes, summary.reward
        (6, 1.0)
        >>> scenario.rollout("examples/refund_desk.scn", range(5), group=2, out="traces.jsonl", resume=True).resumed
        6
    """
    sources: list[Source] = (
        list(scenarios) if isinstance(scenarios, Iterable) and not isinstance(scenarios, Mix | str) else [scenarios]
    )
    mix = gather(sources, lambda path: _load(path, functions or {}))
    to = Destination(None if out is None else Path(out), resume, overwrite, retry_invalid)
    to.check(*inputs_of(sources, mix))
    _check_counts(group, concurrency)
    penalty = read_invalid_reward(invalid_reward)
    least = read_pass_reward(pass_reward)
    parts, chosen = with_seeds(mix, seeds)
    parts = with_ablations(parts, agent) if ablate else parts
    with contextlib.closing(make_agent(agent, agent_options)) as player:
        world, judging = (None if spec is None else shared_model(spec) for spec in (model, judge))
        job = Job(parts, chosen, group or mix.group or 1, player, world, judging, control, share, penalty, least)
        return run(job, to, concurrency, ray, progress)


def with_seeds(mix: Mix, seeds: object) -> tuple[list[Part], Seeds]:
    """The seeds that were given, or else the mix's, and the parts that share them."""
    if seeds is None and mix.seeds is None:
        raise ScenarioError("Say which seeds to play, as with --seeds 0..99 or `seeds=range(100)`.")
    chosen = mix.seeds if seeds is None and mix.seeds else read_seeds(seeds)
    if chosen != ALL:
        return mix.parts, chosen
    sizes = [len(seeds_of(binding_of(part.scenario), ALL)) for part in mix.parts]
    parts = [part._replace(share=Share(end=size)) for part, size in zip(mix.parts, sizes, strict=True)]
    return parts, checked(range(max(sizes)))


def with_ablations(parts: list[Part], agent: AgentSpec | None) -> list[Part]:
    """Each part, followed by a copy of it for each perturbation that is switched off."""
    if agent is None:
        raise ScenarioError("An ablation needs an agent, since a `solution` may expect its perturbations: add --agent.")
    if not any(program_of(part.scenario).perturbs for part in parts):
        raise ScenarioError("There is nothing to ablate: no scenario of this rollout has a `perturb`.")
    return [
        part._replace(without=name)
        for part in parts
        for name in (None, *(trigger.name for trigger in program_of(part.scenario).perturbs))
    ]


def _load(path: Path, functions: Functions) -> Scenario:
    """Of several files, each takes the functions that it declares."""
    program = read_program(os.path.normpath(path))
    program.functions = {name: functions[name] for name in program.externs if name in functions}
    return Scenario(program)


def gather(sources: Sequence[Source], load: Callable[[Path], Scenario], root: Path | None = None) -> Mix:
    """All the sources as one mix."""
    mixes = [_as_mix(source, load) for source in _without_folders(sources, root)]
    if not mixes:
        raise ScenarioError("There is no scenario to play.")
    seeds, groups = [mix.seeds for mix in mixes if mix.seeds], [mix.group for mix in mixes if mix.group]
    if any(values[0] != other for values in (seeds, groups) for other in values):
        raise ScenarioError("The mixes differ in their `seeds` or `group`: run each in a separate rollout.")
    parts = _told_apart([part for mix in mixes for part in mix.parts])
    return Mix(parts, seeds[0] if seeds else None, groups[0] if groups else None)


def _without_folders(sources: Sequence[Source], root: Path | None) -> list[Source]:
    """A folder stands for its scenarios, and not for the modules that they import."""
    named = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    found: list[Source] = []
    for source in sources:
        if isinstance(source, str | os.PathLike) and Path(source).is_dir():
            files = [file for file in scenario_files([Path(source)]) if file not in named and file not in found]
            found += [file for file in files if read_program(file, module=True, root=root).header is not None]
        elif isinstance(source, str | os.PathLike) and families_at(source):
            found += [family for family in scenario_files([Path(source)]) if family not in found]
        else:
            found.append(source)
    return found


def _as_mix(source: Source, load: Callable[[Path], Scenario]) -> Mix:
    if isinstance(source, Mix):
        return source
    if isinstance(source, Scenario):
        return Mix([part_of(source)])
    if not isinstance(source, str | os.PathLike):
        raise ScenarioError(f"A rollout takes scenarios and paths, not this {type(source).__name__}.")
    path = Path(source)
    return read_mix(path, load) if path.suffix.lower() in SUFFIXES else Mix([part_of(load(path))])


def _told_apart(parts: list[Part]) -> list[Part]:
    """Two files may give their scenarios one name."""
    uses = Counter(part.label for part in parts)
    return [
        part._replace(label=f"{part.label} ({program_of(part.scenario).source.name})") if uses[part.label] > 1 else part
        for part in parts
    ]


def inputs_of(sources: Sequence[object], mix: Mix) -> list[Path]:
    read = {key.partition(":")[2] for part in mix.parts for key in program_of(part.scenario).files.contents}
    return [Path(path) for path in (*sources, *read) if isinstance(path, str | os.PathLike)]


def _check_counts(group: object, concurrency: object) -> None:
    for name, value in (("group", 1 if group is None else group), ("concurrency", concurrency)):
        if not isinstance(value, int) or value < 1:
            raise ScenarioError(f"`{name}` is a whole number from 1, not {value!r}.")
