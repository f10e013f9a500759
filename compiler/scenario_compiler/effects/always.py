"""Effects that apply whatever else fires."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from scenario_compiler.analysis.builtins import Data, Number, builtin
from scenario_compiler.core.errors import Fault, PastLimit
from scenario_compiler.core.values import freeze, leaves, plain, to_text
from scenario_compiler.effects.base import Effect
from scenario_compiler.effects.calls import Call, Reply

if TYPE_CHECKING:
    from scenario_compiler.evaluator.frame import Frame

always = builtin("Effects that always apply")


@always
class Delay(Effect):
    """Moves the clock."""

    def __init__(self, frame: Frame, seconds: Number) -> None:
        if not 0 <= seconds < 1e15:
            raise (Fault if seconds < 0 else PastLimit)(f"the clock cannot move by {seconds} seconds")
        self.seconds = seconds

    def sentence(self) -> str:
        return f"the call takes {self.seconds:g} seconds more on the clock. Its reply is the same."

    def prepare(self, call: Call) -> None:
        call.delay += self.seconds


@always
class Hide(Effect):
    """The value, or each of a list, is absent from the observation in every spelling. It is applied last."""

    def __init__(self, frame: Frame | None, value: Data) -> None:
        from scenario_compiler.text.secrets import Secrets

        plain(value)  # Refuses what is not data.
        self.value = freeze(value)
        self.secrets = Secrets(self.value)

    @staticmethod
    def all_of(hides: Sequence[Hide]) -> Hide | None:
        """One `hide` that does the work of several, so that removing one value cannot spell another."""
        if len(hides) < 2:
            return hides[0] if hides else None
        return Hide(None, [list(leaves(hide.value)) if isinstance(hide.value, dict) else hide.value for hide in hides])

    def sentence(self) -> str:
        is_table = isinstance(self.value, list) and any(isinstance(row, dict) for row in self.value)
        what = "a row's cells, other than its name, where that row is named" if is_table else "this, in any spelling"
        return (
            f"the observation never shows {what}. Leave no placeholder: end a passage early or use another, and drop "
            f"a search hit whose title or URL gives it away.\n\n{to_text(self.value)}"
        )

    def apply(self, reply: Reply, call: Call) -> Reply:
        about = call.subject
        if not self.secrets.shown_in(reply.text, about):
            return reply
        text = call.domain.keeping_labels(reply.text, lambda text: self.secrets.remove(text, about))
        return reply._replace(text=text)

    def evident_in(self, observation: str, call: Call) -> bool:
        return not self.secrets.shown_in(observation, call.subject)
