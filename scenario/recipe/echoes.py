"""Finds the observations that only repeat their action, and so teach nothing about the environment."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from scenario_compiler.core.quoting import unfenced
from scenario_compiler.core.values import Value, to_json
from scenario_compiler.effects.base import parsed

_ACTION = re.compile(r"(?m)^\*\*Action:\*\*\s*(?:(`{3,}).*\n(?P<fenced>(?s:.*?))\n\1|(?P<bare>.*))")
_WORD = re.compile(r"\w+|\[\]|\{\}|-(?=\d)")
_SHELL_PROMPT = re.compile(r"\A[^\s@]+@\S+[#$] ")
_ACKNOWLEDGEMENTS = {"ok", "success", "successfully", "done", "saved", "noted", "logged", "recorded", "received"}


def is_echo(prompt: str, observation: str) -> bool:
    """Whether each word of the observation is one of the action's, or an acknowledgement.

    A new key, as in `{"deleted": [5]}`, says what happened. So does a terminal's new prompt: the command has ended.
    """
    action = _ACTION.search(prompt)
    sent = _words(action["fenced"] or action["bare"] or "") if action else Counter[str]()
    shown = _words(_SHELL_PROMPT.sub("", unfenced(observation)))
    return bool(shown & sent) and (shown - sent).keys() <= _ACKNOWLEDGEMENTS


def _words(text: str) -> Counter[str]:
    return Counter(word for part in _texts(text) for word in _WORD.findall(part.casefold()))


def _texts(text: str) -> Iterator[str]:
    left: list[tuple[str, Value]] = [("", text)]
    while left:
        key, value = left.pop()
        if isinstance(value, str) and (inner := parsed(value)) is not None:
            value = inner
        if isinstance(value, dict) and value:
            left += value.items()
            yield from value
        elif isinstance(value, list) and value:
            left += [("", item) for item in value]
        elif value is True and key in _ACKNOWLEDGEMENTS:
            yield key
        else:
            yield value if isinstance(value, str) else to_json(value)
