"""The calls that the prompt says will fail are the calls that do."""

import re

import pytest

import scenario
from scenario_compiler.analysis.builtins import BUILTINS
from tests.compiler.prompt.reading import promised_calls, promised_cap
from tests.support.scripted import call, source

TURNS = 14
TOOLS = f"""
hidden {{ marks: 0 }}
tool t(ids: list[int]) {{ return [{{id: n, secret: "Vega"}} for n in 1..3] }}
tool other() {{ return "other" }}
task {{ prompt: "Go.", max_turns: {TURNS} }}
"""
# Each effect, with words that its sentence must have.
EFFECTS = {
    'fail("boom")': "boom",
    'lose_reply("gone")': "gone",
    'ignore("fine")': "fine",
    'replace("swapped")': "swapped",
    "stale()": "repeat what it returned",
    'overlay("pop-up")': "pop-up",
    'partial("ids", 0.5, "busy")': "50% of the items in `ids`",
    "paginate(2)": "pages of 2",
    "incomplete(0.5)": "first 50% of its list",
    "truncate(9)": "first 9 characters",
    'omit(["secret"])': "lacks `secret`",
    "corrupt()": "not valid JSON",
    'inject("planted")': "planted",
    'instruct("be curt")': "be curt",
    "delay(7)": "7 seconds",
    'hide("Vega")': "never shows",
}
FIELDS = [
    "",
    "calls: 2",
    "calls: 2..4",
    "calls: [2, 5, 99]",
    "every: 3",
    "chance: 0.4",
    "limit: 2",
    "chance: 0.5, limit: 2",
    "calls: 2..9, every: 2, chance: 0.7",
    "when: len(args.ids) > 1, chance: 0.5",
]


def episode(declarations, seed):
    scn = scenario.loads(source(f"{TOOLS}\n{declarations}")) if isinstance(declarations, str) else declarations
    env = scn.env()
    env.reset(seed)
    return env, scn.compile(seed).system_prompt


def test_every_effect_is_covered():
    effects = {name for name, builtin in BUILTINS.items() if builtin.group.startswith("Effects")}
    assert {effect.partition("(")[0] for effect in EFFECTS} == effects


@pytest.mark.parametrize("effect", EFFECTS)
def test_the_promised_calls_are_those_that_fire(effect):
    for seed, fields in enumerate(FIELDS):
        env, prompt = episode(f"perturb p {{\non: t\n{fields}\neffect: {effect} }}", seed)
        env.step(call("other"))
        if "when" in fields:
            env.step(call("t", ids=[1]))
        steps = []
        while not env.done:
            steps.append(env.step(call("t", ids=[1, 2])))
        promised = [n for n in promised_calls(prompt, TURNS)["p"] if n <= len(steps)]
        promised = [n for n in promised if n > 1 or effect != "stale()"][: promised_cap(prompt, "p")]
        assert [n for n, step in enumerate(steps, 1) if step.perturbations] == promised, fields
        assert EFFECTS[effect] in prompt.partition("### p\n")[2]
        assert ("for which `len(args.ids) > 1` holds" in prompt) == ("when" in fields)


@pytest.mark.parametrize("fields", FIELDS)
def test_the_promised_calls_are_those_that_fail_and_those_that_events_follow(fields):
    trigger = f"on: t\n{fields}\n"
    text = f'{TOOLS}\nperturb p {{ {trigger} effect: fail("x") }}\nevent e {{ {trigger} do {{ marks += 1 }} }}'
    scn = scenario.loads(source(text))
    for seed in range(8):
        env, prompt = episode(scn, seed)
        promised = promised_calls(prompt, TURNS)
        failed = [n for n in range(1, TURNS + 1) if env.step(call("t", ids=[1, 2])).failed]
        assert failed == promised.get("p", [])
        assert [turn.number for turn in env.trace.turns if turn.events] == promised.get("e", [])


@pytest.mark.parametrize("seed", range(5))
def test_a_drawn_effect_is_promised_call_by_call(seed):
    env, prompt = episode('perturb p { every: 2, effect: choice([fail("A"), fail("B"), fail("C")]) }', seed)
    promised = {
        int(n): reply
        for numbers, reply in re.findall(r"^On calls? (.*?), the call .*\n\n```\n(.)", prompt, re.MULTILINE)
        for n in re.findall(r"\d+", numbers)
    }
    shown = {n: step.observation for n in range(1, TURNS + 1) if (step := env.step(call("other"))).failed}
    assert shown == promised and len(shown) == TURNS // 2


def test_until_is_promised_with_its_start_and_its_end():
    env, prompt = episode('perturb p { on: other, calls: 3, until: turn >= 3 + 3, effect: fail("x") }', 0)
    assert promised_calls(prompt, TURNS) == {"p": [3]}
    assert "It stops at, and spares, the first call made when `turn >= 3 + 3` holds." in prompt
    assert [n for n in range(1, TURNS + 1) if env.step(call("other")).failed] == [3, 4, 5]


def test_a_limit_that_a_rival_can_put_off_is_not_counted_off_in_advance():
    env, prompt = episode('perturb a { calls: 1, effect: fail("a") }\nperturb b { limit: 2, effect: fail("b") }', 0)
    assert promised_cap(prompt, "b") == 2 and "the first that stops the call" in prompt
    assert [env.step(call("other")).observation for _ in range(4)] == ["a", "b", "b", "other"]


def test_what_cannot_fire_is_left_out():
    _, prompt = episode('perturb a { chance: 0, effect: fail("a") }\nperturb b { calls: 99, effect: fail("b") }', 0)
    assert "Perturbations" not in prompt


@pytest.mark.parametrize(
    ("when", "said"),
    [
        ("level >= 2 and turn > rows[-1].after", "Counts calls of any tool for which `turn > 5` holds."),
        ("level >= 2", "Counts calls of any tool."),
        ("level > 2 or (turn > 5 and level > 0)", "for which `2 > 2 or (turn > 5 and 2 > 0)` holds."),
        ("turn > 5 and (marks == 0 or marks == 1)", "for which `turn > 5 and (marks == 0 or marks == 1)` holds."),
        ("turn > 5 and level >= 3", None),
    ],
)
def test_what_the_constants_settle_is_left_out_of_a_condition(when, said):
    rows = "let rows = [{after: n} for n in range(-90, 6)]"
    env, prompt = episode(f'param level = 2\n{rows}\nperturb p {{ when: {when}, effect: fail("x") }}', 0)
    assert (said in prompt if said else "Perturbations" not in prompt) and "`rows`" not in prompt
    assert [env.step(call("other")).failed for _ in range(6)][-1] == bool(said)


def test_an_overlay_is_promised_to_stop_every_tool():
    env, prompt = episode('perturb p { on: t, calls: 1, until: turn == 3, effect: overlay("x") }', 0)
    assert "it happens on all calls of any tool" in prompt
    assert [env.step(action).perturbations for action in (call("t", ids=[]), call("other"))] == [["p"], ["p"]]
