"""Ours beside other projects' nearest work. Each peer is installed into an environment of its own, `.venv-NAME`.

phantom-wiki needs Python 3.12 (`python3.12`, or the variable PYTHON312) and SWI-Prolog (Debian's swi-prolog-nox).
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import scenario
from benchmarks.measuring import EXAMPLES, ROOT, process_seconds, row, seconds_each, table
from scenario.api.inner import instance_of

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

AGENTDOJO = """
import json
from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suite
from benchmarks.measuring import seconds_each
suite = get_suite("v1", "banking")
env, runtime = suite.load_and_inject_default_environment({}), FunctionsRuntime(suite.tools)
def step(_):
    result, error = runtime.run_function(env, "get_most_recent_transactions", {"n": 5})
    assert error is None and tool_result_to_str(result)
print(json.dumps([seconds_each(lambda _: suite.load_and_inject_default_environment({}), 30), seconds_each(step, 100)]))
"""

SCENIC = """
import json, scenic
from benchmarks.measuring import seconds_each
text = "\\n".join(f"param p{n} = DiscreteRange(0, {n + 10})" for n in range(100))
compiled = scenic.scenarioFromString(text)
compiling = seconds_each(lambda _: scenic.scenarioFromString(text), 3)
print(json.dumps([compiling, seconds_each(lambda _: compiled.generate(), 500)]))
"""

WORLD = """
import scenario
env = scenario.load("examples/mars_colony.scn", params={"colonists": 4902}).env()  # And 98 habitats.
questions = [env.reset(seed).task for seed in range(0, 80_000, 1_000)]  # One variant of the world.
assert "[1] " in env.step({"name": "web_search", "arguments": {"queries": questions[-1:]}}).observation
"""


def peer(name: str, version: str, python: str = sys.executable) -> Path:
    folder = ROOT / f".venv-{name}"
    if not (folder / ".ready").exists():
        subprocess.run([python, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", f"{name}=={version}"], check=True)
        (folder / ".ready").touch()
    return folder / "bin"


def figures(python: Path, code: str) -> list[float]:
    return list(json.loads(subprocess.check_output([python, "-c", code], cwd=ROOT, text=True).splitlines()[-1]))


def compare(work: str, ours: float, name: str, theirs: float) -> None:
    row(work, f"{ours * 1000:,.3f} ms", f"{name}: {theirs * 1000:,.3f} ms", f"{theirs / ours:.1f}")


def agentdojo_seconds() -> list[float]:
    """A reset and a step."""
    return figures(peer("agentdojo", "0.1.35") / "python", AGENTDOJO)


def declared_step_seconds() -> float:
    """Ten steps an episode of `refund_desk`, with its faults, and only the steps on the clock."""
    desk = scenario.load(EXAMPLES / "refund_desk.scn")
    envs = [desk.env() for _ in range(700)]
    actions = []
    for seed, each in enumerate(envs):
        each.reset(seed)
        actions.append({"name": "get_order", "arguments": {"id": next(iter(each.state["orders"]))}})
    return seconds_each(lambda n: envs[n // 10].step(actions[n // 10]), 1000)


def episodes() -> None:
    reset, step = agentdojo_seconds()
    env = scenario.load(EXAMPLES / "refund_desk.scn").env()
    compare("`reset`", seconds_each(env.reset, 1000), "agentdojo", reset)
    compare("A declared step", declared_step_seconds(), "agentdojo", step)


def language() -> None:
    scenic = peer("scenic", "3.1.1") / "python"
    compiling, drawing = figures(scenic, SCENIC)
    text = "scenario s { domain: mcp }\n" + "\n".join(f"let p{n} = randint(0, {n + 10})" for n in range(100))
    loaded = scenario.loads(text)
    compare("Compile 100 declarations", seconds_each(lambda _: scenario.loads(text), 10), "scenic", compiling)
    compare("Draw an instance of them", seconds_each(partial(instance_of, loaded), 500), "scenic", drawing)
    ours = process_seconds([Path(sys.executable).with_name("scenario"), "compile", "examples/refund_desk.scn"], 9)
    compare(
        "`scenario compile`, the process", ours, "`import scenic`", process_seconds([scenic, "-c", "import scenic"], 9)
    )


def world() -> None:
    python = os.environ.get("PYTHON312") or shutil.which("python3.12")
    if not python or not shutil.which("swipl"):
        raise SystemExit("phantom-wiki was not run: it needs Python 3.12 (set PYTHON312) and SWI-Prolog.")
    generate = peer("phantom-wiki", "1.0.3", python) / "phantom-wiki-generate"
    sizes = [
        "--question-depth",
        6,
        "--num-family-trees",
        100,
        "--max-family-tree-size",
        50,
        "--max-family-tree-depth",
        20,
    ]
    with tempfile.TemporaryDirectory() as folder:
        theirs = process_seconds([generate, "--output-dir", folder, *sizes], 3)
    compare("A world of 5,000, the process", process_seconds([sys.executable, "-c", WORLD], 5), "phantom-wiki", theirs)


if __name__ == "__main__":
    table("Work", "Ours", "Beside", "Times faster")
    for part in (episodes, language, world):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
