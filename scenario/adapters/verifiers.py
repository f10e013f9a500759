"""A scenario as a taskset of `verifiers.v1`: one task a seed."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import verifiers.v1 as vf
from pydantic import Field, FiniteFloat

from scenario.adapters.inputs import model_named, scenario_named
from scenario.adapters.session import Session, require_reward
from scenario.adapters.verifiers_relay import Episodes, RelayState, RelayToolset
from scenario.agents.messages import read_message
from scenario.agents.slips import CUT_OFF, UNREAD, holds_unread_call
from scenario.api.inner import altered, episode_of, instance_of, program_of
from scenario.core.inputs import All, seed_range, seeds_of, typed_params
from scenario.errors import SimulationError
from scenario.records import Control
from scenario.runtime.actions import Malformed
from scenario.runtime.submission import Submission
from scenario.runtime.user.conversation import opening_of
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.data.catalogue import families_at

__all__ = ["ScenarioEnv", "ScenarioTaskset"]

_episodes = Episodes()


class ScenarioData(vf.TaskData):
    """verifiers stores this and may show it to a judge, so it holds no answer and no state."""

    file: str
    functions: str | None
    seed: int
    params: dict[str, Any]


class ScenarioTaskConfig(vf.TaskConfig):
    model: str | None = None
    """The world model: vllm:NAME, hf:NAME, or servers' URLs."""
    model_options: dict[str, Any] = Field(default_factory=dict)
    """max_tokens, thinking or an engine argument."""
    judge: str | None = None
    """The model for judged rewards. Default: the world model."""
    control: Control = "enforced"
    invalid_reward: FiniteFloat | None = None
    """The reward of an episode in which the simulator failed. Default: the rollout is an error."""


class ScenarioConfig(vf.TasksetConfig):
    file: Path | None = None
    """The .scn file."""
    seeds: str | int = "0..99"
    """One seed, a range with both ends, or `all`."""
    params: dict[str, Any] = Field(default_factory=dict)
    functions: Path | None = None
    """A Python file that defines the `extern fn`s."""
    task: ScenarioTaskConfig = ScenarioTaskConfig()


def _slips(trace: vf.Trace) -> list[int]:
    """The numbers of the policy's messages that were played as failed turns."""
    numbers: list[int] = trace.info.setdefault("scenario_slips", [])
    return numbers


async def _play_slip(session: Session, trace: vf.Trace) -> str | None:
    """If the last message is cut off or holds an unread call, plays it, once, as a failed turn. Gives the error."""
    said = trace.assistant_messages
    if session.done or not said or said[-1].tool_calls or len(said) in _slips(trace):
        return None
    ending = next((call.finish_reason for call in reversed(trace.calls) if call.error is None), None)
    if ending != "length" and not holds_unread_call(read_message(said[-1], 0), session.tools):
        return None
    _slips(trace).append(len(said))
    return (await session.aact(Malformed(CUT_OFF if ending == "length" else UNREAD))).text


class ScenarioTask(vf.Task[ScenarioData, RelayState, ScenarioTaskConfig]):
    async def setup(self, trace: vf.Trace, runtime: vf.Runtime) -> None:
        config, data = self.config, self.data
        model = model_named(config.model, config.model_options)
        scn = scenario_named(data.file, data.functions)
        env = scn.env(model, control=config.control, judge=model_named(config.judge))
        session = Session(env, config.invalid_reward, submits=False)
        await asyncio.to_thread(instance_of, env.scenario, data.seed, data.params)  # A world takes a while to build.
        await session.areset(data.seed, data.params)
        if opening_of(episode_of(env)):  # The taskset was loaded with no model, so its prompt lacks the user's words.
            trace.task.data = trace.task.data.model_copy(update={"prompt": session.opening()})
        trace.state.url = _episodes.open(session, trace)

    @vf.stop
    async def episode_over(self, trace: vf.Trace) -> bool:
        session = _episodes[trace.state.url]
        # The harness answers a call of an unknown tool by itself, so the episode never counts that turn.
        return bool(session.done or trace.num_turns >= episode_of(session.env).instance.max_turns)

    async def finalize(self, trace: vf.Trace, runtime: vf.Runtime) -> None:
        session, said = _episodes[trace.state.url], trace.assistant_messages
        _episodes.close(trace.state.url)
        if session.busy:
            session.void(SimulationError("The rollout ran out of time while it waited for the simulator."))
        elif session.turns > sum(len(message.tool_calls or ()) for message in said) + len(_slips(trace)):
            session.void(SimulationError("The harness sent a tool call again, and it was played twice."))
        else:
            await _play_slip(session, trace)
            has_answered = not (said and said[-1].tool_calls) and len(said) not in _slips(trace)
            await session.aact(Submission(trace.last_reply if has_answered else ""))
        await session.env.aclose()
        if error := session.unscored_error:
            raise error
        trace.info["scenario"] = {"reward": session.reward, **session.result}

    @vf.reward
    async def scenario(self, trace: vf.Trace) -> float:
        return float(trace.info["scenario"]["reward"])

    @vf.metric
    async def scores(self, trace: vf.Trace) -> dict[str, float]:
        result = trace.info["scenario"]
        return {"invalid": float(result["invalid"]), **{f"scores/{name}": n for name, n in result["scores"].items()}}


class ScenarioTaskset(vf.Taskset[ScenarioTask, ScenarioConfig]):
    """A scenario as a taskset of `verifiers.v1`, with one task for each seed.

    Export it from a module of your own, and give that module's name to `vf-eval`.

    Args:
        config: The `file`, `seeds`, `params` and `functions`, and in `task` the models. On the command line, these are
            `--env.taskset.file` and so on.

    Example:
        >>> from scenario.adapters.verifiers import ScenarioConfig, ScenarioTaskset
        >>> config = ScenarioConfig(file="examples/refund_desk.scn", seeds="0..1")
        >>> [task.data.name for task in ScenarioTaskset(config).load()]
        ['refund_desk#0', 'refund_desk#1']
        >>> len(ScenarioTaskset.toolsets(config))
        1
    """

    @classmethod
    def toolsets(cls, config: ScenarioConfig) -> list[vf.Toolset]:
        """Gives the one toolset, which relays each call to its episode.

        Args:
            config: The taskset's config, which verifiers passes.
        """
        return [RelayToolset(vf.SharedToolsetConfig())]

    def load(self) -> Iterator[ScenarioTask]:
        """Reads the file, and yields a task for each seed.

        Raises:
            ScenarioError: No file is named, it cannot be compiled or has no reward, or `seeds` is not a range.
        """
        config = self.config
        if config.file is None:
            raise ScenarioError("Name the scenario: --env.taskset.file FILE.scn")
        file = str(config.file if families_at(config.file) else config.file.absolute())
        functions = config.functions and str(config.functions.absolute())
        scenario_named.cache_clear()  # The file may have been edited.
        scn = scenario_named(file, functions)
        require_reward(scn)
        params = typed_params(program_of(scn), config.params)
        session = Session(altered(scn.env(), admission=None), submits=False)
        for seed in seeds_of(program_of(scn).bind(params), _seeds(config.seeds)):
            start = session.reset(seed, params)
            told = {"name": f"{scn.name}#{seed}", "prompt": session.opening(), "system_prompt": start.system or None}
            yield ScenarioTask(
                ScenarioData(**told, file=file, functions=functions, seed=seed, params=params), config.task
            )


class ScenarioEnv(vf.SingleAgentEnv):
    """Lets the policy go on after a message that was cut off, or whose call its server could not read.

    Export it beside `ScenarioTaskset`. Without it, such a message is the episode's last turn, and there is no answer.

    Example:
        >>> import pathlib, sys
        >>> from verifiers.v1.utils.loaders import environment_class
        >>> names = ["ScenarioEnv", "ScenarioTaskset"]
        >>> module = f"from scenario.adapters.verifiers import *; __all__ = {names}"
        >>> _ = pathlib.Path("scenarios.py").write_text(module)
        >>> sys.path.append(str(pathlib.Path.cwd()))
        >>> environment_class("scenarios").run  # What `vf-eval scenarios` plays each task with.
        <function ScenarioEnv.run at ...>
    """

    async def run(self, task: ScenarioTask, agents: vf.Agents) -> None:
        """Plays one rollout. The error of each failed turn goes to the policy as a user's message.

        Args:
            task: One seed.
            agents: The policy's seat, which verifiers passes.
        """
        async with agents.agent.interaction(task) as interaction:
            trace, error = interaction.trace, None
            session = _episodes[trace.state.url]
            while not (await interaction.turn(error)).terminated and not session.busy:
                if (error := await _play_slip(session, trace)) is None or session.done:
                    break


def _seeds(given: str | int) -> range | All:
    if not (seeds := seed_range(str(given))):
        raise ScenarioError(f"`seeds` is a range such as 0..99, or `all`, not {given!r}.")
    return seeds
