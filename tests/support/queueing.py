"""A server that works on a few requests at a time, as an engine does, and may sit behind an impatient proxy."""

import asyncio
import json
import time

from aiohttp import web

from tests.support.server import DROP, StandIn, chat, status


def events(text, **last):
    """A reply as the chunks of a stream."""
    deltas = [
        {"role": "assistant", "content": ""},
        *({"content": text[n : n + 3]} for n in range(0, len(text), 3)),
        last,
    ]
    chunks = [{"choices": [{"delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks += [{"choices": [{"delta": {}, "finish_reason": "stop"}]}, {"choices": [], "usage": chat("")["usage"]}]
    return [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks] + ["data: [DONE]\n\n"]


class Queueing(StandIn):
    """`cut` is how long a connection may stay silent. Past `room` waiting requests, it answers 503."""

    def __init__(self, reply, *, slots, seconds, cut=None, room=None, cut_with=DROP):
        super().__init__(reply, record=False)
        self.slots, self.seconds, self.cut, self.room, self.cut_with = slots, seconds, cut, room, cut_with
        self.worked = self.longest_wait = 0.0
        self._free = asyncio.Semaphore(slots)

    async def _respond(self, request, body):
        if self.room is not None and self.in_flight > self.slots + self.room:
            return await status(503, "The queue is full").respond(request)
        came = time.monotonic()
        try:
            async with asyncio.timeout(self.cut) as silence, self._free:
                began = time.monotonic()
                self.longest_wait = max(self.longest_wait, began - came)
                if body.get("stream"):
                    silence.reschedule(None)
                response = await self._work(request, body)
                self.worked += time.monotonic() - began
                return response
        except TimeoutError:
            return await self.cut_with.respond(request)

    async def _work(self, request, body):
        if not body.get("stream"):
            await asyncio.sleep(self.seconds)
            return web.json_response(chat(self.reply(body)))
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        first, *rest = events(self.reply(body))
        await response.write(first.encode())
        await asyncio.sleep(self.seconds)
        await response.write("".join(rest).encode())
        return response
