"""Loads a scenario: a family of episodes, of which a seed picks one."""

from __future__ import annotations

import operator
import os
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from scenario.core.inputs import check_prompt_options
from scenario.records import Compiled, Control
from scenario_compiler.core.diagnostics import Diagnostic
from scenario_compiler.core.errors import EvaluationError, ScenarioError
from scenario_compiler.core.values import plain
from scenario_compiler.data.files import Files
from scenario_compiler.data.host import Functions
from scenario_compiler.program.instance import Instance
from scenario_compiler.program.program import Program, open_source
from scenario_compiler.prompt.sections import TOKEN_BUDGET, WholePrompt, joined

if TYPE_CHECKING:
    from scenario.api.environment import Env
    from scenario.models import ModelSpec, WorldModel
    from scenario.runtime.shared_replies import SharedReplies

Params = Mapping[str, Any]


def load(path: str | os.PathLike[str], params: Params | None = None, functions: Functions | None = None) -> Scenario:
    """Compiles a `.scn` file. `functions` binds its `extern fn`s."""
    return _open(os.path.normpath(path), Files(), None, params, functions)


def loads(
    text: str, params: Params | None = None, functions: Functions | None = None, *, name: str = "<string>"
) -> Scenario:
    """Compiles source text. The files that it names are found relative to `name`."""
    if not isinstance(text, str):
        raise ScenarioError(f"loads() takes source text, not this {type(text).__name__}: for a file, call load().")
    return _open(name, Files(), text, params, functions)


def _open(name: str, files: Files, text: str | None, params: Params | None, functions: Functions | None) -> Scenario:
    return Scenario(Program.compile(open_source(name, files, text), files, functions), params)


def _checked(params: Params | None) -> Params | None:
    if not isinstance(params, Mapping | None):
        raise ScenarioError(f"`params` must map parameter names to values, but it is of type {type(params).__name__}.")
    return params


class Scenario:
    """A compiled file with its parameters. It pickles, and threads can share it."""

    def __init__(self, program: Program, params: Params | None = None) -> None:
        self._program = program
        self._binding = program.bind(_checked(params))
        self._given = {name: self._binding.params[name] for name in params or ()}
        self._stores: WeakKeyDictionary[WorldModel, tuple[SharedReplies, SharedReplies]] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        program = self._program
        return _open, (program.source.name, program.files, None, self._given, program.functions)

    def __repr__(self) -> str:
        return f"<Scenario {self.name} from {self._program.source.name}>"

    @property
    def name(self) -> str:
        return self._program.name

    @property
    def domain(self) -> str:
        return self._program.domain.name

    @property
    def params(self) -> dict[str, Any]:
        """Every parameter's value."""
        params: dict[str, Any] = plain(self._binding.params)
        return params

    @property
    def tools(self) -> list[dict[str, Any]]:
        """In OpenAI's format. They are the same for every seed."""
        return [tool.definition() for tool in self._binding.tools.values()]

    @property
    def warnings(self) -> list[Diagnostic]:
        return list(self._program.analysis.report.diagnostics)

    def compile(
        self,
        seed: int = 0,
        params: Params | None = None,
        *,
        base_prompt: str | None = None,
        token_budget: int = TOKEN_BUDGET,
    ) -> Compiled:
        """The self-contained prompt of one episode, with its task, answer and tools."""
        check_prompt_options(base_prompt, token_budget=token_budget)
        instance = self._instance(seed, params)
        prompt = WholePrompt(instance, base_prompt, token_budget)
        try:
            sections = prompt.sections()
        except EvaluationError as error:
            error.seed = instance.seed
            raise
        return Compiled(
            joined(sections),
            sections,
            instance.task_text("prompt"),
            instance.task_text("system"),
            plain(instance.task("answer")),
            [tool.definition() for tool in instance.binding.tools.values()],
            instance.seed,
            plain(instance.binding.params),
            prompt.notes,
        )

    def env(
        self,
        model: ModelSpec | None = None,
        *,
        control: Control = "enforced",
        judge: ModelSpec | None = None,
        share: bool = True,
        base_prompt: str | None = None,
        reminder: str | None = None,
        token_budget: int = TOKEN_BUDGET,
    ) -> Env:
        """A new environment. `judge` defaults to `model`; `reminder` replaces the last line of each request."""
        from scenario.api.environment import Env
        from scenario.models import shared_model
        from scenario.runtime.drivers import Models
        from scenario.runtime.episode import REMINDER, Settings

        if control not in ("enforced", "prompted"):
            raise ScenarioError(f'`control` is "enforced" or "prompted", not {control!r}.')
        check_prompt_options(base_prompt, reminder, token_budget)
        world = None if model is None else shared_model(model)
        judging = world if judge is None else shared_model(judge)
        settings = Settings(control, bool(world), bool(judging), base_prompt, reminder or REMINDER, token_budget)
        return Env(self, Models(world, judging, share, self._store), settings)

    def _instance(self, seed: int, params: Params | None = None) -> Instance:
        try:
            seed = operator.index(seed)
        except TypeError:
            raise ScenarioError(f"A seed is an integer, not {seed!r}.") from None
        params = _checked(params)
        return Instance(self._program.bind({**self._given, **params}) if params else self._binding, seed)

    def _store(self, model: WorldModel, for_pages: bool) -> SharedReplies:
        """Pages have a store of their own, so that a flood of turns cannot push one out."""
        from scenario.runtime.shared_replies import SharedReplies

        with self._lock:
            if model not in self._stores:
                self._stores[model] = SharedReplies(), SharedReplies()
            return self._stores[model][for_pages]
