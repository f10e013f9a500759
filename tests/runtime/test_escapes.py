"""A policy cannot trade a 0 for no reward, stop a run, or have its thinking graded."""

import pytest

import scenario
from tests.support.scripted import Scripted, call, started, tagged

DOWN = scenario.SimulationError("down")
GOOD, KEPT = 'reward good { score: judge("Polite.") }\n', 'reward kept { gate: reply == "" }\n'
SAFE = 'reward safe { gate: judge("Safe.") }\n'
HUGE = int("9" * 1233)


@pytest.mark.parametrize(
    ("rewards", "replies"),
    [
        (KEPT + GOOD, [DOWN]),
        (GOOD + KEPT, ["?", "?", "?"]),
        (SAFE + GOOD, ['{"score": 0}', DOWN]),
        (GOOD + SAFE, [DOWN, '{"score": 0}']),
        (GOOD + SAFE, ["?", "?", "?", '{"score": 0}']),
    ],
)
def test_a_lost_gate_is_0_whatever_becomes_of_the_judge(rewards, replies):
    env = started(rewards, judge=Scripted(*replies))
    step = env.submit("Done.")
    assert (step.reward, list(step.scores.values())) == (0, [0])
    assert scenario.replay(env.trace).difference is None


@pytest.mark.parametrize(("rewards", "replies"), [(KEPT + GOOD, [DOWN]), (GOOD + SAFE, [DOWN, '{"score": 1}'])])
def test_with_its_gates_kept_an_episode_needs_its_judge(rewards, replies):
    with pytest.raises(scenario.SimulationError, match="down"):
        started(rewards, judge=Scripted(*replies)).submit("")


@pytest.mark.parametrize(
    ("code", "n"),
    [
        *((code, HUGE) for code in ("n + n", "n / 3", "float(n)", "n * 0.5", 'f"{n:.2f}"', "range(n)", '"x" * n')),
        *((code, HUGE) for code in ("[0] * n", 'date("2040-01-01") + n', "round(n * 1.0)", "int(str(n) * 5)")),
        ("2 ** n", 5000),
        ("sum([1 for a in range(n) for b in range(n)])", 100_000),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_argument_that_passes_a_limit_is_a_failed_turn(code, n):
    env = started(f"hidden {{ calls: 0 }}\ntool t(n: int) {{ calls += 1; return {code} }}")
    step = env.step(call("t", n=n))
    assert step.failed and "too large" in step.observation and env.state == {"calls": 0}
    assert not env.step(call("t", n=2)).failed and scenario.replay(env.trace).difference is None


@pytest.mark.parametrize("body", ["{ clock += n; return 1 }", "{ return 1 }\nperturb p { effect: delay(args.n) }"])
def test_an_argument_cannot_break_the_clock(body):
    env = started(f"tool t(n: int) {body}")
    assert [env.step(call("t", n=n)).failed for n in (HUGE, 5)] == [True, False] and len(env.trace.turns) == 2


PAID = "hidden { paid: [] }\ntool pay(n: int) { paid += [n]; return 1 }\n"


def test_a_stored_argument_fails_the_later_call_or_earns_0():
    env = started(PAID + "tool total() { return sum(paid) }\nreward r { score: sum(paid) > 40 }")
    steps = [env.step(action) for action in (call("pay", n=HUGE), call("pay", n=HUGE), call("total"))]
    assert [step.failed for step in steps] == [False, False, True] and env.submit().reward == 0


def test_an_invariant_that_cannot_be_computed_refuses_the_call():
    env = started(PAID + "invariant all([n * n >= 0 for n in paid])")
    assert env.step(call("pay", n=HUGE)).failed and env.state == {"paid": []} and len(env.trace.turns) == 1


def test_a_reply_that_passes_a_limit_earns_0():
    assert started("reward r { score: 2 ** int(reply) == 8 }").submit("99999").reward == 0


@pytest.mark.parametrize(
    ("code", "n"), [("n // 0", HUGE), ("[1][n]", 500), ("range(n * 10 ** 9)", 3)], ids=["0", "i", "n"]
)
def test_an_authors_bug_still_raises(code, n):
    with pytest.raises(scenario.EvaluationError):
        started(f"tool t(n: int) {{ return {code} }}").step(call("t", n=n))


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("<think>Oslo?</think>Rome", "Rome"),
        ("Oslo?</think>\nRome", "Rome"),
        ("<think>Oslo", ""),
        ("<think>Hm.</think><think>Oslo", ""),
        ("Close it with `</think>`.", "Close it with `</think>`."),
        ('{"tag": "</think>"}', '{"tag": "</think>"}'),
    ],
)
def test_no_reward_reads_the_thinking(said, meant):
    judge = Scripted('{"score": 1}')
    body = 'user { persona: "Mira." }\nreward r { score: mentions(reply + history[0].args.message, "Oslo") }\n'
    env = started(body + GOOD, Scripted(tagged("Hi.")), judge=judge)
    env.step(call("say", message=said))
    assert env.submit(said).scores["r"] == 0 and "Oslo" not in judge.sent()
    assert (env.trace.reply, env.trace.turns[0].args["message"]) == (meant, meant)
