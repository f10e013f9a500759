"""These names are promised for ever, so adding one must be a decision."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import scenario
import scenario.models
import scenario.recipe
from tests.support.scripted import source

CORE = """CompileError Compiled Curriculum Diagnostic Env EvaluationError Scenario ScenarioError SimulationError Start
Step Trace WorldModel load loads mcp_service read_traces replay rollout world_model"""
MODELS = "Completion ContextOverflow Request Usage WorldModel world_model"
ADAPTERS = {
    "gymnasium": ["ScenarioEnv"],
    "inspect": ["scenario_task"],
    "skyrl": ["ScenarioEnv"],
    "text": ["TextEnv", "TextStep"],
    "trl": ["dataset", "environment_factory", "follow_curriculum"],
    "verifiers": ["ScenarioEnv", "ScenarioTaskset"],
    "verl": ["ScenarioAgentLoop", "write_dataset"],
}


@pytest.mark.parametrize(
    ("module", "names"), [(scenario, CORE), (scenario.models, MODELS), (scenario.recipe, "Corpus Reward")]
)
def test_a_package_exports_just_these(module, names):
    assert [getattr(module, name).__name__ for name in module.__all__] == names.split()


@pytest.mark.parametrize(
    "path", sorted(Path(scenario.__file__).parent.glob("adapters/[a-z]*.py")), ids=lambda p: p.stem
)
def test_an_adapter_exports_just_these(path):
    """Read as text, since no one environment can hold every extra."""
    (line,) = [line for line in path.read_text("utf-8").splitlines() if line.startswith("__all__")]
    assert ast.literal_eval(line.partition(" = ")[2]) == ADAPTERS.get(path.stem, [])


def test_importing_scenario_is_enough_to_reach_them():
    code = "import scenario; scenario.models.Request; scenario.adapters.trl.environment_factory"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: scenario.loads(Path("a.scn")), "for a file, call load"),
        (lambda: scenario.loads(source(""), "n=1"), "`params` must map"),
        (lambda: scenario.loads(source("")).env().reset(0, ["n"]), "`params` must map"),
        (lambda: scenario.loads(source("")).env(base_prompt=Path("a.md")), "the text itself"),
        (lambda: scenario.loads(source("")).compile(token_budget="8k"), "is a number"),
        (lambda: scenario.replay("traces.jsonl"), "read_traces"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(slip, message):
    with pytest.raises(scenario.ScenarioError, match=message):
        slip()
