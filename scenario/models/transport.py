"""JSON over HTTP to a pool of servers, with retries, and with streaming where a silent connection is dropped."""

from __future__ import annotations

import asyncio
import email.utils
import json
import random
import time
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import aiohttp
from pydantic import Field

from scenario.core import loop
from scenario.core.wording import one_line
from scenario.errors import SimulationError
from scenario.models.address import KEY_VARIABLES, Address, Secrets, find_key
from scenario.models.connections import Connections
from scenario.models.options import Options
from scenario.models.pool import Pool, Server
from scenario.models.streams import STREAMING, joined

T = TypeVar("T")

_LONGEST_BACKOFF, _LONGEST_RETRY_AFTER, _CONNECT_SECONDS = 30.0, 300.0, 30.0
_TRIES_TO_FIRST_CONTACT = 3
_PASSING_STATUSES = {408, 409, 425, 429}
_FULL_STATUSES = {429, 503}
_GATEWAY_STATUSES = {408, 502, 504, 524}  # What a proxy answers when it gives up waiting.
_SHORTEST_CUT = 0.5  # A connection that is lost sooner was not dropped for its silence.
_KEY_ADVICE = f"put a valid key in {' or '.join(KEY_VARIABLES)}"
_ADVICE = {401: _KEY_ADVICE, 403: _KEY_ADVICE, 404: "check the model's name, and that the URL ends as in /v1"}
_jitter = random.SystemRandom()  # leaves the global generator alone, and differs among forked workers


class TransportOptions(Options):
    timeout: float = Field(900, gt=0)
    retries: int = Field(6, ge=0)
    backoff: float = Field(0.25, ge=0)
    connections: int = Field(1024, ge=1)
    stream: bool | None = None
    api_key: str | None = Field(None, repr=False, exclude=True)
    api_key_env: str | None = None


class BadReply(Exception):
    """Raised by a reader for a reply that is no answer, to have the request sent again."""


class Refusal(SimulationError):
    """The server understood the request and said no, so the same request is not sent again."""

    def __init__(self, message: str, status: int = 0, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
        """The server's reply, with keys hidden."""


@dataclass(frozen=True, slots=True)
class _Fault:
    """A value, not an exception: aiohttp's errors hold the request's headers, and must not be chained to ours."""

    what: str
    advice: str = "check the server's log"
    unreachable: bool = False
    retry_after: float = 0.0


class Transport:
    def __init__(self, urls: Sequence[str], options: TransportOptions) -> None:
        key = find_key(options.api_key, options.api_key_env)
        self.addresses = [Address(url, key) for url in dict.fromkeys(urls)]
        self.secrets = Secrets(secret for address in self.addresses for secret in address.secrets)
        self.label = ", ".join(address.label for address in self.addresses)
        self._options = options
        self._timeout = aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS)
        self._pool = Pool(self.addresses, options.timeout)
        self._connections: Connections | None = None
        self._contacted = self._closed = False
        self._streams = options.stream  # None until a connection is dropped, or the server refuses to stream.

    async def get(self, path: str, read: Callable[[Any], T]) -> T:
        return await loop.hop(self._send(path, None, read, ""))

    async def post(self, path: str, body: dict[str, Any], read: Callable[[Any], T], affinity: str = "") -> T:
        """Sends `body`, and returns what `read` makes of the reply's JSON. Awaitable from any loop."""
        return await loop.hop(self._send(path, body, read, affinity))

    def close(self) -> None:
        self._closed = True
        if self._connections is not None:
            self._connections.close()

    def _connect(self) -> Connections:
        if self._connections is None or self._connections.loop is not asyncio.get_running_loop():  # or forked since
            self._pool = Pool(self.addresses, self._options.timeout)
            self._connections = Connections(self._options.connections * len(self.addresses))
            weakref.finalize(self, self._connections.close)
        return self._connections

    async def _send(self, path: str, body: dict[str, Any] | None, read: Callable[[Any], T], affinity: str) -> T:
        tried: list[Server] = []
        while True:
            self._require_open()
            connections = self._connect()
            async with connections.slots:
                self._require_open()
                server = self._pool.pick(affinity, tried)
                server.load += 1
                try:
                    outcome = await self._attempt(connections.session, server, path, body, read)
                finally:
                    server.load -= 1
            if not isinstance(outcome, _Fault):
                server.succeeded()
                return outcome
            self._require_open()
            server.failed(outcome.unreachable)
            tried.append(server)
            if len(tried) >= self._tries(outcome):
                count = "1 try" if len(tried) == 1 else f"{len(tried)} tries"
                raise SimulationError(
                    f"The model server at {server.address.label} {outcome.what}, after {count}: {outcome.advice}."
                )
            await asyncio.sleep(self._pause(outcome, tried))

    def _require_open(self) -> None:
        if self._closed:
            raise SimulationError(f"The client of {self.label} is closed: make a new one.")

    def _tries(self, fault: _Fault) -> int:
        tries = self._options.retries + 1
        if fault.unreachable and not self._contacted and "retries" not in self._options.model_fields_set:
            tries = _TRIES_TO_FIRST_CONTACT  # most likely a wrong URL, which the user should hear of at once
        return tries + len(self.addresses) - 1  # a dead server among several uses up no retry

    def _pause(self, fault: _Fault, tried: list[Server]) -> float:
        if any(server not in tried and not server.rest for server in self._pool.servers):
            return 0.0
        backoff = min(self._options.backoff * 2.0 ** min(len(tried) - 1, 32), _LONGEST_BACKOFF)
        return fault.retry_after + backoff * _jitter.uniform(0.5, 1)

    async def _attempt(
        self,
        session: aiohttp.ClientSession,
        server: Server,
        path: str,
        sent: dict[str, Any] | None,
        read: Callable[[Any], T],
    ) -> T | _Fault:
        to, pace = server.address, server.pace
        try:
            async with pace.turn() as wait:
                streams = bool(self._streams) and sent is not None
                async with session.request(
                    "GET" if sent is None else "POST",
                    to.url(path),
                    data=None if sent is None else json.dumps(sent | STREAMING if streams else sent).encode(),
                    headers=to.headers,
                    proxy=to.proxy,
                    timeout=self._timeout,
                    allow_redirects=False,
                ) as response:
                    body = await response.content.readany()
                    if response.status < 300:
                        wait.begin()
                    elif response.status in _FULL_STATUSES:
                        pace.refused()
                    body += await response.content.read()
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            cause = self._quote(getattr(error, "os_error", "timed out"))
            return _Fault(f"cannot be reached ({cause})", "start it, or correct the URL", unreachable=True)
        except TimeoutError:
            return _Fault(f"gave no reply in {self._options.timeout:g} s", "check it, or raise the option `timeout`")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            self._note_drop(server, wait.silence, streams)
            return _Fault(f"broke off the connection ({type(error).__name__})")
        self._contacted = True
        if response.status < 300:
            return self._read(body, read, response.content_type == "text/event-stream")
        if response.status in _GATEWAY_STATUSES:
            self._note_drop(server, wait.silence, streams)
        elif streams and self._options.stream is None and response.status in (400, 422) and "stream" in _reason(body):
            self._streams = False
            return _Fault("does not stream")
        return self._failure(to, response, body)

    def _note_drop(self, server: Server, silence: float, streamed: bool) -> None:
        """Streaming costs a parse for each token, so it waits for a need. A stream is silent only in a queue."""
        if silence < _SHORTEST_CUT:
            return
        if streamed:
            server.pace.dropped(silence)
        elif self._streams is None:
            self._streams = True

    def _read(self, body: bytes, read: Callable[[Any], T], is_stream: bool) -> T | _Fault:
        try:
            reply = joined(body) if is_stream else json.loads(body)
        except (ValueError, RecursionError) as error:
            if is_stream:
                return _Fault(f"sent a broken stream ({self._quote(error, 80)})")
            what = f"sent something other than JSON ({self._quote(_reason(body), 80) if body else 'nothing'})"
            return _Fault(what, "check that the URL is that of an OpenAI-compatible API")
        try:
            return read(reply)
        except BadReply as error:
            return _Fault(
                f"sent {error} ({self._quote(_reason(json.dumps(reply).encode() if is_stream else body), 200)})"
            )

    def _failure(self, to: Address, response: aiohttp.ClientResponse, body: bytes) -> _Fault:
        status = response.status
        what = f"answered {status} ({self._quote(_reason(body) or response.reason)})"
        if status >= 500 or status in _PASSING_STATUSES:
            advice = "lower the option `connections`" if status == 429 else "check the server's log"
            return _Fault(what, advice, retry_after=_retry_after(response.headers.get("Retry-After", "")))
        advice = "give the URL that it redirects to" if status < 400 else _ADVICE.get(status, "check the options")
        reason = self.secrets.hide(body.decode(errors="replace"))
        raise Refusal(f"The model server at {to.label} {what}: {advice}.", status, reason)

    def _quote(self, cause: object, limit: int = 400) -> str:
        return one_line(self.secrets.hide(str(cause)), limit)


def _reason(body: bytes) -> str:
    """The message in an error's body, wherever this kind of server keeps it."""
    text = body.decode(errors="replace")
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return text
    for key in ("error", "detail", "message"):
        if isinstance(found, dict) and found.get(key):
            found = found[key]
    return found if isinstance(found, str) else text


def _retry_after(header: str) -> float:
    try:
        seconds = float(header)
    except ValueError:
        date = email.utils.parsedate_tz(header)
        seconds = email.utils.mktime_tz(date) - time.time() if date else 0.0
    return min(seconds, _LONGEST_RETRY_AFTER) if seconds > 0 else 0.0
