"""Cuts a long page into parts, each of which links to the next."""

from __future__ import annotations

from scenario_compiler.worlds.links import absolute, write_link


def _is_rule(line: str) -> bool:
    """Whether this is the line under a table's header."""
    return "-" in line and "|" in line and not line.strip("-:| \r")


def cut(text: str, words: int) -> list[str]:
    """Parts of about `words` words, cut between lines. A table that is cut has its header again."""
    parts: list[list[str]] = [[]]
    header: list[str] = []
    count, last = 0, ""
    lines = text.split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        is_rule = _is_rule(line)
        if "|" not in line or _is_rule(following):
            header = []
        length = 0 if is_rule else len(line.replace("|", " ").split())
        # A heading stays with what it heads, and a table's header with its first row.
        if count and length and count + length > words and not last.startswith("#") and not _is_rule(last):
            parts.append(list(header))
            count = 0
        if is_rule:
            header = [last, line]
        parts[-1].append(line)
        count, last = count + length, line or last
    return ["\n".join(part).strip("\n") for part in parts]


def part_url(url: str, number: int) -> str:
    if number == 1:
        return url
    bare = url.partition("#")[0]
    return f"{bare}{'&' if '?' in bare else '?'}page={number}"


def footer(url: str, number: int, count: int) -> str:
    url = absolute(url)
    links = [write_link("Previous page", part_url(url, number - 1))] if number > 1 else []
    links += [write_link("Next page", part_url(url, number + 1))] if number < count else []
    return " · ".join([f"Page {number} of {count}", *links])
