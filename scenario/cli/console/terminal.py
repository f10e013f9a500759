"""Feeds a session with lines, from a terminal or from a pipe."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from scenario.cli.console.session import Session
from scenario.cli.console.typed_calls import CALL
from scenario.core.wording import printable
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.schema.validation import signature


def sit(session: Session) -> bool:
    """Plays until the input ends. False if a piped line failed, since nobody was there to see it."""
    is_live = sys.stdin.isatty() and sys.stdout.isatty()
    is_clean = True
    for line in _typed(session) if is_live else _piped(session):
        try:
            session.play(line)
        except ScenarioError as error:
            session.display.error(error)
            is_clean = False
        except KeyboardInterrupt:
            if not is_live:
                raise
            session.display.aside("Interrupted.")
        if session.has_quit:
            break
    return is_live or is_clean


def _piped(session: Session) -> Iterator[str]:
    for raw in sys.stdin.buffer:
        try:
            line = raw.decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise ScenarioError("The input is not UTF-8.") from None
        if line.startswith(":"):
            session.display.aside(f"> {line}")
        yield line


def _typed(session: Session) -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.auto_suggest import AutoSuggestFromHistory

    from scenario.cli.console.completer import Completing

    def toolbar() -> str:
        called = CALL.match(reader.default_buffer.text)
        if called and called[1] in session.tools:
            return printable(signature(called[1], session.tools[called[1]]))
        return "Tab completes   :undo   :state   :prompt   :submit TEXT   :help   Ctrl-D leaves"

    # Completing as you type would swallow a Tab that comes hard on a letter.
    reader: PromptSession[str] = PromptSession(
        completer=Completing(session),
        complete_while_typing=False,
        auto_suggest=AutoSuggestFromHistory(),
        bottom_toolbar=toolbar,
    )
    while True:
        try:
            print()
            yield reader.prompt([("bold", "over> " if session.env.done else f"turn {session.turn}> ")])
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
