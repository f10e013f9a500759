"""The form of a model's reply: telling its answer from its thinking, and the grammars that force that form."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from scenario.models.messages import Completion
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.patterns import searchable
from scenario_compiler.core.quoting import unfenced
from scenario_compiler.core.values import Value, to_json, to_text
from scenario_compiler.schema.validation import JsonSchema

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


def apart(content: str) -> tuple[str, str]:
    """An agent's thinking and its words. A server with no reasoning parser leaves both in the text."""
    thinking, closed, answer = content.rpartition("</think>")
    if not closed and content.lstrip().startswith("<think>"):
        thinking, answer = content, ""
    return thinking.replace("<think>", "").strip(), answer.lstrip() if closed else answer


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


# What an engine holds a later try to, where it can. The guard checks the reply all the same.

# Any text without `<pred` or `</pred`, so that the reply is one tagged block. Engines have no look-ahead.
_REST = r"([^<]|<//|</?([^p/]|p[^r]|pr[^e]|pre[^d]))*"
_LEAD = r'([^<]{0,100}[ "\n])?'
_MOST_FACTS, _LONGEST_FACT = 3, 80

TAGGED = rf"{OPEN}\n? *([^< \n]|<[^p/]|<p[^r]){_REST}{CLOSE}"


class Grammar(NamedTuple):
    schema: JsonSchema | None = None
    last_resort: str | None = None
    """A pattern for the last try, in place of the tags alone."""
    pattern: str | None = None
    """A pattern for every later try, whatever was wrong with the first."""


TAGS_ONLY = Grammar()


def stating(facts: Sequence[Value]) -> str | None:
    """A pattern for a tagged reply that comes to each of a few short facts early, or None for other facts."""
    texts = [to_text(fact) for fact in facts if not isinstance(fact, (list, dict))]
    if not 0 < len(texts) == len(facts) <= _MOST_FACTS:
        return None
    if not all(len(text) <= _LONGEST_FACT and text.isprintable() for text in texts):
        return None
    stated = "".join(_LEAD + re.sub(r"[\\.^$|?*+()\[\]{}]", r"\\\g<0>", text) for text in texts)
    return f"{OPEN}{stated}{_REST}{CLOSE}"
