"""The four scenarios that the language was designed around, played to their rewards."""

import json
import os
import re
import subprocess
import sys

import pytest

import scenario
from tests.runtime.examples import loaded
from tests.support.scripted import EXAMPLES, Scripted, action_in, call, solve, tagged

NAMES = ["refund_desk", "mars_colony", "full_disk", "ticket_triage"]


def tracked_state(request):
    return json.loads(re.search(r"```json\n(.*)\n```", request.messages[-1]["content"])[1])


@pytest.mark.parametrize("name", NAMES[:2])
def test_the_solution_earns_1_on_seeds_0_to_199_with_no_model(name):
    scn = loaded(EXAMPLES / f"{name}.scn")
    assert [seed for seed in range(200) if solve(scn, seed)._episode.ending.reward != 1] == []


def test_the_same_bytes_under_different_hash_seeds():
    code = """if True:
        import sys, scenario
        from tests.support.scripted import solve
        for path in sys.argv[1:]:
            scn = scenario.load(path)
            print(ascii(scn.compile(7)), solve(scn, 7).trace.to_json() if "desk" in path or "mars" in path else "")"""
    command = [sys.executable, "-c", code, *(str(EXAMPLES / f"{name}.scn") for name in NAMES)]
    first, second = (
        subprocess.run(command, env={**os.environ, "PYTHONHASHSEED": seed}, cwd=EXAMPLES.parent, stdout=-1, check=True)
        for seed in ("1", "2")
    )
    assert first.stdout == second.stdout and first.stdout.count(b"# Role and Objective") >= 4


def build_server(request):
    last = request.messages[-1]["content"]
    if request.purpose == "judge":
        return '{"reason": "It says so.", "score": 1}'
    if request.purpose == "simulate":
        command = action_in(request)[0]["keystrokes"]
        return tagged(f"root@build-7:~# {command}{'report.pdf written' * ('make' in command)}\nroot@build-7:~# ")
    state, command = tracked_state(request), action_in(request)["arguments"]["command"]
    if "report.pdf written" in last:
        return '{"report_built": true}'
    path, sizes = command.split()[-1], state["file_sizes_mb"]
    return json.dumps({"free_mb": state["free_mb"] + sizes[path], "file_sizes_mb": {**sizes, path: 0}})


def test_full_disk_plays_to_its_reward_with_a_model_as_its_shell():
    scn = loaded(EXAMPLES.parent / "tests/release/sources/full_disk.scn")
    trace = solve(scn, 1, Scripted(build_server)).trace
    assert (trace.reward, scenario.replay(trace).reward) == (1, 1)

    env = scn.env(Scripted(build_server))
    env.reset(1)
    make = call("bash", command="make -C /srv/report")
    assert env.step(make).observation.split("\n")[1] == "make: write error: No space left on device"
    env.step(call("bash", command="rm /srv/backups/db.dump"))
    env.step(make)
    step = env.submit("Built.")
    assert (step.reward, step.scores["finished"]) == (0, 1)


@pytest.mark.parametrize(("retries", "reward"), [(True, 1), (False, 0)])
def test_ticket_triage_plays_to_its_reward(retries, reward):
    def help_desk(request):
        args = action_in(request)["arguments"]
        if request.purpose == "track":
            tickets = tracked_state(request)["tickets"]
            changed = [{**t, "assignee": args["assignee"]} if t["id"] in args.get("ids", ()) else t for t in tickets]
            return json.dumps({"tickets": changed})
        return tagged({"assigned": args["ids"]} if "ids" in args else every_ticket)

    env = loaded(EXAMPLES / "ticket_triage.scn").env(Scripted(help_desk))
    person = env.reset(5).task.rpartition(" to ")[2].removesuffix(".")
    every_ticket = env.state["tickets"]
    tickets, cursor = [], None
    while not tickets or cursor:
        if not (step := env.step(call("list_tickets", cursor=cursor))).failed:
            page = json.loads(step.observation)
            tickets, cursor = tickets + page["items"], page["next_cursor"]
    assert [turn.failed for turn in env.trace.turns] == [False, True, True, False, False]
    urgent = [ticket["id"] for ticket in tickets if ticket["priority"] == "urgent"]
    (left,) = json.loads(env.step(call("assign", ids=urgent, assignee=person)).observation)["failed"]
    if retries:
        env.step(call("assign", ids=[left["item"]], assignee=person))
    assert env.submit().reward == scenario.replay(env.trace).reward == reward
