"""`persist(call)` in a script: makes one call as a careful agent would, until its whole reply is known."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeAlias

from scenario.records import Step
from scenario_compiler.core.values import Value
from scenario_compiler.effects.base import parsed
from scenario_compiler.effects.members import path_to_rows, rows_at
from scenario_compiler.effects.shapes import INCOMPLETE

TRIES = 20  # For one page or one batch.


class Sent(NamedTuple):
    step: Step
    taken_over: bool
    """A perturbation gave the reply, and the tool did not."""


class Whole(NamedTuple):
    step: Step
    """The last call's."""
    result: Value


class GaveUp(Exception):
    """Carries the last observation."""


Arguments: TypeAlias = dict[str, Value]
Send: TypeAlias = Callable[[Arguments], Generator[Any, Step, Sent]]
Calling: TypeAlias = Generator[Any, Step, Whole]


def persist(send: Send, args: Arguments) -> Calling:
    results = []
    for _ in range(TRIES):
        step, result = yield from _answered(send, args)
        rest = _left_over(result, args) if step.perturbations else None
        step, result = yield from _later_pages(send, args, Whole(step, result if rest is None else result["result"]))
        results.append(result)
        if not rest:
            are_lists = all(isinstance(one, list) for one in results)
            return Whole(step, [row for one in results for row in one] if are_lists else result)
        args = {**args, **rest}
    raise GaveUp(step.observation)


def _answered(send: Send, args: Arguments) -> Calling:
    for _ in range(TRIES):
        step, taken_over = yield from send(args)
        result = parsed(step.observation)
        is_incomplete = step.perturbations and isinstance(result, dict) and result.get(INCOMPLETE) is True
        if not (is_incomplete or (step.failed and taken_over)):
            return Whole(step, result)
    raise GaveUp(step.observation)


def _left_over(result: Value, args: Arguments) -> Arguments | None:
    """The argument that resends what a `partial` left out. None if this is not the reply of a `partial`."""
    if not isinstance(result, dict) or result.keys() != {"result", "failed"} or not isinstance(result["failed"], list):
        return None
    items = [entry["item"] for entry in result["failed"] if isinstance(entry, dict) and "item" in entry]
    if not result["failed"]:
        return {}
    ends = (name for name, given in args.items() if isinstance(given, list) and given[-len(items) :] == items)
    return next(({name: items} for name in ends), None) if items else None


def _later_pages(send: Send, args: Arguments, first: Whole) -> Calling:
    step, whole = first
    path = path_to_rows(whole) if isinstance(whole, dict) and "next_cursor" in whole else None
    rows = rows_at(whole, path)
    if rows is None:
        return first
    cursor = whole.pop("next_cursor")
    while cursor:
        step, page = yield from _answered(send, {**args, "cursor": cursor})
        more = None if step.failed else rows_at(page, path)
        if more is None:
            return Whole(step, page)
        rows += more
        cursor = page.get("next_cursor")
    return Whole(step, rows if whole.keys() == {"items"} else whole)
