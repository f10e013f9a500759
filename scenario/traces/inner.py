"""What the trace format's own modules know of a `Trace`, beyond its fields. Users get no promise of it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scenario.traces.records import Trace
    from scenario.traces.sharing import Shared


def shared_by(trace: Trace) -> Shared:
    return trace._shared  # noqa: SLF001


def sharing(trace: Trace, shared: Shared) -> Trace:
    trace._shared = shared  # noqa: SLF001
    return trace


def stores_initial(trace: Trace) -> bool:
    return trace.initial_digest is None or bool(vars(trace)["initial"])


def contents_of(trace: Trace) -> dict[str, Any]:
    """The files that it holds, with its own source."""
    own = f"source:{trace.file}"
    return {own: trace.source, **trace.files} if trace.source or own not in trace.digests else trace.files
