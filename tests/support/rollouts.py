"""Small scenarios, agents and ways to run the command, for the tests of rollouts and exports."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from scenario.cli import main
from tests.support.scripted import EXAMPLES, source, tagged
from tests.support.server import chat

REFUND_DESK = EXAMPLES / "refund_desk.scn"
SECRET = "vault-7731-secret"
EPISODES = int(os.environ.get("SCENARIO_TEST_EPISODES", "2000"))
"""The size of the runs that are killed."""

PARCELS = source(f"""
param depot = 1
let parcel = f"P-{{randint(100000, 999999)}}"
hidden {{ combination: "{SECRET}", weighed: 0 }}
tool weigh(id: str, unit: str = "kg") {{
  weighed += 1
  return {{id: id, weight: 3, depot: depot}}
}}
tool locate(id: str) {{ return simulate("Where it is.", facts=[id]) }}
task {{ system: "Be brief.", prompt: f"Locate {{parcel}}.", answer: combination, max_turns: 4 }}
reward found {{ score: parcel in reply }}
solution {{
  weigh(id=parcel)
  locate(id=parcel)
  submit(observation)
}}
""")


def locator(messages):
    """A world model for PARCELS."""
    return tagged(re.search(r"P-\d+", messages[-1]["content"])[0] + " is in Oslo.")


def calling(*calls, content=None, **more):
    """A server's reply with these (name, arguments) calls."""
    listed = [
        {"id": f"id{n}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for n, (name, arguments) in enumerate(calls)
    ]
    return chat(content, "tool_calls", tool_calls=listed, **more)


def weigher(body):
    """An agent's server for PARCELS, which needs no world model."""
    parcel = re.search(r"P-\d+", body["messages"][1]["content"])[0]
    return calling(("weigh", json.dumps({"id": parcel}))) if len(body["messages"]) == 2 else f"Found {parcel}."


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def identities(path):
    return sorted((record["seed"], record["member"]) for record in records(path))


def invoke(capsys, *arguments):
    with pytest.raises(SystemExit) as exit:
        main([str(argument) for argument in arguments])
    out, err = capsys.readouterr()
    return SimpleNamespace(status=exit.value.code, out=out, err=err)


def launch(*arguments, **options):
    command = [sys.executable, "-m", "scenario", *map(str, arguments)]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it, and so would its child.
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def wait_for_lines(path, count, process):
    read = 0
    while count > 0:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
        if path.exists():
            with open(path, "rb") as file:
                file.seek(read)
                new = file.read()
            read, count = read + len(new), count - new.count(b"\n")
