"""Markdown links: writing one, and finding those of a page."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urljoin

# An address may hold one level of brackets, as an encyclopedia's do, and may be followed by a title.
_LINK = re.compile(
    r"\[(?<!\\\[)((?:[^\[\]\\\n]++|\\.)*+)\]"
    r"""\((<[^<>\n]*+>|(?:[^()\s]++|\([^()\s]*+\))*+)(?: +(?:"[^"\n]*+"|'[^'\n]*+'))?\)"""
)
_IN_WORDS = str.maketrans({"[": r"\[", "]": r"\]", "\\": "\\\\", "\n": " "})
_IN_ADDRESS = str.maketrans({"(": "%28", ")": "%29", " ": "%20", "\n": "%0A"})
_SPECIAL = re.compile(r"[\[\]\\() \n]")
_SPECIAL_IN_WORDS = re.compile(r"[\[\]\\\n]")
_ESCAPED = re.compile(r"\\([\[\]\\])")


class Link(NamedTuple):
    words: str
    written: str
    """The address as the page gives it, which may be relative."""
    url: str


def absolute(url: str) -> str:
    """A page's URL may lack its scheme, but in a link it would then be a relative one."""
    return url if "//" in url else f"https://{url}"


def write_link(words: str, url: str) -> str:
    # Searching first is several times quicker than translating every link.
    words = words.translate(_IN_WORDS) if _SPECIAL_IN_WORDS.search(words) else words
    return f"[{words}]({url.translate(_IN_ADDRESS) if _SPECIAL.search(url) else url})"


def links_in(text: str, base: str) -> Iterator[Link]:
    """The links to other web pages in the text of the page at `base`."""
    base = absolute(base)
    for found in _LINK.finditer(text):
        written = found[2].strip("<>")
        if not written or written.startswith("#") or text[found.start() - 1 : found.start()] == "!":
            continue
        try:
            url = written if written.startswith(("https://", "http://")) else urljoin(base, written)
        except ValueError:
            continue
        if url.lower().startswith(("https://", "http://")):
            yield Link(_words(found), written, url)


def without_links(text: str) -> str:
    """The text as a reader sees it: each link's words, and not its address."""
    return _LINK.sub(_words, text) if "](" in text else text


def _words(link: re.Match[str]) -> str:
    return _ESCAPED.sub(r"\1", link[1]) if "\\" in link[1] else link[1]
