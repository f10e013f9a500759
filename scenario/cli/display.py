"""Shows an episode turn by turn. Observations are untrusted, so none can move the cursor or pass for markup."""

from __future__ import annotations

import sys

from rich.console import Console
from rich.text import Text

from scenario.core.wording import error_text, printable
from scenario.records import Start
from scenario.traces.records import Exchange, Trace, Turn, Usage, UserCall
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.values import preview
from scenario_compiler.prompt.facts import path_text

_LONGEST = 16  # Lines of an observation, unless all is asked for.


def tokens(usage: Usage) -> str:
    return f"{usage.prompt:,} prompt tokens ({usage.cached:,} cached), {usage.generated:,} generated"


def _call(call: Turn | UserCall) -> str:
    given = {name: value for name, value in (call.args or {}).items() if value is not None}
    return f"{call.tool}({', '.join(f'{name}={preview(value, 200)}' for name, value in given.items())})"


class Display:
    def __init__(self, full: bool = False) -> None:
        self.console = Console(highlight=False, markup=False, emoji=False)
        self.full = full

    def _line(self, *parts: tuple[str, str]) -> None:
        self.console.print(Text.assemble(*((printable(text), style) for text, style in parts)), soft_wrap=True)

    def _block(self, text: str, style: str = "") -> None:
        lines = printable(text).split("\n")
        more = 0 if self.full else max(0, len(lines) - _LONGEST)
        for line in lines[: len(lines) - more]:
            self._line(("  | ", "dim"), (line, style))
        if more:
            self._line((f"  | … {more} more lines (--full shows them)", "dim"))

    def text(self, text: str) -> None:
        self._line((text, ""))

    def aside(self, text: str) -> None:
        self._line((text, "dim"))

    def entry(self, term: str, meaning: str) -> None:
        self._line((f"{term:<20}", "cyan"), (f"  {meaning}", ""))

    def error(self, error: ScenarioError) -> None:
        print(printable(error_text(error)), file=sys.stderr, flush=True)

    def start(self, name: str, seed: int, start: Start) -> None:
        self._line((f"{name}, seed {seed}", "bold"))
        for label, text in (("Policy", start.system), ("Task", start.task), ("First observation", start.observation)):
            if text:
                self._line((f"{label}:", "bold"))
                self._block(text)

    def turn(self, turn: Turn) -> None:
        call = f"{'as the user: ' * turn.by_user}{_call(turn)}"
        self._line(
            ("\n", ""), (f"{turn.number}. ", "bold"), (call if turn.tool else preview(turn.action, 200), "bold cyan")
        )
        facts = [(f"  source: {turn.source}", "green" if turn.source == "declared" else "magenta")]
        facts += [("  failed", "red")] if turn.failed else []
        facts += [(f"  fired: {', '.join(turn.fired)}", "yellow")] if turn.fired else []
        facts += [(f"  events: {', '.join(turn.events)}", "yellow")] if turn.events else []
        facts += [(f"  broke: {', '.join(turn.broken)}", "red")] if turn.broken else []
        self._line(*facts, *([(f"  {tokens(turn.usage)}", "dim")] if turn.exchanges else []))
        self._rejections(turn.exchanges)
        for own in turn.user_calls:
            fired = f"  fired: {', '.join(own.fired)}" if own.fired else ""
            self._line((f"  the user: {_call(own)} gave {preview(own.observation, 200)}", "blue"), (fired, "yellow"))
        self._block(turn.observation, "red" if turn.failed else "")
        for change in turn.changes:
            what = "removed" if change.removed else f"= {preview(change.value, 100)}"
            self._line((f"  state: {path_text(tuple(change.path))} {what}", "blue"))
        for note in turn.notes:
            self._line((f"  note: {note}", "yellow"))

    def _rejections(self, exchanges: list[Exchange]) -> None:
        for exchange in exchanges:
            if exchange.rejected:
                self._line((f"  refused a reply ({exchange.purpose}): {exchange.rejected}", "dim"))

    def ending(self, trace: Trace) -> None:
        if trace.ending == "submitted":
            self._line(("\nSubmitted:", "bold"))
            self._block(trace.reply)
        else:
            self._line(
                (f"\n{'Out of turns.' if trace.ending == 'truncated' else 'The scenario ended the episode.'}", "bold")
            )
        self._rejections(trace.judgements)
        scores = ", ".join(f"{name} {score:g}" for name, score in trace.scores.items())
        reward = "none" if trace.reward is None else f"{trace.reward:g}"
        self._line(
            (f"Reward: {reward}", "bold green" if trace.reward == 1 else "bold"),
            (f"  ({scores})" if scores else "", ""),
        )
        self._line((f"Turns: {len(trace.turns)}. Model calls: {len(trace.exchanges)}. {tokens(trace.usage)}.", "dim"))
