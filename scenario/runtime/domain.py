"""A domain, as a package defines one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from scenario_compiler.analysis.domains import Format

if TYPE_CHECKING:
    from scenario.runtime.answerers import Answerer
    from scenario.runtime.turn import Turn


class Domain(Format):
    """A kind of environment: its built-in tools, the code that answers them, and the format of its observations.

    Beside the module that defines a subclass lie `role.md.j2`, which opens the model's prompt, and optionally
    `tools.scn`, which declares the built-in tools, and `starter.scn`, which `scenario new` copies.

    Example:
        >>> from scenario.plugins import Domain, Exact, Reply
        >>> class Echo(Domain):
        ...     def answerers(self):
        ...         return {"echo": Exact(lambda turn: Reply(turn.call.args["text"]))}
    """

    def answerers(self) -> Mapping[str, Answerer]:
        """Who answers each built-in tool. The model answers those that are left out."""
        return {}

    def screen_answerers(self) -> Mapping[str, Answerer]:
        """Who answers them in a file that declares screens."""
        return {}

    def places(self, turn: Turn) -> list[str]:
        """The declared screen that a call is made on, and the labels of the widgets that it would work."""
        return []

    def shell_answerers(self) -> Mapping[str, Answerer]:
        """Who answers instead, in a scenario that has a `shell` block."""
        return {}
