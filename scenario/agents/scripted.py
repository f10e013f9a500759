"""Agents that follow a script: the file's solution, or a list of actions."""

from __future__ import annotations

from itertools import takewhile
from typing import Any

from scenario.agents.base import Agent, Seat, move_of
from scenario.agents.scripts import Move, ScriptFailed, SeedSkipped, moves, next_move, solution_of
from scenario.api.scenarios import Scenario
from scenario.errors import AgentFailed
from scenario.runtime.submission import SUBMIT
from scenario_compiler.core.errors import EvaluationError, ScenarioError


class SolutionAgent(Agent):
    name = "solution"

    def check(self, scenario: Scenario) -> None:
        if solution_of(scenario) is None:
            raise ScenarioError(f"{scenario.name} has no `solution` to play: give an agent, as with --agent URL.")

    async def play(self, seat: Seat) -> None:
        solution = solution_of(seat.env.scenario)
        assert solution
        script, step, saw_model = moves(seat.env, solution), None, False
        while True:
            try:
                move = await next_move(seat.env, script, step)
            except SeedSkipped as skipped:
                raise AgentFailed(f"The solution skips this seed: {skipped}.") from None
            except (ScriptFailed, EvaluationError) as error:
                # Until a model has written an observation, only the author can be at fault.
                if not saw_model:
                    raise _as_bug(error, seat.env.seed) from None
                where = error.diagnostic
                raise AgentFailed(
                    f"The solution stopped after a model's reply: {where.file}:{where.line}: {where.message}."
                ) from None
            if move is None:
                return
            step = await seat.move(move)
            saw_model = saw_model or step.source == "model"


def _as_bug(error: ScriptFailed | EvaluationError, seed: int) -> EvaluationError:
    if isinstance(error, ScriptFailed):
        error = EvaluationError(error.diagnostic.span, error.diagnostic.message, error.diagnostic.hint)
    error.seed = seed
    return error


class ListedAgent(Agent):
    """`{"submit": reply}`, or a call of `submit`, ends the list. Without one, nothing is submitted."""

    name = "actions"

    def __init__(self, actions: list[Any]) -> None:
        self._moves = [_move(action) for action in actions]
        self.unplayed = 0
        """How many actions came after the end of the last episode."""

    @property
    def steps(self) -> list[object]:
        """The actions before the final reply."""
        return [move.value for move in takewhile(lambda move: move.kind == "step", self._moves)]

    async def play(self, seat: Seat) -> None:
        for number, move in enumerate(self._moves, 1):
            if (await seat.move(move)).done:
                self.unplayed = len(self._moves) - number
                return
        await seat.move(Move("submit", ""))


def _move(action: Any) -> Move:
    if isinstance(action, dict) and list(action) == [SUBMIT]:
        return Move("submit", action[SUBMIT])
    return move_of(action)
