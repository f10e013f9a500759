"""Steps through Lark's LALR tables, a token at a time.

The tables are Lark's internals. Its public `feed_token` runs a callback at each level of precedence that a lone value
passes through, which this loop skips: with it (Lark 1.3.1), parsing `examples/` took 1.5 to 1.6 times the CPU time.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from scenario_compiler.syntax.grammar import grammar
from scenario_compiler.syntax.tokens import Token


class Reduction(NamedTuple):
    size: int
    origin: str
    build: Callable[[list[Any]], Any] | None
    """None for a rule that only passes its one child on."""


class Tables(NamedTuple):
    rows: dict[int, dict[str, Any]]
    """For each state and symbol: the next state, or a `Reduction`."""
    start: int
    end: int


@cache
def _tables() -> Tables:
    conf: Any = grammar().lark.parse_interactive("").parser_state.parse_conf
    reductions: dict[int, Reduction] = {}  # By identity, because a rule is slow to hash.

    def step(target: Any) -> Any:
        if type(target) is not int and id(target) not in reductions:
            reductions[id(target)] = _reduction(target, conf.callbacks[target])
        return target if type(target) is int else reductions[id(target)]

    rows = {state: {str(symbol): step(to) for symbol, (_, to) in row.items()} for state, row in conf.states.items()}
    return Tables(rows, conf.start_state, conf.end_state)


def _reduction(rule: Any, build: Callable[[list[Any]], Any]) -> Reduction:
    is_alone = len(rule.expansion) == 1 and not rule.expansion[0].name.startswith("_")
    passes_on = is_alone and rule.options.expand1 and not rule.alias and not any(rule.options.empty_indices)
    return Reduction(len(rule.expansion), str(rule.origin.name), None if passes_on else build)


class Unexpected(Exception):
    """The grammar has no use for a token."""

    def __init__(self, usable: set[str]) -> None:
        self.usable = usable


class Machine:
    def __init__(self) -> None:
        self.rows, start, self.end = _tables()
        self.states = [start]
        self.values: list[Any] = []

    @property
    def accepted(self) -> dict[str, Any]:
        """The tokens that may come next, and some that could only follow this state somewhere else."""
        return self.rows[self.states[-1]]

    def feed(self, token: Token) -> Any:
        """For `$END`, gives what was built."""
        rows, states, values, kind = self.rows, self.states, self.values, token.type
        before = states[:]
        while True:
            step = rows[states[-1]].get(kind)
            if type(step) is int:
                states.append(step)
                values.append(token)
                return None
            if step is None:
                raise Unexpected({name for name in rows[before[-1]] if name.isupper() and self._fits(before, name)})
            size, origin, build = step
            if build is None:
                states[-1] = rows[states[-2]][origin]
            else:
                first = len(values) - size
                values[first:] = [build(values[first:])]
                states[first + 1 :] = [rows[states[first]][origin]]
            if kind == "$END" and states[-1] == self.end:
                return values[-1]

    def _fits(self, before: list[int], kind: str) -> bool:
        states = list(before)
        while isinstance(step := self.rows[states[-1]].get(kind), Reduction):
            del states[len(states) - step.size :]
            states.append(self.rows[states[-1]][step.origin])
            if kind == "$END" and states[-1] == self.end:
                return True
        return step is not None
