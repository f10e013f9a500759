"""The meaning of `hide`: finding hidden values in an observation, and taking them out."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.values import Value, measure, plain, to_json, to_text
from scenario_compiler.text.folds import Span
from scenario_compiler.text.hits import Hit, format_hits, parse_hits
from scenario_compiler.text.mentions import Needle, Reading, needles
from scenario_compiler.text.passages import drop_passages, end_before

# A cut can join what is left into a new mention. Text built to do so again and again gets a blunter cut.
_ROUNDS = 4
_GONE = object()
_JSON_ATOM = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^\s,:\[\]{}"]++')
_INDENT = re.compile(r"\n([ \t]*)")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Secrets:
    """The values of one `hide`. Each is hidden everywhere, except a table's cells: those, where their row is named."""

    def __init__(self, value: Value) -> None:
        self._everywhere: list[Needle] = []
        self._rows: list[tuple[list[Needle], list[Needle]]] = []
        if isinstance(value, (list, dict)):
            measure(value)
        self._add(value)

    def _add(self, value: Value) -> None:
        if not isinstance(value, list):
            self._everywhere += needles(value)
            return
        for item in value:
            if isinstance(item, dict) and item:
                self._add_row(item)
            else:
                self._add(item)

    def _add_row(self, row: dict[str, Value]) -> None:
        key = "name" if "name" in row else next(iter(row))
        name, cells = needles(row[key]), needles([cell for field, cell in row.items() if field != key])
        if cells:
            self._rows.append((name, cells))  # A row whose name is blank counts as named everywhere.

    def __bool__(self) -> bool:
        return bool(self._everywhere or self._rows)

    def shown_in(self, text: str, about: str = "") -> bool:
        """Whether `text` gives a secret away. `about` is context that may name a row."""
        if not self:
            return False
        reading = Reading(text)
        if any(map(reading.has, self._everywhere)):
            return True
        if self._rows and (hits := parse_hits(text)):
            return any(self.filter_hit(hit, about) != hit for hit in hits)
        return any(map(reading.has, self._cells(reading, about)))

    def remove(self, text: str, about: str = "") -> str:
        """`text` with no secret shown, and of the same form: JSON, a list of hits, or lines."""
        for _ in range(_ROUNDS):
            if not self.shown_in(text, about):
                return text
            if hits := parse_hits(text):
                text = format_hits([kept for hit in hits if (kept := self.filter_hit(hit, about))])
            else:
                text = _Remover(self._hidden_in(text, about)).from_text(text)
        return ""

    def remove_from_value(self, value: Value) -> Value:
        """`value` without the items, fields and passages that show a secret. What holds none is returned as it is."""
        if isinstance(value, str):
            return self.remove(value)
        for _ in range(_ROUNDS):
            if not self:
                return value
            remover = _Remover(self._hidden_in(to_text(value), ""))
            if not remover.finds(to_text(value)):
                return value
            value = remover.from_value(value, to_json)
        return None

    def filter_hit(self, hit: Hit, about: str = "") -> Hit | None:
        """The hit with a safe snippet and date, or None if its title or URL gives a secret away."""
        if not self:
            return hit
        shown = hit.shown()
        remover = _Remover(self._hidden_in(f"{shown.url}\n{shown.title}\n{shown.snippet}\n{shown.date or ''}", about))
        if remover.finds(shown.url) or remover.finds(shown.title):
            return None
        if shown.date and remover.finds(shown.date):
            hit = replace(hit, date=None)
        if remover.finds(shown.snippet):
            hit = replace(hit, snippet=remover.from_prose(shown.snippet))
        return hit

    def _hidden_in(self, text: str, about: str) -> list[Needle]:
        return self._everywhere + self._cells(Reading(text), about) if self._rows else self._everywhere

    def _cells(self, reading: Reading, about: str) -> list[Needle]:
        if not self._rows:
            return []
        context = Reading(about)
        return [
            cell
            for name, cells in self._rows
            if all(reading.has(part) or context.has(part) for part in name)
            for cell in cells
        ]


class _Remover:
    """Takes a fixed set of values out of text and data."""

    def __init__(self, hidden: list[Needle]) -> None:
        self.hidden = hidden

    def finds(self, text: str) -> bool:
        return bool(self.hidden) and any(map(Reading(text).has, self.hidden))

    def spans(self, text: str) -> list[Span]:
        return Reading(text).spans(self.hidden)

    def from_text(self, text: str) -> str:
        try:
            value = parse_json(text)
        except ValueError:
            return self.from_prose(text)
        write = _writer_like(text)
        cleaned = write(self.from_value(value, write))
        return '""' if self.finds(cleaned) else cleaned + text[len(text.rstrip()) :]

    def from_prose(self, text: str) -> str:
        """Drops the sentences or lines with a mention. If that leaves nothing, the text ends early instead."""
        kept = self._cut_until_clean(text, drop_passages)
        if kept.strip():
            return kept
        return self._cut_until_clean(text, lambda text, spans: end_before(text, spans[0][0]))

    def _cut_until_clean(self, text: str, cut: Callable[[str, list[Span]], str]) -> str:
        for _ in range(_ROUNDS):
            if not (spans := self.spans(text)):
                return text
            text = cut(text, spans)
        return ""

    def from_value(self, value: Value, write: Callable[[Value], str]) -> Value:
        """Cuts each text that has a mention, then drops what still shows one when written, as `["Ada", "Byron"]`."""
        for turn in range(_ROUNDS):
            written = write(value)
            if not (spans := self.spans(written)):
                return value
            cleaned = self._prune(value, _touched_atoms(written, spans), gently=turn == 0)
            if cleaned is _GONE:
                break
            value = cleaned
        return next((cls() for cls in (list, dict, str) if isinstance(value, cls)), None)

    def _prune(self, value: Value, touched: Iterator[bool], gently: bool) -> Value:
        if isinstance(value, list):
            return [kept for item in value if (kept := self._prune(item, touched, gently)) is not _GONE]
        if isinstance(value, dict):
            fields = [(key, next(touched), self._prune(item, touched, gently)) for key, item in value.items()]
            return {key: item for key, gone, item in fields if not gone and item is not _GONE}
        if not next(touched):
            return value
        if gently and isinstance(value, str) and self.finds(value):
            return self.from_text(value) if value[:1] in "[{" else self.from_prose(value) or _GONE
        return _GONE


def _touched_atoms(written: str, spans: list[Span]) -> Iterator[bool]:
    """For each key and scalar of JSON text, in order, whether a span overlaps it."""
    index = 0
    for atom in _JSON_ATOM.finditer(written):
        while index < len(spans) and spans[index][1] <= atom.start():
            index += 1
        yield index < len(spans) and spans[index][0] < atom.end()


def _writer_like(text: str) -> Callable[[Value], str]:
    """A JSON writer in the style of `text`, so that an observation does not show that it was rewritten."""
    indent = _INDENT.search(text.strip())
    skeleton = _JSON_ATOM.sub("", text)
    spaced = ": " in skeleton or ", " in skeleton
    dumps = partial(
        json.dumps,
        ensure_ascii=text.isascii(),
        default=plain,
        indent=indent[1][:8] if indent else None,
        separators=(", " if spaced and not indent else ",", ": " if spaced else ":"),
    )
    return lambda value: _SURROGATE.sub(lambda found: f"\\u{ord(found[0]):04x}", dumps(value))
