"""What an engine holds a later try to, where it can. The guard checks the reply all the same."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from scenario.runtime.replies import CLOSE, OPEN
from scenario_compiler.validation import JsonSchema
from scenario_compiler.values import Value, to_text

# Any text without `<pred` or `</pred`, so that the reply is one tagged block. Engines have no look-ahead.
_REST = r"([^<]|<//|</?([^p/]|p[^r]|pr[^e]|pre[^d]))*"
_LEAD = r'([^<]{0,100}[ "\n])?'
_MOST_FACTS, _LONGEST_FACT = 3, 80

TAGGED = rf"{OPEN}\n? *([^< \n]|<[^p/]|<p[^r]){_REST}{CLOSE}"


class Grammar(NamedTuple):
    schema: JsonSchema | None = None
    last_resort: str | None = None
    """A pattern for the last try, in place of the tags alone."""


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
