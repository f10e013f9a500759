"""The loop of an agent that reads chat messages and answers with tool calls or text."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scenario.agents.base import Agent, Seat, move_of
from scenario.agents.messages import Message, has_user, offered, opening, result_of
from scenario.agents.scripts import Move
from scenario.agents.slips import UNREAD, holds_unread_call
from scenario.api.inner import episode_of
from scenario.errors import AgentFailed, ContextOverflow
from scenario.models.messages import Usage
from scenario.runtime.actions import Malformed
from scenario.runtime.rewards import note_on_last_turn
from scenario.runtime.submission import SUBMIT
from scenario.runtime.user.person import missing_opening
from scenario_compiler.analysis.tool_specs import SAY
from scenario_compiler.core.dice import key_of

OUT_OF_ROOM = "The agent's context window was full, so the episode ended with no answer."


@dataclass(slots=True)
class Chat:
    """All that a policy is given. The environment is not in it, so neither is any hidden state."""

    messages: list[Message]
    tools: list[dict[str, Any]]
    luck: int
    """Differs among a group's members, and is the same in every run."""
    affinity: str
    """The same for a group, whose messages begin alike."""
    calls: int = 0
    own_fields: dict[int, Message] = field(default_factory=dict)
    """What a server must get back with a message, by the message's place. It is no part of the trace."""


class Said(NamedTuple):
    message: Message
    usage: Usage
    slip: str | None = None
    """Why it is a failed turn, where only the agent's server can tell."""


class ChatAgent(Agent):
    @abstractmethod
    async def reply(self, chat: Chat) -> Said:
        """The next assistant message, as `read_message` gives it. Raises `ContextOverflow` if there is no room."""

    async def play(self, seat: Seat) -> None:
        start, env = seat.start, seat.env
        if error := missing_opening(episode_of(env)):
            raise error
        group = key_of("agent", env.scenario.name, env.seed)
        messages = opening(start.system, start.task, start.observation)
        chat = Chat(messages, offered(start.tools), key_of(group, seat.member), hex(group))
        while not env.done:
            try:
                message, usage, slip = await self.reply(chat)
            except ContextOverflow as overflow:
                await _out_of_room(seat, overflow)
                return
            seat.usage += usage
            seat.said.append(message)
            messages.append(message)
            chat.calls += len(message.get("tool_calls", ()))
            for move, call in moves_in(message, slip, start.tools, lambda: env.done):
                messages.append(result_of(call, (await seat.move(move)).observation))


def moves_in(
    message: Message, slip: str | None, tools: list[dict[str, Any]], is_over: Callable[[], bool]
) -> Iterator[tuple[Move, Message | None]]:
    """What a message does in an episode with these tools: each move, with its call if it is one.

    Each call is a turn. Those after the end of the episode never ran, so they leave the message.
    """
    if "tool_calls" in message:
        for number, call in enumerate(calls := message["tool_calls"], 1):
            function = call["function"]
            yield move_of(function) if function["name"] == SUBMIT else Move("step", function), call
            if is_over():
                del calls[number:]
    elif slip or holds_unread_call(message, offered(tools)):
        yield Move("step", Malformed(slip or UNREAD)), None
    elif has_user(tools) and message["content"].strip():
        yield Move("step", {"name": SAY, "arguments": {"message": message["content"]}}), None
    else:
        yield Move("submit", message["content"]), None


async def _out_of_room(seat: Seat, error: ContextOverflow) -> None:
    """The episode is scored as it stands. Were it dropped, a policy could escape any penalty by writing a lot."""
    if not seat.said:
        raise AgentFailed(f"The agent failed. {error}") from None
    note_on_last_turn(episode_of(seat.env), OUT_OF_ROOM)
    await seat.move(Move("submit", ""))
