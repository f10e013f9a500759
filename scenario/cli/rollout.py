"""`scenario rollout`."""

import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from scenario.api.inner import program_of
from scenario.cli import options
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.rollouts.curriculum import Curriculum
    from scenario.rollouts.mixes import Mix

_RAY_ADDRESS = re.compile(r"auto|ray://.+|[\w.\-\[\]:]+:[0-9]+")
_SETTINGS = ("seed", "parameter", "levels", "target")


class Parser(TyperCommand):
    """Typer has no option whose value may be left out, so a `--ray` that no address follows is given an empty one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        pairs = zip_longest(args, args[1:], fillvalue="")
        filled = ["--ray=" if word == "--ray" and not _RAY_ADDRESS.fullmatch(after) else word for word, after in pairs]
        return super().parse_args(ctx, filled)


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help=".scn files, folders of them, or a YAML mix.")],
    seeds: Annotated[
        str | None, typer.Option(metavar="A..B|all", help="The seeds to play, both ends included.")
    ] = None,
    group: Annotated[int | None, typer.Option(metavar="N", min=1, help="Plays each seed this many times.")] = None,
    out: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT.jsonl", help="Default: standard output.", show_default=False)
    ] = Path("-"),
    resume: Annotated[bool, typer.Option("--resume", help="Plays only the episodes missing from the output.")] = False,
    retry_invalid: Annotated[
        bool, typer.Option("--retry-invalid", help="With --resume, plays the invalid episodes again.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replaces the file if it exists.")] = False,
    agent: options.AgentSpec = None,
    agent_options: options.AgentOptions = None,
    model: options.Model = None,
    model_options: options.ModelOptions = None,
    judge: options.JudgeModel = None,
    control: options.ControlMode = "enforced",
    share: Annotated[bool, typer.Option(help="Whether a seed's episodes share the model's replies.")] = True,
    invalid_reward: Annotated[
        float | None, typer.Option(metavar="X", help="The reward of an invalid episode. Default: none.")
    ] = None,
    pass_reward: options.PassReward = 1.0,
    ablate: Annotated[
        bool, typer.Option("--ablate", help="Also plays each seed without each perturbation, to measure its cost.")
    ] = False,
    adapts: Annotated[
        bool, typer.Option("--curriculum", help="Picks each seed's scenario and difficulty from the results so far.")
    ] = False,
    curriculum_options: Annotated[
        list[str] | None,
        typer.Option("--curriculum-option", metavar="NAME=VALUE", help=f"{', '.join(_SETTINGS)}. May be repeated."),
    ] = None,
    concurrency: Annotated[int, typer.Option(metavar="N", min=1, help="Episodes played at once.")] = 1024,
    ray: Annotated[
        str | None, typer.Option(metavar="[ADDRESS]", help="Runs on Ray: on this cluster, or on a new local one.")
    ] = None,
    sets: options.Set = None,
    params: options.ParamsFile = None,
    functions: options.FunctionsFile = None,
    root: options.Root = None,
) -> None:
    """Play many episodes at once, and write a trace for each. The agent is the solution, unless another is given."""
    from scenario.cli.progress import Report
    from scenario.rollouts.api import check_for_curriculum, rollout, with_ablations, with_seeds
    from scenario.rollouts.runner import Destination
    from scenario.rollouts.scores import read_pass_reward
    from scenario.rollouts.sources import inputs_of

    chosen = None if seeds is None else options.read_seeds(seeds)
    mix = _load(paths, options.Loader(sets, params, functions, root))
    if chosen is None and mix.seeds is None:
        raise typer.BadParameter("say which episodes to play, as in --seeds 0..99", param_hint="--seeds")
    # Before a model is loaded, which can take minutes.
    if adapts:
        check_for_curriculum(mix, chosen, ablate)
    elif curriculum_options:
        raise typer.BadParameter("it needs --curriculum", param_hint="--curriculum-option")
    curriculum = _curriculum(mix, curriculum_options, pass_reward) if adapts else None
    with_seeds(mix, chosen)
    read_pass_reward(pass_reward)
    if ablate:
        with_ablations(mix.parts, agent)
    Destination(out, resume, overwrite, retry_invalid).check(*inputs_of(paths, mix), params, functions)
    with (
        options.opened_models(model, model_options, judge) as (world, judging),
        _stopping_cleanly(),
        Report(out, curriculum) as report,
    ):
        summary = rollout(
            curriculum or mix,
            chosen,
            group=group,
            agent=agent,
            agent_options=options.read_settings(agent_options, "--agent-option"),
            model=world,
            judge=judging,
            control=control,
            share=share,
            invalid_reward=invalid_reward,
            pass_reward=pass_reward,
            ablate=ablate,
            out=out,
            resume=resume,
            overwrite=overwrite,
            retry_invalid=retry_invalid,
            concurrency=concurrency,
            ray=ray or ray is not None,
            progress=report.update,
        )
    if summary.invalid == summary.episodes:
        raise ScenarioError("Every episode is invalid, for the causes above.")


def _load(paths: list[Path], loader: options.Loader) -> "Mix":
    from scenario.api.scenarios import Scenario
    from scenario.rollouts.sources import gather

    mix = gather(list(dict.fromkeys(paths)), lambda path: loader.load(path, known_only=True), loader.root)
    for name in loader.names:
        if not any(name in program_of(part.scenario).parameter_names for part in mix.parts):
            Scenario(program_of(mix.parts[0].scenario), {name: None})  # It words the error, with a hint.
    return mix


def _curriculum(mix: "Mix", given: list[str] | None, pass_reward: float) -> "Curriculum":
    from scenario.rollouts.curriculum import Curriculum

    settings = options.read_settings(given, "--curriculum-option")
    if unknown := [name for name in settings if name not in _SETTINGS]:
        message = f"there is no option {unknown[0]!r}, only {', '.join(_SETTINGS)}"
        raise typer.BadParameter(message, param_hint="--curriculum-option")
    return Curriculum(mix, pass_reward=pass_reward, **settings)


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """A scheduler's SIGTERM is taken as Ctrl+C."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        raise typer.Exit(130) from None
    finally:
        signal.signal(signal.SIGTERM, before)
