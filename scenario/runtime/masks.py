"""Keeps hidden values from the tracker, without losing them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scenario_compiler.core.values import Value, to_text
from scenario_compiler.evaluator.state import Path

if TYPE_CHECKING:
    from scenario_compiler.text.secrets import Secrets


class Mask:
    """Stands a token in for each hidden value, so that the model can keep or move it without seeing it."""

    def __init__(self, secrets: Secrets | None) -> None:
        self.secrets = secrets
        self.hidden: dict[str, Value] = {}

    def on(self, state: dict[str, Value]) -> dict[str, Value]:
        return {name: self._on(value, "") for name, value in state.items()} if self.secrets else state

    def on_row(self, path: Path, value: Value) -> tuple[Path, Value]:
        if not self.secrets:
            return path, value
        keys = (self._on(key, "") if isinstance(key, str) else key for key in path[1:])
        return (path[0], *keys), self._on(value, " ".join(map(str, path)))

    def _on(self, value: Value, about: str) -> Value:
        if isinstance(value, list):
            return [self._on(item, about) for item in value]
        if isinstance(value, dict):
            about = " ".join([about, *(item for item in value.values() if isinstance(item, str))])
            return {self._on(key, ""): self._on(item, f"{about} {key}") for key, item in value.items()}
        if not (self.secrets and self.secrets.shown_in(to_text(value), about)):
            return value
        token = f"<kept {len(self.hidden) + 1}>"
        self.hidden[token] = value
        return token

    def off(self, value: Value) -> Value:
        if isinstance(value, list):
            return [self.off(item) for item in value]
        if isinstance(value, dict):
            return {self.off(key): self.off(item) for key, item in value.items()}
        return self.hidden.get(value, value) if isinstance(value, str) else value
