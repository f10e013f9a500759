"""Binds `extern fn`s and `extern service`s to the names of a Python file."""

from __future__ import annotations

import os
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.data.host import Functions


@lru_cache(maxsize=16)
def namespace_of(path: str) -> dict[str, Any]:
    try:
        return runpy.run_path(path, run_name="scenario_functions")
    except OSError as error:
        raise ScenarioError(f"Cannot read {path}: {error.strerror}.") from None
    except (Exception, SystemExit) as error:
        raise ScenarioError(f"{path} cannot be run: {type(error).__name__}: {error}") from error


@dataclass(frozen=True)
class FromFile:
    """It pickles as a path and a name, so a worker process can load it."""

    path: str
    name: str

    def __call__(self, *arguments: Any) -> Any:
        return namespace_of(self.path)[self.name](*arguments)


def function_named(spec: object) -> FromFile | None:
    """The function that `FILE.py:NAME` names, or None for a spec of another form."""
    path, _, name = spec.strip().rpartition(":") if isinstance(spec, str) else ("", "", "")
    if not path.endswith(".py") or "://" in path:
        return None
    if not callable(namespace_of(os.path.abspath(path)).get(name)):
        raise ScenarioError(f"{path} defines no function `{name}`.")
    return FromFile(os.path.abspath(path), name)


def resolved(bound: Callable[..., Any]) -> Callable[..., Any]:
    """The class or function itself, where a file's name for it was bound."""
    return namespace_of(bound.path)[bound.name] if isinstance(bound, FromFile) else bound


def functions_in(path: Path, names: list[str]) -> Functions:
    """Those of `names` that the file defines."""
    absolute = os.path.abspath(path)
    return {name: FromFile(absolute, name) for name in names if callable(namespace_of(absolute).get(name))}
