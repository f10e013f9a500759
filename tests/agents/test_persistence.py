"""`persist` gets a call's whole reply, whatever perturbs it."""

import json

import pytest

import scenario
from scenario.agents import scripts
from tests.support.scripted import call, source, started

TOOLS = """
hidden { taken: [] }
tool rows() { return range(7) }
tool report() { return {name: "all", rows: range(7)} }
tool take(note: list[str], ids: list[int]) { taken += ids; return ids }
tool refuse() { return fail("no") }
task { prompt: "Go.", max_turns: 90 }
"""
PERTURBATIONS = {
    "errors": 'perturb a { chance: 0.4, effect: fail("503") }',
    "pages": "perturb b { on: [rows, report, take, refuse], effect: paginate(2) }",
    "incomplete": "perturb c { on: [rows, report], chance: 0.4, effect: incomplete() }",
    "partial": 'perturb d { on: take, when: len(args.ids) > 1, effect: partial("ids") }',
}


def played(text, seed=0):
    env = scenario.loads(source(TOOLS + text)).env()
    env.reset(seed)
    scripts.play(env, scripts.moves(env, scripts.solution_of(env.scenario)))
    return env.trace


@pytest.mark.parametrize("names", [[], *([name] for name in PERTURBATIONS), [*PERTURBATIONS], [*PERTURBATIONS][::-1]])
def test_the_result_is_the_tools_own(names):
    script = """
    solution {
      persist(rows()); expect result == range(7) and not failed
      persist(call("report")); expect result == {name: "all", rows: range(7)}
      persist(take(note=["a"], ids=range(7))); expect result == range(7) and taken == range(7)
    }"""
    traces = [played("\n".join(PERTURBATIONS[name] for name in names) + script, seed) for seed in range(4)]
    assert (max(len(trace.turns) for trace in traces) > 3) == bool(names)


def test_the_tools_own_failure_is_not_sent_again():
    assert len(played(PERTURBATIONS["pages"] + "\nsolution { persist(refuse()); expect failed }").turns) == 1


def test_it_gives_up_on_an_outage():
    with pytest.raises(scripts.ScriptFailed, match=r"(?s)no whole reply in 20 tries.*down"):
        played('perturb a { effect: fail("down") }\nsolution { persist(rows()) }')


@pytest.mark.parametrize(
    ("written", "message"),
    [
        *((wrong, "takes one call of a tool") for wrong in ("", "1", "rows(), rows()", "submit()", "persist(rows())")),
        ("rowz()", "unknown tool `rowz`"),
        ("take(ids=[1])", "is missing `note`"),
    ],
)
def test_the_call_is_checked(written, message):
    with pytest.raises(scenario.CompileError, match=message):
        scenario.loads(source(f"{TOOLS}solution {{ persist({written}) }}"))


def test_a_tool_named_persist_comes_first():
    assert played("tool persist(n: int) { return n }\nsolution { persist(len([1])) }").turns[0].observation == "1"


def test_an_incomplete_reply_says_so():
    env = started(f"{TOOLS}perturb p {{ effect: incomplete() }}")
    assert json.loads(env.step(call("rows")).observation) == {"items": [0, 1, 2], "incomplete_results": True}
    assert json.loads(env.step(call("report")).observation) == {
        "name": "all",
        "rows": [0, 1, 2],
        "incomplete_results": True,
    }
    assert env.step(call("refuse")).observation == "no"
