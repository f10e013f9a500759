"""Compares a predicted observation with the real one, by rule."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from scenario_compiler.core.patterns import searchable
from scenario_compiler.core.quoting import inert, unfenced
from scenario_compiler.effects.base import parsed

# What opens a line of the domains' formats: a heading, a label, a numbered row, a node, a row of cells or a prompt.
_MARK = re.compile(
    r"(?P<heading>#{1,6} )|(?P<label>(?:- )?[A-Z][A-Za-z ]{0,20}:)(?= |$)|(?P<row>\[ *\d+\] )|(?P<node> *- )"
    r"|(?P<cells>[^\t]*\t)|(?P<prompt>\S+@\S+[#$](?= |$))"
)


class Match(NamedTuple):
    exact: bool
    format: bool | None
    """None if the real observation is free text, which has no format to keep."""
    fields: float


def match(prediction: str, truth: str, *, ordered: bool = True) -> Match:
    """Unless `ordered`, a value of JSON counts anywhere in its list."""
    prediction, truth = _plain(prediction), _plain(truth)
    if (real := parsed(unfenced(truth))) is None:
        return Match(prediction == truth, _same_form(prediction, truth), _f1(_lines(prediction), _lines(truth)))
    if (value := parsed(unfenced(prediction))) is None:
        return Match(False, False, 0.0)
    ours, theirs = Counter(_leaves(value, ordered)), Counter(_leaves(real, ordered))
    return Match(ours == theirs, _same_shape(value, real), _f1(ours, theirs))


def _plain(text: str) -> str:
    """An exported observation has our markers escaped, and nobody sees the spaces that end a line."""
    return "\n".join(line.rstrip() for line in inert(searchable(text)).split("\n")).strip()


def _f1(ours: Counter[Any], theirs: Counter[Any]) -> float:
    """Anything that a prediction adds lowers its score."""
    total = ours.total() + theirs.total()
    return 2 * (ours & theirs).total() / total if total else 1.0


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, text.split("\n")))


def _kind(value: Any) -> type:
    return float if type(value) is int else type(value)


def _leaves(value: Any, ordered: bool, path: tuple[str | int, ...] = ()) -> Iterator[Hashable]:
    """Each has its kind, since Python takes `true` for 1."""
    if not isinstance(value, dict | list):
        yield path, _kind(value), value
    elif not value:
        yield path, _kind(value)
    else:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, ordered, (*path, key) if ordered or isinstance(value, dict) else path)


def _same_shape(value: Any, real: Any) -> bool:
    """Only the outer record counts, since the keys of inner ones are often data."""
    if _kind(value) is not _kind(real):
        return False
    if isinstance(real, list):
        return not real or (bool(value) and all(any(_same_shape(item, one) for one in real) for item in value))
    if not isinstance(real, dict):
        return True
    return value.keys() == real.keys() and all(
        value[key] is None or item is None or _kind(value[key]) is _kind(item) for key, item in real.items()
    )


def _same_form(prediction: str, truth: str) -> bool | None:
    if marks := _marks(truth):
        return _marks(prediction) == marks
    return _outline(prediction) == _outline(truth) if len(truth.split()) <= 1 else None


def _marks(text: str) -> set[str | None]:
    return {found["label"] or found.lastgroup for line in text.split("\n") if (found := _MARK.match(line))}


def _outline(word: str) -> str:
    """`ann_lee_12` and `bo_wu_7` are both `a_a_9`."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", word))
