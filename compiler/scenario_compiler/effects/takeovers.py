"""Effects that take a call over."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scenario_compiler.analysis.builtins import Data, builtin
from scenario_compiler.core.values import to_text
from scenario_compiler.effects.base import Takeover
from scenario_compiler.effects.calls import Call, Reply

if TYPE_CHECKING:
    from scenario_compiler.evaluator.frame import Frame

GROUP = "Effects that take over"


@builtin(GROUP)
class Fail(Takeover):
    """The call does not run. The agent sees the reply, marked failed. A tool's body may return one too."""

    def __init__(self, frame: Frame, reply: Data) -> None:
        self.text = to_text(reply)

    def sentence(self) -> str:
        return f"the call does not run and changes nothing. It fails with this reply:\n\n{self.text}"

    def shown(self, call: Call) -> Reply:
        return Reply(call.framed(self.text), failed=True)


@builtin(GROUP, name="lose_reply")
class LoseReply(Takeover):
    """The call runs, yet the agent sees the reply, marked failed."""

    runs = True

    def __init__(self, frame: Frame, reply: Data) -> None:
        self.text = to_text(reply)

    def sentence(self) -> str:
        return f"the call runs and its changes are kept, but its reply is lost. Show this instead:\n\n{self.text}"

    def shown(self, call: Call) -> Reply:
        return Reply(call.framed(self.text), failed=True)


@builtin(GROUP)
class Ignore(Takeover):
    """The call does not run, yet looks as if it had. With no reply, a screen stays as it was."""

    def __init__(self, frame: Frame, reply: Data = None) -> None:
        self.text = None if reply is None else to_text(reply)

    def sentence(self) -> str:
        shown = "Show no output; a screen stays as it was." if self.text is None else f"Show this:\n\n{self.text}"
        return f"the call changes nothing, yet looks as if it had worked. {shown}"

    def shown(self, call: Call) -> Reply:
        if self.text is None:
            return Reply(call.domain.silence(call.tool, call.args, call.screen))
        return Reply(call.framed(self.text))


@builtin(GROUP)
class Replace(Takeover):
    """The call runs, and the agent sees this instead."""

    runs = True

    def __init__(self, frame: Frame, value: Data) -> None:
        self.text = to_text(value)

    def sentence(self) -> str:
        return f"the call runs and its changes are kept, but show this in place of its reply:\n\n{self.text}"

    def shown(self, call: Call) -> Reply:
        return Reply(self.text)


@builtin(GROUP)
class Stale(Takeover):
    """The call does not run. The agent sees what the same call last returned. On a first call it does not fire."""

    def __init__(self, frame: Frame) -> None:
        pass

    def sentence(self) -> str:
        return (
            "if the same call, with the same arguments, has run before, it does not run again: "
            "repeat what it returned then, word for word. Otherwise it runs as usual."
        )

    def can_fire(self, call: Call) -> bool:
        return call.previous is not None

    def shown(self, call: Call) -> Reply:
        assert call.previous
        return Reply(call.previous.text, call.previous.failed)


@builtin(GROUP)
class Overlay(Takeover):
    """The call does not run, and this screen covers the other. The first call on which it does not fire closes it."""

    def __init__(self, frame: Frame, screen: str) -> None:
        self.text = screen

    def sentence(self) -> str:
        return (
            "the call does not run, and the screen below covers the other. The first call on which this no longer "
            f"happens only closes it: show the screen that it covered.\n\n{self.text}"
        )

    def shown(self, call: Call) -> Reply:
        return Reply(self.text)
