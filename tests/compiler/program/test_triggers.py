import pytest

import scenario
from tests.support.scripted import call, source, started

TOOLS = """
hidden { open: false, log: [] }
tool a(n: int = 0) { return "a" }
tool b() { return fail("b") }
tool set(to: bool) { open = to }
"""
ACTIONS = {"a": call("a"), "A": call("a", n=1), "b": call("b"), "?": call("a", n="x"), "!": call("nope")}
ACTIONS |= {"+": call("set", to=True), "-": call("set", to=False)}


@pytest.mark.parametrize(
    ("fields", "actions", "fired"),
    [
        ("on: a", "aba", "x.x"),
        ("on: [a, b], calls: 2..3", "a+baa", "..xx."),
        ("calls: [1, 4]", "abab", "x..x"),
        ("calls: 2", "a?!aa", "...x."),
        ("on: a, when: args.n == 1, every: 2", "AaAAaA", "..x..x"),
        ("every: 2, calls: 1..5", "aaaaaa", ".x.x.."),
        ("every: 2, limit: 2", "aaaaaa", ".x.x.."),
        ("limit: 0", "aa", ".."),
        ("when: turn == 3 and clock == 2", "a!aa", "..x."),
        ("when: len(history) == 1", "a!aa", "..x."),
        ("on: a, calls: 2, until: open", "aabA+a-a", ".x.x...."),
        ("on: a, calls: 1, until: open, limit: 2", "aaa", "xx."),
        ("on: a, when: args.n == 1, until: turn >= 4", "aAaaa", ".xx.."),
        ("on: a, when: not open, until: open", "aa+a-a", "xx...x"),
        ("on: a, until: open", "a+aa-a", "x....x"),
        ("on: a, every: 3, until: args.n == 1", "aaabAaaa", "..x...xx"),
    ],
)
def test_a_trigger_fires_on_these_calls(fields, actions, fired):
    env = started(f'{TOOLS}\nperturb p {{ {fields}, effect: fail("p") }}')
    assert "".join(".x"[env.step(ACTIONS[key]).observation == "p"] for key in actions) == fired


def luck(scn, seed, actions):
    env = scn.env()
    env.reset(seed)
    return [env.step(ACTIONS[key]).failed for key in actions]


def test_chance_depends_on_the_seed_the_name_and_the_count_alone():
    perturb = 'perturb p { on: a, chance: 0.3, effect: fail("p") }'
    scn = scenario.loads(source(f"{TOOLS}\n{perturb}"))
    edited = scenario.loads(source(f"perturb other {{ chance: 0.5, effect: delay(1) }}\n{perturb}\n{TOOLS}"))
    draws = [luck(scn, seed, "a" * 10) for seed in range(100)]
    assert all(luck(edited, seed, "+a" * 10)[1::2] == draws[seed] for seed in range(100))
    assert 250 < sum(map(sum, draws)) < 350


def test_an_event_follows_every_well_formed_call_and_sees_its_outcome():
    env = started(f"""{TOOLS}
        perturb p {{ calls: 3, effect: replace({{n: 1}}) }}
        event e {{ do {{ log += [[tool, observation, result, failed, fired, len(history)]] }} }}""")
    for key in "a?ba":
        assert "log" not in env.step(ACTIONS[key]).observation
    assert env.state["log"] == [
        ["a", "a", None, False, [], 1],
        ["b", "b", None, True, [], 2],
        ["a", '{"n": 1}', {"n": 1}, False, ["p"], 3],
    ]


def test_a_rate_limit_on_the_clock_ends_by_waiting():
    env = started(f'{TOOLS}\ninclude std.wait\nperturb p {{ on: a, calls: 1, until: clock >= 30, effect: fail("p") }}')
    actions = [call("a"), call("wait", seconds=20), call("a"), call("wait", seconds=6), call("a")]
    assert [env.step(action).failed for action in actions] == [True, False, True, False, False]
