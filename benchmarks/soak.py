"""Soaks `scenario rollout`: its world model and its agent are local servers that fail a fifth of their replies.

    python benchmarks/soak.py [EPISODES]

The run is stopped with Ctrl+C a third of the way in, and resumed. Exits with 1 if any promise was broken.
"""

import json
import os
import random
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scenario.agents.slips import CUT_OFF
from tests.support import server as stand_in
from tests.support.rollouts import launch, wait_for_lines

KEY = "sk-soak-5f1c9e7a2b4d8036"
GROUP = 2
SCENARIO = """
scenario soak { domain: mcp }
let parcels = [f"P-{randint(100000, 999999)}" for n in range(2)]
hidden { asked: [] }
tool locate(id: str) {
  asked += [id]
  return simulate("Where the parcel is.", facts=[id])
}
task { prompt: f"Locate {parcels[0]} and {parcels[1]}." }
reward found { score: asked == parcels and all(id in reply for id in parcels) }
"""


def whereabouts(parcel):
    return f"{parcel} is at depot {int(parcel[2:]) % 97}."


def parcel_in(body):
    return re.search(r'"id": "(P-\d+)"', body["messages"][-1]["content"])[1]


def world(body):
    return f"<predicted_observation>{whereabouts(parcel_in(body))}</predicted_observation>"


def world_cut_off(body):
    """It would pass every guard, if it were taken for a reply."""
    return stand_in.chat(f"<predicted_observation>{parcel_in(body)} is at</predicted_observation>", "length")


def agent(body):
    parcels = re.findall(r"P-\d+", body["messages"][0]["content"])
    seen = [message["content"] for message in body["messages"] if message["role"] == "tool"]
    if len(seen) == len(parcels):
        return " ".join(seen)
    function = {"name": "locate", "arguments": json.dumps({"id": parcels[len(seen)]})}
    return stand_in.chat(None, "tool_calls", tool_calls=[{"id": f"c{len(seen)}", "function": function}])


def failing(answer, cut_off, served):
    """Servers do echo a key in their errors, so these do."""
    faults = {
        "500": stand_in.status(500, f"No upstream for Bearer {KEY}"),
        "429": stand_in.status(429, f"{KEY} is over its quota", retry_after=1),
        "dropped": stand_in.DROP,
        "torn": stand_in.TORN,
        "hang": stand_in.HANG,
        "html": stand_in.raw(f"<html>Bad gateway for {KEY}</html>", content_type="text/html"),
        "no choices": stand_in.NO_CHOICES,
        "null content": stand_in.NULL_CONTENT,
        "cut off": cut_off,
    }
    dice = random.Random(0)

    def reply(body):
        kind = dice.choice(list(faults)) if dice.random() < 0.2 else "good"
        served[kind] += 1
        chosen = faults.get(kind, answer)
        return chosen(body) if callable(chosen) else chosen

    return reply


def interrupted(command, out, lines):
    """Sends Ctrl+C once the file has this many lines. Gives the exit status, the log and the seconds to stop."""
    with launch(*command, env=_environment()) as process:
        wait_for_lines(out, lines, process)
        process.send_signal(signal.SIGINT)
        sent = time.monotonic()
        log = process.communicate()[1]
    return process.returncode, log, time.monotonic() - sent


def _environment():
    return os.environ | {"SCENARIO_API_KEY": KEY}


def soak(episodes, folder, options=(), concurrency=1024):
    """The figures of one soak. `options` are for both servers' clients."""
    source, out, served = folder / "soak.scn", folder / "soak.jsonl", Counter()
    source.write_text(SCENARIO)
    with (
        stand_in.StandIn(failing(world, world_cut_off, served), record=False) as model,
        stand_in.StandIn(failing(agent, stand_in.chat("P-", "length"), served), record=False) as policy,
    ):
        command = ["rollout", source, "-o", out, "--group", str(GROUP)]
        command += ["--seeds", f"1..{episodes // GROUP}", "--model", model.url, "--agent", policy.url]
        command += ["--concurrency", str(concurrency)]
        command += [f"--{who}-option={option}" for who in ("model", "agent") for option in options]
        status, log, stop_seconds = interrupted(command, out, episodes // 3)
        at_stop = out.read_bytes()
        with launch(*command, "--resume", env=_environment()) as resumed:
            log += resumed.stderr.read()
        keys_sent = all(server.last.headers["Authorization"] == f"Bearer {KEY}" for server in (model, policy))
    return {
        "served": dict(served),
        "episodes at Ctrl+C": at_stop.count(b"\n"),
        "seconds to stop": round(stop_seconds, 2),
        "stopped cleanly": status == 130 and at_stop.endswith(b"\n") and out.read_bytes().startswith(at_stop),
        "finished cleanly": resumed.returncode == 0 and not re.search("Traceback|Unclosed|never retrieved", log),
        "key was sent": keys_sent,
        "keys shown": (log + out.read_text()).count(KEY),
        "keys hidden": out.read_text().count("[hidden]"),
        **audit([json.loads(line) for line in out.read_bytes().splitlines()], episodes),
    }


def expected(turn):
    """An agent's reply that was cut off is a failed turn, with no call."""
    return whereabouts(turn["args"]["id"]) if turn["args"] else CUT_OFF


def audit(records, episodes):
    counts = Counter((record["seed"], record["member"]) for record in records)
    planned = {(seed, member) for seed in range(1, episodes // GROUP + 1) for member in range(GROUP)}
    turns = [turn for record in records for turn in record["turns"]]
    return {
        "valid": sum(not record["invalid"] for record in records),
        "invalid": sum(record["invalid"] for record in records),
        "lost": len(planned - counts.keys()),
        "repeated": len(records) - len(counts.keys() & planned),
        "observations": len(turns),
        "wrong observations": sum(turn["observation"] != expected(turn) for turn in turns),
        "wrong rewards": sum(record["reward"] != (None if record["invalid"] else 1) for record in records),
    }


def broken(figures):
    must_hold = ("stopped cleanly", "finished cleanly", "key was sent", "valid")
    must_be_none = ("keys shown", "lost", "repeated", "wrong observations", "wrong rewards")
    return [name for name in must_hold if not figures[name]] + [name for name in must_be_none if figures[name]]


def main():
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        figures = soak(int(sys.argv[1]) if sys.argv[1:] else 10_000, Path(folder), ["timeout=10"])
    for name, value in {**figures, "seconds": round(time.monotonic() - began)}.items():
        print(f"{name:>20}: {value}")
    if failures := broken(figures):
        sys.exit(f"Broken: {', '.join(failures)}")


if __name__ == "__main__":
    main()
