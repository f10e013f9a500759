"""The example of an environment that came as data files."""

import json
import runpy

import scenario
from tests.support.scripted import EXAMPLES, call

DATA = EXAMPLES / "bike_share"


def test_its_data_is_what_the_generator_writes(tmp_path):
    runpy.run_path(str(DATA / "generate.py"))["write"](tmp_path)
    for name in ("db.json", "tasks.json"):
        assert (tmp_path / name).read_text("utf-8") == (DATA / name).read_text("utf-8")


def test_the_agent_has_neither_the_staffs_tool_nor_the_riders():
    names = [tool["function"]["name"] for tool in scenario.load(EXAMPLES / "bike_share.scn").tools]
    assert sorted(names) == ["change_plan", "find_rider", "get_ride", "refund_ride", "say"]


def test_one_change_too_many_earns_nothing():
    scn = scenario.load(EXAMPLES / "bike_share.scn")
    tasks = json.loads((DATA / "tasks.json").read_text("utf-8"))
    assert scn.size == len(tasks)
    for seed, task in enumerate(tasks):
        env = scn.env()
        env.reset(seed)
        for action in task["actions"]:
            assert not env.step(action).failed
        other = env.fork()
        assert not other.step(call("change_plan", rider_id="U111", plan="monthly")).failed
        note = f"Refunded {task['refund']}."
        assert (env.submit(note).reward, other.submit(note).reward) == (1, 0)
