"""A scenario for any trainer that has the policy's raw text."""

from __future__ import annotations

import json
import os
from collections.abc import Generator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

from scenario.adapters.inputs import model_named, scenario_named
from scenario.adapters.session import OVER, Reply, Session, require_reward
from scenario.adapters.trace_log import TraceLog
from scenario.agents.chat import OUT_OF_ROOM, moves_in
from scenario.agents.messages import Message, offered, opening, result_of, with_objects
from scenario.agents.raw_text import read_text, without_end_token
from scenario.api.inner import episode_of
from scenario.models.control_tokens import escape, escape_text
from scenario.runtime.drivers import Turnstile
from scenario.runtime.rewards import note_on_last_turn
from scenario.runtime.submission import Submission
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.api.scenarios import Params, Scenario
    from scenario.models import ModelSpec
    from scenario.records import Start
    from scenario.traces.records import Trace

__all__ = ["TextEnv", "TextStep"]

_HOW_TO_CALL = """You have these tools, each described by a line of JSON:

<tools>
{}
</tools>

Write each call of a tool like this, and wait for its result:

<tool_call>
{{"name": "the tool's name", "arguments": {{"an argument's name": "its value"}}}}
</tool_call>"""


@dataclass(frozen=True, slots=True)
class TextStep:
    """What came of one message of the policy. Only `messages` is for the policy to see.

    Attributes:
        message: The policy's text as an assistant message, for a trainer that renders the whole chat again. Each
            call's `arguments` are an object, as chat templates expect.
        messages: What to add to the chat after it: a result for each call, the user's words, or the error of a failed
            turn. It is empty once the episode has ended.
        done: Whether the episode has ended.
        reward: The episode's reward. It is None until the end, and never None at the end.
        truncated: Whether the episode ran out of turns, or was ended by `finish`.
        invalid: Whether the simulator failed, so that the reward is `invalid_reward`.
        scores: At the end, the score of each of the scenario's rewards, by name.

    Example:
        >>> import scenario
        >>> env = scenario.adapters.text.TextEnv(scenario.load("examples/refund_desk.scn"))
        >>> messages, tools = env.reset(7)
        >>> step = env.step('<tool_call>{"name": "get_order", "argu')
        >>> step.done, step.messages
        (False, [{'role': 'user', 'content': 'Error: your tool call could not be read...'}])
    """

    message: dict[str, Any]
    messages: list[dict[str, Any]]
    done: bool = False
    reward: float | None = None
    truncated: bool = False
    invalid: bool = False
    scores: dict[str, float] = field(default_factory=dict)


_Play = Generator[object, Reply, TextStep]
"""It yields each action, and is sent the reply, so that the blocking and async methods share it."""


class TextEnv:
    """Plays one episode at a time from the text that a policy generates, and reads the tool calls in it.

    A message with no call is the final answer or, if the scenario has a user, is said to them. A call that is broken or
    cut off is a failed turn. A call inside thinking is not run.

    Args:
        scn: The scenario.
        model: As for `Scenario.env`.
        invalid_reward: The reward of an episode in which the simulator fails. With None, the step raises.
        trace: A JSON Lines file to which each episode is added when it ends.
        tools_in_prompt: Whether to describe the tools in the system message, and give their results in user messages.
            Use it if the chat template takes no tools.
        **options: Other arguments of `Scenario.env`.

    Raises:
        ScenarioError: The scenario has no reward, or an argument is not allowed.

    Example:
        >>> import asyncio, scenario
        >>> from scenario.adapters.text import TextEnv
        >>> env = TextEnv(scenario.load("examples/refund_desk.scn"))
        >>> messages, tools = env.reset(7)
        >>> env.step('<tool_call>{"name": "get_order", "arguments": {"id": "B-2041"}}</tool_call>').messages
        [{'role': 'tool', 'tool_call_id': 'c00000001', 'content': '{"id": "B-2041"...', 'name': 'get_order'}]
        >>> env.finish().reward, len(env.trace.turns)
        (0.0, 1)
        >>> env.close()
        >>> async def play():
        ...     await env.areset(7)
        ...     await env.astep('[get_order(id="B-2041")]')
        ...     step = await env.afinish()
        ...     await env.aclose()
        ...     return step.truncated
        >>> asyncio.run(play())
        True
    """

    def __init__(
        self,
        scn: Scenario,
        model: ModelSpec | None = None,
        *,
        invalid_reward: float | None = None,
        trace: str | os.PathLike[str] | None = None,
        tools_in_prompt: bool = False,
        **options: Any,
    ) -> None:
        require_reward(scn)
        self._session = Session(scn.env(model, **options), invalid_reward, submits=False)
        self._log = None if trace is None else _log_at(os.fspath(trace), os.getcwd())
        self._tools_in_prompt = tools_in_prompt
        self._said: list[Message] = []
        self._turnstile = Turnstile()

    def reset(self, seed: int, params: Params | None = None) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """Starts an episode.

        Args:
            seed: Picks the episode. A group's rollouts share one.
            params: Parameters for this episode. They override the scenario's.

        Returns:
            The first messages and the tools, for the chat template. With `tools_in_prompt`, the tools are empty.
        """
        with self._turnstile:
            return self._opening(self._session.reset(seed, params))

    async def areset(
        self, seed: int, params: Params | None = None
    ) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """The async form of `reset`."""
        async with self._turnstile:
            return self._opening(await self._session.areset(seed, params))

    def step(self, text: str, *, cut_off: bool = False) -> TextStep:
        """Plays one message. Each call in it is a turn, in order.

        Args:
            text: What the policy generated, decoded with its special tokens.
            cut_off: Whether generation stopped at a limit on tokens. The message is then a failed turn.

        Returns:
            The replies, and at the end the reward.

        Raises:
            SimulationError: The simulator failed, and there is no `invalid_reward`. Leave the episode out.
            ScenarioError: The scenario has a bug, or no episode is under way.
        """
        return self._run(self._message(text, cut_off))

    async def astep(self, text: str, *, cut_off: bool = False) -> TextStep:
        """The async form of `step`."""
        return await self._arun(self._message(text, cut_off))

    def finish(self) -> TextStep:
        """Scores the episode as it stands, with no answer. Call it when the trainer has no room for another turn.

        Returns:
            The last step. It raises as `step` does.
        """
        return self._run(self._out_of_room())

    async def afinish(self) -> TextStep:
        """The async form of `finish`."""
        return await self._arun(self._out_of_room())

    def close(self) -> None:
        """Closes the services of an episode that has not ended. The end of a `with` block calls it."""
        self._session.env.close()

    async def aclose(self) -> None:
        """The async form of `close`."""
        await self._session.env.aclose()

    @property
    def trace(self) -> Trace:
        """The record of the episode so far, with the policy's messages."""
        return self._session.trace.model_copy(update={"agent_messages": list(self._said)})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _opening(self, start: Start) -> tuple[list[Message], list[dict[str, Any]]]:
        self._said = []
        system, tools = start.system, offered(start.tools)
        if self._tools_in_prompt and tools:
            lines = "\n".join(json.dumps(tool, ensure_ascii=False) for tool in tools)
            system, tools = "\n\n".join(filter(None, [system, _HOW_TO_CALL.format(lines)])), []
        # A copy, since trainers edit what they are given.
        return escape(opening(system, start.task, start.observation)), json.loads(json.dumps(tools))

    def _run(self, play: _Play) -> TextStep:
        with self._turnstile:
            try:
                action = next(play)
                while True:
                    action = play.send(self._session.act(action))
            except StopIteration as end:
                step: TextStep = end.value
                return step

    async def _arun(self, play: _Play) -> TextStep:
        async with self._turnstile:
            try:
                action = next(play)
                while True:
                    action = play.send(await self._session.aact(action))
            except StopIteration as end:
                step: TextStep = end.value
                return step

    def _message(self, text: str, cut_off: bool) -> _Play:
        if not isinstance(text, str):
            raise ScenarioError(f"`step` takes the policy's text, not a {type(text).__name__}: decode it first.")
        tools = self._live_tools()
        calls_before = sum(len(message.get("tool_calls", ())) for message in self._said)
        message, slip = read_text(text, offered(tools), calls_before, cut_off)
        self._said.append(message)
        replies = []
        for move, call in moves_in(message, slip, tools, lambda: self._session.done):
            reply = yield Submission(move.value) if move.kind == "submit" else move.value
            named = {"name": call["function"]["name"]} if call else {}  # Some templates show it.
            replies.append(result_of(call, escape_text(reply.text)) | named)
        if not self._tools_in_prompt:
            return self._outcome(with_objects(message), replies)
        if "tool_calls" in message:
            results = "\n".join(f"<tool_response>\n{reply['content']}\n</tool_response>" for reply in replies)
            replies = [{"role": "user", "content": results}]
        return self._outcome({"role": "assistant", "content": without_end_token(text)}, replies)

    def _out_of_room(self) -> _Play:
        self._live_tools()
        note_on_last_turn(episode_of(self._session.env), OUT_OF_ROOM)
        yield Submission("")
        return self._outcome({"role": "assistant", "content": ""}, [], truncated=True)

    def _live_tools(self) -> list[dict[str, Any]]:
        if not self._session.is_live():
            raise ScenarioError(f"{OVER} Call reset() to start another.")
        return self._session.tools

    def _outcome(self, message: Message, replies: list[Message], truncated: bool = False) -> TextStep:
        session = self._session
        if not session.done:
            return TextStep(dict(message), replies)
        if self._log:
            self._log.add(self.trace)
        if error := session.unscored_error:
            raise error
        result = session.result
        result["truncated"] |= truncated
        return TextStep(dict(message), [], True, session.reward, **result)


@lru_cache(maxsize=64)
def _log_at(path: str, folder: str) -> TraceLog:
    """A trainer may make an environment for each episode, and a new log would search the whole file again."""
    return TraceLog(path)


def configured(
    file: str | None = None,
    functions: str | None = None,
    model: str | None = None,
    model_options: dict[str, Any] | None = None,
    judge: str | None = None,
    **options: Any,
) -> TextEnv:
    """From a framework's configuration, which holds only plain data."""
    if file is None:
        raise ScenarioError("The environment's settings name no scenario: give `file`.")
    scn = scenario_named(os.fspath(file), functions and os.fspath(functions))
    return TextEnv(scn, model_named(model, model_options), judge=model_named(judge), **options)
