"""Checks the port against the original's logs, its reward against the state, and its prompts against a budget."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import scenario
from benchmarks.retail.data import Call, load_port, logged_exchanges, played, read_json, reference_calls
from benchmarks.tokens import tokens_of

TOKEN_BUDGET = 16_000
CHANGING = ("cancel_", "exchange_", "modify_", "return_")


class Tally(NamedTuple):
    what: str
    outcomes: list[bool]


def check(folder: Path) -> Iterator[Tally]:
    port = load_port(folder)
    yield replies(port, folder)
    yield from rewards(port, folder)
    yield from prompts(port, folder)


def replies(port: scenario.Scenario, folder: Path) -> Tally:
    same = []
    for seed, exchanges in logged_exchanges(folder).items():
        env = played(port, seed, [])
        same += [env.step(call).observation == reply for call, reply in exchanges]
    return Tally("A reply equals the logged one, character for character", same)


def rewards(port: scenario.Scenario, folder: Path) -> Iterator[Tally]:
    """Whether two episodes reach the same state is decided here, on whole copies, and not by `same_state`."""
    db = read_json(folder / "db.json")
    reference: list[bool] = []
    dropped: list[bool] = []
    added: list[bool] = []
    harmless: list[bool] = []
    for seed, calls in enumerate(reference_calls(folder)):
        env = played(port, seed, calls)
        goal = env.state
        reference.append(env.submit().reward == 1)
        shorter = [calls[:n] + calls[n + 1 :] for n, call in enumerate(calls) if call["name"].startswith(CHANGING)]
        longer = [[*calls, extra] for extra in extra_changes(db, calls, seed)]
        for outcomes, trials in [(dropped, shorter), (added, longer)]:
            for trial in trials:
                env = played(port, seed, trial)
                is_same = env.state == goal
                (harmless if is_same else outcomes).append(env.submit().reward == int(is_same))
    yield Tally("The reference calls earn 1", reference)
    yield Tally("With a change dropped, they reach another state and earn 0", dropped)
    yield Tally("With a change added, they reach another state and earn 0", added)
    yield Tally("With a call dropped or added, they reach the same state and earn 1", harmless)


def extra_changes(db: dict[str, Any], calls: list[Call], seed: int) -> list[Call]:
    """One change to an order and one to a user. The user is the task's own, if its calls name an order."""
    pending = [id for id, order in db["orders"].items() if order["status"] == "pending"]
    named = [db["orders"][id] for call in calls if (id := call["arguments"].get("order_id")) in db["orders"]]
    user = db["users"][(named or [db["orders"][pending[seed]]])[0]["user_id"]]
    return [
        {"name": "cancel_pending_order", "arguments": {"order_id": pending[seed], "reason": "no longer needed"}},
        {"name": "modify_user_address", "arguments": {"user_id": user["user_id"], **user["address"], "address2": "B"}},
    ]


def prompts(port: scenario.Scenario, folder: Path) -> Iterator[Tally]:
    orders = read_json(folder / "db.json")["orders"]
    sizes, held = [], []
    for seed, task in enumerate(read_json(folder / "tasks.json")):
        prompt = port.compile(seed, token_budget=TOKEN_BUDGET).system_prompt
        sizes.append(len(tokens_of(prompt)))
        named = {f"#{id}" for id in re.findall(r"W\d{7}", json.dumps(task))}
        held += [holds_row(prompt, orders[id]) for id in named & orders.keys()]
    fits = [size <= TOKEN_BUDGET for size in sizes]
    yield Tally(f"The compiled prompt fits {TOKEN_BUDGET:,} tokens (the longest has {max(sizes):,})", fits)
    yield Tally("It holds the row of an order that the task or its reference calls name", held)


def holds_row(prompt: str, row: dict[str, Any]) -> bool:
    """The prompt may lay JSON out in any way, and the port adds fields at the end of an order."""
    return "".join(json.dumps(row, ensure_ascii=False).split())[:-1] in "".join(prompt.split())
