"""The folder of the domain's files, and a copy of it with a larger database."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import scenario

PORT = Path(__file__).with_name("retail.scn")
FILES = ["db.json", "tasks.json", "tools.json", "policy.md"]

Call = dict[str, Any]


class Exchange(NamedTuple):
    call: Call
    reply: str


def load_port(folder: Path) -> scenario.Scenario:
    return scenario.load(PORT, params={"data": str(folder), "customer": False, "judged": False})


def read_json(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))


def reference_calls(folder: Path) -> list[list[Call]]:
    """Each task's calls. A task's position is its seed."""
    return [
        [{"name": call["name"], "arguments": call["arguments"]} for call in task["evaluation_criteria"]["actions"]]
        for task in read_json(folder / "tasks.json")
    ]


def logged_exchanges(folder: Path) -> dict[int, list[Exchange]]:
    """The calls in logs.jsonl with the replies that the original's tools gave, by seed."""
    seeds = {task["id"]: seed for seed, task in enumerate(read_json(folder / "tasks.json"))}
    found = {}
    for log in map(json.loads, (folder / "logs.jsonl").read_text("utf-8").splitlines()):
        calls = [call["function"] for message in log["messages"] for call in message.get("tool_calls") or ()]
        replies = [message["content"] for message in log["messages"] if message["role"] == "tool"]
        found[seeds[log["task"]]] = [
            Exchange({"name": call["name"], "arguments": json.loads(call["arguments"])}, reply)
            for call, reply in zip(calls, replies, strict=True)
        ]
    return found


def played(port: scenario.Scenario, seed: int, calls: list[Call]) -> scenario.Env:
    env = port.env()
    env.reset(seed)
    for call in calls:
        env.step(call)
    return env


def write_enlarged(folder: Path, target: Path, times: int) -> None:
    """The copies of a row have ids, names and email addresses of their own, and go first, where a scan meets them."""
    for name in FILES:
        shutil.copy(folder / name, target)
    db = read_json(folder / "db.json")
    identifying = re.compile(r'"(#W\d+|\d{10}|[a-z]+_[a-z]+_\d+|[^"@]+@[^"@]+|(?<="last_name": ")[^"]+)"')
    text = json.dumps(db)
    copies = [json.loads(identifying.sub(rf'"\1-{number}"', text)) for number in range(1, times)]
    large = {table: {id: row for part in [*copies, db] for id, row in part[table].items()} for table in db}
    assert all(len(large[table]) == times * len(db[table]) for table in db)
    (target / "db.json").write_text(json.dumps(large), "utf-8")
