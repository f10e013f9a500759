"""Takes a model's reply apart into its thinking and its answer. Nothing that might be thinking counts as an answer."""

from __future__ import annotations

import re
from typing import NamedTuple

from scenario.models.messages import Completion
from scenario_compiler.data.json_text import parse_json
from scenario_compiler.domains.base import Unfit, unfenced
from scenario_compiler.patterns import searchable
from scenario_compiler.values import Value, to_json

OPEN, CLOSE = "<predicted_observation>", "</predicted_observation>"
HEADING = "**Environment Observation:**"
_ABOUT_THE_TAGS = re.compile(r"[\s`]*(?:and|\.\.\.|…)[\s`]*")  # As in "I will write it between … and …".


class Unreadable(Unfit):
    """The reply has no observation in it at all."""


class Reading(NamedTuple):
    thinking: str
    text: str
    tagged: bool


def _after_thinking(text: str) -> tuple[str, str]:
    *thoughts, answer = text.split("</think>")
    # Stray closers may follow the answer. It then stands alone between two of them, which a draft does not.
    while not answer.strip() and len(thoughts) > 1:
        last = thoughts[-1].strip()
        if last and not (last.startswith(OPEN) and last.endswith(CLOSE) and "<think>" not in last):
            break
        answer = thoughts.pop()
    answer, _, unfinished = answer.partition("<think>")
    return "\n".join([*thoughts, unfinished]).replace("<think>", ""), "" if unfinished.strip() else answer


def read_reply(completion: Completion) -> Reading:
    thinking, answer = _after_thinking(searchable(completion.text).replace("\r\n", "\n"))
    start = answer.rfind(OPEN)
    end = answer.find(CLOSE, start) if start >= 0 else -1
    if end >= 0 and "\n" not in answer[start:end] and _ABOUT_THE_TAGS.fullmatch(answer, start + len(OPEN), end):
        end = -1
    if end >= 0:
        thinking, answer = f"{thinking}\n{answer[:start]}", answer[start + len(OPEN) : end]
    elif start >= 0 or CLOSE in answer:
        thinking, answer = f"{thinking}\n{answer}", ""
    if answer.lstrip().startswith(HEADING):
        answer = answer.lstrip().removeprefix(HEADING).lstrip(" ")
    return Reading(f"{searchable(completion.thinking)}\n{thinking}".strip(), _without_blank_lines(answer), end >= 0)


def _without_blank_lines(text: str) -> str:
    """At either end. A first line keeps its indent, and a prompt its last space."""
    if not text.strip():
        return ""
    first, last = len(text) - len(text.lstrip()), len(text.rstrip())
    return text[text.rfind("\n", 0, first) + 1 : last + text.startswith(" ", last)]


def observation_in(reading: Reading) -> str:
    if not reading.tagged:
        raise Unreadable(f"it had no observation wrapped in {OPEN}{CLOSE}")
    if not reading.text:
        raise Unreadable("its observation was empty")
    return reading.text


def json_in(reading: Reading) -> Value:
    """The reply as JSON, tagged or not: all of it must be JSON, so it cannot be reasoning."""
    try:
        value = parse_json(unfenced(reading.text.strip()))
    except ValueError:
        raise (Unfit if reading.tagged else Unreadable)("it was not valid JSON alone") from None
    # An escape can spell half of a surrogate pair.
    return parse_json(searchable(to_json(value))) if "\\ud" in reading.text.lower() else value
