"""What became of each row, and the file that keeps it, so that a run can be resumed."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import TypeAdapter

from scenario.models.base import WorldModel
from scenario.models.openai_chat import ServerClient
from scenario.models.options import Sampling
from scenario.probes.bench.rows import Row
from scenario.probes.judge import Scores
from scenario.rollouts.output import locked
from scenario_compiler.core.errors import ScenarioError

FORMAT, VERSION = "scenario.bench.row", 1
_SAMPLING = {*Sampling.model_fields, "extra_body"} - {"name"}
_START = json.dumps({"format": FORMAT})[:-1].encode()


@dataclass(slots=True)
class Result:
    prediction: str | None = None
    """None if there was no reply."""
    error: str | None = None
    failed: bool = False
    """The model was down or raised, which says nothing of its skill. A resumed run asks again."""
    untagged: bool = False
    calls: int = 0
    forgotten: int = 0
    """The first turns, which were dropped to fit the model's window."""
    prompt_tokens: int = 0
    generated_tokens: int = 0
    judge: str | None = None
    scores: Scores | None = None


Keep = Callable[[Row, Result], None]


async def identity(model: WorldModel, options: Mapping[str, Any]) -> str:
    """Its name, and the options that bear on what it writes. A resumed run may change the rest, and its address."""
    if isinstance(model, ServerClient):
        await model.meet()
    sampling = {name: value for name, value in options.items() if name in _SAMPLING}
    return f"{model.name} {json.dumps(sampling, sort_keys=True, default=str)}" if sampling else model.name


@contextmanager
def journal(path: Path | None, model: str, resume: bool) -> Iterator[tuple[dict[str, Result], Keep]]:
    """Gives the earlier results by their rows' keys, and what adds one. Of two lines for a row, the later holds."""
    if path is None:
        yield {}, lambda *_: None
        return
    with locked(path) as file:
        earlier = _resumed(path, file, model) if resume else {}
        if not resume:
            file.truncate(0)

        def keep(row: Row, result: Result) -> None:
            about = {name: getattr(row, name) for name in ("key", "place", "turn", "domain", "tool", "truth")}
            line = {"format": FORMAT, "version": VERSION, "model": model, **about, **asdict(result)}
            left = json.dumps(line).encode() + b"\n"
            try:
                while left:
                    left = left[file.write(left) :]
            except OSError as error:
                raise ScenarioError(f"Cannot write {path}: {error.strerror}.") from None

        yield earlier, keep


def _resumed(path: Path, file: BinaryIO, model: str) -> dict[str, Result]:
    """A torn last line is cut off only once the rest is known to be ours."""
    *lines, torn = path.read_bytes().split(b"\n")
    is_torn = _START.startswith(torn[: len(_START)])
    found: dict[str, Result] = {}
    checked = TypeAdapter(Result)
    for number, line in enumerate(lines if is_torn else [*lines, torn], 1):
        if not line.strip():
            continue
        try:
            record: dict[str, Any] = json.loads(line)
            if record["format"] == FORMAT and record["version"] > VERSION:
                raise ScenarioError(f"Cannot resume {path}: a later release wrote line {number}, so upgrade scenario.")
            theirs, key = record["model"], record["key"]
            found[key] = checked.validate_python({field.name: record[field.name] for field in fields(Result)})
        except (ValueError, KeyError, TypeError, RecursionError):
            raise ScenarioError(f"Cannot resume {path}: line {number} is no result of `scenario bench`.") from None
        if theirs != model:
            raise ScenarioError(f"Cannot resume {path}: it has the results of {theirs}, not of {model}.")
    file.truncate(path.stat().st_size - len(torn))
    return {key: result for key, result in found.items() if not result.failed}
