"""Checks, plays and audits a model's draft, in a root that holds only the draft's own files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from scenario.api.inner import instance_of, program_of
from scenario.api.scenarios import Scenario, loads
from scenario.core.wording import counted
from scenario.drafts.agreement import Agreement, agreement
from scenario.drafts.folders import scratch_folder
from scenario.drafts.outline import Outline
from scenario.testing.suite import run_checks
from scenario_compiler.core.errors import CompileError, ScenarioError

_SEEDS = range(100)  # Those of `scenario test`.
_SERVED_SEEDS = range(10)  # Each episode may start a process.
_MOST_PROBLEMS = 8
_SAID = {"failed": "failed", "skipped": "could not run with no model"}


class Verdict(NamedTuple):
    problems: list[str]
    """What keeps it from passing, in words that a model can act on."""
    warnings: list[str]
    compiles: bool = True
    task: str = ""
    """The prompt of seed 0."""


def verdict_on(text: str, outline: Outline) -> Verdict:
    with _root(outline) as root:
        try:
            found = _verdict(_loaded(text, outline, root), outline)
        except CompileError as error:
            errors = [str(diagnostic) for diagnostic in error.diagnostics if diagnostic.severity == "error"]
            found = Verdict(errors or [str(error)], [], compiles=False)
        except ScenarioError as error:
            found = Verdict([str(error)], [])
    problems, warnings = (
        [said.replace(root + os.sep, "").replace(root, ".") for said in listed[:_MOST_PROBLEMS]] for listed in found[:2]
    )
    return found._replace(problems=problems, warnings=warnings)


def agreement_of(text: str, outline: Outline) -> Agreement | None:
    """None with no logs, or for a draft that cannot be played."""
    if not outline.materials.episodes:
        return None
    with _root(outline) as root:
        try:
            return agreement(_loaded(text, outline, root), outline.materials.episodes)
        except ScenarioError:
            return None


@contextmanager
def _root(outline: Outline) -> Iterator[str]:
    # The file for `--functions` may hold a server's key, and a diagnostic could carry it to the model.
    with scratch_folder(
        {name: text for name, text in outline.beside.items() if name != outline.functions_file}
    ) as root:
        yield str(root)


def _loaded(text: str, outline: Outline, root: str) -> Scenario:
    functions = {service.name: service.bound for service in outline.materials.services}
    return loads(text, functions=functions, name=os.path.join(root, f"{outline.name}.scn"), root=root)


def _verdict(scenario: Scenario, outline: Outline) -> Verdict:
    seeds = _SERVED_SEEDS if outline.materials.services else _SEEDS
    warnings = [str(warning) for warning in scenario.warnings if warning.severity == "warning"]
    task = scenario.compile(0).task
    if gaps := list(_gaps(scenario, outline, task, seeds)):
        return Verdict(gaps, warnings)
    results = run_checks(scenario, seeds)
    # A check that was skipped for want of a model proves nothing.
    problems = [f"The check `{r.check}` {_SAID[r.status]}: {r.message}" for r in results if r.status in _SAID]
    warnings += [f"The check `{r.check}` warns: {r.message}" for r in results if r.status == "warning"]
    return Verdict(problems, warnings, task=task)


def _gaps(scenario: Scenario, outline: Outline, task: str, seeds: range) -> Iterator[str]:
    """The ways to pass the audit by leaving it nothing to find."""
    if not task.strip() or task.startswith("TODO"):
        yield "The file has no task. Write `task { prompt: … }`."
    if not program_of(scenario).rewards:
        yield "The file has no `reward`."
    if all(instance_of(scenario, seed).task("idle_ok") for seed in seeds):
        yield "`idle_ok` is true on every seed. Write tasks in which the agent must act."
    present = {tool["function"]["name"] for tool in scenario.tools}
    if lost := [name for name in outline.materials.tools if name not in present]:
        yield f"The file has lost {counted(len(lost), 'tool')}, such as `{lost[0]}`. Keep the `tools` line."
