import pytest

from scenario.errors import SimulationError
from tests.support.scripted import Scripted, tagged
from tests.testing.auditing import SAFE, audit, switch, troubles

LIT = "reward lit { score: lit }\n"
SIMULATED = 'tool look()\ntask { prompt: "Look." }\nsolution { look() }\nreward r { score: turn == 1 }\n'
FLAKY = 'perturb flaky { on: look, calls: 2, effect: fail("no") }\n'


def test_a_solution_that_earns_less_than_1_fails_with_its_scores():
    result = audit(switch() + LIT + "reward odd { score: false, weight: 3 }")["solution"]
    assert result.status == "failed"
    assert result.message == "seed 0 and 7 more: the solution earns 0.25 (lit 1, odd 0), not 1"


def test_a_solution_may_not_pass_over_a_seed():
    body = switch().replace("solution { press() }", "solution {\nrequire chance(0.5)\npress()\n}")
    assert audit(body + LIT)["solution"].status == "failed"


def test_a_solution_that_needs_a_model_is_skipped_and_the_reward_still_audited():
    assert troubles(audit(SIMULATED)) == {"solution": "skipped"}
    unsound = audit(SIMULATED.replace("turn == 1", "turn <= 1"))
    assert troubles(unsound) == {"solution": "skipped", "idle": "failed", "claim": "failed"}


def test_one_skipped_seed_keeps_a_script_from_passing():
    body = "let far = chance(0.5)\ntool look()\n" + switch().replace("{ press() }", "{\nif far { look() }\npress()\n}")
    result = audit(body + LIT)["solution"]
    assert result.status == "skipped" and 0 < len(result.seeds) < 8
    assert result.message.startswith(f"on {len(result.seeds)} of 8 seeds")


def test_with_a_model_the_solution_is_played():
    assert troubles(audit(SIMULATED, model=Scripted(lambda _: tagged("A lamp.")))) == {}


def test_a_model_that_is_down_is_not_blamed_on_the_scenario():
    result = audit(SIMULATED, model=Scripted(lambda _: SimulationError("It is down.")))["solution"]
    assert result.status == "failed" and "simulator failed" in result.message and "It is down." in result.message


def test_a_perturbation_that_never_fired_warns_unless_a_test_meets_it():
    body = switch() + LIT + FLAKY.replace("look", "press")
    assert troubles(audit(body)) == {"perturbations": "warning"}
    met = body + 'test "twice" {\npress()\npress()\nexpect failed\n}'
    assert troubles(audit(met)) == {}
    assert troubles(audit(met, only=["perturbations"])) == {}


def test_a_perturbation_that_no_script_could_reach_is_skipped():
    assert audit(SIMULATED + FLAKY)["perturbations"].status == "skipped"


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ("require code % 2 == 0\nexpect code % 2 == 0", "passed"),
        ("require code < 0", "failed"),
        ("expect code % 2 == 0", "failed"),
        ("submit(code)", "passed"),
        ("submit(code)\nexpect reward == 1", "skipped"),
    ],
)
def test_a_tests_status(lines, status):
    body = SAFE + f'reward r {{ score: judge("Right.") }}\ntest "t" {{\n{lines}\n}}'
    assert audit(body)["test:t"].status == status


def test_a_seed_that_cannot_be_drawn_fails_once_and_the_rest_run():
    results = audit("let n = 1 / randint(0, 2)\n" + switch() + LIT, range(20))
    assert troubles(results) == {"draw": "failed"}
    assert results["solution"].message == f"earns 1 on {20 - len(results['draw'].seeds)} seeds"


def test_every_batch_of_seeds_is_counted():
    assert audit(switch() + LIT, range(-5, 245), only=["idle"])["idle"].message.endswith("on 250 seeds")
