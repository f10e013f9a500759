"""The mcp domain: only the author's tools, called and answered as JSON or text."""

from __future__ import annotations

from scenario.runtime.domain import Domain


class Mcp(Domain):
    pass
