"""Cutting passages out of prose and screens, leaving no sign of the cut."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate

from scenario_compiler.text.folds import Span

# A full stop after an initial or a title ends no sentence.
_ABBREVIATIONS = "".join(rf"(?<!\b{word}\.)" for word in ("[A-Z]", "Dr", "Mr", "Ms", "Mrs", "St", "No", "Prof", "vs"))
_SENTENCE_END = re.compile(rf"[.!?…]{_ABBREVIATIONS}[\"'”’)]?[ \t]++(?![a-z])|[。！？；][”’」]?[ \t]*+")
_PAIRS = (("(", ")"), ("[", "]"), ("{", "}"), ("“", "”"))


def drop_passages(text: str, spans: list[Span]) -> str:
    """`text` without the sentences that `spans` touch. A line that has nothing else goes whole."""
    lines = text.split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    touched: dict[int, list[Span]] = {}
    for start, end in _merged(spans):
        for index in range(bisect_right(starts, start) - 1, bisect_left(starts, end)):
            touched.setdefault(index, []).append((max(0, start - starts[index]), end - starts[index]))
    kept = (_drop_sentences(line, touched[index]) if index in touched else line for index, line in enumerate(lines))
    return "\n".join(line for line in kept if line is not None)


def end_before(text: str, place: int) -> str:
    """`text` up to the last whole word before `place`."""
    head = text[:place]
    if head and not head[-1].isspace() and head[-1].isascii():
        head = head[: max(0, head.rfind(" "), head.rfind("\n"))]
    return head.rstrip(" \t\r\n,;:=-–—([{\"'“‘*，：")


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _drop_sentences(line: str, spans: list[Span]) -> str | None:
    body = line.rstrip()
    indent = len(body) - len(body.lstrip())
    starts = [indent, *(found.end() for found in _SENTENCE_END.finditer(body))]
    sentences = [body[start:end] for start, end in zip(starts, [*starts[1:], len(body)], strict=True)]
    dropped = {
        index
        for start, end in spans
        for index in range(max(0, bisect_right(starts, start) - 1), bisect_left(starts, end))
    }
    kept = "".join(sentence for index, sentence in enumerate(sentences) if index not in dropped).rstrip()
    # Half of `- link "A. B" [ref=e3]` is no element of a screen, and a list's number is nothing alone.
    if not any(map(str.isalpha, kept)) or not all(_is_balanced(sentences[index]) for index in dropped):
        return None
    return body[:indent] + kept + line[len(body) :]


def _is_balanced(text: str) -> bool:
    return text.count('"') % 2 == 0 and all(text.count(left) == text.count(right) for left, right in _PAIRS)
