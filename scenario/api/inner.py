"""The inner interface: what the rest of the package may know of a `Scenario` and an `Env`. Users get no promise of it.

No other module reads their private attributes, and ruff holds them to that.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from scenario.api.environment import Env
    from scenario.api.scenarios import Scenario
    from scenario.runtime.drivers import Models
    from scenario.runtime.episode import Episode, Settings
    from scenario_compiler.program.binding import Binding
    from scenario_compiler.program.instance import Instance
    from scenario_compiler.program.program import Program

T = TypeVar("T")


def program_of(scenario: Scenario) -> Program:
    return scenario._program


def binding_of(scenario: Scenario) -> Binding:
    return scenario._binding


def given_params(scenario: Scenario) -> dict[str, Any]:
    """The parameters that the caller set, without the defaults."""
    return scenario._given


def instance_of(scenario: Scenario, seed: int, params: Mapping[str, Any] | None = None) -> Instance:
    return scenario._instance(seed, params)


def episode_of(env: Env) -> Episode:
    """The live episode itself, not a copy."""
    return env._episode


def settings_of(env: Env) -> Settings:
    return env._settings


def altered(env: Env, models: Models | None = None, **settings: Any) -> Env:
    """Gives an environment, and its episode if it has one, other models or settings."""
    env._models, env._settings = models or env._models, replace(env._settings, **settings)
    if episode := env._current:
        if episode.settings.control != env._settings.control:
            episode.prompts = {}
        episode.settings = env._settings
    return env


async def waiting(env: Env, work: Callable[[], T]) -> T:
    """Runs plain code that may call the episode's services or `extern fn`s, without blocking the loop."""
    return await env._waiting(work)


def unserved(scenario: Scenario) -> Env:
    """An environment that starts no service, and needs none bound. It can be reset, and not played."""
    from scenario.api.environment import Env
    from scenario.runtime.drivers import Models
    from scenario.runtime.episode import Settings

    return Env(scenario, Models(None, None, False, None), Settings(admission=None))


def shadow_of(env: Env) -> Env:
    """A fork that can only repeat the turn that `env` plays next. Its services' results are those that `env` got."""
    return env._copy(shadow=True)


def fork_obstacle(env: Env) -> str | None:
    """Why a service keeps the episode from being forked, if one does."""
    return env._episode.services.fork_obstacle if env.scenario._program.services else None


def blank_copy(env: Env) -> Env:
    """An environment with the same scenario, models and settings, and no episode."""
    return type(env)(env.scenario, env._models, env._settings)
