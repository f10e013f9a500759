"""The runtime finds a page by the same key under which the compiler refuses two pages with one URL."""

from scenario_compiler.worlds.urls import canonical

__all__ = ["canonical"]
