"""One call of a tool, as effects see it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from scenario_compiler.core.values import Value, preview

if TYPE_CHECKING:
    from scenario_compiler.analysis.domains import Format
    from scenario_compiler.effects import Effect, Inject

Source = Literal["declared", "model", "fallback"]


class Reply(NamedTuple):
    """What a call gives back.

    Attributes:
        text: The observation.
        failed: Whether the call failed.
        source: Who wrote the text: `"declared"` for code, `"model"`, or `"fallback"`.

    Example:
        >>> from scenario.plugins import Reply
        >>> Reply("Error: no such table", failed=True).failed
        True
    """

    text: str
    failed: bool = False
    source: Source = "declared"


class Call:
    __slots__ = (
        *("tool", "args", "domain", "screen", "previous", "delay"),
        *("dropped", "reported", "offset", "cursor", "next_page", "is_paged", "omitted", "planted"),
    )

    def __init__(self, tool: str, args: dict[str, Value], domain: Format, screen: str) -> None:
        self.tool = tool
        self.args = args  # As the call will run.
        self.domain = domain
        self.screen = screen  # What the agent last saw, in the domains that have a screen or a prompt line.
        self.previous: Reply | None = None  # What the same call last returned.
        self.delay: float = 0
        self.dropped: dict[Effect, list[Value]] = {}  # The items that each `partial` kept from running.
        self.reported: tuple[Effect, ...] = ()  # Each `partial` that the reply already tells of.
        self.offset = 0  # Where a later page starts.
        self.cursor = ""  # The cursor to offer, if there is a next page.
        self.next_page: tuple[Effect, int] | None = None
        self.is_paged = False
        self.omitted: frozenset[str] = frozenset()  # The fields that an `omit` will drop.
        self.planted: tuple[Inject, ...] = ()  # The injections that are aimed at a row, on whichever page.

    @property
    def subject(self) -> str:
        return self.domain.subject(self.tool, self.args)

    def framed(self, text: str) -> str:
        """A reply of code's, as the domain would show it."""
        return self.domain.frame(self.tool, self.args, text, self.screen)


def call_text(tool: str, args: dict[str, Value]) -> str:
    return f"{tool}({', '.join(f'{name}={preview(value)}' for name, value in args.items())})"
