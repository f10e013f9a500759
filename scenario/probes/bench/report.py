"""Adds up a bench's results, and writes them as text or JSON."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from scenario.core.intervals import Estimate, clustered_share
from scenario.core.wording import aligned, counted, printable
from scenario.probes.bench.matches import Match, match
from scenario.probes.bench.results import Result
from scenario.probes.bench.rows import Row
from scenario.probes.bench.run import Bench
from scenario.probes.judge import DIMENSIONS

Report = dict[str, Any]

_TOTALS = ("untagged", "calls", "prompt_tokens", "generated_tokens")
_NOTES_SHOWN = 3
_WIDTH = 160


class _Marked(NamedTuple):
    row: Row
    result: Result
    match: Match | None
    """None if there was no reply."""


def report_of(bench: Bench, rows: Sequence[Row], skipped: list[str], worst: int) -> Report:
    marked = [_marked(row, bench.results[row.key]) for row in rows]
    is_judged, results = bench.judge is not None, [one.result for one in marked]

    def grouped(name_of: Callable[[Row], str]) -> dict[str, Report]:
        groups: dict[str, list[_Marked]] = {}
        for one in marked:
            groups.setdefault(name_of(one.row), []).append(one)
        return {name: _figures(groups[name], is_judged) for name in sorted(groups)}

    return {
        "version": 1,
        "model": bench.model.name,
        "judge": bench.judge.name if bench.judge else None,
        **_figures(marked, is_judged),
        **{name: sum(getattr(result, name) for result in results) for name in _TOTALS},
        "shortened": sum(result.forgotten > 0 for result in results),
        "domains": grouped(lambda row: row.domain),
        "tools": grouped(lambda row: f"{row.domain}/{row.tool}"),
        "worst": _worst(marked, worst),
        "errors": dict(Counter(result.error for result in results if result.error).most_common()),
        "skipped": skipped,
        "judge_error": bench.judge_error,
    }


def _marked(row: Row, result: Result) -> _Marked:
    return _Marked(row, result, None if result.prediction is None else match(result.prediction, row.truth))


def _figures(marked: Sequence[_Marked], is_judged: bool) -> Report:
    scored = [(one.row, one.match) for one in marked if one.match]
    shares = {name: _share((row, getattr(found, name)) for row, found in scored) for name in Match._fields}
    figures: Report = {"rows": len(marked), "scored": len(scored), "no_reply": len(marked) - len(scored)}
    figures |= _spelled(shares, 1)
    if is_judged:
        given = [(row, {**r.scores, "mean": fmean(r.scores.values())}) for row, r, _ in marked if r.scores]
        means = {name: _share((row, (scores[name] - 1) / 4) for row, scores in given) for name in (*DIMENSIONS, "mean")}
        figures["judged"] = {"scored": len(given), "unscored": len(scored) - len(given), **_spelled(means, 100)}
    return figures


def _share(values: Iterable[tuple[Row, float | None]]) -> Estimate | None:
    episodes: dict[str, list[float]] = {}
    for row, value in values:
        if value is not None:
            episodes.setdefault(row.episode, []).append(value)
    return clustered_share(episodes.values())


def _spelled(shares: dict[str, Estimate | None], scale: int) -> Report:
    intervals = {name: share and [share.low * scale, share.high * scale] for name, share in shares.items()}
    return {**{name: share and share.value * scale for name, share in shares.items()}, "intervals": intervals}


def _worst(marked: Sequence[_Marked], count: int) -> list[Report]:
    """Each tool's worst row comes before any tool's second, so that one tool does not fill the list."""
    wrong = [(row, result, found) for row, result, found in marked if found and not found.exact]
    ranks: Counter[str] = Counter()
    ranked: list[tuple[int, Report]] = []
    for row, result, found in sorted(wrong, key=lambda one: (one[2].fields, bool(one[2].format))):
        ranks[row.tool] += 1
        about = {"place": row.place, "turn": row.turn, "tool": row.tool, **found._asdict()}
        ranked.append((ranks[row.tool], about | {"truth": row.truth, "prediction": result.prediction}))
    return [about for _, about in sorted(ranked, key=lambda pair: pair[0])[:count]]


def as_json(report: Report) -> str:
    return json.dumps(report, indent=2)


def as_text(report: Report) -> str:
    judge = f", judged by {report['judge']}" * bool(report["judge"])
    title = f"{report['model']} on {counted(report['rows'], 'row')}{judge}. The intervals are 95%."
    domains = report["domains"] if len(report["domains"]) > 1 else {}
    groups = [
        (printable(name, keep=""), one) for name, one in [("All", report), *domains.items(), *report["tools"].items()]
    ]
    rules = [["", "Rows", "No reply", *map(str.title, Match._fields)]]
    rules += [
        [name, f"{one['rows']:,}", f"{one['no_reply']:,}", *_cells(one, Match._fields, 2)] for name, one in groups
    ]
    blocks = [title, aligned(rules)]
    if judge:
        names = [*DIMENSIONS, "mean"]
        scores = [["Judged, 0 to 100", "Rows", *map(str.title, names)]]
        scores += [[name, f"{one['judged']['scored']:,}", *_cells(one["judged"], names, 0)] for name, one in groups]
        blocks.append(aligned(scores))
    blocks += ["\n".join(printable(line, keep="") for line in lines) for lines in (_examples(report), _notes(report))]
    return "\n\n".join(filter(None, blocks))


def _cells(figures: Report, names: Sequence[str], digits: int) -> list[str]:
    def cell(name: str) -> str:
        low, high = figures["intervals"][name]
        return f"{figures[name]:.{digits}f} ({low:.{digits}f}–{high:.{digits}f})"

    return ["-" if figures[name] is None else cell(name) for name in names]


def _examples(report: Report) -> list[str]:
    lines = ["The worst rows:"] * bool(report["worst"])
    for row in report["worst"]:
        lines.append(f"{row['place']}, turn {row['turn']}, {row['tool']}: fields {row['fields']:.2f}")
        lines += [f"  real:      {_start(row['truth'])}", f"  predicted: {_start(row['prediction'])}"]
    return lines


def _start(text: str) -> str:
    return text[:_WIDTH] + "…" * (len(text) > _WIDTH) or "(empty)"


def _notes(report: Report) -> list[str]:
    tokens = f"{report['prompt_tokens']:,} prompt and {report['generated_tokens']:,} generated tokens"
    lines = [f"{counted(report['calls'], 'model call')}, with {tokens}."]
    counts = {
        "Rows scored as they stood, with no tags after three tries": report["untagged"],
        "Rows that lost their first turns to fit the window": report["shortened"],
        "Rows that the judge did not score": report.get("judged", {}).get("unscored"),
        "Lines and calls that gave no row": len(report["skipped"]),
    }
    lines += [f"{label}: {count:,}." for label, count in counts.items() if count]
    lines += [f"  {cause}" for cause in report["skipped"][:_NOTES_SHOWN]]
    errors = list(report["errors"].items())[:_NOTES_SHOWN]
    return lines + [f"No reply for {counted(count, 'row')}: {error}" for error, count in errors]


FORMATS = {"text": as_text, "json": as_json}
