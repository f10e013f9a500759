import pytest

import scenario
from tests.support.scripted import Scripted, source
from tests.testing.auditing import SAFE, TOWNS, audit, switch, troubles

EXACT = "reward right { score: exact(reply, task.answer) }"
LIT = "reward lit { score: lit }\n"


@pytest.mark.parametrize("body", [SAFE + EXACT, switch() + LIT])
def test_a_sound_scenario_passes_every_check(body):
    results = audit(body)
    assert troubles(results) == {}
    assert {"solution", "idle", "claim"} <= results.keys()


def test_a_task_solved_at_reset_fails_on_just_those_seeds():
    body = switch("chance(0.2)") + LIT
    env, lit = scenario.loads(source(body)).env(), []
    for seed in range(40):
        env.reset(seed)
        lit += [seed] * env.state["lit"]
    result = audit(body, range(40))["idle"]
    assert 0 < len(lit) < 40
    assert (result.status, result.seeds, result.rerun) == ("failed", lit, range(lit[0], lit[0] + 1))


def test_gates_alone_let_an_idle_agent_through():
    assert audit(switch() + "reward calm { gate: turn < 5 }")["idle"].status == "failed"


def test_partial_credit_for_doing_nothing_warns():
    results = audit(switch() + LIT + "reward brief { score: turn < 5 }")
    assert troubles(results) == {"idle": "warning"}
    assert "earns 0.5 (lit 0, brief 1)" in results["idle"].message


def test_idle_ok_excuses_only_the_seeds_on_which_it_is_true():
    body = "let on = chance(0.5)\n" + LIT
    results = audit(body + switch("on", "idle_ok: on"))
    assert troubles(results) == {}
    assert "earns 0 on" in results["idle"].message and "`idle_ok`" in results["idle"].message
    assert audit(body + switch("on", "idle_ok: not on"))["idle"].status == "failed"


def test_idle_ok_does_not_excuse_a_list_of_guesses():
    body = SAFE.replace("answer: code", "answer: code, idle_ok: true")
    assert troubles(audit(body + "reward r { score: mentions(reply, code) }")) == {"list": "failed"}


def test_text_is_no_value_for_idle_ok():
    result = audit('let flags = {a: "no"}\n' + switch("true", 'idle_ok: get(flags, lower("A"))') + LIT)["idle"]
    assert result.status == "failed" and "true or false" in result.message


@pytest.mark.parametrize(
    "words", ['mentions(reply, "done")', 'matches(reply, "succe")', 'exact(reply, "done")', 'mentions(reply, "lamp")']
)
def test_a_reward_that_believes_the_reply_fails(words):
    assert troubles(audit(switch() + f"reward r {{ score: lit or {words} }}")) == {"claim": "failed"}


@pytest.mark.parametrize("seeds", [range(1), range(8)])
@pytest.mark.parametrize("grader", ["mentions(reply, task.answer)", "str(task.answer) in reply"])
def test_a_reward_that_searches_the_reply_fails(grader, seeds):
    assert audit(SAFE + f"reward r {{ score: {grader} }}", seeds)["list"].status == "failed"


@pytest.mark.parametrize("seeds", [range(1), range(8)])
@pytest.mark.parametrize(
    ("answer", "grader"),
    [
        ("randint(1000, 9999)", "exact(reply, task.answer)"),
        ('"Paris"', "exact(reply, task.answer)"),
        ('"北京"', "exact(reply, task.answer)"),
        ("chance(0.5)", "exact(reply, task.answer)"),
        ("randint(1000, 9999)", 'capture(reply, "([0-9]+)") == str(task.answer)'),
        ('sample(["a1", "b2", "c3"], randint(1, 3))', "f1(reply, task.answer)"),
        ("[{name: person_name(), age: 30}]", "table_f1(reply, task.answer)"),
    ],
)
def test_a_list_of_guesses_is_never_right_by_luck(answer, grader, seeds):
    body = f'task {{ prompt: "Guess.", answer: {answer} }}\nreward r {{ score: {grader} }}'
    assert audit(body, seeds)["list"].status == "passed"


def test_an_answer_that_is_too_common_warns():
    results = audit(
        SAFE.replace("randint(100000, 999999)", "7 if chance(0.8) else randint(10, 999)") + EXACT, range(20)
    )
    assert troubles(results) == {"commonest": "warning"}
    assert 'always answering "7"' in results["commonest"].message


def test_few_seeds_do_not_make_an_answer_common():
    assert audit(SAFE + EXACT, range(2))["commonest"].status == "passed"
    assert audit(SAFE + EXACT, range(1))["commonest"].status == "skipped"


@pytest.mark.parametrize("task", ['prompt: f"Is it {code}?"', 'prompt: "Go.", system: f"It is {code:,}."'])
def test_a_task_that_mentions_its_answer_fails(task):
    assert audit(SAFE.replace('prompt: "Find the code."', task) + EXACT)["giveaway"].status == "failed"


@pytest.mark.parametrize(("extra", "status"), [("", "passed"), (" I would say {truth}.", "failed")])
def test_choices_give_nothing_away_unless_the_text_picks_one(extra, status):
    body = 'let truth = choice(["yes", "no"])\nlet who = person_name()\n'
    body += f'task {{ prompt: f"Is {{who}} in? Answer yes or no.{extra}", answer: truth }}\n{EXACT}'
    assert audit(body)["giveaway"].status == status


ONE_TOWN = """
let town = choice(Town)
task { prompt: f"How many live in {town.name}?", answer: town.people }
reward r { score: exact(reply, task.answer) }
solution {
  web_extractor(url=url(town))
  submit(task.answer)
}
"""
TABLE = """
let towns = sample(Town, 3)
task { prompt: "Tabulate my towns.", answer: [{name: t.name, people: t.people} for t in towns] }
reward r { score: table_f1(reply, task.answer) }
solution {
  for t in towns { web_extractor(url=url(t)) }
  submit(task.answer)
}
"""


@pytest.mark.parametrize("task", [ONE_TOWN, TABLE])
def test_previews_that_show_the_answer_warn_until_it_is_hidden(task):
    assert troubles(audit(TOWNS + task, domain="search", only=["previews"])) == {"previews": "warning"}
    hidden = TOWNS + task + "perturb quiet { on: web_search, effect: hide(task.answer) }"
    assert troubles(audit(hidden, domain="search", only=["previews"])) == {}


def test_a_reward_that_raises_on_an_empty_reply_fails():
    results = audit(SAFE + "reward r { score: int(reply) == code }")
    assert results["solution"].status == "passed"
    assert results["idle"].status == "failed" and "own code failed" in results["idle"].message


def test_with_no_reward_the_audit_is_skipped():
    assert troubles(audit(switch())) == {"idle": "skipped", "claim": "skipped"}


JUDGED = 'reward kind { score: judge("It is polite.") }\n'


def test_judged_scores_are_set_aside():
    judge = Scripted()
    assert troubles(audit(switch() + LIT + JUDGED, judge=judge)) == {}
    assert judge.requests == []
    assert "without the judged scores" in audit(switch("true") + LIT + JUDGED)["idle"].message


@pytest.mark.parametrize("rewards", [JUDGED, 'reward brief { score: turn < 5 }\nreward ok { gate: judge("Lit.") }'])
def test_what_only_a_judge_can_stop_is_skipped_without_one_and_put_to_one(rewards):
    def fair(request):
        return f'{{"reason": "", "score": {int("press" in request.messages[-1]["content"])}}}'

    body, seeds = switch() + rewards, range(2)
    assert audit(body, seeds)["claim"].status == "skipped"
    assert audit(body, seeds, judge=Scripted(fair))["claim"].status == "passed"
    assert audit(body, seeds, judge=Scripted(lambda _: '{"reason": "", "score": 1}'))["claim"].status == "failed"
