"""`scenario serve`."""

import signal
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenario.cli import options
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.adapters.session import Session

_LOOPBACK = "127.0.0.1"
_OPENENV_PORT = 8001  # 8000 is where a model's server usually is.
# Each extra, and a module that only its release has: OpenEnv brings along an `mcp` that is too old.
_MARKS = {"mcp": "mcp_types", "openenv": "openenv"}


def command(
    file: options.File,
    mcp: Annotated[
        bool, typer.Option("--mcp", help="One episode, for an MCP client. On stdio, unless --port.")
    ] = False,
    openenv: Annotated[bool, typer.Option("--openenv", help="Many sessions, for OpenEnv's clients.")] = False,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The seed. Default: 0; with --openenv, the client chooses.")
    ] = None,
    host: Annotated[str | None, typer.Option(help=f"The address to listen on. Default: {_LOOPBACK}.")] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help=f"0 picks a free port. Default for --openenv: {_OPENENV_PORT}.")
    ] = None,
    sessions: Annotated[int, typer.Option(min=1, help="With --openenv, the most sessions at once.")] = 256,
    trace: Annotated[Path | None, typer.Option(metavar="PATH", help="Adds each episode's trace to this file.")] = None,
    invalid_reward: Annotated[
        float | None, typer.Option(metavar="R", help="The reward when the simulator fails. Default: an error.")
    ] = None,
    model: options.Model = None,
    model_options: options.ModelOptions = None,
    judge: options.JudgeModel = None,
    control: options.ControlMode = "enforced",
    sets: options.Set = None,
    params: options.ParamsFile = None,
    functions: options.FunctionsFile = None,
    root: options.Root = None,
) -> None:
    """Serve a scenario to an agent in another program."""
    from scenario.adapters.servers import Reporter, listen, private_stdio, serve_http, url_of
    from scenario.adapters.session import Session
    from scenario.adapters.trace_log import TraceLog

    _check_call(mcp, openenv, host, port)
    host, port = host or _LOOPBACK, _OPENENV_PORT if openenv and port is None else port
    with ExitStack() as stack:
        stdio = private_stdio() if port is None else None
        scenario = options.Loader(sets, params, functions, root).load(file)
        report = Reporter(TraceLog(trace) if trace else None, _log)
        listener = None if port is None else stack.enter_context(listen(host, port))
        world, judging = stack.enter_context(options.opened_models(model, model_options, judge))

        def new_session() -> Session:
            return Session(scenario.env(world, control=control, judge=judging), invalid_reward, on_end=report)

        session = new_session()
        stack.enter_context(session.env)
        session.reset(seed or 0)  # What cannot start is refused now, and not when a client comes.
        if session.failed_opening:
            raise session.failed_opening
        stack.callback(_report_unfinished, session, report)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that an engine is stopped on the way out.
        stack.enter_context(suppress(KeyboardInterrupt))
        if openenv:
            from scenario.adapters.openenv import make_app

            session.env.close()  # Each client has its own.
            app = make_app(scenario.name, new_session, seed, sessions, _log)
        else:
            from scenario.adapters.mcp import make_server, serve_stdio

            server = make_server(session)
            if stdio:
                _log(f"Serving {scenario.name} on standard input and output")
                serve_stdio(server, *stdio)
                return
            app = server.streamable_http_app(host=host)
        assert listener
        _log(f"Serving {scenario.name} at {url_of(listener)}{'/mcp' * mcp}")
        serve_http(app, listener)


def _check_call(mcp: bool, openenv: bool, host: str | None, port: int | None) -> None:
    if mcp == openenv:
        raise typer.BadParameter("give either --mcp or --openenv")
    if mcp and host and port is None:
        raise typer.BadParameter("with --mcp it needs --port", param_hint="--host")
    extra = "mcp" if mcp else "openenv"
    if find_spec(_MARKS[extra]) is None:
        raise ScenarioError(f"--{extra} needs its extra: pip install 'scenarist[{extra}]'")


def _report_unfinished(session: "Session", report: "Callable[[Session], None]") -> None:
    if session.turns and not session.done:
        report(session)


def _log(line: str) -> None:
    typer.echo(line, err=True)
