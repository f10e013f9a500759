"""Scenarios as environments of other frameworks. Each is imported on first use, since most need an extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("gymnasium", "skyrl", "text", "trl", "verifiers", "verl"):
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
