"""Any OpenAI-compatible server as a model."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from scenario.core import loop
from scenario.models.base import WorldModel, overflow
from scenario.models.catalog import Catalog, Served
from scenario.models.control_tokens import escape, unescape
from scenario.models.messages import Completion, Request, Usage
from scenario.models.options import Sampling, engine_seed
from scenario.models.transport import BadReply, Refusal, Transport, TransportOptions

Body = dict[str, Any]

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum model length|max_model_len|(prompt|input) is too long"
    r"|too many (input )?tokens|`inputs` (tokens|must have less)"
    r"|input token count\b.*\bexceeds|range of input length should be",
    re.IGNORECASE,
)
_WINDOW = re.compile(r'(?:context length (?:is (?:only )?|of |\()|"n_ctx": ?)(\d+)')
_CAPS = ("max_tokens", "max_completion_tokens")
_GRAMMARS = ("structured_outputs", "response_format")
# What a request can do without, the least widely known first.
_OPTIONAL = ("structured_outputs", "top_k", "chat_template_kwargs", "response_format", "seed", "top_p", "temperature")
_REMEMBERED = 1024
# A placeholder such as "EMPTY" may be a word of a real observation.
_SHORTEST_REAL_KEY = 12


class ServerOptions(Sampling, TransportOptions):
    extra_body: dict[str, Any] = Field(default_factory=dict)


class ServerClient:
    """Makes no request until its first turn, so until then its name is `name=` or else its URL."""

    def __init__(self, urls: Sequence[str], options: Mapping[str, Any]) -> None:
        self._options = ServerOptions.read(options)
        self._transport = Transport(urls, self._options)
        self._catalog = Catalog(self._transport, self._options.name)
        self.name = self._options.name or self._transport.label

    def __reduce__(self) -> tuple[Any, ...]:
        urls = [address.public_url for address in self._transport.addresses]
        return type(self), (urls, self._options.model_dump(exclude_unset=True))

    @property
    def holds_key(self) -> bool:
        """Whether it has a key that is not from the environment, which a pickled copy would lack."""
        return bool(self._options.api_key) or any(any(address.secrets[1:]) for address in self._transport.addresses)

    @property
    def sampling(self) -> dict[str, Any]:
        """The options given that bear on what the model writes."""
        return self._options.model_dump(exclude_unset=True, exclude={"name", *TransportOptions.model_fields})

    async def meet(self) -> Served:
        """Learns the name of the model that is served."""
        served = await self._catalog.served()
        self.name = self._transport.secrets.hide(served.name)
        return served

    def _cleaned(self, text: str) -> str:
        return self._transport.secrets.hide(unescape(text), _SHORTEST_REAL_KEY)


class ServerModel(ServerClient, WorldModel):
    def __init__(self, urls: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(urls, options)
        self._demanded = self._options.chosen().keys() | self._options.extra_body.keys()
        # What the servers' refusals have taught us.
        self._window: int | None = None
        self._refused: dict[str, None] = {}
        self._cap_field = _CAPS[0]
        self._uncapped_from = math.inf

    def close(self) -> None:
        super().close()
        self._transport.close()

    async def complete(self, request: Request) -> Completion:
        self._require_open()
        return await loop.hop(self._complete(request))

    async def _complete(self, request: Request) -> Completion:
        served = await self.meet()
        self._window = self._window or served.window
        size = sum(len(message["content"]) for message in request.messages)
        first = body = self._body(request, served, size)
        while True:
            try:
                completion = await self._transport.post("/chat/completions", body, _read_chat, request.affinity)
                break
            except Refusal as refusal:
                body = self._concede(body, refusal)
        if body is not first:
            self._learn(first, body, size)
        return self._finish(completion)

    def _body(self, request: Request, served: Served, size: int) -> Body:
        options = self._options
        optional = options.settings(f"{served.name} {served.weights}")
        if (seed := engine_seed(request)) is not None:
            optional["seed"] = seed
        if arguments := options.template_arguments(request.thinking):
            optional["chat_template_kwargs"] = arguments
        if request.schema is not None:
            optional["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": request.schema},
            }
        elif request.regex is not None:
            optional["structured_outputs"] = {"regex": request.regex}
        body: Body = {"model": served.name, "messages": escape(request.messages)}
        body |= {key: value for key, value in optional.items() if _lesson(key, value) not in self._refused}
        if size < self._uncapped_from and options.max_tokens < (self._window or math.inf):
            body[self._cap_field] = options.max_tokens
        for key, value in options.extra_body.items():
            ours = body.get(key)
            body[key] = value | ours if isinstance(value, dict) and isinstance(ours, dict) else value
        return body

    def _concede(self, body: Body, refusal: Refusal) -> Body:
        """A body that asks for less. Raises when nothing is left to give up."""
        if refusal.status not in (400, 413, 422):
            raise refusal
        reason = _without_echo(refusal.reason)
        cap = next((key for key in _CAPS if key in body), None)
        if is_overflow(refusal):
            if window := _WINDOW.search(reason):
                self._window = int(window[1])
            if cap is None:
                raise overflow(self.name, self._window) from refusal
            return _without(body, cap)  # servers count the cap against the window; with none, they use what is left
        if cap == _CAPS[0] and _CAPS[1] in reason and re.search("unsupported|not supported", reason, re.IGNORECASE):
            return _without(body, cap) | {_CAPS[1]: body[cap]}
        spare = [key for key in _OPTIONAL if key in body and key not in self._demanded]
        if cap is not None and "max_tokens" not in self._options.model_fields_set:
            spare.append(cap)
        if named := [key for key in spare if re.search(rf"\b{key}\b", reason)]:
            return _without(body, *named)
        if not spare or any(key in reason for key in self._demanded):
            raise refusal
        # It does not say what it dislikes. Most often that is a grammar that it cannot compile.
        return _without(body, next((key for key in _GRAMMARS if key in spare), spare[0]))

    def _learn(self, refused: Body, accepted: Body, size: int) -> None:
        """Only once a lesser request has been answered do we know that the fault lay in what it left out."""
        for key in refused.keys() - accepted.keys() - set(_CAPS):
            self._refused[_lesson(key, refused[key])] = None
        while len(self._refused) > _REMEMBERED:
            del self._refused[next(iter(self._refused))]
        if _CAPS[1] in accepted:
            self._cap_field = _CAPS[1]
        elif _CAPS[0] not in accepted and "max_tokens" not in self._options.model_fields_set:
            self._uncapped_from = min(self._uncapped_from, size)

    def _finish(self, completion: Completion) -> Completion:
        usage = completion.usage
        full = self._window is not None and usage.prompt + usage.generated >= self._window
        if completion.cut_off and full and usage.generated < self._options.max_tokens:
            raise overflow(self.name, self._window, usage.prompt)
        return replace(completion, text=self._cleaned(completion.text), thinking=self._cleaned(completion.thinking))


def is_overflow(refusal: Refusal) -> bool:
    return refusal.status == 413 or (
        refusal.status in (400, 422) and bool(_OVERFLOW.search(_without_echo(refusal.reason)))
    )


def _lesson(key: str, value: object) -> str:
    """A server that refuses one grammar may take the next, so each is remembered alone."""
    return f"{key} {hash(json.dumps(value))}" if key in _GRAMMARS else key


def _without(body: Body, *keys: str) -> Body:
    return {key: value for key, value in body.items() if key not in keys}


def _without_echo(reason: str) -> str:
    """FastAPI's errors repeat the request as `input`, and an agent's words in it must not pass for the server's."""
    try:
        return json.dumps(json.loads(reason, object_hook=lambda record: _without(record, "input")))
    except (ValueError, RecursionError):
        return reason


def _read_chat(reply: Any) -> Completion:
    try:
        choice = reply["choices"][0]
        message, ending = choice["message"], choice.get("finish_reason")
        text, thinking = message.get("content"), message.get("reasoning") or message.get("reasoning_content") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part.get("type") == "text")
    except (LookupError, TypeError, AttributeError):
        raise BadReply("a reply with no choices") from None
    if ending in ("abort", "error"):
        raise BadReply("a reply that it had abandoned")
    cut_off = ending in ("length", "content_filter")
    if text is None and (thinking or cut_off):  # the model did answer, with thinking alone
        text = ""
    if not isinstance(text, str):
        raise BadReply("a reply with no content")
    return Completion(text, thinking if isinstance(thinking, str) else "", cut_off, read_usage(reply))


def read_usage(reply: Any) -> Usage:
    return Usage(
        _count(reply, "usage", "prompt_tokens"),
        _count(reply, "usage", "prompt_tokens_details", "cached_tokens") or _count(reply, "timings", "cache_n"),
        _count(reply, "usage", "completion_tokens"),
    )


def _count(value: Any, *path: str) -> int:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, int) else 0
