"""The form of a model's reply: telling its answer from its thinking, and the grammars that force that form."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from scenario.models.messages import Completion, Message
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.patterns import searchable
from scenario_compiler.core.quoting import unfenced
from scenario_compiler.core.values import Value, to_json, to_text
from scenario_compiler.schema.validation import JsonSchema

OPEN, CLOSE = "<predicted_observation>", "</predicted_observation>"
HEADING = "**Environment Observation:**"
_ABOUT_THE_TAGS = re.compile(r"[\s`]*(?:and|\.\.\.|…)[\s`]*")  # As in "I will write it between … and …".
_IN_QUOTES = re.compile(r"""(["'`])</?(?:think|predicted_observation)>\1""")
_BLOCK = re.compile(rf"{OPEN}((?:(?!{OPEN}).)*?){CLOSE}", re.DOTALL)
_MASK = "\ud800"  # For the `<` of a quoted tag. `searchable` text has no surrogate of its own.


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


def _masked(text: str) -> str:
    return re.sub("<(?=/?(?:think|predicted_observation)>)", _MASK, text)


def _without_quoted_tags(text: str, was_shown: Callable[[str], bool]) -> str:
    """Masks the tags that are part of the observation, such as those in the echo of `grep '<think>' log`."""
    text = _IN_QUOTES.sub(lambda found: _masked(found[0]), text)
    if text.count("predicted_observation>") > 2 and (was_shown(OPEN) or was_shown(CLOSE)):
        text = _with_outer_block(text)

    def within(block: re.Match[str]) -> str:
        # A lone closer may end the thinking in the middle of a draft, and what precedes it must not be shown.
        is_quoted = "<think>" in block[1].partition("</think>")[0] or ("</think>" in block[1] and was_shown("</think>"))
        return f"{OPEN}{_masked(block[1])}{CLOSE}" if is_quoted else block[0]

    return _BLOCK.sub(within, text) if "think>" in text else text


def _with_outer_block(text: str) -> str:
    """The last block opens a line, after the thinking or a finished draft. The tags within it are its text."""
    end, start, is_open = text.rfind(CLOSE), -1, False
    for found in re.finditer(rf"(?m)^{OPEN}|(?<=</think>){OPEN}|{CLOSE}$|</think>(?=\s*{OPEN})", text[: max(end, 0)]):
        if found[0] == OPEN and not is_open:
            start = found.end()
        is_open = found[0] == OPEN
    if start < 0:
        return text
    return text[:start] + re.sub("<(?=/?predicted_observation>)", _MASK, text[start:end]) + text[end:]


def _only_names_the_tags(answer: str, start: int, end: int) -> bool:
    """Empty tags are an observation on a line of their own, and not within a sentence."""
    inside = answer[start + len(OPEN) : end]
    if "\n" in inside:
        return False
    around = answer[:start].rpartition("\n")[2] + answer[end + len(CLOSE) :].partition("\n")[0]
    return bool(_ABOUT_THE_TAGS.fullmatch(inside) if inside.strip() else around.strip())


def read_reply(completion: Completion, messages: Sequence[Message] = ()) -> Reading:
    """`messages` are those that it answers. A tag that the agent or the state has is escaped there."""

    def was_shown(tag: str) -> bool:
        return any(f"{escape}{tag[1:]}" in sent["content"] for sent in messages for escape in ("&lt;", "\\u003c"))

    text = _without_quoted_tags(searchable(completion.text).replace("\r\n", "\n"), was_shown)
    thinking, answer = _after_thinking(text)
    start = answer.rfind(OPEN)
    end = answer.find(CLOSE, start) if start >= 0 else -1
    if end >= 0 and _only_names_the_tags(answer, start, end):
        end = -1
    if end >= 0:
        thinking, answer = f"{thinking}\n{answer[:start]}", answer[start + len(OPEN) : end]
    elif start >= 0 or CLOSE in answer:
        thinking, answer = f"{thinking}\n{answer}", ""
    thinking, answer = thinking.replace(_MASK, "<"), answer.replace(_MASK, "<")
    if answer.lstrip().startswith(HEADING):
        answer = answer.lstrip().removeprefix(HEADING).lstrip(" ")
    return Reading(f"{searchable(completion.thinking)}\n{thinking}".strip(), _without_blank_lines(answer), end >= 0)


def _without_blank_lines(text: str) -> str:
    """At either end. A first line keeps its indent, and a prompt its last space."""
    if not text.strip():
        return ""
    first, last = len(text) - len(text.lstrip()), len(text.rstrip())
    return text[text.rfind("\n", 0, first) + 1 : last + text.startswith(" ", last)]


def observation_in(reading: Reading, may_be_empty: bool = False) -> str:
    if not reading.tagged:
        raise Unreadable(f"it had no observation wrapped in {OPEN}{CLOSE}")
    if not reading.text and not may_be_empty:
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
TAGGED_OR_EMPTY = rf"{OPEN}{_REST}{CLOSE}"


class Grammar(NamedTuple):
    schema: JsonSchema | None = None
    last_resort: str | None = None
    """A pattern for the last try, in place of the tags alone."""
    pattern: str | None = None
    """A pattern for every later try, whatever was wrong with the first."""
    tags: str = TAGGED
    """The pattern for a try after one that had no observation."""


TAGS_ONLY = Grammar()


def escaped(text: str) -> str:
    """A pattern for just this text. Unlike `re.escape`, it escapes only what has a meaning in a pattern."""
    return re.sub(r"[\\.^$|?*+()\[\]{}]", r"\\\g<0>", text)


def stating(facts: Sequence[Value]) -> str | None:
    """A pattern for a tagged reply that comes to each of a few short facts early, or None for other facts."""
    texts = [to_text(fact) for fact in facts if not isinstance(fact, (list, dict))]
    if not 0 < len(texts) == len(facts) <= _MOST_FACTS:
        return None
    if not all(len(text) <= _LONGEST_FACT and text.isprintable() for text in texts):
        return None
    stated = "".join(_LEAD + escaped(text) for text in texts)
    return f"{OPEN}{stated}{_REST}{CLOSE}"
