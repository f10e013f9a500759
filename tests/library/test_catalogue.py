"""Every family of the catalogue is sound. `CATALOGUE_SEEDS=20` plays more seeds."""

import os

import pytest

import scenario
from scenario.agents import scripts
from scenario.api.inner import episode_of
from scenario.testing.suite import run_checks
from scenario_compiler.core.resources import resource

FAMILIES = sorted(resource("library", "std", "catalogue").rglob("*.scn"))
SEEDS = range(int(os.environ.get("CATALOGUE_SEEDS", 2)))
CALM = {"error_chance": 0.0, "page_size": 0, "incomplete_chance": 0.0, "partial_chance": 0.0}


def solved(env):
    """The solution's moves, each with whether it changed the state."""
    moves = []

    def watch(move, step):
        moves.append((move, move.kind == "step" and bool(episode_of(env).turns[-1].changes)))

    scripts.play(env, scripts.moves(env, scripts.solution_of(env.scenario)), watch)
    return moves


def earned(env, moves):
    for move, _ in moves:
        step = env.step(move.value) if move.kind == "step" else env.submit(move.value)
        if env.done:
            return step.reward
    return env.submit("").reward


@pytest.mark.parametrize("path", FAMILIES, ids=lambda path: path.stem)
def test_a_family_is_solved_and_needs_every_change(path):
    scn = scenario.load(path)
    assert scn.name == path.stem
    assert path.read_text("utf-8").startswith("# ")
    assert [(one.check, one.message) for one in run_checks(scn, SEEDS) if one.status in ("failed", "skipped")] == []
    for seed in SEEDS:
        # With no perturbation, leaving out a call changes no other call's luck.
        start = scn.env()
        start.reset(seed, {**CALM, "difficulty": (3, 1, 2)[seed % 3]})
        moves = solved(start.fork())
        assert earned(start.fork(), moves) == 1, f"seed {seed}"
        changes = [n for n, (_, changed) in enumerate(moves) if changed]
        assert changes, f"seed {seed}"
        for n in changes:
            assert earned(start.fork(), moves[:n] + moves[n + 1 :]) < 1, f"seed {seed} needs no {moves[n][0].value}"
