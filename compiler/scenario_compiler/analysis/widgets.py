"""The options that each kind of widget takes after `with`."""

from __future__ import annotations

WIDGET_OPTIONS: dict[str, tuple[str, ...]] = {
    "heading": (),
    "text": (),
    "alert": (),
    "field": ("enabled", "error"),
    "select": ("enabled", "error"),
    "toggle": ("enabled", "error"),
    "tabs": ("enabled",),
    "button": ("enabled", "submit", "cancel"),
    "link": ("enabled", "cancel"),
    "list": ("rows",),
    "dialog": (),
    "banner": (),
}
COVERS = ("dialog", "banner")
CONTROLS = frozenset(role for role, options in WIDGET_OPTIONS.items() if "enabled" in options)
"""The widgets that an action can work."""
