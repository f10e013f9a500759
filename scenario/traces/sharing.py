"""What a trace shares with others, and does not copy: its large files, and its program."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from scenario.traces.contents import LargeFile
from scenario.traces.first_states import shared_state, state_digest
from scenario.traces.sources import Programs, program_in
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.program.instance import Instance

if TYPE_CHECKING:
    from scenario.traces.records import Trace


class Shared:
    """It only saves work. So it has no say in whether traces are equal, and a pickle or a deep copy leaves it out."""

    def __init__(
        self,
        large: dict[str, LargeFile] | None = None,
        programs: Programs | None = None,
        instance: Instance | None = None,
    ) -> None:
        self.programs = programs or Programs()
        self._large = large or {}
        self._instance = instance
        self._initial: dict[str, Any] | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shared)

    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return Shared, ()

    def file(self, key: str, packed: Any) -> LargeFile | None:
        """The large file under this key, unless the trace has since been given other content."""
        large = self._large.get(key)
        return large if large and large.packed is packed else None

    def initial(self, trace: Trace) -> dict[str, Any]:
        if self._initial is None:
            self._initial = shared_state(self._instance or _drawn_again(trace))
        return self._initial


def _drawn_again(trace: Trace) -> Instance:
    instance = Instance(program_in(trace).bind(trace.params), trace.seed)
    if state_digest(instance) != trace.initial_digest:
        raise ScenarioError(
            f"The first state of {trace.scenario}, seed {trace.seed}, was too large to store, and the trace's source "
            "now draws another. The trace has been edited, or a plug-in that it uses has changed."
        )
    return instance
