"""`scenario.rollout`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from scenario.agents import AgentSpec, make_agent
from scenario.api.inner import binding_of, program_of
from scenario.core.inputs import ALL, read_invalid_reward, seed_range, seeds_of
from scenario.models import ModelSpec, shared_model
from scenario.records import Control
from scenario.rollouts.course import Course
from scenario.rollouts.curriculum import Curriculum, origin_of
from scenario.rollouts.jobs import Job
from scenario.rollouts.mixes import Mix, Part
from scenario.rollouts.runner import Destination, run
from scenario.rollouts.scores import PASS_REWARD, read_pass_reward
from scenario.rollouts.seeds import Seeds, Share, checked, read_seeds
from scenario.rollouts.sources import Source, gather, inputs_of, listed, load_with
from scenario.rollouts.summary import Summary
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.data.host import Functions

CONCURRENCY = 1024


def rollout(
    scenarios: Source | Sequence[Source] | Curriculum,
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
            Or a `Curriculum`, which picks a scenario and a level for each seed, and learns from the episodes.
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
    if isinstance(scenarios, Curriculum):
        course, (sources, mix) = Course(scenarios), origin_of(scenarios)
        check_for_curriculum(mix, seeds, ablate, functions)
    else:
        course, sources = None, listed(scenarios)
        mix = gather(sources, load_with(functions))
    to = Destination(None if out is None else Path(out), resume, overwrite, retry_invalid)
    to.check(*inputs_of(sources, mix))
    _check_counts(group, concurrency)
    penalty = read_invalid_reward(invalid_reward)
    least = read_pass_reward(pass_reward)
    parts, chosen = with_seeds(mix, seeds)
    parts = with_ablations(parts, agent) if ablate else course.parts if course else parts
    with contextlib.closing(make_agent(agent, agent_options)) as player:
        world, judging = (None if spec is None else shared_model(spec) for spec in (model, judge))
        job = Job(parts, chosen, group or mix.group or 1, player, world, judging, control, share, penalty, least)
        return run(job, to, concurrency, ray, progress, course)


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


def check_for_curriculum(mix: Mix, seeds: object, ablate: bool, functions: Functions | None = None) -> None:
    given = mix.seeds if seeds is None else seeds
    if isinstance(given, str) and seed_range(given) == ALL:
        raise ScenarioError("A curriculum gives each seed to one scenario, so it cannot play `all`: give a range.")
    if ablate:
        raise ScenarioError("A curriculum's rollout cannot be ablated: measure the costs in a rollout of their own.")
    if functions:
        raise ScenarioError("A curriculum has loaded its scenarios already: give `functions` to the curriculum.")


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


def _check_counts(group: object, concurrency: object) -> None:
    for name, value in (("group", 1 if group is None else group), ("concurrency", concurrency)):
        if not isinstance(value, int) or value < 1:
            raise ScenarioError(f"`{name}` is a whole number from 1, not {value!r}.")
