"""Collects `.scn` files as tests: `pytest -p scenario.pytest_plugin`. Each check of `scenario test` is one item."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest
import typer

from scenario.api.scenarios import Scenario
from scenario.cli.options import Loader, read_seeds, seeds_for
from scenario.core.inputs import All
from scenario.testing.reports import Report, model_words
from scenario.testing.suite import checks_of, run_checks
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.data.catalogue import families, families_at

_OPTIONS = {
    "seeds": ("0..99", "The seeds on which .scn files are played: a range, or `all`."),
    "functions": ("", "A Python file that defines the `extern fn`s of .scn files."),
    "model": ("", "The world model for .scn files."),
}


class ScenarioWarning(UserWarning):
    """A warning of the audit."""


def pytest_addoption(parser: pytest.Parser) -> None:
    for name, (default, text) in _OPTIONS.items():
        parser.getgroup("scenario").addoption(f"--scenario-{name}", help=text)
        parser.addini(f"scenario_{name}", text, default=default)


def pytest_configure(config: pytest.Config) -> None:
    _seeds(config)
    config.args = [path for argument in config.args for path in _paths(argument)]


def _paths(argument: str) -> list[str]:
    """Pytest collects only what is on disk, so a name in the catalogue becomes the paths of its files."""
    name, mark, check = argument.partition("::")
    return [f"{family.path}{mark}{check}" for family in families_at(name)] or [argument]


def _family(path: Path) -> str | None:
    return next((family.name for family in families() if family.path == path), None)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> ScenarioFile | None:
    if file_path.suffix != ".scn":
        return None
    return ScenarioFile.from_parent(parent, path=file_path, nodeid=_family(file_path))


def _option(config: pytest.Config, name: str) -> str:
    return str(config.getoption(f"scenario_{name}") or config.getini(f"scenario_{name}"))


def _seeds(config: pytest.Config) -> range | All:
    try:
        return read_seeds(_option(config, "seeds"))
    except typer.BadParameter as error:
        raise pytest.UsageError(f"--scenario-seeds: {error.message}") from None


def _functions(config: pytest.Config) -> Path | None:
    """A path in the configuration file is relative to that file."""
    is_typed = config.getoption("scenario_functions")
    folder = config.invocation_params.dir if is_typed or not config.inipath else config.inipath.parent
    return folder / given if (given := _option(config, "functions")) else None


class ScenarioFile(pytest.File):
    def _load(self) -> Scenario:
        return Loader(None, None, _functions(self.config)).load(self.path, module=True)

    def collect(self) -> Iterator[Check]:
        try:
            scenario = self._load()
        except ScenarioError as error:
            raise self.CollectError(str(error)) from None
        for name in ["draw", *checks_of(scenario)] if scenario.name else ():
            yield Check.from_parent(self, name=name)

    @cached_property
    def report(self) -> Report:
        """The selected checks run together, so that each seed is drawn once."""
        config = self.config
        chosen = [item.name for item in self.session.items if item.parent is self]
        model, functions = _option(config, "model") or None, _functions(config)
        scenario = self._load()
        results = run_checks(scenario, seeds_for(scenario, _seeds(config)), model, only=chosen)
        words = ["--functions", str(functions)] if functions else []
        file = _family(self.path) or os.path.relpath(self.path, config.invocation_params.dir)
        return Report(file, results, words + model_words(model))


class Check(pytest.Item):
    def runtest(self) -> None:
        assert isinstance(self.parent, ScenarioFile)
        report = self.parent.report
        result = next((result for result in report.results if result.check == self.name), None)
        if result is None:
            if self.name != "draw":  # That one is reported only when it fails.
                pytest.skip("no seed could be drawn")
        elif result.status == "failed":
            pytest.fail(report.explained(result), pytrace=False)
        elif result.status == "skipped":
            pytest.skip(result.message)
        elif result.status == "warning":
            warnings.warn_explicit(report.explained(result), ScenarioWarning, str(self.path), 1)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        is_ours = isinstance(excinfo.value, ScenarioError | ScenarioWarning)
        return str(excinfo.value) if is_ours else super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name}: {self.name}"
