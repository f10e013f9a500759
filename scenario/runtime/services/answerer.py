"""Answers a tool with its service."""

from __future__ import annotations

from scenario.runtime.answerers import Answerer
from scenario.runtime.services.base import Call
from scenario.runtime.services.store import Services
from scenario.runtime.tries import Asking
from scenario.runtime.turn import Turn
from scenario_compiler.core.values import plain
from scenario_compiler.effects.calls import Reply
from scenario_compiler.program.tools import Tool


class Served(Answerer):
    """`tool` is the service's own, which a declared tool may stand in front of."""

    def __init__(self, tool: Tool, service: str) -> None:
        self._tool = tool
        self._service = service

    def answer(self, turn: Turn) -> Asking[Reply]:
        yield from ()
        tool, given = self._tool, turn.ran_with
        if turn.tool.node:  # The service knows neither its added arguments nor its defaults.
            args = turn.call.args
            given = {name: args[name] for name in tool.defaults if name in given or args.get(name) is not None}
        call = Call(self._service, tool.name, [], plain(given), tool, turn.request.misfit is not None)
        result = turn.store(Services).call(call)
        return Reply(turn.call.framed(result.text), result.outcome == "failed")
