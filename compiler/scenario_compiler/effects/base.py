"""The three kinds of effect."""

from __future__ import annotations

from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.values import Opaque, Value
from scenario_compiler.effects.calls import Call, Reply


class Effect(Opaque):
    """On its own, an effect that always applies."""

    def sentence(self) -> str:
        """What happens to a call, for the model. It may end in a block of text to show, after a blank line."""
        raise NotImplementedError

    def can_fire(self, call: Call) -> bool:
        return True

    def prepare(self, call: Call) -> None:
        """Acts before the call runs."""

    def apply(self, reply: Reply, call: Call) -> Reply:
        return reply

    def evident_in(self, observation: str, call: Call) -> bool | None:
        """Whether an observation shows this effect, or None if the observation alone cannot tell."""
        return None


class Takeover(Effect):
    """An effect that decides what the agent sees of a call. Of those that are due, only the first in the file fires.

    A subclass defines `shown(call)`, which gives the `Reply`, and `sentence()`, which describes the effect to a model.

    Example:
        >>> from scenario.plugins import Reply, Takeover
        >>> class Silence(Takeover):
        ...     def sentence(self):
        ...         return "the call does not run, and shows nothing."
        ...     def shown(self, call):
        ...         return Reply("")
    """

    runs = False
    """Whether the call runs beneath it."""

    def shown(self, call: Call) -> Reply:
        """What the agent sees of the call. A subclass defines it."""
        raise NotImplementedError

    def apply(self, reply: Reply, call: Call) -> Reply:
        """Puts `shown(call)` in place of the call's own reply."""
        return self.shown(call)


class Shape(Effect):
    """An effect that changes the call's own reply. It does not fire on a call that a `Takeover` has.

    A subclass defines `apply(reply, call)`, which gives the new `Reply`, and `sentence()`, which describes the effect
    to a model.

    Example:
        >>> from scenario.plugins import Reply, Shape
        >>> class Shout(Shape):
        ...     def sentence(self):
        ...         return "the reply is in capitals."
        ...     def apply(self, reply, call):
        ...         return Reply(reply.text.upper(), reply.failed)
    """

    cuts = False
    """Whether it can cut a value in two, and leave a part that `hide` would not know."""


def overrules(winner: type[Effect], other: type[Effect], is_earlier: bool) -> bool:
    """The precedence of perturbations: whether `other` is passed over on a call that `winner` is also due on.

    The first takeover in the file wins. It leaves later takeovers nothing to do, and shapes no reply to change.
    """
    return issubclass(winner, Takeover) and (issubclass(other, Shape) or (is_earlier and issubclass(other, Takeover)))


def is_json(text: str) -> bool:
    try:
        parse_json(text)
    except ValueError:
        return False
    return True


def parsed(text: str) -> Value:
    """The list or record that `text` holds, or None."""
    if text.lstrip()[:1] not in ("[", "{"):
        return None
    try:
        return parse_json(text)
    except ValueError:
        return None
