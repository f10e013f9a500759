"""Writes a probe's findings as text, Markdown or JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import asdict

from scenario.core.wording import aligned, printable
from scenario.probes.probe import Findings
from scenario.probes.tally import Mode, Rate
from scenario_compiler.core.values import preview

Table = list[list[str]]

_COUNTS = {
    "episodes": "Episodes",
    "invalid": "Invalid episodes",
    "turns": "Turns",
    "declared": "Turns answered by code",
    "model": "Turns answered by the model",
    "fallback": "Fallbacks",
    "unanswered": "Turns with no usable reply",
    "calls": "Model calls",
    "retries": "Retries",
    "untagged": "Replies without the tags",
    "cut_off": "Replies cut off",
    "prompt_tokens": "Prompt tokens",
    "cached_tokens": "Cached prompt tokens",
    "generated_tokens": "Generated tokens",
}


def _held(rate: Rate | None) -> list[str]:
    if rate is None:
        return ["not reached", ""]
    low, high = rate.interval
    share = f"{rate.episodes_held / rate.episodes:.0%} ({low * 100:.0f}–{high * 100:.0f})"
    silent = f" ({rate.turns_unanswered} no reply)" * bool(rate.turns_unanswered)
    return [f"{rate.episodes_held}/{rate.episodes}, {share}", f"{rate.turns_held}/{rate.turns}{silent}"]


def _tables(findings: Findings) -> list[Table]:
    modes, titles = list(findings.modes.values()), [name.title() for name in findings.modes]

    def row(label: str, cell: Callable[[Mode], str]) -> list[str]:
        return [label, *map(cell, modes)]

    def counts(labels: dict[str, str]) -> Table:
        return [[label, *(f"{mode.counts.get(key, 0):,}" for mode in modes)] for key, label in labels.items()]

    names = sorted({name for mode in modes for name in mode.declarations})
    held = [["Held", *(cell for title in titles for cell in (f"{title}: episodes (95% interval)", "turns"))]]
    held += [[name, *(cell for mode in modes for cell in _held(mode.declarations.get(name)))] for name in names]
    costs = [["Cost", *titles], *counts(_COUNTS), row("Seconds", lambda mode: f"{mode.seconds:,.1f}")]
    if findings.judge is None:
        return [held, costs]
    scores = [["Judged, 0 to 100", *titles]]
    for name in dict.fromkeys(name for mode in modes for name in mode.judged):
        scores += [[name, *(f"{mode.judged[name]:.1f}" if mode.judged else "none" for mode in modes)]]
    return [held, costs, scores + counts({"judged": "Observations scored", "unjudged": "Observations not scored"})]


def _title(findings: Findings) -> str:
    seeds, judge = findings.seeds, f", judged by {findings.judge}" * bool(findings.judge)
    which = f"{len(seeds):,} seeds from {seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else f"seed {seeds[0]}"
    return f"{findings.scenario} on {findings.model}, {which}{judge}"


def _notes(findings: Findings) -> list[tuple[str, str]]:
    """Each is our words, then text that a model or a server may have written."""
    notes = [
        (f"perturb {name} was not measured: it never fired, or no observation can show it.", "")
        for name in findings.unmeasured
    ]
    for title, mode in findings.modes.items():
        for name, rate in sorted(mode.declarations.items()):
            if breach := rate.first_breach:
                where = f"seed {breach.seed}, turn {breach.turn}"
                notes += [(f"{title.title()}, {name} first broke on {where}:", preview(breach.observation, 160))]
        if silent := mode.first_unanswered:
            where = f"seed {silent.seed}, turn {silent.turn}"
            notes += [(f"{title.title()}, no usable reply on {where}. The last try:", preview(silent.observation, 160))]
        for error, count in list(mode.errors.items())[:3]:
            notes += [(f"{title.title()}, {count} invalid:", error)]
        if malformed := mode.counts["malformed"]:
            notes += [(f"{title.title()}, {malformed} of the actions were malformed, and measure nothing.", "")]
        if stopped := mode.counts["stopped"]:
            notes += [(f"{title.title()}, the script gave up early in {stopped} of the episodes.", "")]
    return [(ours, printable(text, keep="")) for ours, text in notes]


def as_text(findings: Findings) -> str:
    blocks = [_title(findings), *map(aligned, _tables(findings))]
    blocks += ["\n".join(f"{ours} {text}".rstrip() for ours, text in _notes(findings))]
    return "\n\n".join(filter(None, blocks))


def as_markdown(findings: Findings) -> str:
    blocks = [_title(findings)]
    for header, *rows in _tables(findings):
        lines = [
            f"| {' | '.join(cells)} |" for cells in ([c.replace("|", "&#124;") for c in r] for r in [header, *rows])
        ]
        blocks += ["\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])]
    blocks += ["\n".join(f"- {ours} {_code(text)}".rstrip() for ours, text in _notes(findings))]
    return "\n\n".join(filter(None, blocks))


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if text else ""


def as_json(findings: Findings) -> str:
    return json.dumps({"format": "scenario.probe", "version": 1, **asdict(findings)}, indent=2, default=str)


FORMATS = {"text": as_text, "markdown": as_markdown, "json": as_json}
