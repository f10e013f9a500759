"""Whole episodes on each real engine. A small model fails most guards, and the declarations must hold all the same."""

import asyncio
import re
from collections import Counter

import scenario
from scenario.models import Request
from scenario.runtime.replies import OPEN, TAGGED, stating
from scenario_compiler.text.hits import format_hits, parse_hits
from scenario_compiler.text.mentions import mentions
from tests.support.scripted import EXAMPLES, call, solve, source


def test_mars_colony_is_solved_and_no_preview_gives_the_answer(model):
    mars = scenario.load(EXAMPLES / "mars_colony.scn")
    trace = solve(mars, 7, model).trace
    searches = [turn for turn in trace.turns if turn.tool == "web_search"]
    assert trace.reward == 1
    assert len(searches) == 2
    assert all(turn.exchanges and turn.source in ("model", "fallback") for turn in searches)
    [fact] = mars._instance(7).values["question"]["facts"]
    hits = [format_hits([hit]) for turn in searches for hit in parse_hits(turn.observation)]
    assert hits and not any(mentions(hit, [fact["subject"], fact["value"]]) for hit in hits)
    assert 0 < trace.usage.cached < trace.usage.prompt
    assert scenario.replay(trace).difference is None


def test_the_engine_takes_the_grammars_of_later_tries(model):
    for pattern in (TAGGED, stating(["A-1.5 (é)"])):
        reply = asyncio.run(model.complete(Request([{"role": "user", "content": "Say hi."}], regex=pattern, seed=1)))
        assert reply.text.startswith(OPEN)
        assert reply.cut_off or re.fullmatch(pattern, reply.text)


def test_a_typed_tool_gets_a_reply_of_its_type_from_the_model(model):
    lamp = scenario.loads(source('tool lamp() -> {state: "on" | "off"} { "Look at the lamp." }'))

    async def look(seed):
        env = lamp.env(model)
        env.reset(seed)
        try:
            step = await env.astep(call("lamp"))
        except scenario.SimulationError:
            return "invalid"
        return "error" if step.failed else step.observation

    async def group():
        return Counter(await asyncio.gather(*map(look, range(8))))

    seen = asyncio.run(group())
    assert seen.keys() <= {'{"state": "on"}', '{"state": "off"}', "error", "invalid"}
    assert seen["invalid"] < 8
