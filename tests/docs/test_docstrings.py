"""All that users import has a docstring that names its arguments, and an example that runs."""

import ast
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import scenario
import scenario.recipe
from scenario.adapters.trl import Factory
from scenario.replays.player import Replay
from scenario.rollouts.curriculum import Lesson, Standing
from scenario.rollouts.scores import Measure
from scenario.rollouts.summary import Summary, Tally
from tests.support.docstrings import run_examples

# These need extras that `make test` lacks. Their text is checked here, and their examples run in their own suites.
APART = {"Corpus", "trl.dataset", "trl.follow_curriculum", "verifiers.ScenarioEnv", "verifiers.ScenarioTaskset"}
APART |= {"inspect.scenario_task", "skyrl.ScenarioEnv", "verl.ScenarioAgentLoop", "verl.write_dataset"}
RETURNED = [Factory, Lesson, Measure, Replay, Standing, Summary, Tally]
PLUGINS = [getattr(scenario.plugins, name) for name in scenario.plugins.__all__]


def declared(source):
    return {node.name: node for node in ast.parse(source).body if hasattr(node, "name")}


def public():
    """Each name's syntax tree, and its value where this environment can run it."""
    packages = (scenario, scenario.models, scenario.recipe)
    for value in dict.fromkeys([*(getattr(m, name) for m in packages for name in m.__all__), *RETURNED, *PLUGINS]):
        name = value.__name__
        yield name, declared(Path(inspect.getfile(value)).read_text("utf-8"))[name], None if name in APART else value
    for path in sorted(Path(scenario.__file__).parent.glob("adapters/[a-z]*.py")):
        source = path.read_text("utf-8")
        for name in ast.literal_eval(re.search(r"(?m)^__all__.* = (.*)", source)[1]):
            label = f"{path.stem}.{name}"
            value = None if label in APART else getattr(import_module(f"scenario.adapters.{path.stem}"), name)
            yield label, declared(source)[name], value


PUBLIC = list(public())


def gaps(node, shows_members=True):
    """What a function's or a class's docstrings lack."""
    whole = ast.get_docstring(node) or ""
    if ">>> " not in whole:
        yield f"{node.name} has no example"
    for function in node.body if isinstance(node, ast.ClassDef) else [node]:
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) or function.name.startswith("_"):
            continue
        text = ast.get_docstring(function) or ""
        if not text:
            yield f"{function.name} has no docstring"
        if shows_members and ">>> " not in text and not re.search(rf"(>>>|\.\.\.) .*\.{function.name}\b", whole):
            yield f"{function.name} is in no example"
        if shows_members and not text.startswith("The async form of"):
            for argument in ast.walk(function.args):
                if (
                    isinstance(argument, ast.arg)
                    and argument.arg not in ("self", "cls")
                    and f"{argument.arg}: " not in text
                ):
                    yield f"{function.name} does not describe `{argument.arg}`"


@pytest.mark.parametrize(("node", "value"), [pytest.param(*rest, id=name) for name, *rest in PUBLIC])
def test_its_docstrings_are_whole(node, value):
    # A plug-in's methods are hooks, which the runtime calls. Each needs a docstring, but one example serves the class.
    assert list(gaps(node, shows_members=value not in PLUGINS)) == []


@pytest.mark.parametrize("value", [pytest.param(value, id=name) for name, _, value in PUBLIC if value])
def test_its_examples_run(value, tmp_path):
    run_examples(value, tmp_path)


def test_each_kind_of_gap_is_found():
    assert list(gaps(declared("class Box:\n def put(self, item): pass")["Box"])) == [
        "Box has no example",
        "put has no docstring",
        "put is in no example",
        "put does not describe `item`",
    ]


def test_a_wrong_example_fails(tmp_path):
    def add():
        """>>> 1 + 1
        3
        """

    with pytest.raises(AssertionError, match="Expected"):
        run_examples(add, tmp_path)
