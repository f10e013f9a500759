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
from scenario_compiler.data.files import Files, Root
from scenario_compiler.data.host import Functions
from scenario_compiler.program.instance import Instance
from scenario_compiler.program.program import Program, open_source
from scenario_compiler.prompt.sections import TOKEN_BUDGET, WholePrompt, joined

if TYPE_CHECKING:
    from scenario.api.environment import Env
    from scenario.models import ModelSpec, WorldModel
    from scenario.runtime.shared_replies import SharedReplies

Params = Mapping[str, Any]


def load(
    path: str | os.PathLike[str], params: Params | None = None, functions: Functions | None = None, *, root: Root = None
) -> Scenario:
    """Compiles a `.scn` file.

    Args:
        path: The file, or one family such as `std.catalogue.files_archive_old`. A file's paths are relative to it.
        params: Values for its parameters, by name. The others keep their defaults.
        functions: By name, a function for each `extern fn`, and a class or an `mcp_service` for each `extern service`.
        root: A folder outside which no file is read, `path` included. Give one for a scenario that you did not write.

    Returns:
        The compiled scenario.

    Raises:
        CompileError: The file cannot be read or has errors, or a parameter is unknown or not allowed.
        ScenarioError: `params` is not a mapping, or `root` is not a folder.

    Example:
        >>> import scenario
        >>> scenario.load("examples/refund_desk.scn", params={"flakiness": 0.5}).params
        {'flakiness': 0.5}
    """
    return _open(os.path.normpath(path), Files(root=root), None, params, functions)


def loads(
    text: str,
    params: Params | None = None,
    functions: Functions | None = None,
    *,
    name: str = "<string>",
    root: Root = None,
) -> Scenario:
    """Compiles source text.

    Args:
        text: What a `.scn` file would hold.
        params: Values for its parameters, by name. The others keep their defaults.
        functions: By name, a function for each `extern fn`, and a class or an `mcp_service` for each `extern service`.
        name: The file name that diagnostics show. The paths in the text are relative to its folder.
        root: A folder outside which no file is read.

    Returns:
        The compiled scenario.

    Raises:
        CompileError: The text has errors, or a parameter is unknown or not allowed.
        ScenarioError: `text` is not a str, or `params` is not a mapping.

    Example:
        >>> import scenario
        >>> scenario.loads("scenario shell { domain: terminal }", name="shell.scn")
        <Scenario shell from shell.scn>
    """
    if not isinstance(text, str):
        raise ScenarioError(f"loads() takes source text, not this {type(text).__name__}: for a file, call load().")
    return _open(name, Files(root=root), text, params, functions)


def _open(name: str, files: Files, text: str | None, params: Params | None, functions: Functions | None) -> Scenario:
    return Scenario(Program.compile(open_source(name, files, text), files, functions, params=_checked(params)), params)


def _checked(params: Params | None) -> Params | None:
    if not isinstance(params, Mapping | None):
        raise ScenarioError(f"`params` must map parameter names to values, but it is of type {type(params).__name__}.")
    return params


class Scenario:
    """A compiled file with its parameters: a family of episodes, of which a seed picks one.

    `load` and `loads` make it. It pickles, and threads can share it.

    Example:
        >>> import scenario
        >>> scn = scenario.load("examples/refund_desk.scn")
        >>> scn.name, scn.domain, scn.params, scn.warnings
        ('refund_desk', 'mcp', {'flakiness': 0.2}, [])
        >>> [tool["function"]["name"] for tool in scn.tools]
        ['get_order', 'refund', 'support_notes']
        >>> scn.size, scenario.loads("scenario bank { domain: mcp }\\neach n in [4, 5, 6]").size
        (None, 3)
    """

    def __init__(self, program: Program, params: Params | None = None) -> None:
        self._program = program
        if program.extern_fns:
            from scenario.runtime.services.functions import off_the_loop

            program.functions = off_the_loop(program.functions, program.extern_fns)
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
        """The name in the file's `scenario` header."""
        return self._program.name

    @property
    def domain(self) -> str:
        """The name of its domain, such as `"mcp"` or `"search"`."""
        return self._program.domain.name

    @property
    def params(self) -> dict[str, Any]:
        """Every parameter's value."""
        params: dict[str, Any] = plain(self._binding.params)
        return params

    @property
    def size(self) -> int | None:
        """How many combinations of items its `each`es have, or None with no `each`. `range(size)` plays each once."""
        return self._binding.banks.size

    @property
    def tools(self) -> list[dict[str, Any]]:
        """The tools' definitions, in OpenAI's format. They are the same for every seed."""
        return [tool.definition() for tool in self._binding.tools.values()]

    @property
    def warnings(self) -> list[Diagnostic]:
        """The compiler's warnings and notes about the file."""
        return list(self._program.analysis.report.diagnostics)

    def compile(
        self,
        seed: int = 0,
        params: Params | None = None,
        *,
        base_prompt: str | None = None,
        token_budget: int = TOKEN_BUDGET,
    ) -> Compiled:
        """Writes one episode as a self-contained prompt for a world model. It needs no model.

        Args:
            seed: Picks the episode.
            params: Parameters for this episode alone. They override the scenario's.
            base_prompt: Your own text, in place of the sections `role`, `actions` and `examples`.
                `{tool_definitions}` and `{demonstrations}` in it are filled in.
            token_budget: Past this many tokens, large state and tables keep only the rows that the task needs.

        Returns:
            The prompt, with the episode's task, answer and tools.

        Raises:
            CompileError: A parameter is unknown, or its value is not allowed.
            EvaluationError: The scenario's code fails.
            ScenarioError: An argument is of the wrong kind.

        Example:
            >>> import scenario
            >>> scn = scenario.load("examples/refund_desk.scn")
            >>> scn.compile(seed=7, base_prompt="You play a shop.").system_prompt
            'You play a shop...'
        """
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
        """Makes an environment. Call its `reset` to start an episode.

        Args:
            model: The world model, or a spec that `world_model` takes. Equal specs share one model. With None, all that
                the scenario determines still runs.
            control: With `"enforced"`, code keeps the declarations. With `"prompted"`, the model is only told of them.
            judge: The model for judged rewards. The default is `model`.
            share: Whether episodes of one seed that send the same messages share one reply.
            base_prompt: As for `compile`.
            reminder: Your own last line for each request, in place of the one that asks for the tags.
            token_budget: The most tokens in any request to a model. Past it, large state and long histories are cut.

        Returns:
            The new environment.

        Raises:
            SimulationError: No model can be made from a spec.
            CompileError: An `extern service` is not bound, or lacks a method or an argument that the file needs.
            ScenarioError: Another argument is not allowed.

        Example:
            >>> import scenario
            >>> def model(messages):
            ...     return "<predicted_observation>B-2041 arrived crushed.</predicted_observation>"
            >>> env = scenario.load("examples/refund_desk.scn").env(model)
            >>> start = env.reset(7)
            >>> env.step({"name": "support_notes", "arguments": {"id": "B-2041"}}).observation
            'B-2041 arrived crushed.'
        """
        from scenario.api.environment import Env
        from scenario.models import shared_model
        from scenario.runtime.drivers import Models
        from scenario.runtime.episode import REMINDER, Settings

        if control not in ("enforced", "prompted"):
            raise ScenarioError(f'`control` is "enforced" or "prompted", not {control!r}.')
        check_prompt_options(base_prompt, reminder, token_budget)
        if self._program.services:
            from scenario.runtime.services.bindings import providers_of

            providers_of(self._binding)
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
