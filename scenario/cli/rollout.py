"""`scenario rollout`."""

import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenario.cli import options, run
from scenario_compiler.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.rollouts.mixes import Mix

_RAY_ADDRESS = re.compile(r"auto|ray:/.+|[\w.\-\[\]:]+:[0-9]+")


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help=".scn files, folders of them, or a YAML mix.")],
    seeds: Annotated[str | None, typer.Option(metavar="A..B", help="Which episodes, both ends included.")] = None,
    group: Annotated[int | None, typer.Option(metavar="N", min=1, help="Plays each seed this many times.")] = None,
    out: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT.jsonl", help="Default: standard output.", show_default=False)
    ] = Path("-"),
    resume: Annotated[bool, typer.Option("--resume", help="Plays only the episodes that the file lacks.")] = False,
    retry_invalid: Annotated[
        bool, typer.Option("--retry-invalid", help="With --resume, plays the invalid episodes again.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replaces the file if it exists.")] = False,
    agent: run.AgentSpec = None,
    agent_options: run.AgentOptions = None,
    model: options.Model = None,
    model_options: options.ModelOptions = None,
    judge: options.JudgeModel = None,
    control: run.ControlOption = run.Control.enforced,
    share: Annotated[bool, typer.Option(help="Whether a seed's episodes share the model's replies.")] = True,
    invalid_reward: Annotated[
        float | None, typer.Option(metavar="X", help="The reward of an invalid episode. Default: none.")
    ] = None,
    concurrency: Annotated[int, typer.Option(metavar="N", min=1, help="Episodes under way at once.")] = 1024,
    ray: Annotated[
        bool, typer.Option("--ray", help="Runs on Ray: on the cluster whose ADDRESS follows, or on a new local one.")
    ] = False,
    sets: options.Set = None,
    params: options.ParamsFile = None,
    functions: options.FunctionsFile = None,
) -> None:
    """Play many episodes at once, and write a trace for each. The agent is the solution, unless another is given."""
    from scenario.cli.progress import Report
    from scenario.rollouts.api import inputs_of, rollout
    from scenario.rollouts.running import Destination

    chosen = None if seeds is None else options.read_seeds(seeds)
    paths, address = _without_address(paths) if ray else (paths, None)
    mix = _load(paths, options.Loader(sets, params, functions))
    if chosen is None and mix.seeds is None:
        raise typer.BadParameter("say which episodes to play, as in --seeds 0..99", param_hint="--seeds")
    # Before a model is loaded, which can take minutes.
    Destination(out, resume, overwrite, retry_invalid).check(*inputs_of(paths, mix), params, functions)
    with (
        options.opened_model(model, model_options) as world,
        options.opened_model(judge) as judging,
        _stopping_cleanly(),
        Report(out) as report,
    ):
        summary = rollout(
            mix,
            chosen,
            group=group,
            agent=agent,
            agent_options=run.read_agent_options(agent_options),
            model=world,
            judge=judging,
            control=control.value,
            share=share,
            invalid_reward=invalid_reward,
            out=out,
            resume=resume,
            overwrite=overwrite,
            retry_invalid=retry_invalid,
            concurrency=concurrency,
            ray=address or ray,
            progress=report.update,
        )
    if summary.invalid == summary.episodes:
        raise ScenarioError("Every episode is invalid, for the causes above.")


def _without_address(paths: list[Path]) -> tuple[list[Path], str | None]:
    """Typer has no option whose value may be left out, so the address after `--ray` arrives among the paths."""
    addresses = [path for path in paths if _RAY_ADDRESS.fullmatch(path.as_posix()) and not path.exists()]
    if not addresses:
        return paths, None
    return [path for path in paths if path != addresses[-1]], addresses[-1].as_posix().replace("ray:/", "ray://", 1)


def _load(paths: list[Path], loader: options.Loader) -> "Mix":
    from scenario.rollouts.api import gather
    from scenario.scenarios import Scenario

    files = [file for file in options.scenario_files(paths) if file in paths or not _is_module(file)]
    mix = gather(files, lambda path: loader.load(path, known_only=True))
    for name in loader.names:
        if not any(name in part.scenario._program.parameter_names for part in mix.parts):
            Scenario(mix.parts[0].scenario._program, {name: None})  # It words the error, with a hint.
    return mix


def _is_module(path: Path) -> bool:
    """A folder may hold the modules that its scenarios import."""
    from scenario_compiler.files import Files
    from scenario_compiler.program import Program, open_source

    files = Files()
    return Program.compile(open_source(str(path), files), files, module=True).header is None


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
