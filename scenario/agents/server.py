"""Any OpenAI-compatible tool-calling server, as an agent."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, repeat
from typing import Any, NamedTuple

from scenario.agents.chat import Chat, ChatAgent, Said
from scenario.agents.messages import Message, arguments_of, read_message
from scenario.agents.slips import CUT_OFF, UNREAD
from scenario.agents.tool_names import accepted, sent_names
from scenario.errors import AgentFailed, ContextOverflow, SimulationError
from scenario.models.base import overflow
from scenario.models.control_tokens import escape_text
from scenario.models.openai_chat import ServerClient, is_overflow, read_usage
from scenario.models.transport import BadReply, Refusal

_CAP, _NEW_CAP = "max_tokens", "max_completion_tokens"
_THINKING = ("reasoning", "reasoning_content")
_SIGNED = ("reasoning_details", "thinking_blocks", "extra_content")
"""What providers put in a message and want back. Its other fields, such as `annotations`, are only for output."""


class _Reply(NamedTuple):
    said: Said
    own: Message
    """The provider's fields of the message, with those of each call under `tool_calls`."""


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
        self._refused: frozenset[str] = frozenset()  # The fields that the server does not take.

    def close(self) -> None:
        self._transport.close()

    async def reply(self, chat: Chat) -> Said:
        names = sent_names([tool["function"]["name"] for tool in chat.tools])
        try:
            said, chat.own_fields[len(chat.messages)] = await self._ask(chat, names)
        except ContextOverflow:
            raise
        except SimulationError as error:
            raise AgentFailed(f"The agent failed. {error}") from None
        message, declared = self._restored(said.message), {sent: name for name, sent in names.items()}
        for function in (call["function"] for call in message.get("tool_calls", ())):
            function["name"] = declared.get(function["name"], function["name"])
        return said._replace(message=message)

    async def _ask(self, chat: Chat, names: dict[str, str]) -> _Reply:
        """Asks for less after each refusal. Only an answer proves that the fault lay in what was left out."""
        served, refused, is_capped = await self.meet(), self._refused, True
        read = partial(_read, calls_before=chat.calls)
        while True:
            body = {"model": served.name, **_conversation(chat, names, refused), **self._settings}
            if _CAP in refused:
                body[_NEW_CAP] = body.pop(_CAP)
            caps = body.keys() & {_CAP, _NEW_CAP}
            try:
                sent = body if is_capped else {key: value for key, value in body.items() if key not in caps}
                reply = await self._transport.post("/chat/completions", sent, read, chat.affinity)
            except Refusal as refusal:
                if not is_overflow(refusal):
                    refused |= _to_give_up(body, refusal)
                elif caps and is_capped:
                    is_capped = False  # Servers count the cap against the window. With none, they use what is left.
                else:
                    raise overflow(self.name, served.window) from None
            else:
                self._refused |= refused
                return reply

    def _restored(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._restored(item) for key, item in value.items()}
        return [self._restored(item) for item in value] if isinstance(value, list) else self._cleaned(value)


def _to_give_up(body: dict[str, Any], refusal: Refusal) -> set[str]:
    """The fields that the refusal names, or else the likeliest one. Raises it if none can go."""
    present = {key for message in body["messages"] for key in message} | (body.keys() & {_CAP})
    spare = [key for key in (*_THINKING, *_SIGNED, _CAP) if key in present]
    if refusal.status not in (400, 422) or not spare:
        raise refusal
    return {key for key in spare if re.search(rf"\b{key}\b", refusal.reason)} or {spare[0]}


def _conversation(chat: Chat, names: dict[str, str], refused: frozenset[str]) -> dict[str, Any]:
    messages = [_sent(message, chat.own_fields.get(at, {}), names) for at, message in enumerate(chat.messages)]
    tools = [{**tool, "function": {**tool["function"], "name": names[tool["function"]["name"]]}} for tool in chat.tools]
    taken = [{key: value for key, value in message.items() if key not in refused} for message in messages]
    return {"messages": taken, "tools": tools} if tools else {"messages": taken}


def _sent(message: Message, own: Message, names: dict[str, str]) -> Message:
    sent = {key: escape_text(value) if isinstance(value, str) else value for key, value in message.items()}
    sent |= {key: own[key] for key in _SIGNED if key in own}
    if "reasoning" in own:  # Thinking goes back under the name that it came by.
        sent["reasoning"] = sent.pop("reasoning_content")
    if "tool_calls" in message:
        theirs: Iterator[Message] = chain(own["tool_calls"], repeat({}))
        calls = zip(message["tool_calls"], theirs, strict=False)
        sent["tool_calls"] = [{**more, **call, "function": _sent_call(call, names)} for call, more in calls]
    return sent


def _sent_call(call: Message, names: dict[str, str]) -> Message:
    """Servers refuse a history with an odd name or with no JSON object, and a policy's slip must void no episode."""
    name, arguments = call["function"]["name"], call["function"]["arguments"] if arguments_of(call) else "{}"
    return {"name": names.get(name) or accepted(name), "arguments": escape_text(arguments)}


def _own_fields(given: Message) -> Message:
    calls = [
        {key: value for key, value in call.items() if key != "index" and value is not None}
        if "function" in call
        else {}
        for call in (call if isinstance(call, dict) else {} for call in given.get("tool_calls") or ())
    ]
    return {key: given[key] for key in ("reasoning", *_SIGNED) if given.get(key)} | {"tool_calls": calls}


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
    slip = None
    if ending in ("length", "content_filter"):
        slip = CUT_OFF
        message.pop("tool_calls", None)  # A server may close a call that was cut short, with half of its arguments.
    elif "tool_calls" not in message and re.search("tool_call|function_call", str(ending), re.IGNORECASE):
        slip = UNREAD
    elif given.get("content") is None and not message.keys() & {"tool_calls", "reasoning_content"}:
        raise BadReply("a reply with no content")
    return _Reply(Said(message, read_usage(reply), slip), _own_fields(given))
