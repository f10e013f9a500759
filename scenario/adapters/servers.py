"""What the servers share: where they listen, and how they report an episode's end."""

from __future__ import annotations

import os
import socket
import sys
from collections.abc import Callable
from typing import Any, TextIO

from scenario.adapters.session import Session
from scenario.adapters.trace_log import TraceLog
from scenario_compiler.core.errors import ScenarioError

__all__: list[str] = []


class Reporter:
    """Tells the operator how each episode ended, and keeps its trace."""

    def __init__(self, traces: TraceLog | None, log: Callable[[str], None]) -> None:
        self.episodes = self.invalid = 0
        self._traces, self._log = traces, log

    def __call__(self, session: Session) -> None:
        self.episodes += 1
        self.invalid += session.error is not None
        try:
            if self._traces:
                self._traces.add(session.trace)
        except ScenarioError as error:  # A full disk is no news for the agent, and its reward stands.
            self._log(f"error: {error}")
        self._log(f"seed {session.env.seed}: {self._outcome(session)}")

    def _outcome(self, session: Session) -> str:
        if session.error is not None:
            return f"invalid ({self.invalid} of {self.episodes} so far): {session.error}"
        if not session.done:
            return "the client left before it called `submit`, so there is no reward"
        return "no reward is declared" if session.reward is None else f"reward {session.reward:g}"


def private_stdio() -> tuple[TextIO, TextIO]:
    """Takes standard input and output for a protocol, out of the reach of engines and `extern fn`s."""
    sys.stdout.flush()
    source = os.fdopen(os.dup(0), encoding="utf-8", errors="replace")
    sink = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return source, sink


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        reason = error.strerror if isinstance(error, socket.gaierror) or not error.errno else os.strerror(error.errno)
        raise ScenarioError(f"Cannot listen on {host}, port {port}: {reason}.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve_http(app: Any, listener: socket.socket) -> None:
    import uvicorn

    uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)).run([listener])
