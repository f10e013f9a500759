import pytest

import scenario
from scenario.agents import scripts
from tests.support.scripted import source

COUNTER = """
param step = 1
hidden { count: 0, log: [] }
tool add(times: int = 1) {
  count += step * times
  log += [count]
  return {count: count}
}
tool leave() { return end("bye") }
"""
OUTAGE = 'perturb outage { on: add, calls: 1..2, effect: fail("down") }\n'


def run(lines, more="", header="", domain="mcp", body=COUNTER, **fields):
    scn = scenario.loads(source(f'{body}{more}test "t" {header} {{\n{lines}\n}}', domain, **fields))
    env, (script,) = scn.env(), scripts.tests_of(scn)
    env.reset(0, scripts.params_of(scn, script))
    scripts.play(env, scripts.moves(env, script))
    return env


def failure(lines, more=""):
    with pytest.raises(scripts.ScriptFailed) as caught:
        run(lines, more)
    return caught.value.diagnostic


@pytest.mark.parametrize(
    ("condition", "hint"),
    [
        ("result.count == step + 1", "`result.count` is 1; `step + 1` is 2"),
        ("count > 5", "`count` is 1"),
        ("not (count == 1)", "`count` is 1"),
        ("failed", "`failed` is false"),
        ('mentions(observation, "seven")', '`observation` is "{\\"count\\": 1}"'),
        ("count == 0 and log[3] == 1", "`count` is 1"),
        ("count == 0 or failed", "`count` is 1; `failed` is false"),
        ("all(n > 1 for n in log)", "`n > 1 for n in log` is [false]"),
        ("false", None),
    ],
)
def test_a_failed_expect_shows_its_values(condition, hint):
    diagnostic = failure(f"add()\nexpect {condition}")
    assert (diagnostic.message, diagnostic.hint) == ("this `expect` does not hold", hint)
    assert diagnostic.span.text == condition


def test_a_call_is_described_to_the_script():
    lines = 'add()\nexpect failed and fired == ["outage"] and result == null and observation == "down" and turn == 1'
    assert len(run(lines, OUTAGE).trace.turns) == 1


def test_retry_stops_at_the_first_success():
    env = run("retry 5 { add() }", OUTAGE)
    assert (len(env.trace.turns), env.state["count"]) == (3, 1)


def test_retry_fails_when_it_runs_out():
    diagnostic = failure("retry 2 { add() }", OUTAGE)
    assert "failed all 2 times" in diagnostic.message and '"down"' in diagnostic.hint


def test_retry_needs_a_count_from_1():
    with pytest.raises(scenario.EvaluationError, match="whole number from 1"):
        run("retry step - 1 { add() }")


def test_require_skips_the_seed():
    with pytest.raises(scripts.SeedSkipped):
        run("require count == 9\nexpect false")


def test_with_sets_parameters():
    assert run("add()\nexpect step == 5", header="with step=5").state["count"] == 5


def test_loops_branch_break_and_return_around_calls():
    lines = "for n in 1..9 {\nif n == 3 { break } else { add(n) }\n}\nif count == 3 { return }\nadd(100)"
    assert run(lines).state["log"] == [1, 3]


def test_a_value_read_from_the_state_keeps_still():
    assert run("let was = log\nadd()\nexpect was == [] and log == [1]").state["log"] == [1]


def test_a_script_cannot_change_the_state():
    with pytest.raises(scenario.ScenarioError):
        run("let mine = log\nadd()\nlet now = log\nnow[0] = 9")


def test_submit_turns_a_value_into_text_and_costs_no_turn():
    env = run("submit({a: [1]})\nexpect reward == 1 and turn == 0", 'reward r { score: "[1]" in reply }\n')
    assert env.trace.reply == '{"a": [1]}'


@pytest.mark.parametrize(
    ("lines", "why"),
    [("leave()\nadd()", "already ended"), ("add()\nadd()\nadd()", "out of turns"), ("submit(1)\nsubmit(2)", "ended")],
)
def test_a_call_after_the_end_fails(lines, why):
    assert why in failure(lines, 'task { prompt: "Go.", max_turns: 2 }\n').message


SCREEN = "\n".join(
    f'[{n:3}] | android.widget.Button | text="{text}" | bounds=[0,{n * 50}][90,{n * 50 + 40}] | clickable'
    for n, text in enumerate(["Save as", "Save"])
)
STILL = "perturb still { effect: ignore() }\n"


def test_element_prefers_the_whole_label():
    env = run('click(index=element("save"))', STILL, domain="android", body="", start=SCREEN)
    assert env.trace.turns[0].args["index"] == 1


def test_a_missing_element_lists_what_the_screen_shows():
    with pytest.raises(scenario.EvaluationError, match=r"(?s)no element.*Quit.*Save as"):
        run('click(index=element("Quit"))', STILL, domain="android", body="", start=SCREEN)
