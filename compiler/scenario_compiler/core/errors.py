"""The exceptions of the compiler."""

from __future__ import annotations

from collections.abc import Sequence

from scenario_compiler.core.diagnostics import Diagnostic, Span


class ScenarioError(Exception):
    """The base of every error that this library raises on purpose. Its text names the cause.

    Example:
        >>> import scenario
        >>> try:
        ...     scenario.load("missing.scn")
        ... except scenario.ScenarioError as error:
        ...     print(type(error).__name__)
        CompileError
    """


class CompileError(ScenarioError):
    """A file, or the parameters given for it, cannot be used. Its text shows each fault at its place.

    Attributes:
        diagnostics: A `Diagnostic` for every fault that was found.

    Example:
        >>> import scenario
        >>> try:
        ...     scenario.load("examples/refund_desk.scn", params={"flakiness": 2})
        ... except scenario.CompileError as error:
        ...     print(error.diagnostics[0].severity)
        error
    """

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(list(diagnostics))
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class EvaluationError(ScenarioError):
    """The scenario's own code failed while it ran. It is the author's bug, not the agent's or the model's.

    Attributes:
        diagnostic: What failed, and where.
        seed: The episode's seed, if there was an episode.
        call: The agent's call that was being answered, if there was one.

    Example:
        >>> import scenario
        >>> scn = scenario.loads("scenario odd { domain: terminal }\\nhidden { n: 1 // randint(0, 0) }")
        >>> try:
        ...     scn.env().reset(7)
        ... except scenario.EvaluationError as error:
        ...     print(error.seed, error.diagnostic.line)
        7 2
    """

    def __init__(self, span: Span, message: str, hint: str | None = None) -> None:
        super().__init__(span, message, hint)
        self.diagnostic = Diagnostic(span, message, hint)
        self.seed: int | None = None
        self.call: str | None = None

    def __str__(self) -> str:
        context = [] if self.seed is None else [f"with seed {self.seed}"]
        context += [] if self.call is None else [f"in the call {self.call}"]
        return f"{self.diagnostic}\n  {', '.join(context)}" if context else str(self.diagnostic)


class Fault(Exception):
    """Raised by a built-in or an effect that was used wrongly. The author gets an `EvaluationError` with the place.

    Args:
        message: What is wrong, in lower case and with no full stop.
        hint: How to mend it.

    Example:
        >>> from scenario.plugins import Fault
        >>> Fault("a die needs at least 2 sides", "write `roll(6)`").hint
        'write `roll(6)`'
    """

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class PastLimit(Fault):
    """Code that is right for small values met one too large: in size, depth, steps, digits or years."""


class LimitError(EvaluationError):
    """A `PastLimit` with its place. The runtime decides whether an agent's argument is to blame."""


class Unfit(Exception):
    """Raised by a guard that refuses a model's reply. The model is asked again, and is told this reason.

    Example:
        >>> from scenario.plugins import Unfit
        >>> str(Unfit("it was not a table"))
        'it was not a table'
    """
