"""Binds an `extern service` to an MCP server."""

from __future__ import annotations

import asyncio
import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from scenario.core import loop
from scenario.runtime.services.base import TIMEOUT, Admission, Needs, Provider, Service, Terms
from scenario.runtime.services.mcp.launches import Launch
from scenario.runtime.services.mcp.places import Places
from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.runtime.services.mcp.service import Server

Text = str | os.PathLike[str]


def mcp_service(
    server: str | Sequence[Text],
    *,
    env: Mapping[str, Text] | None = None,
    cwd: Text | None = None,
    headers: Mapping[str, str] | None = None,
    state: str | None = None,
    limit: int = 32,
    shared: bool = False,
) -> McpService:
    """Makes an MCP server into what `functions=` binds to an `extern service`. It needs the `mcp` extra.

    In an argument, a variable, `cwd` or a header, `{name}` is that field of the service's `with`. `{folder}` is a fresh
    folder for each episode, which holds the `files` of the `with`.

    Args:
        server: A command, which is started for each episode and spoken to over stdio. Or an `http(s)://` URL.
        env: Variables for the command. Of the caller's own, it gets only a few, such as `PATH` and `HOME`.
        cwd: The command's working folder.
        headers: HTTP headers for the URL.
        state: The tool that answers `state()`, if it has another name.
        limit: The most episodes that have a process at once. Others wait.
        shared: Whether episodes may use the URL at the same time, and so share the server's state.

    Returns:
        The binding. It starts nothing until an episode does.

    Raises:
        ScenarioError: An argument is of the wrong kind, or does not go with this kind of server.

    Example:
        >>> import scenario
        >>> notes = scenario.mcp_service(["mcp-server-memory"], env={"MEMORY_FILE_PATH": "{folder}/memory.jsonl"})
        >>> scenario.loads("scenario memo { domain: mcp }\\nextern service notes", functions={"notes": notes}).name
        'memo'
    """
    url = server if isinstance(server, str) and server.lower().startswith(("http://", "https://")) else ""
    try:
        command = (
            [] if url else shlex.split(server) if isinstance(server, str) else [os.fspath(word) for word in server]
        )
        variables = {name: os.fspath(value) for name, value in (env or {}).items()}
        launch = Launch(
            command, variables, os.fspath(cwd or ""), url, {k: os.fspath(v) for k, v in (headers or {}).items()}
        )
    except (TypeError, ValueError, AttributeError):
        raise ScenarioError(
            "mcp_service takes a URL or a list of words, and only text in `env` and `headers`."
        ) from None
    if not (url or command):
        raise ScenarioError("mcp_service needs a command or a URL.")
    if url and (env or cwd):
        raise ScenarioError("`env` and `cwd` are for a command, and mcp_service was given a URL.")
    if command and (headers or shared):
        raise ScenarioError("`headers` and `shared` are for a URL. A command is started for each episode.")
    if type(limit) is not int or limit < 1:
        raise ScenarioError(f"`limit` is a whole number from 1, not {limit!r}.")
    return McpService(launch, state, None if shared else 1 if url else limit)


class McpService(Provider):
    """It pickles, and each process has its own count of servers."""

    def __init__(self, launch: Launch, state: str | None, limit: int | None) -> None:
        self._launch = launch
        self._state = state
        self._limit = limit
        self._places: WeakKeyDictionary[asyncio.AbstractEventLoop, Places] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return McpService, (self._launch, self._state, self._limit)

    def __call__(self, *_: object, **__: object) -> None:
        """All that is bound must be callable."""
        raise ScenarioError("An mcp_service is bound to an `extern service`, not called.")

    def check(self, needs: Needs) -> None:
        if needs.fields is not None:
            self._check_fields(needs, needs.fields)
        if obstacle := self._obstacle():
            raise needs.unmet(f"the service `{needs.name}` cannot start: {obstacle}")

    def _obstacle(self) -> str | None:
        if find_spec("mcp") is None or find_spec("mcp_types") is None:
            return "it needs an extra: pip install 'scenarist[mcp]'"
        launch = self._launch
        if launch.command and not launch.cwd and not shutil.which(launch.command[0], path=launch.env.get("PATH")):
            return f"there is no program `{launch.command[0]}`"
        return None

    def _check_fields(self, needs: Needs, fields: list[str]) -> None:
        if mismatch := self._launch.mismatch(fields):
            hint = "in an argument or a variable of `mcp_service`, `{name}` stands for that field of `with`"
            raise needs.unmet(f"the `with` of `{needs.name}` does not suit its server, which {mismatch}", hint)

    def start(self, needs: Needs, terms: Terms, admission: Admission) -> Service:
        self._check_fields(needs, list(terms.arguments))
        server = self._server(needs.name, terms)
        known = [tool["name"] for tool in server.start(admission)]
        for name in (*needs.tools, *sorted(self._state or m if m == "state" else m for m in needs.methods)):
            if name not in known:
                server.close()
                hint = 'name the tool that gives the state: `mcp_service(…, state="…")`' if name == "state" else None
                message = f"the MCP server of `{needs.name}` has no tool `{name}`"
                raise needs.unmet(message, hint or did_you_mean(name, known))
        return server

    def _server(self, name: str, terms: Terms) -> Server:
        from scenario.runtime.services.mcp.service import Server

        places = self._places.setdefault(loop.background(), Places(self._limit)) if self._limit else None
        return Server(name, self._launch, terms, places, self._state)

    def list_tools(self, **fields: Any) -> list[dict[str, Any]]:
        """Starts the server once, with these fields as its `with`, and gives all its tools as `tools/list` has them."""
        if obstacle := self._obstacle() or ((mismatch := self._launch.mismatch(fields)) and f"it {mismatch}"):
            raise ScenarioError(f"The MCP server cannot start: {obstacle}.")
        server = self._server("mcp_service", Terms(fields, frozenset(), TIMEOUT))
        tools = server.start("wait")
        server.close()
        return tools
