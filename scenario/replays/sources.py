"""Loads the scenario that made a trace, from the files in that trace."""

from __future__ import annotations

from scenario.api.scenarios import Scenario
from scenario.traces.records import Trace
from scenario.traces.sources import program_in


def scenario_of(trace: Trace) -> Scenario:
    """The scenario that made a trace. It reads no file, and its `extern fn`s give their recorded results."""
    return Scenario(program_in(trace), trace.params)
