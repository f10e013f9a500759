"""A stand-in for an OpenAI-compatible server, on loopback, whose replies and faults a test scripts.

    with StandIn("hello") as server:                    # or a function of the request's body, plain or async
        server.queue(status(500), DROP, "then this")    # served first, one a request
        model = world_model(server.url)
        server.stop(); server.start()                   # as if killed; back on the same port

A reply is text, a whole JSON body such as `chat(...)`, or a `Fault`.
"""

import asyncio
import inspect
import socket
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web


@dataclass(frozen=True)
class Fault:
    respond: Callable
    """An async function from aiohttp's request to its response."""


def chat(content, finish_reason="stop", usage=(10, 4, 3), **message):
    """A reply's body. `usage` is (prompt, cached, generated); `message` takes `reasoning`, `tool_calls` and so on."""
    prompt, cached, generated = usage
    message = {"role": "assistant", "content": content, **message}
    return {
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": generated,
            "prompt_tokens_details": {"cached_tokens": cached},
        },
    }


def raw(text, code=200, content_type="application/json", headers=None):
    async def respond(request):
        return web.Response(text=text, status=code, content_type=content_type, headers=headers)

    return Fault(respond)


def status(code, message="The stand-in failed on purpose", retry_after=None):
    async def respond(request):
        headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
        return web.json_response({"error": {"message": message}}, status=code, headers=headers)

    return Fault(respond)


async def _drop(request):
    request.transport.abort()
    return web.Response()


async def _hang(request):
    await asyncio.Event().wait()


async def _tear(request):
    response = web.StreamResponse(headers={"Content-Length": "500"})
    await response.prepare(request)
    await response.write(b'{"choices": [{"mess')
    request.transport.close()
    return response


DROP = Fault(_drop)
HANG = Fault(_hang)
TORN = Fault(_tear)
HTML = raw("<html><body><h1>Bad gateway</h1></body></html>", content_type="text/html")
NO_CHOICES = {"object": "chat.completion", "choices": []}
NULL_CONTENT = chat(None)
CUT_OFF = chat("<predicted_observation>half of a", finish_reason="length")


class StandIn:
    def __init__(self, reply="ok", *, models=("stand-in",), window=None, delay=0.0, record=True):
        self.reply, self.models, self.window, self.delay = reply, models, window, delay
        self.requests = []
        """The body of each chat request, unless `record` is off."""
        self.last = None
        """aiohttp's latest chat request, for its headers and query."""
        self.count = self.in_flight = self.peak = self.listings = self.port = 0
        self._record = record
        self._queued = deque()
        self._thread = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def queue(self, *replies):
        self._queued.extend(replies)

    def start(self):
        listener = socket.create_server(("127.0.0.1", self.port), backlog=4096)
        self.port = listener.getsockname()[1]
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(listener, ready)), daemon=True)
        self._thread.start()
        assert ready.wait(30), "the stand-in did not start"
        return self

    def stop(self):
        """Drops every connection, with no reply to what is in flight. It may be called from a reply function."""
        thread, self._thread = self._thread, None
        if thread is not None:
            self._loop.call_soon_threadsafe(self._stopping.set)
            if thread is not threading.current_thread():
                thread.join()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    async def _serve(self, listener, ready):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        app = web.Application(client_max_size=1 << 28)
        app.add_routes([web.get("/v1/models", self._list), web.post("/v1/chat/completions", self._chat)])
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        site = web.SockSite(runner, listener, backlog=4096)
        await site.start()
        ready.set()
        await self._stopping.wait()
        await site.stop()
        await asyncio.sleep(0.01)  # a connection that was just accepted has no transport yet
        for connection in runner.server.connections:
            if connection.transport is not None:
                connection.transport.abort()
        await runner.cleanup()

    async def _list(self, request):
        self.listings += 1
        return web.json_response({"data": [{"id": name, "max_model_len": self.window} for name in self.models]})

    async def _chat(self, request):
        body = await request.json()
        self.last = request
        self.count += 1
        if self._record:
            self.requests.append(body)
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            return await self._respond(request, body)
        finally:
            self.in_flight -= 1

    async def _respond(self, request, body):
        reply = self._queued.popleft() if self._queued else self.reply
        if self.delay:
            await asyncio.sleep(self.delay)
        if callable(reply):
            reply = reply(body)
        if inspect.isawaitable(reply):
            reply = await reply
        if isinstance(reply, Fault):
            return await reply.respond(request)
        return web.json_response(chat(reply) if isinstance(reply, str) else reply)
