"""What every kind of service is: a `Provider` for the scenario, which starts a `Service` for each episode."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from scenario_compiler.core.diagnostics import Diagnostic
from scenario_compiler.core.errors import CompileError
from scenario_compiler.program.tools import Tool
from scenario_compiler.syntax import nodes

TIMEOUT = 60.0

Admission = Literal["wait", "queue", "extra"]
"""What a start does when its provider is at its limit. It waits while the others make progress; it queues for as long
as it takes, where the others are sure to end; or it goes past the limit, for an episode that already has a place."""


class Needs(NamedTuple):
    """What a scenario asks of a service."""

    node: nodes.Service
    tools: Mapping[str, Tool]
    methods: frozenset[str]
    """Those that its code calls."""
    fields: list[str] | None
    """Those of `with`, if every seed has the same."""

    @property
    def name(self) -> str:
        return self.node.name.id

    def unmet(self, message: str, hint: str | None = None) -> CompileError:
        return CompileError([Diagnostic(self.node.name.span, message, hint)])


class Terms(NamedTuple):
    """The fields of `extern service`, as one episode drew them."""

    arguments: dict[str, Any]
    errors: frozenset[str]
    timeout: float


class Call(NamedTuple):
    service: str
    method: str
    arguments: list[Any]
    keywords: dict[str, Any]
    tool: Tool | None = None
    """Set if the agent made the call, and not the scenario's code."""
    is_misfit: bool = False
    """Its arguments break the tool's schema, so whatever goes wrong is the agent's doing."""

    @property
    def label(self) -> str:
        return f"`{self.service}.{self.method}`"


class Result(NamedTuple):
    text: str
    """The observation, for a tool or a failure. Otherwise JSON."""
    outcome: Literal["ok", "failed", "unusable"] = "ok"
    """An unusable result is of a call that ran. Its text says what is wrong."""


class Service(ABC):
    """One episode's service. Its methods wait as `core/waiting.py` does, so they may be called on an event loop."""

    @abstractmethod
    def call(self, call: Call) -> Result:
        """Raises `ServiceError` if there is no result."""

    @property
    def fork_obstacle(self) -> str | None:
        """Why `fork` cannot be called, if it cannot."""
        return "it cannot be copied"

    def fork(self) -> Service:
        raise NotImplementedError

    @abstractmethod
    def close(self) -> None: ...


class Provider(ABC):
    @abstractmethod
    def check(self, needs: Needs) -> None:
        """Raises `CompileError` for what can be seen to be lacking, with nothing started."""

    @abstractmethod
    def start(self, needs: Needs, terms: Terms, admission: Admission) -> Service:
        """Raises `CompileError` if it lacks something, and `ServiceError` if it fails."""
