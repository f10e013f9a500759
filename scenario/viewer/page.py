"""Writes the page. Each episode is a block of JSON of its own, which the browser parses only when it is opened."""

from __future__ import annotations

import base64
import hashlib
import html
import json
import re
from collections.abc import Iterable
from pathlib import Path
from string import Template
from typing import Any, TextIO

from scenario.traces.contents import is_large
from scenario.traces.records import Trace
from scenario.viewer.draws import Draw, Draws
from scenario.viewer.episodes import Shown, detail, summary
from scenario.viewer.outcomes import recorded_grading
from scenario.viewer.states import States
from scenario_compiler.core.errors import ScenarioError

FORMAT = "scenario.view"
VERSION = 1

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = ("dom.js", "plots.js", "turns.js", "episode.js", "comparison.js", "address.js", "filters.js", "list.js")
# With no `<`, no text can end its block or open a comment. UTF-8 cannot hold a lone surrogate.
_UNSAFE = re.compile("[<\ud800-\udfff]")
_LONG_SECTION = 4000


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _allowed(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"


class _Blocks:
    def __init__(self, out: TextIO) -> None:
        self._out = out
        self._numbers: dict[bytes, int] = {}
        self._long: dict[tuple[str, str], str] = {}

    def write(self, name: str, value: Any) -> None:
        try:
            text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        except ValueError:
            raise ScenarioError("A trace holds NaN or Infinity, which JSON does not have.") from None
        safe = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
        self._out.write(f'<script type="application/json" id="{name}">{safe}</script>\n')

    def keep(self, text: str) -> int:
        digest = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
        if digest not in self._numbers:
            self._numbers[digest] = len(self._numbers)
            self.write(f"text-{self._numbers[digest]}", text)
        return self._numbers[digest]

    def keep_once(self, scenario: str, name: str, text: str) -> int:
        """Of the long texts under one name, only the first is kept whole."""
        if len(text) > _LONG_SECTION and self._long.setdefault((scenario, name), text) != text:
            text = f"{text[:_LONG_SECTION]}\n\n(The rest is left out. View this episode alone to see it.)"
        return self.keep(text)


def write_page(traces: Iterable[Trace], out: TextIO, title: str, with_prompts: bool = True) -> int:
    """Gives the number of episodes. It holds one trace at a time."""
    style, script = _asset("page.css"), '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    policy = (
        f"default-src 'none'; script-src {_allowed(script)}; style-src {_allowed(style)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    shown_title = html.escape(title.encode(errors="replace").decode())
    fields = {"policy": policy, "style": style, "title": shown_title, "format": f"{FORMAT} {VERSION}"}
    out.write(Template(_asset("page.html")).substitute(fields))
    blocks, draws, rows = _Blocks(out), Draws() if with_prompts else None, []
    states = States(blocks.keep)
    for number, trace in enumerate(traces):
        draw, prompt = _drawn(trace, draws, blocks)
        # A draw with another task is not this episode's, so its answer would mislead.
        grading = recorded_grading(trace) or (draw.grading if draw and draw.task == trace.task else None)
        shown = {"prompt": prompt, "services": list(draw.services.items()) if draw else []}
        blocks.write(f"episode-{number}", {**detail(trace, grading, blocks.keep, states), **shown})
        rows.append(summary(trace, grading))
    blocks.write("rows", rows)
    out.write(f"<script>{script}</script>\n</body>\n</html>\n")
    return len(rows)


def _drawn(trace: Trace, draws: Draws | None, blocks: _Blocks) -> tuple[Draw | None, Shown]:
    """The episode's draw, and its Prompt tab."""
    if draws is None:
        return None, {"missing": "The page was made without prompts."}
    try:
        draw = draws.of(trace)
    except ScenarioError as error:
        return None, {"missing": f"The prompt could not be made again from this trace's source:\n{error}"}
    if trace.initial_digest or is_large(trace.initial):  # Each episode's prompt may quote much of it.
        return draw, {"sections": [[s.name, blocks.keep_once(trace.scenario, s.name, s.text)] for s in draw.sections]}
    return draw, {"sections": [[section.name, blocks.keep(section.text)] for section in draw.sections]}
