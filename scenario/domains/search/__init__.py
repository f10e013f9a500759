"""The search domain: a search engine over the scenario's worlds, their pages, and the agent's notes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from scenario.runtime.domain import Domain
from scenario_compiler.analysis.domains import Args
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.quoting import unfenced
from scenario_compiler.text.hits import format_hits, parse_hits

if TYPE_CHECKING:
    from scenario.runtime.answerers import Answerer


class Search(Domain):
    task_heading = "Target Query"

    def answerers(self) -> Mapping[str, Answerer]:
        from scenario.domains.search.memory import dict_memory
        from scenario.domains.search.tools import Extractor, SearchEngine
        from scenario.runtime.answerers import Exact

        return {"web_search": SearchEngine(), "web_extractor": Extractor(), "dict_memory": Exact(dict_memory)}

    def subject(self, tool: str, args: Args) -> str:
        return "" if tool == "web_search" else super().subject(tool, args)  # Each hit names its own.

    def is_unmistakable(self, tool: str, text: str) -> bool:
        return tool == "web_search" and bool(parse_hits(unfenced(text)))

    def repair(self, tool: str, args: Args) -> Args:
        if tool != "web_search":
            return args
        if "query" in args and "queries" not in args:
            args = {"queries" if name == "query" else name: value for name, value in args.items()}
        queries = args.get("queries")
        is_one_query = isinstance(queries, str) and not queries.replace(" ", "").lstrip().startswith(
            ('["', "[]", "[\n")
        )
        return {**args, "queries": [queries]} if is_one_query else args

    def tidy(self, tool: str, args: Args, text: str, screen: str) -> str:
        if tool != "web_search":
            return text
        hits = parse_hits(unfenced(text))
        if hits is None:
            raise Unfit("it was not a list of hits, each with the lines `[n] URL`, `Title:`, `Snippet:` and `Date:`")
        return format_hits(hits)
