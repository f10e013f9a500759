"""The file of one episode, which `run --trace` and `play` write."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from scenario.core.outputs import check_writable, first_traces, written_whole
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.traces.records import Trace

_FROM_A_ROLLOUT = re.compile(rb'"job": ?"[0-9a-f]{16}", ?"member"')


def check_trace_file(path: Path | None, *inputs: Path | None) -> None:
    """It may replace what the same command wrote before, but not a rollout or a log."""
    check_writable(path, *inputs, takes_traces=True)
    lines = first_traces(path) if path and str(path) != "-" else []
    if len(lines) > 1 or any(map(_FROM_A_ROLLOUT.search, lines)):
        raise ScenarioError(
            f"Cannot write {path}: it holds the traces of a rollout or a server. Choose another file, or remove it."
        )


def write_trace(trace: "Trace", path: Path) -> None:
    with written_whole(path) as out:
        print(trace.to_json(), file=out)
