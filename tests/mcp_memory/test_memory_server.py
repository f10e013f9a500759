"""A scenario around the reference memory server from MCP's makers. `make test-mcp-memory` installs it."""

import asyncio
import json
import os
import subprocess
import sys

import scenario
from tests.support.scripted import ROOT

SERVER = ROOT / ".venv-mcp-memory" / "node_modules" / ".bin" / "mcp-server-memory"
SOURCE = """
scenario memo { domain: mcp }
let person = person_name()
let fact = f"Has {randint(2, 9)} cats"

extern service memory
tools "tools.json" { by: memory, only: ["create_entities", "search_nodes"] }

perturb lost { on: create_entities, calls: 1, effect: lose_reply("504 Gateway Timeout") }

task { prompt: f"Remember this of {person}: {fact}." }
let wanted = [{name: person, entityType: "person", observations: [fact]}]
reward kept { score: memory.state().entities == wanted }
reward same { gate: same_state([{name: "create_entities", arguments: {entities: wanted}}]) }

solution {
  create_entities(entities=wanted)
  expect failed
  search_nodes(query=person)
  expect result.entities == wanted
}
"""


def test_eight_episodes_at_once_each_earn_1_and_replay_without_it(tmp_path):
    memory = scenario.mcp_service([SERVER], env={"MEMORY_FILE_PATH": "{folder}/memory.jsonl"}, state="read_graph")
    (tmp_path / "tools.json").write_text(json.dumps(memory.list_tools()))
    (tmp_path / "memo.scn").write_text(SOURCE)
    scn, out = scenario.load(tmp_path / "memo.scn", functions={"memory": memory}), tmp_path / "traces.jsonl"

    async def all_under_way():
        envs = [scn.env() for _ in range(8)]
        await asyncio.gather(*(env.areset(seed) for seed, env in enumerate(envs)))
        await asyncio.gather(*(env.asubmit() for env in envs))
        await asyncio.gather(*(env.aclose() for env in envs))
        return [env.trace.reward for env in envs]

    assert asyncio.run(all_under_way()) == [0] * 8  # Doing nothing earns nothing.
    traces = list(scenario.rollout(scn, range(4), group=2, concurrency=8, out=out).traces())
    assert [(trace.reward, trace.turns[0].fired) for trace in traces] == [(1, ["lost"])] * 8

    without_node = {**os.environ, "PATH": str(tmp_path)}
    subprocess.run([sys.executable, "-m", "scenario", "replay", out], env=without_node, check=True)
    assert [(replayed.reward, replayed.difference) for replayed in map(scenario.replay, traces)] == [(1, None)] * 8
