"""The form of the person's replies: words, a call of one of their tools, or the sign that they leave."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from scenario.runtime.actions import CALL_AS_TEXT, Malformed, Request, action_text, read_action
from scenario.runtime.replies import CLOSE, OPEN, Grammar, Reading, Unreadable, escaped, observation_in
from scenario_compiler.analysis.domains import Format
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.quoting import unfenced
from scenario_compiler.program.tools import Tool

STOP = "###STOP###"

_STOP = re.compile(r"[`*]*#{2,} ?STOP ?#{2,}[`*]*\.?", re.IGNORECASE)
# For engines. The last try's limit on length ends the reply of a small model that would run on to the token limit.
_WORDS = r"[^<{\[` \n#][^<{]*"
_FEW_WORDS = _WORDS.removesuffix("*") + "{0,600}"


class Leaving:
    """The person ends the episode."""


class Options(NamedTuple):
    """What the person may do with their next reply, besides speaking."""

    tools: Mapping[str, Tool]
    """All of their tools, whether or not they may call one now."""
    may_call: bool
    may_end: bool

    def read(self, reading: Reading, domain: Format) -> str | Request | Leaving:
        """Raises `Unfit`, so that the model is asked again."""
        is_bare_call = self.may_call and not reading.tagged and CALL_AS_TEXT.match(unfenced(reading.text.strip()))
        text = (reading.text if is_bare_call else observation_in(reading)).strip()
        if self.tools and CALL_AS_TEXT.match(unfenced(text)):
            return self._call(unfenced(text), domain)
        if any(re.search(rf'"name"\s*:\s*"{name}"|\b{name}\(', text) for name in map(re.escape, self.tools)):
            raise Unreadable("it mixed words with a call, and the agent must not see your calls")
        return self._words(text)

    def _call(self, text: str, domain: Format) -> Request:
        if not self.may_call:
            raise Unreadable("it was a call, and now you must speak to the agent")
        try:
            return read_action(action_text(text), self.tools, domain, has_user=False)
        except Malformed as malformed:
            raise Unfit(f"the call was wrong: {str(malformed).removeprefix('Error: ').rstrip('.')}") from None

    def _words(self, text: str) -> str | Leaving:
        """Words may confirm something, and code cannot tell. So only a reply with no words ends the episode."""
        if not self.may_end:
            return text
        words = _STOP.sub("", text).strip()
        return words or Leaving()

    @property
    def grammar(self) -> Grammar:
        """The last try allows no call, so that an engine with grammars cannot fail it by calling badly."""
        stop = [STOP] if self.may_end else []
        last_resort = _tagged([_FEW_WORDS, *stop])
        if not self.may_call:
            return Grammar(last_resort=last_resort)
        names = "|".join(map(escaped, self.tools))
        call = rf'\{{"name": "({names})", "arguments": \{{[^<\n]*\}}\}}'
        return Grammar(last_resort=last_resort, pattern=_tagged([_WORDS, *stop, call]))


def _tagged(patterns: list[str]) -> str:
    return f"{OPEN}({'|'.join(patterns)}){CLOSE}"
