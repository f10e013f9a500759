"""Writes `stored/`. It imports modules of release 0.1.0, and runs on no other: see README.md."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pins  # By its bare name, since `tests` is the release's here.

import scenario
from scenario import scripts
from tests.examples.players import PLAYERS, Player
from tests.support.scripted import Scripted, call, tagged

NAMES = sorted(path.stem for path in pins.SOURCES.glob("*.scn"))
TICKETS = [{"id": 100 + n, "title": "Checkout error", "priority": "low", "assignee": None} for n in range(5)]


def save(name, text):
    assert str(pins.SOURCES.parent) not in text and sys.prefix not in text, name
    (pins.STORED / f"{name}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "scenario", *arguments], check=True, stdout=subprocess.PIPE
    ).stdout.decode()


def judge(request):
    return json.dumps({"reason": "It names the log.", "score": 1})


def solved(name, seed):
    scn = pins.load(f"{name}.scn")
    model = Player(PLAYERS[name]) if name in PLAYERS else None
    env = scn.env(model, judge=Scripted(judge) if name == "full_disk" else None, share=False)
    env.reset(seed)
    if solution := scripts.solution_of(scn):
        scripts.play(model.watching(env) if model else env, scripts.moves(env, solution))
    return env.trace


def played(name, actions, *replies, reply="Done.", **options):
    env = pins.load(f"{name}.scn").env(Scripted(*replies) if replies else None, **options)
    env.reset(1)
    for action in actions:
        env.step(action)
    if reply and not env.done:
        env.submit(reply)
    return env.trace


def down(messages):
    raise ConnectionError("the server is down")


def hasty(messages, tools):
    return call("get_order", id=messages[-1]["content"].split()[1]) if messages[-1]["role"] == "user" else "I looked."


def episodes():
    for name in NAMES:
        if name != "ticket_triage" and (not name.endswith(("_hops", "_table")) or name == "mars_history_hops"):
            yield solved(name, 1)
    look = call("get_order", id="B-2041")
    rejected = ("<think>Let me see.", tagged({"not": "a list"}), f"<think>Five.</think>{tagged(TICKETS)}")
    yield played("ticket_triage", [call("list_tickets")], *rejected, "not JSON", "{}")
    yield played(
        "refund_desk", [look, call("refund", id="B-2041", amount=5)], lambda _: tagged({"ok": True}), control="prompted"
    )
    notes = [call("support_notes", id="B-2041")]
    yield played("refund_desk", notes, tagged("B-2041: crushed."), reminder="Use the tags.", token_budget=9000)
    yield played("refund_desk", ["not a call", call("missing"), object(), *[look] * 9])
    yield played("refund_desk", [look], reply=None)
    yield from scenario.rollout("refund_desk.scn", [2], agent=hasty).traces()
    yield from scenario.rollout("rejected_push.scn", [0], model=down, invalid_reward=-1).traces()


def draws(name):
    """The solution's calls, three times over, so that more of each perturbation's luck shows."""
    scn = pins.load(f"{name}.scn")
    for seed in (0, 7) if scn.domain == "search" else (0, 1, 7, 2**40):
        actions = [turn.action for turn in solved(name, seed).turns] or [call("list_tickets")]
        actions = [action for action in actions[:8] for _ in range(3)]
        yield {"seed": seed, "actions": actions, "draws": pins.draws(scn, seed, actions)}


def main(folder):
    os.chdir(pins.SOURCES)
    save("traces.jsonl", "".join(f"{trace.to_json()}\n" for trace in episodes()))
    (folder / "traces.jsonl").write_text(pins.stored("traces.jsonl"), "utf-8")
    save("chat.jsonl", command("export", str(folder / "traces.jsonl")))
    whole = command(
        "rollout", "refund_desk.scn", "library_desk.scn", "--seeds", "0..3", "--group", "2", "--concurrency", "1"
    )
    save("rollout_whole.jsonl", whole)
    lines = whole.splitlines(keepends=True)
    save("rollout_killed.jsonl", "".join(lines[:11]) + lines[11][:500])
    for kind in ("json", "jsonl", "yaml"):
        save(f"bundle.{kind}", command("compile", "refund_desk.scn", "--seeds", "0..1", "--format", kind))
    save("draws.json", json.dumps({name: list(draws(name)) for name in NAMES}))
    save("flags.json", json.dumps(pins.flags()))
    save("signatures.json", json.dumps(pins.signatures()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
