"""A scenario as a task of Inspect: one sample a seed.

The solver plays the calls itself. Inspect's own loop would refuse arguments that the scenario accepts, answer calls
that should cost a turn, shorten observations, and show a time-out to the policy.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageTool, ChatMessageUser, ModelOutput, get_model
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolInfo, ToolParams
from inspect_ai.util import LimitExceededError

from scenario.adapters.inputs import dataset_seeds
from scenario.adapters.inspect_schemas import portable
from scenario.adapters.session import Reply, Session, require_reward
from scenario.adapters.trace_log import TraceLog
from scenario.agents.chat import OUT_OF_ROOM, moves_in
from scenario.agents.messages import Message, offered, opening, read_message
from scenario.agents.slips import CUT_OFF, UNREAD
from scenario.agents.tool_names import accepted, sent_names
from scenario.api.inner import episode_of, instance_of
from scenario.core.wording import cause_of
from scenario.errors import AgentFailed, SimulationError
from scenario.models.control_tokens import escape_text
from scenario.runtime.rewards import note_on_last_turn
from scenario.runtime.submission import Submission
from scenario.traces.records import Trace, Usage
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.api.scenarios import Params, Scenario
    from scenario.core.inputs import All
    from scenario.models import ModelSpec

__all__ = ["scenario_task"]


def scenario_task(
    scn: Scenario,
    seeds: Iterable[int] | All,
    model: ModelSpec | None = None,
    *,
    params: Params | None = None,
    invalid_reward: float | None = None,
    trace: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Task:
    """Makes a task for Inspect's `eval`, with its own solver and the scorers `reward` and `invalid`.

    Args:
        scn: The scenario.
        seeds: Each gives one sample. `"all"` is one seed for each combination of the scenario's `each`es.
        model: The world model, as for `Scenario.env`. The policy is the model that Inspect evaluates.
        params: Parameters for these samples. They override the scenario's.
        invalid_reward: The reward of an episode in which the simulator fails. With None, the sample is unscored.
        trace: A JSON Lines file to which each episode is added.
        **options: Other arguments of `Scenario.env`.

    Returns:
        The task, under the scenario's name.

    Raises:
        ScenarioError: The scenario has no reward, there is no seed, or an argument is not allowed.

    Example:
        >>> import scenario
        >>> from scenario.adapters.inspect import scenario_task
        >>> task = scenario_task(scenario.load("examples/refund_desk.scn"), range(2))
        >>> [sample.id for sample in task.dataset]
        ['refund_desk#0', 'refund_desk#1']
    """
    require_reward(scn)
    chosen = dataset_seeds(scn, seeds, params)
    log = None if trace is None else TraceLog(trace)
    episodes: dict[str, _Episode] = {}

    def session() -> Session:
        return Session(scn.env(model, **options), invalid_reward, submits=False)

    # A slip in an argument is reported now, and not once for each sample.
    session()
    instance_of(scn, chosen[0], params)

    @solver
    def chat_agent() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            episode = episodes[state.uuid] = _Episode(session())
            await episode.play(state, params)
            return state

        return solve

    async def ended(state: TaskState) -> Session:
        if state.uuid not in episodes:
            raise ScenarioError(f"{scn.name} scores only the episodes that its own solver has just played.")
        return await episodes[state.uuid].end()

    @scorer(metrics=[mean(), stderr()])
    def reward() -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            over = await ended(state)
            told = {"explanation": over.error and str(over.error), "metadata": over.result}
            if over.reward is None:
                return Score.unscored(reason="scoring_failed", **told)
            return Score(value=over.reward, **told)

        return score

    @scorer(metrics=[mean()])
    def invalid() -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            return Score(value=float((await ended(state)).result["invalid"]))

        return score

    async def cleanup(state: TaskState) -> None:
        if episode := episodes.pop(state.uuid, None):
            try:
                if log and episode.session.start:
                    log.add(episode.trace(state))
            finally:
                await episode.session.env.aclose()

    # An episode is drawn when its sample starts, since that can mean building a world or asking the simulated user.
    samples = [Sample(f"{scn.name}, seed {seed}", id=f"{scn.name}#{seed}", metadata={"seed": seed}) for seed in chosen]
    return Task(samples, solver=chat_agent(), scorer=[reward(), invalid()], cleanup=cleanup, name=scn.name)


class _Episode:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._said: list[Message] = []
        self._usages: list[Usage] = []

    async def play(self, state: TaskState, params: Params | None) -> None:
        session = self.session
        with self._simulating():
            start = await session.areset(state.metadata["seed"], params)
        if session.failed_opening:
            session.void(session.failed_opening)
            return
        functions = [tool["function"] for tool in offered(start.tools)]
        names = sent_names([function["name"] for function in functions])
        tools = [_tool_info(names[function["name"]], function) for function in functions]
        state.messages = [
            (ChatMessageSystem if first["role"] == "system" else ChatMessageUser)(content=escape_text(first["content"]))
            for first in opening(start.system, start.task, start.observation)
        ]
        while not session.done:
            state.output = await self._ask(state, tools)
            if state.output.stop_reason == "model_length":
                note_on_last_turn(episode_of(session.env), OUT_OF_ROOM)
                return
            await self._answer(state, {sent: name for name, sent in names.items()})

    async def _ask(self, state: TaskState, tools: list[ToolInfo]) -> ModelOutput:
        """A policy that fails makes the sample an error. Inspect would score it after a bare `TimeoutError`."""
        try:
            output = await get_model().generate(state.messages, tools)
            if output.stop_reason == "model_length" and not self._said:
                raise ScenarioError("the task does not fit in its context window")
        except LimitExceededError:
            raise
        except Exception as error:
            failure = AgentFailed(f"The agent failed with {cause_of(error)}.")
            self.session.void(failure)
            raise failure from error
        if used := output.usage:
            cached = used.input_tokens_cache_read or 0
            prompt = used.input_tokens + cached + (used.input_tokens_cache_write or 0)
            self._usages.append(Usage(prompt=prompt, cached=cached, generated=used.output_tokens))
        return output

    async def _answer(self, state: TaskState, declared: dict[str, str]) -> None:
        given, ending = state.output.message, state.output.stop_reason
        slip = CUT_OFF if ending in ("max_tokens", "content_filter") else UNREAD if ending == "tool_calls" else None
        if slip == CUT_OFF:
            given.tool_calls = None  # A server may close a call that was cut short, with half of its arguments.
        calls = given.tool_calls or []
        # Inspect gives {} for arguments that it could not parse, and the tool must not run on its defaults.
        listed = [
            {"id": c.id, "name": declared.get(c.function, c.function), "arguments": c.parse_error or c.arguments}
            for c in calls
        ]
        for call in calls:
            call.function = accepted(call.function)  # Servers refuse a history with an odd name.
        made = sum(len(message.get("tool_calls", ())) for message in self._said)
        message = read_message({"role": "assistant", "content": given.text, "tool_calls": listed}, made)
        state.messages.append(given)
        self._said.append(message)
        for at, (move, _) in enumerate(moves_in(message, slip, self.session.tools, lambda: self.session.done)):
            text = escape_text((await self._act(Submission(move.value) if move.kind == "submit" else move.value)).text)
            if self.session.error is not None or move.kind == "submit":
                return
            state.messages.append(
                ChatMessageTool(content=text, tool_call_id=calls[at].id, function=calls[at].function)
                if calls
                else ChatMessageUser(content=text)
            )

    async def _act(self, action: object) -> Reply:
        with self._simulating():
            return await self.session.aact(action)

    @contextmanager
    def _simulating(self) -> Iterator[None]:
        """Inspect cancels a sample at its time limit, and then scores it."""
        try:
            yield
        except asyncio.CancelledError:
            if not self.session.done:
                self.session.void(SimulationError("The sample was stopped while it waited for the simulator."))
            raise

    async def end(self) -> Session:
        """An episode that met one of Inspect's limits is scored as it stands, with no answer."""
        session = self.session
        if not session.done:
            await self._act(Submission(""))
        if session.error is not None and (isinstance(session.error, AgentFailed) or not session.simulator_failed):
            raise session.error
        return session

    def trace(self, state: TaskState) -> Trace:
        agent = {"agent": str(state.model), "agent_messages": self._said, "agent_usage": Usage.total(self._usages)}
        reward = None if isinstance(self.session.error, AgentFailed) else self.session.reward
        return self.session.trace.model_copy(update={"member": state.epoch - 1, "reward": reward, **agent})


def _tool_info(name: str, function: dict[str, Any]) -> ToolInfo:
    description, parameters = portable(function.get("description", ""), function["parameters"])
    return ToolInfo(name=name, description=description, parameters=ToolParams.model_validate(parameters))
