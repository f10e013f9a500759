"""A language for the simulated environments in which LLM agents are trained and tested."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scenario.api.environment import Env
    from scenario.api.scenarios import Scenario, load, loads
    from scenario.errors import SimulationError
    from scenario.models import WorldModel, world_model
    from scenario.records import Compiled, Start, Step
    from scenario.replays.player import replay
    from scenario.rollouts.api import rollout
    from scenario.rollouts.curriculum import Curriculum
    from scenario.runtime.services.mcp.provider import mcp_service
    from scenario.traces.files import read_traces
    from scenario.traces.records import Trace
    from scenario_compiler.core.diagnostics import Diagnostic
    from scenario_compiler.core.errors import CompileError, EvaluationError, ScenarioError

    __version__: str

__all__ = [
    "CompileError",
    "Compiled",
    "Curriculum",
    "Diagnostic",
    "Env",
    "EvaluationError",
    "Scenario",
    "ScenarioError",
    "SimulationError",
    "Start",
    "Step",
    "Trace",
    "WorldModel",
    "load",
    "loads",
    "mcp_service",
    "read_traces",
    "replay",
    "rollout",
    "world_model",
]

# Each name is imported on first use, so that a command pays only for what it runs.
_HOMES = {
    "scenario.api.environment": ["Env"],
    "scenario.errors": ["SimulationError"],
    "scenario.models": ["WorldModel", "world_model"],
    "scenario.records": ["Compiled", "Start", "Step"],
    "scenario.rollouts.api": ["rollout"],
    "scenario.rollouts.curriculum": ["Curriculum"],
    "scenario.api.scenarios": ["Scenario", "load", "loads"],
    "scenario.runtime.services.mcp.provider": ["mcp_service"],
    "scenario.traces.files": ["read_traces"],
    "scenario.traces.records": ["Trace"],
    "scenario.replays.player": ["replay"],
    "scenario_compiler.core.diagnostics": ["Diagnostic"],
    "scenario_compiler.core.errors": ["CompileError", "EvaluationError", "ScenarioError"],
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("scenario_compiler.core.resources").project()["version"]
        if name in ("adapters", "models", "plugins"):
            return import_module(f"{__name__}.{name}")
        for module, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(module), name)
                return globals()[name]
        raise AttributeError(f"module 'scenario' has no attribute {name!r}")
