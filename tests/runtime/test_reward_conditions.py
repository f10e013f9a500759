import pytest

import scenario
from scenario.testing.suite import run_checks
from tests.support.scripted import Scripted, source, started


@pytest.mark.parametrize(
    ("rewards", "total", "counted"),
    [
        (["score: 0.5", "when: false, score: 1, weight: 9"], 0.5, ["r0"]),
        (["score: 0.5", "when: [1], score: 1"], 0.75, ["r0", "r1"]),
        (["score: 1", "when: null, gate: false"], 1, ["r0"]),
        (["score: 1", 'when: reply == "Done", gate: false'], 0, ["r0", "r1"]),
        (["gate: true", 'when: [], score: judge("Kind?")'], 1, ["r0"]),
        (["gate: true", "when: turn, score: 1 / turn, weight: randint(-2, -1)"], 1, ["r0"]),
        (["when: false, score: 1", "when: false, gate: true"], 0, []),
        (["when: false, gate: true", "score: 1, weight: 0"], 0, ["r1"]),
    ],
)
def test_a_reward_that_does_not_count_is_not_evaluated_and_is_left_out(rewards, total, counted):
    step = started("\n".join(f"reward r{n} {{ {fields} }}" for n, fields in enumerate(rewards))).submit("Done")
    assert (step.reward, list(step.scores)) == (total, counted)


def test_a_judged_reward_that_counts_asks_the_judge():
    env = started('reward r { when: turn == 0, score: judge("Kind?") }', Scripted('{"score": 0.25}'))
    assert env.submit().reward == 0.25


def checked(rewards):
    text = source(f"hidden {{ n: 0 }}\ntool t() {{ n += 1 }}\nsolution {{ t() }}\n{rewards}")
    return {result.check: result for result in run_checks(scenario.loads(text), range(2))}


def test_the_audit_does_not_wait_for_a_judge_of_a_reward_that_does_not_count():
    idle = checked('reward a { gate: n >= 0 }\nreward b { when: false, gate: judge("Safe?") }')["idle"]
    assert idle.status == "failed" and "judged" not in idle.message
    assert (
        checked('reward a { gate: n >= 0 }\nreward b { when: true, gate: judge("Safe?") }')["idle"].status == "skipped"
    )


def test_a_solution_for_which_no_reward_counts_fails():
    found = checked("reward a { when: n > 1, score: 1 }")
    assert found["solution"].status == "failed" and "earns 0 (no reward counts)" in found["solution"].message
    assert found["idle"].status == "passed"
