"""Any OpenAI-compatible tool-calling server, as an agent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from scenario.agents.chat import Chat, ChatAgent
from scenario.agents.messages import Message, arguments_of, read_message
from scenario.errors import AgentFailed, SimulationError
from scenario.models.control_tokens import escape_text
from scenario.models.messages import Usage
from scenario.models.openai_chat import ServerClient, read_usage
from scenario.models.transport import BadReply


class _Reply(NamedTuple):
    message: Message
    usage: Usage
    cut_off: bool


class ServerAgent(ServerClient, ChatAgent):
    """It sends only the options that it was given, so the server's own defaults hold for the rest."""

    def __init__(self, urls: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(urls, options)
        given = self._options
        self._settings = given.chosen()
        if "max_tokens" in given.model_fields_set:
            self._settings["max_tokens"] = given.max_tokens
        if arguments := given.template_arguments(may_think=True):
            self._settings["chat_template_kwargs"] = arguments
        self._settings |= given.extra_body

    def close(self) -> None:
        self._transport.close()

    async def reply(self, chat: Chat) -> tuple[Message, Usage]:
        try:
            served = await self.meet()
            body = {"model": served.name, "messages": [_sent(message) for message in chat.messages]}
            body |= {"tools": chat.tools} if chat.tools else {}
            read = partial(_read, calls_before=chat.calls)
            reply = await self._transport.post("/chat/completions", body | self._settings, read, chat.affinity)
        except SimulationError as error:
            raise AgentFailed(f"The agent failed. {error}") from None
        if reply.cut_off:
            raise AgentFailed("The agent's reply was cut off: raise its `max_tokens`, or its server's window.")
        return self._restored(reply.message), reply.usage

    def _restored(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._restored(item) for key, item in value.items()}
        return [self._restored(item) for item in value] if isinstance(value, list) else self._cleaned(value)


def _sent(message: Message) -> Message:
    sent = {key: escape_text(value) if isinstance(value, str) else value for key, value in message.items()}
    if "tool_calls" in message:
        sent["tool_calls"] = [{**call, "function": _sent_call(call)} for call in message["tool_calls"]]
    return sent


def _sent_call(call: Message) -> Message:
    """Servers refuse a history with arguments that are no JSON object, and a policy's slip must void no episode."""
    arguments = call["function"]["arguments"] if arguments_of(call) else "{}"
    return {"name": escape_text(call["function"]["name"]), "arguments": escape_text(arguments)}


def _read(reply: Any, calls_before: int) -> _Reply:
    try:
        choice = reply["choices"][0]
        given, ending = {"role": "assistant", **choice["message"]}, choice.get("finish_reason")
    except (LookupError, TypeError, AttributeError):
        raise BadReply("a reply with no choices") from None
    if ending in ("abort", "error"):
        raise BadReply("a reply that the server aborted")
    if given.get("content") is None and isinstance(given.get("refusal"), str):
        given["content"] = given["refusal"]
    try:
        message = read_message(given, calls_before)
    except ValueError as error:
        raise BadReply(str(error)) from None
    cut_off = ending in ("length", "content_filter")
    if given.get("content") is None and not cut_off and not message.keys() & {"tool_calls", "reasoning_content"}:
        raise BadReply("a reply with no content")
    if ending == "tool_calls" and "tool_calls" not in message:
        raise BadReply("a reply that lacks the tool calls it announces")
    return _Reply(message, read_usage(reply), cut_off)
