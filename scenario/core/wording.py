"""Small pieces of the text that people are shown."""

from scenario_compiler.core.errors import ScenarioError


def printable(text: str, keep: str = "\n\t") -> str:
    """Untrusted text, with whatever could move a terminal's cursor spelled out."""
    return "".join(char if char.isprintable() or char in keep else repr(char)[1:-1] for char in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def error_text(error: ScenarioError) -> str:
    """An error with a place in a file already says that it is one."""
    return str(error) if hasattr(error, "diagnostics") or hasattr(error, "diagnostic") else f"error: {error}"


def cause_of(error: Exception) -> str:
    """What a user's function raised, to stand inside one of our sentences."""
    return f"{type(error).__name__}: {one_line(error)}" if str(error) else type(error).__name__


def one_line(cause: object, limit: int = 400) -> str:
    """Another program's message, cut down to stand inside one of our sentences."""
    text = " ".join(str(cause).split()).rstrip(".") or type(cause).__name__
    return text if len(text) <= limit else text[:limit] + "…"


def aligned(table: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("   ".join(map(str.ljust, cells, widths)).rstrip() for cells in table)
