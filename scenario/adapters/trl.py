"""A scenario as the `environment_factory` of TRL's `GRPOTrainer`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from scenario.adapters.inputs import dataset_seeds, params_in
from scenario.adapters.session import Session, require_reward
from scenario.adapters.trace_log import TraceLog
from scenario.api.inner import instance_of, program_of
from scenario.core.inputs import All
from scenario.runtime.submission import Submission
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from datasets import Dataset
    from trl import GRPOTrainer

    from scenario.api.scenarios import Params, Scenario
    from scenario.models import ModelSpec
    from scenario.rollouts.curriculum import Curriculum
    from scenario.traces.records import Trace

__all__ = ["dataset", "environment_factory", "follow_curriculum"]


def environment_factory(
    scn: Scenario,
    model: ModelSpec | None = None,
    *,
    invalid_reward: float | None = None,
    trace: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Factory:
    """Makes the `environment_factory` of TRL's `GRPOTrainer`. The `seed` of each row of `dataset` picks its episode.

    Args:
        scn: The scenario.
        model: As for `Scenario.env`.
        invalid_reward: The reward of an episode in which the simulator fails. With None, the rollout is left out.
        trace: A JSON Lines file to which each scored episode is added.
        **options: Other arguments of `Scenario.env`.

    Returns:
        The factory, which also counts invalid episodes.

    Raises:
        ScenarioError: The scenario has no reward, or an argument is not allowed.

    Example:
        >>> import scenario
        >>> from scenario.adapters.trl import environment_factory
        >>> factory = environment_factory(scenario.load("examples/refund_desk.scn"))
        >>> factory().reset(seed=7)  # As the trainer does.
        'Order A-... call `submit` with your final answer.'
    """
    require_reward(scn)
    return Factory(scn, {"model": model, **options}, invalid_reward, None if trace is None else TraceLog(trace))


def dataset(scn: Scenario, seeds: Iterable[int] | All, params: Params | None = None) -> Dataset:
    """Makes the `train_dataset` that goes with `environment_factory`.

    Args:
        scn: The scenario.
        seeds: Each gives one row. `"all"` is one seed for each combination of the scenario's `each`es.
        params: Parameters for these rows. They override the scenario's.

    Returns:
        Rows of `prompt`, `seed`, `params` and `environment`. The task is added to the prompt when the episode starts.

    Raises:
        ScenarioError: There is no seed, a seed is not an integer of at most 64 bits, or a parameter is not allowed.

    Example:
        >>> import scenario
        >>> from scenario.adapters.trl import dataset
        >>> [row["seed"] for row in dataset(scenario.load("examples/refund_desk.scn"), range(3))]
        [0, 1, 2]
    """
    from datasets import Dataset

    # As text, because Arrow would give all rows the same keys and types.
    shared = {"params": json.dumps(dict(params or {})), "environment": scn.name}
    has_system = "system" in program_of(scn).analysis.task
    rows: list[dict[str, Any]] = []
    for seed in dataset_seeds(scn, seeds, params):
        # Drawing an episode can mean building a world, so only the first is drawn unless the prompt needs it.
        system = instance_of(scn, seed, params).task_text("system") if has_system or not rows else ""
        rows.append({"prompt": _prompt(system), "seed": seed, **shared})
    return Dataset.from_list(rows)


def _prompt(system: str) -> list[dict[str, str]]:
    return [*([{"role": "system", "content": system}] if system else []), {"role": "user", "content": ""}]


def follow_curriculum(trainer: GRPOTrainer, curriculum: Curriculum) -> None:
    """Has a curriculum choose the scenario and level for each training row's `seed`, and learn from the rewards.

    Its state goes into the checkpoints, and comes back with `resume_from_checkpoint`. Evaluation is left alone.

    Args:
        trainer: A `GRPOTrainer` whose `environment_factory` has a factory for each of `curriculum.scenarios`, by name.
        curriculum: The curriculum. In a distributed run, each process makes its own, with the same arguments.

    Raises:
        ScenarioError: A scenario has no factory, its levels differ in their tools, or the trainer has a curriculum.

    Example:
        >>> import scenario
        >>> from datasets import Dataset
        >>> from transformers import AutoTokenizer
        >>> from trl import GRPOConfig, GRPOTrainer, chat_template_utils
        >>> from scenario.adapters.trl import environment_factory, follow_curriculum
        >>> name = "HuggingFaceTB/SmolLM2-135M-Instruct"
        >>> tokenizer = AutoTokenizer.from_pretrained(name, chat_template=chat_template_utils.qwen2_5_chat_template)
        >>> curriculum = scenario.Curriculum("std.catalogue.files_archive_old")
        >>> trainer = GRPOTrainer(
        ...     name,
        ...     args=GRPOConfig("out", use_cpu=True, bf16=False, report_to="none"),
        ...     processing_class=tokenizer,
        ...     train_dataset=Dataset.from_dict({"seed": range(1000)}),
        ...     environment_factory={scn.name: environment_factory(scn) for scn in curriculum.scenarios},
        ... )
        >>> follow_curriculum(trainer, curriculum)
    """
    from scenario.rollouts.curriculum import every_lesson

    if isinstance(trainer.training_step, _GuidedStep):
        raise ScenarioError("This trainer follows a curriculum already.")
    factories = trainer.environment_factories or {}
    for lesson, part in every_lesson(curriculum):
        scn = lesson.scenario
        factory = factories.get(scn.name) or factories.get(None)
        served = factory._scn if isinstance(factory, Factory) else None  # noqa: SLF001
        if served is None or program_of(served).source.text != program_of(scn).source.text:
            raise ScenarioError(
                f"The trainer has no factory for {lesson.label}. Each scenario needs a name of its own, and then: "
                "environment_factory={scn.name: environment_factory(scn) for scn in curriculum.scenarios}."
            )
        if served.tools != scn.tools:
            raise ScenarioError(f"{part.label} has other tool schemas than its factory, and TRL reads them only once.")
    trainer.training_step = _GuidedStep(trainer, curriculum)


class _GuidedStep:
    """A trainer's `training_step`. Its dataloader reads ahead, so a dataset that drew the rows would lag behind."""

    _KEY = "scenario.curriculum"

    def __init__(self, trainer: GRPOTrainer, curriculum: Curriculum) -> None:
        self._trainer, self._curriculum, self._step = trainer, curriculum, trainer.training_step
        self._state: object = None

    def __call__(self, model: Any, rows: list[dict[str, Any]], *more: Any, **options: Any) -> Any:
        trainer, curriculum = self._trainer, self._curriculum
        if self._state is not trainer.state:  # Each `train()` makes a new one, or reads a checkpoint's.
            self._state = trainer.state
            if saved := trainer.state.stateful_callbacks.get(self._KEY):
                curriculum.load_state_dict(saved)
        if any(row.get("seed") is None for row in rows):
            raise ScenarioError("A row has no `seed`: pass train_dataset=Dataset.from_dict({'seed': range(1000)}).")
        drawn = {seed: self._row(seed) for seed in {row["seed"] for row in rows}}
        earlier = trainer.environments
        loss = self._step(model, [{**row, **drawn[row["seed"]]} for row in rows], *more, **options)
        if trainer.environments is not earlier:  # The other steps train on episodes that were played before.
            self._record([row["seed"] for row in rows])
            trainer.state.stateful_callbacks[self._KEY] = curriculum.state_dict()
        return loss

    def _row(self, seed: int) -> dict[str, Any]:
        scn = self._curriculum.draw(seed).scenario
        system = instance_of(scn, seed).task_text("system") if "system" in program_of(scn).analysis.task else ""
        return {"prompt": _prompt(system), "params": json.dumps(scn.params), "environment": scn.name}

    def _record(self, seeds: list[int]) -> None:
        """A group may span processes, and each must learn the same, since each draws for itself."""
        from accelerate.utils import gather_object

        rewards = [None if one.invalid else one.trace.reward for one in self._trainer.environments]
        played, size = gather_object(list(zip(seeds, rewards, strict=True))), self._trainer.num_generations
        groups = [played[start : start + size] for start in range(0, len(played), size)]
        lessons = [self._curriculum.draw(group[0][0]) for group in groups]  # Before a record changes the draws.
        for lesson, group in zip(lessons, groups, strict=True):
            self._curriculum.record(lesson, [reward for _, reward in group])


class Factory:
    """Makes TRL's environments, and counts the episodes that they have scored in this process.

    Attributes:
        episodes: How many have been scored.
        invalid: How many of them were invalid.
        last_error: Why the latest invalid one failed, or None.

    Example:
        >>> import asyncio, scenario
        >>> factory = scenario.adapters.trl.environment_factory(scenario.load("examples/refund_desk.scn"))
        >>> environment = factory()
        >>> task = environment.reset(seed=7)
        >>> asyncio.run(environment.get_reward()), factory.episodes, factory.invalid_share
        (0.0, 1, 0.0)
    """

    def __init__(
        self, scn: Scenario, options: dict[str, Any], invalid_reward: float | None, log: TraceLog | None
    ) -> None:
        self.episodes = self.invalid = 0
        self.last_error: Exception | None = None
        self._scn, self._options, self._invalid_reward, self._log = scn, options, invalid_reward, log
        # TRL lists tools on the class, in order of name, and then reads each from the instance.
        slots = {_slot(index): lambda self: None for index in range(len(self._session().tools))}
        self._class = type(scn.name, (_Environment,), slots)

    def __call__(self) -> _Environment:
        environment: _Environment = self._class(self, self._session())
        return environment

    @property
    def invalid_share(self) -> float:
        """The share of the scored episodes that were invalid, from 0 to 1."""
        return self.invalid / self.episodes if self.episodes else 0.0

    def _session(self) -> Session:
        return Session(self._scn.env(**self._options), self._invalid_reward)

    def _count(self, session: Session) -> None:
        self.episodes += 1
        if session.error is not None:
            self.invalid += 1
            self.last_error = session.error
        if self._log:
            self._log.add(session.trace)


def _slot(index: int) -> str:
    return f"tool_{index:06}"


class _Tool(dict[str, Any]):
    """A tool's definition, which a chat template takes whole, and also the coroutine function that TRL calls.

    A schema made from a method's type hints could hold neither nested records nor names such as `from`.
    """

    def __init__(self, definition: dict[str, Any], session: Session) -> None:
        super().__init__(definition)
        self._session = session
        # With these, `inspect.iscoroutinefunction` says yes, and TRL runs a batch's calls together.
        self.__name__ = definition["function"]["name"]
        self.__code__ = _Tool.__call__.__code__
        self.__defaults__ = self.__kwdefaults__ = None
        self.__annotations__ = {}

    async def __call__(self, /, **arguments: Any) -> str:
        return (await self._session.aact({"name": self.__name__, "arguments": arguments})).text


class _Environment:
    """TRL takes each public method but `reset` and `get_reward` for a tool."""

    def __init__(self, factory: Factory, session: Session) -> None:
        self._factory, self._session = factory, session
        self._tools = session.tools
        self._counted = False
        for index, definition in enumerate(self._tools):
            setattr(self, _slot(index), _Tool(definition, session))

    def reset(self, /, seed: int | None = None, params: Any = None, prompt: Any = (), **_: Any) -> str:
        if seed is None:
            raise ScenarioError(
                "The row has no `seed`, and a group's rollouts must share one: "
                "pass train_dataset=scenario.adapters.trl.dataset(scn, seeds)."
            )
        start = self._session.reset(seed, params_in(params))
        if self._session.tools != self._tools:
            raise ScenarioError(
                "This row's `params` change a tool's schema, which TRL reads only once: give them to scenario.load()."
            )
        self._counted = False
        said = [message["content"] for message in prompt]
        # TRL joins this to the last message with no separator.
        separator = "\n\n" if said and said[-1] else ""
        return separator + self._session.opening(with_system=start.system not in said)

    async def get_reward(self) -> float | None:
        """None leaves the rollout out. This is the one place from which TRL lets an error reach the user."""
        session = self._session
        await session.aact(Submission(""))
        if not self._counted:
            self._counted = True
            self._factory._count(session)
        if session.error is not None and not session.simulator_failed:
            raise session.error
        return session.reward

    @property
    def invalid(self) -> bool:
        return self._session.error is not None

    @property
    def trace(self) -> Trace:
        return self._session.trace
