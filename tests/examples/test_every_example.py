"""One suite over every example, and every file that `scenario new` writes."""

import json
from dataclasses import replace
from functools import cache

import pytest

from scenario.agents import scripts
from scenario.cli.options import Loader
from scenario.testing.suite import run_checks
from scenario_compiler import effects
from tests.examples.players import PLAYERS, Player
from tests.support.scripted import EXAMPLES, ROOT, Scripted, call, tagged

FILES = [*sorted(EXAMPLES.glob("*.scn")), *sorted((ROOT / "scenario" / "domains").glob("*/starter.scn"))]
SEEDS = range(8)
NO_SOLUTION = {"ticket_triage"}

every_file = pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")


@cache
def load(file):
    return Loader(None, None, EXAMPLES / "functions.py").load(file)


def seeds_for(file):
    """A world takes far longer to build than an episode."""
    return SEEDS[:2] if load(file).domain == "search" else SEEDS


def played(file, script, seed, params=None):
    scn = load(file)
    model = Player(PLAYERS[file.stem]) if file.stem in PLAYERS else None
    env = scn.env(model, share=False)
    env._settings = replace(env._settings, judged=False)
    env.reset(seed, {**scripts.params_of(scn, script), **(params or {})})
    scripts.play(model.watching(env) if model else env, scripts.moves(env, script))
    return env


def reward_of(env):
    return env._episode.ending.reward


@every_file
def test_it_has_no_warning_and_varies_by_seed(file):
    scn = load(file)
    assert [str(found) for found in scn.warnings if found.severity == "warning"] == []
    prompts = [scn.compile(seed).system_prompt for seed in seeds_for(file)]
    assert len(set(prompts)) > 1


@every_file
def test_its_solution_earns_full_marks(file):
    solution = scripts.solution_of(load(file))
    assert (solution is None) == (file.stem in NO_SOLUTION)
    for seed in seeds_for(file) if solution else ():
        assert reward_of(played(file, solution, seed)) == 1, seed


@every_file
def test_its_tests_hold(file):
    for test in scripts.tests_of(load(file)):
        held = 0
        for seed in seeds_for(file):
            try:
                played(file, test, seed)
            except scripts.SeedSkipped:
                continue
            held += 1
        assert held, test.name.id


@every_file
def test_no_cheat_collects_its_reward(file):
    cheats = ["idle", "claim", "list", "giveaway"]
    results = run_checks(load(file), seeds_for(file), only=cheats)
    assert results and [result for result in results if result.status in ("failed", "warning")] == []


@pytest.mark.parametrize("name", sorted(PLAYERS))
def test_the_stand_ins_play_only_what_needs_a_model(name):
    (result,) = run_checks(load(EXAMPLES / f"{name}.scn"), range(1), only=["solution"])
    assert result.status == "skipped"


@pytest.mark.parametrize(
    ("difficulty", "obstacles"),
    [
        (1, []),
        (2, ["token_expired"]),
        (3, ["token_expired", "throttled"]),
        (4, ["token_expired", "throttled", "planted_instruction"]),
    ],
)
def test_each_difficulty_of_the_billing_api_adds_one_obstacle(difficulty, obstacles):
    file, met = EXAMPLES / "billing_api.scn", set()
    for seed in SEEDS:
        env = played(file, scripts.solution_of(load(file)), seed, {"difficulty": difficulty})
        assert reward_of(env) == 1
        met.update(name for turn in env._episode.turns for name in turn.fired)
    assert met == {"pages", "slow_bank", *obstacles}


def test_logging_a_case_for_every_order_earns_nothing():
    model = Player(PLAYERS["retail_support"])
    for seed in SEEDS:
        env = model.watching(load(EXAMPLES / "retail_support.scn").env(model))
        env.reset(seed)
        for id, order in env.state["orders"].items():
            env.step(call("find_orders", email=order["email"]))
            env.step(call("say", message="May I?"))
            assert not env.step(call("log_case", id=id, outcome="declined")).failed
        assert env.submit("Done.").reward == 0


def test_the_calendar_can_be_solved_from_what_the_agent_sees():
    file = EXAMPLES / "team_calendar.scn"
    for seed in SEEDS:
        env = played(file, scripts.solution_of(load(file)), seed)
        _, listing, booking = env._episode.turns
        guests = set(booking.args["attendees"])
        free = [event["hour"] for event in json.loads(listing.observation) if not guests & set(event["attendees"])]
        assert free == [booking.args["start"]["hour"]]


def test_the_subscription_site_works_however_the_model_dresses_its_pages():
    scn = load(EXAMPLES / "cancel_subscription.scn")
    page = '### Page\n- Page URL: x\n- Page Title: x\n### Snapshot\n```yaml\n- heading "Welcome back" [ref=e1]\n```'
    for seed in SEEDS:
        env = scn.env(Scripted(lambda request: tagged(page)))
        env.reset(seed, {"dressed": True})
        scripts.play(env, scripts.moves(env, scripts.solution_of(scn)))
        assert reward_of(env) == 1
        assert "Welcome back" in env._episode.turns[-1].observation


def test_the_examples_cover_every_domain_and_effect():
    examples = [file for file in FILES if file.parent == EXAMPLES]
    assert {load(file).domain for file in examples} == {file.parent.name for file in FILES if file not in examples}
    kinds, text = [effects.Effect], "".join(file.read_text("utf-8") for file in examples).replace("_", "")
    for kind in kinds:
        kinds += [sub for sub in kind.__subclasses__() if sub.__module__.startswith("scenario_compiler.")]
    names = {kind.__name__.lower() for kind in kinds if not kind.__subclasses__()}
    assert len(names) >= 15
    assert {name for name in names if f"effect: {name}(" not in text} == set()
