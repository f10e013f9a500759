"""The search domain."""

from __future__ import annotations

from scenario_compiler.domains.base import Args, Domain, Unfit, unfenced
from scenario_compiler.text.hits import format_hits, parse_hits


class Search(Domain):
    name = "search"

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
